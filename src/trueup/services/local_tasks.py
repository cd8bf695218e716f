"""The suites that files give in one env, ready to run, with no workspace."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from trueup.documents.problems import Problem
from trueup.errors import CannotRun
from trueup.planning.files import File
from trueup.planning.model import Declaration
from trueup.reconcile.reading import Progress, Reader
from trueup.runs.model import Task
from trueup.services.offline_pass import read_earlier
from trueup.services.validation import read_source
from trueup.sources.opening import commit_snapshot
from trueup.suites.connections import Connection
from trueup.suites.dbt_results import is_ephemeral
from trueup.suites.encoding import decode_wanted


@dataclass(frozen=True)
class LocalSuite:
    task: Task
    declaration: Declaration
    reader: Reader
    root: Path

    @property
    def path(self) -> str:
        return os.path.relpath(self.root / self.declaration.path)

    @property
    def is_ephemeral(self) -> bool:
        return is_ephemeral(self.task.target, self.task.checks)

    def lines(self) -> list[int | None]:
        """Of each check, or of the nearest thing that its file has."""
        path, checks = self.declaration.path, decode_wanted(self.declaration.body).checks
        places = [
            Problem(path=path, location=each.location or f"checks[{index}]", code="", message="")
            for index, each in enumerate(checks)
        ]
        return [place.line for place in self.reader.add_lines(path, places)]


def local_suites(path: Path, env: str | None, base: str | None, progress: Progress) -> list[LocalSuite]:
    """With `base`, only those that would run differently at that commit. Raises `Refused`."""
    source, reader, files = read_source(path, env, progress)
    if not (suites := _suites(files.values())):
        raise CannotRun(f"{path} gives no suite; to try a template, check a file that uses it")
    with commit_snapshot(source.root, base) if base else nullcontext() as earlier:
        before = read_earlier(reader, source, earlier, files) if earlier else {}
    was = {each.identity: each for each in _suites(before.values())}
    changed = (each for each in suites if not _runs_alike(each, was.get(each.identity)))
    connections = {each.id: each for each in reader.connections.values()}
    return [LocalSuite(_task(each, connections), each, reader, source.root) for each in changed]


def _suites(files: Iterable[File]) -> list[Declaration]:
    return [each for file in files if not file.problems for each in file.declarations if each.kind == "suite"]


def _task(declaration: Declaration, connections: Mapping[str, Connection]) -> Task:
    wanted = decode_wanted(declaration.body)
    checks = [each.check for each in wanted.checks]
    sources = {id_: connections[id_] for check in checks if (id_ := check.source_connection_id)}
    return Task(declaration.name, connections[wanted.header.connection_id], wanted.target, checks, sources)


def _runs_alike(now: Declaration, earlier: Declaration | None) -> bool:
    return earlier is not None and (now is earlier or _what_runs(now) == _what_runs(earlier))


def _what_runs(declaration: Declaration) -> str:
    wanted = decode_wanted(declaration.body)
    return repr((wanted.target, [each.check for each in wanted.checks]))
