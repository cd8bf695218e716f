"""The suites that files give in one env, ready to run, with no workspace."""

import os
from collections.abc import Iterable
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
    suites = [LocalSuite(_task(each, reader), each, reader, source.root) for each in _suites(files.values())]
    if not suites:
        raise CannotRun(f"{path} gives no suite; to try a template, check a file that uses it")
    with commit_snapshot(source.root, base) if base else nullcontext() as earlier:
        before = read_earlier(reader, source, earlier, files) if earlier else {}
    unchanged = {(each.identity, _what_runs(each)) for each in _suites(before.values())}
    return [
        it
        for it in suites
        if not before or (it.declaration.identity, _what_runs(it.declaration)) not in unchanged
    ]


def _suites(files: Iterable[File]) -> list[Declaration]:
    return [each for file in files if not file.problems for each in file.declarations if each.kind == "suite"]


def _task(declaration: Declaration, reader: Reader) -> Task:
    wanted = decode_wanted(declaration.body)
    checks = [each.check for each in wanted.checks]
    used = {wanted.header.connection_id, *(check.source_connection_id for check in checks)}
    connections = {each.id: each for each in reader.connections.values() if each.id in used}
    sources = {id_: connections[id_] for check in checks if (id_ := check.source_connection_id)}
    return Task(declaration.name, connections[wanted.header.connection_id], wanted.target, checks, sources)


def _what_runs(declaration: Declaration) -> str:
    wanted = decode_wanted(declaration.body)
    return repr((wanted.target, [each.check for each in wanted.checks]))
