"""How sources, and single suites and contracts, stand with git.

A source with 10,000 held or refused files has megabytes to say, so it is read only when it has changed.
"""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct, structs

from trueup.documents.problems import Problem
from trueup.planning.holds import Hold
from trueup.reconcile.checkpoint import PathStatus
from trueup.reconcile.lateness import is_overdue
from trueup.reconcile.report import Orphan
from trueup.services import sources
from trueup.services.cache import remembered
from trueup.services.session import Session
from trueup.services.source_findings import Findings, Resource
from trueup.services.sources import Status
from trueup.workspace.resources import last_edits
from trueup.workspace.sources import active_suspensions, outlines


class SourceStanding(Struct):
    status: Status
    orphans: list[Orphan]  # less those that are held, or refused in another file
    findings: Findings
    stamp: object  # changes whenever any of this does, but for the times of the last pass

    @property
    def paths(self) -> dict[str, PathStatus]:
        """By document; a problem's own path may be that of a schema which it uses."""
        return self.findings.last.paths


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
        rows, suspensions, edits = outlines(db), active_suspensions(db), last_edits(db)
    found = {}
    for row, newest_pass in rows:
        if names is None or row.name in names:
            # A pass that finds nothing to do moves only the times.
            times = {"last_attempt_at": row.last_attempt_at, "last_success_at": row.last_success_at}
            timeless = structs.replace(row, **dict.fromkeys(times))
            signs = bool(row.last_success_at), is_overdue(row), suspensions.get(("source", row.name))
            stamp = timeless, newest_pass, signs, edits.get(row.name)
            it = remembered(
                session.workspace, ("source", row.name), stamp, partial(_read, session, row.name, stamp)
            )
            found[row.name] = structs.replace(it, status=structs.replace(it.status, **times))
    return found


def of_source(session: Session, *, name: str) -> SourceStanding:
    """Raises `NotFound`."""
    return of_sources(session, names={name}).get(name) or _read(session, name)


def of_team(session: Session, *, source: SourceStanding, team: str) -> Status:
    now, key = source.status, ("team", source.status.name, team)
    part = remembered(session.workspace, key, source.stamp, partial(sources.status_of, source.findings, team))
    return structs.replace(part, last_attempt_at=now.last_attempt_at, last_success_at=now.last_success_at)


def of_resources(session: Session, *, resources: Sequence[Resource]) -> dict[str, ResourceStanding]:
    """By id."""
    owners = of_sources(session, names={resource.source for resource in resources})
    return {
        each.id: within(owners[each.source], each) if each.source in owners else ResourceStanding()
        for each in resources
    }


def within(source: SourceStanding, resource: Resource) -> ResourceStanding:
    found = source.findings
    state, problems = found.state_of(resource), found.problems_of(resource)
    revision = resource.revision if found.is_orphan(resource) and not problems else source.status.revision
    warnings, hold = found.last.status_of(resource.path or "").warnings, found.holds.get(resource.id)
    hold = hold or (found.waivable[problems[0]] if problems and state == "held" else None)
    doubt = found.doubt or (state if state == "unverified" else None)
    return ResourceStanding(state, source.status.location, revision, problems, warnings, hold, doubt)


def _read(session: Session, name: str, stamp: object = None) -> SourceStanding:
    with session.workspace.reading() as db:
        found = sources.findings_of(db, sources.existing(db, name), active_suspensions(db))
    status = sources.status_of(found)
    orphans = [it for it in status.orphans if not it.refused_in and it.id not in found.holds]
    return SourceStanding(status, orphans, found, stamp)
