"""How sources, and single suites and contracts, stand with git.

A source with 10,000 held or refused files has megabytes to say, so it is read only when it has changed.
"""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from msgspec import Struct, structs

from trueup.documents.problems import Problem
from trueup.planning.holds import Hold
from trueup.planning.teams import TeamPaths
from trueup.reconcile.checkpoint import Behind, Checkpoint, PathStatus, decode_checkpoint
from trueup.reconcile.report import Named
from trueup.services import sources
from trueup.services.cache import remembered
from trueup.services.session import Session
from trueup.services.source_states import doubt_among, is_overdue
from trueup.services.sources import Status
from trueup.workspace.sources import active_suspensions, find_source, outlines

_SETTLED = PathStatus()


class Resource(Protocol):
    id: str
    source: str | None
    path: str | None
    revision: str | None
    orphaned: bool


class SourceStanding(Struct):
    status: Status
    orphans: list[Named]  # less those that are held, or refused in another file
    holds: dict[str | None, Hold]  # by the id of each resource in one
    drifted: set[str | None]
    paths: dict[str, PathStatus]  # by document; a problem's own path may be that of a schema which it uses
    behind: dict[str, Behind]  # by the id of a hold
    teams: Sequence[TeamPaths]
    stamp: object  # changes whenever any of this does, but for the times of the last pass


class ResourceStanding(Struct):
    state: str = "unowned"
    location: str = ""
    revision: str | None = None  # one that has its file
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    hold: Hold | None = None
    doubt: str | None = None  # the state of its source, if that no longer vouches for it


def of_sources(session: Session, *, names: set[str | None] | None = None) -> dict[str, SourceStanding]:
    """By name."""
    with session.workspace.reading() as db:
        rows, suspensions = outlines(db), active_suspensions(db)
    found = {}
    for row, newest_pass in rows:
        if names is None or row.name in names:
            # A pass that finds nothing to do moves only the times.
            times = {"last_attempt_at": row.last_attempt_at, "last_success_at": row.last_success_at}
            timeless = structs.replace(row, **dict.fromkeys(times))
            signs = bool(row.last_success_at), is_overdue(row), suspensions.get(("source", row.name))
            stamp = timeless, newest_pass, signs
            it = remembered(
                session.workspace, ("source", row.name), stamp, partial(_read, session, row.name, stamp)
            )
            found[row.name] = structs.replace(it, status=structs.replace(it.status, **times))
    return found


def of_source(session: Session, *, name: str) -> SourceStanding:
    """Raises `NotFound`."""
    return of_sources(session, names={name}).get(name) or _read(session, name)


def of_resources(session: Session, *, resources: Sequence[Resource]) -> dict[str, ResourceStanding]:
    """By id."""
    owners = of_sources(session, names={resource.source for resource in resources})
    return {
        each.id: within(owners[each.source], each) if each.source in owners else ResourceStanding()
        for each in resources
    }


def within(source: SourceStanding, resource: Resource) -> ResourceStanding:
    status, hold = source.paths.get(resource.path or "", _SETTLED), source.holds.get(resource.id)
    problems = status.problems or source.paths.get(status.refused_in.get(resource.id, ""), _SETTLED).problems
    doubt = doubt_among(source.status.conditions)
    signs = {
        "refused": problems,
        "held": hold,
        "drifted": resource.id in source.drifted,
        "orphaned": resource.orphaned or any(each.id == resource.id for each in status.orphans),
        "unverified": doubt,
    }
    state = next((state for state, sign in signs.items() if sign), "synced")
    revision = resource.revision if signs["orphaned"] and not problems else source.status.revision
    return ResourceStanding(state, source.status.location, revision, problems, status.warnings, hold, doubt)


def _read(session: Session, name: str, stamp: object = None) -> SourceStanding:
    [status] = sources.status(session, name=name)
    with session.workspace.reading() as db:
        row = find_source(db, name)
    last = decode_checkpoint(row.checkpoint) if row else Checkpoint()
    holds = {held.id: hold for hold in status.held for held in hold.resources}
    told_elsewhere = {*holds, *last.refused_elsewhere()}
    orphans = [orphan for orphan in status.orphans if orphan.id not in told_elsewhere]
    drifted, teams = {entry.id for entry in status.pending}, last.policy.teams if last.policy else ()
    return SourceStanding(status, orphans, holds, drifted, last.paths, last.behind, teams, stamp)
