"""The plain suites that files give in one env, with no workspace."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from trueup.documents.problems import Problem, Refused
from trueup.errors import CannotRun
from trueup.planning.model import Declaration
from trueup.reconcile.reading import Progress, silent
from trueup.services.validation import read_source
from trueup.suites.connections import Connection
from trueup.suites.document import to_document
from trueup.suites.encoding import decode_wanted
from trueup.suites.model import Suite


class RenderedSuite(Struct):
    name: str
    path: str
    connection: str
    target: dict[str, Any] | None
    schedule: dict[str, Any] | None
    tags: list[str] | None
    description: str | None
    checks: list[dict[str, Any]]


def render_path(
    path: Path, env: str | None, progress: Progress = silent
) -> tuple[list[RenderedSuite], list[Problem]]:
    """The suites, or else the problems."""
    try:
        _, reader, files = read_source(path, env, progress)
    except Refused as refusal:
        return [], refusal.problems
    declarations = [each for file in files.values() for each in file.declarations if each.kind == "suite"]
    if not declarations:
        raise CannotRun(f"{path} gives no suite; to see a template, render a file that uses it")
    by_id = {connection.id: connection for connection in reader.connections.values()}
    return [_rendered(each, by_id) for each in declarations], []


def _rendered(declaration: Declaration, connections: dict[str, Connection]) -> RenderedSuite:
    wanted = decode_wanted(declaration.body)
    document = to_document(Suite(wanted.header, checks=[entry.check for entry in wanted.checks]), connections)
    for written, entry in zip(document["checks"], wanted.checks, strict=True):
        # A default that the file spells out is git's to keep, which one that it leaves out is not.
        written |= {"enabled": entry.check.enabled} if entry.states_enabled else {}
        written |= {"dimension": entry.check.dimension} if entry.states_dimension else {}
    return RenderedSuite(
        name=declaration.name,
        path=declaration.path,
        connection=declaration.scope,
        target=wanted.target,
        schedule=wanted.schedules[0] if wanted.schedules else None,
        tags=None if wanted.tags is None else list(wanted.tags),
        description=wanted.header.description,
        checks=document["checks"],
    )
