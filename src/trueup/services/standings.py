"""How sources, and single suites and contracts, stand with git.

A source with 10,000 held or refused files has megabytes to say, so it is read once for each pass.
"""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from msgspec import Struct

from trueup.documents.problems import Problem
from trueup.planning.holds import Hold
from trueup.reconcile.checkpoint import PathStatus, decode_checkpoint
from trueup.reconcile.report import Named
from trueup.services import sources
from trueup.services.cache import remembered
from trueup.services.session import Session
from trueup.services.sources import Status
from trueup.workspace import stamps
from trueup.workspace.sources import find_source

_SETTLED = PathStatus()


class Resource(Protocol):
    id: str
    source: str | None
    path: str | None
    revision: str | None
    orphaned: bool


class SourceStanding(Struct):
    status: Status
    orphans: list[Named]  # less those that are held
    holds: dict[str | None, Hold]  # by the id of each resource in one
    drifted: set[str | None]
    paths: dict[str, PathStatus]  # by document; a problem's own path may be that of a schema which it uses


class ResourceStanding(Struct):
    state: str = "unowned"
    location: str = ""
    revision: str | None = None  # one that has its file
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    hold: Hold | None = None


def of_sources(session: Session, *, names: set[str | None] | None = None) -> dict[str, SourceStanding]:
    """By name."""
    with session.workspace.reading() as db:
        current = stamps.of_sources(db)
    return {
        name: remembered(session.workspace, ("source", name), stamp, partial(_read, session, name))
        for name, stamp in current.items()
        if names is None or name in names
    }


def of_source(session: Session, *, name: str) -> SourceStanding:
    """Raises `NotFound`."""
    return of_sources(session, names={name}).get(name) or _read(session, name)


def of_resources(session: Session, *, resources: Sequence[Resource]) -> dict[str, ResourceStanding]:
    """By id."""
    owners = of_sources(session, names={resource.source for resource in resources})
    return {
        each.id: _within(owners[each.source], each) if each.source in owners else ResourceStanding()
        for each in resources
    }


def _read(session: Session, name: str) -> SourceStanding:
    [status] = sources.status(session, name=name)
    holds = {held.id: hold for hold in status.held for held in hold.resources}
    paths = {}
    if status.problems or status.warnings:
        with session.workspace.reading() as db:
            row = find_source(db, name)
        paths = decode_checkpoint(row.checkpoint).paths if row else {}
    orphans = [orphan for orphan in status.orphans if orphan.id not in holds]
    return SourceStanding(status, orphans, holds, {entry.id for entry in status.pending}, paths)


def _within(source: SourceStanding, resource: Resource) -> ResourceStanding:
    status, hold = source.paths.get(resource.path or "", _SETTLED), source.holds.get(resource.id)
    signs = {
        "unconfigured": source.status.state == "unconfigured",
        "refused": status.problems,
        "held": hold,
        "drifted": resource.id in source.drifted,
        "orphaned": resource.orphaned,
    }
    state = next((state for state, sign in signs.items() if sign), "synced")
    revision = resource.revision if resource.orphaned else source.status.revision
    return ResourceStanding(state, source.status.location, revision, status.problems, status.warnings, hold)
