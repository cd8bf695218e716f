"""Look at sources, and steer them."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, convert, json, structs

from trueup.batches import batched
from trueup.documents.problems import Problem
from trueup.planning.holds import Hold, StoredHold
from trueup.planning.manifest import MANIFEST_PATH
from trueup.planning.model import Placement
from trueup.planning.teams import team_of
from trueup.reconcile.checkpoint import Checkpoint, PathStatus
from trueup.reconcile.report import Approved, Entry, Named, Orphan, Report, refusals_among
from trueup.services import source_findings
from trueup.services.approving import require_an_approver, require_its_approver
from trueup.services.destinations import approve_at_destination
from trueup.services.errors import NotFound
from trueup.services.session import Session, command
from trueup.services.source_findings import Findings
from trueup.services.source_states import conditions_among, doubt_of, doubts_of
from trueup.services.suspensions import new_suspension, refuse_to_end, refuse_to_replace
from trueup.sources.snapshot import Commit
from trueup.workspace import holds, resources, sources
from trueup.workspace.database import Db
from trueup.workspace.pass_requests import ask_for_pass
from trueup.workspace.sources import SourceRow, Suspension
from trueup.workspace.stores import load_stored


class Status(Struct):
    name: str
    state: str  # the first of `conditions`, or "synced"
    conditions: list[str]  # all that keep it from being in sync, the most pressing first
    env: str
    location: str
    revision: str | None
    commit: Commit | None
    last_attempt_at: str | None
    last_success_at: str | None
    error: str | None
    suspension: Suspension | None
    pinned_revision: str | None
    pinned_by: str | None
    paused: str | None
    resources: dict[str, int]  # by state; while the source is in doubt, none is "synced"
    held: list[Hold]
    approved: list[Approved]  # holds that the next pass lets through
    problems: list[Problem]
    warnings: list[Problem]
    orphans: list[Orphan]
    pending: list[Entry]
    teams: list[str] = []  # that have files in it
    team_by_path: dict[str, str] = {}  # for the four lists above, less the paths that no team has
    waivable: list[Problem] = []  # those of `problems` that approving a hold would end

    @property
    def refusals(self) -> list[Problem]:
        return refusals_among(self.problems, self.waivable)


class PastPass(Report, kw_only=True):
    id: int
    result: str
    at: str
    seconds: float
    repeats: int  # of the same failure
    error: str | None
    commit: Commit | None  # that the pass read
    authors: Sequence[str] = ()  # of the commits that its changes were traced to


@command
def status(session: Session, *, name: str | None = None, team: str | None = None) -> list[Status]:
    """With `team`: the sources that it has a part in, and how that part stands."""
    with session.workspace.reading() as db:
        suspensions = sources.active_suspensions(db)
        rows = [existing(db, name)] if name else sources.all_sources(db)
        found = [status_of(findings_of(db, row, suspensions), team) for row in rows]
    return [each for each in found if name or not team or team in each.teams or each.held]


@command
def history(
    session: Session, *, name: str | None = None, limit: int = 20, before: int | None = None
) -> list[PastPass]:
    """The newest first."""
    with session.workspace.reading() as db:
        if name:
            existing(db, name)
        rows = sources.past_passes(db, name, limit, before)
    return [
        convert(
            json.decode(row.report)
            | structs.asdict(row)
            | {"id": id_, "commit": json.decode(row.commit or "null")},
            PastPass,
        )
        for id_, row in rows
    ]


@command
def approve(session: Session, *, hold_id: str, name: str | None = None) -> Hold:
    """Let one held part through on its source's next pass."""
    require_an_approver(session)
    with session.workspace.writing() as db:
        for row in [existing(db, name)] if name else sources.all_sources(db):
            # A second approval must not interrupt the pass that is applying the first.
            if (hold := _waiting(db, row.name, hold_id)) and not hold.approved_by:
                sources.interrupt_passes(db, row.name)
            # Read again under the source's lock: a pass may just have replaced its holds.
            if hold := _waiting(db, row.name, hold_id):
                require_its_approver(session, row.name, hold)
                if not hold.approved_by:
                    holds.approve_hold(db, row.name, hold_id, session.caller.name)
                    announce(session, db, row.name, "hold.approve", **hold.as_event())
                return structs.replace(hold, approved_by=hold.approved_by or session.caller.name).as_shown()
        if approved := approve_at_destination(session, db, hold_id):
            return approved
    message = "nothing is held under that id: it has changed or gone through, or no `sync` has met it yet"
    raise NotFound("hold_not_found", f"{message}; `trueup status` lists what is held")


@command
def suspend(
    session: Session, *, name: str | None, reason: str, seconds: float | None = None, seen: str | None = None
) -> Suspension:
    """Stop applying anything from a source. Its drift is still reported.

    With `seen`, somebody else's suspension is replaced only if that is its `fingerprint`.
    """
    with session.workspace.writing() as db:
        suspension = new_suspension(session, "source", to_steer(session, db, name).name, reason, seconds)
        sources.interrupt_passes(db, suspension.subject)
        if seen is not None:  # under the source's lock, so that of two who suspend at once, one is asked
            refuse_to_replace(db, suspension, seen)
        sources.put_suspension(db, suspension)
        announce(session, db, suspension.subject, "source.suspend", reason=reason, until=suspension.until)
    return suspension


@command
def resume(session: Session, *, name: str | None, seen: str | None = None) -> bool:
    """End a suspension and a rollback. Returns whether there was either.

    With `seen`, somebody else's is ended only if that is its `fingerprint_of_stops`.
    """
    with session.workspace.writing() as db:
        row = to_steer(session, db, name)
        if not row.pinned_revision and ("source", row.name) not in sources.active_suspensions(db):
            return False
        sources.interrupt_passes(db, row.name)
        refuse_to_end(session, db, row.name, seen)
        sources.update_source(db, row.name, pinned_revision=None, pinned_by=None, rollback_pending=False)
        sources.lift_suspension(db, "source", row.name)
        announce(session, db, row.name, "source.resume")
    return True


@command
def release(session: Session, *, name: str) -> int:
    """Forget a retired source, and leave its resources unowned. Returns how many there were."""
    session.require("admin")
    with session.workspace.writing() as db:
        sources.interrupt_passes(db, existing(db, name).name)
        owned = resources.owned_by(db, name)
        resources.lock(db, owned)
        writer = session.writer(db, name)
        for chunk in batched(owned):
            stored = load_stored(db, chunk)
            writer.place((each, Placement(stored[each.id].identity)) for each in chunk)
        for resource in owned:
            writer.event(f"{resource.kind}.release", resource.id, name=resource.name, path=resource.path)
        sources.forget_source(db, name)
        for other in sources.all_sources(db):  # one may have been waiting for these resources
            ask_for_pass(db, other.name)
        writer.event("source.release")
        writer.finish()
    return len(owned)


def _waiting(db: Db, source: str, hold_id: str) -> StoredHold | None:
    stored = (hold for hold in holds.load_holds(db, source) if hold.shown or hold.approved_by)
    return next((hold for hold in stored if hold.id == hold_id), None)


def existing(db: Db, name: str | None) -> SourceRow:
    """Without a name: the only source, or the one called `default`."""
    if row := sources.find_source(db, name or "default"):
        return row
    known = sources.all_sources(db)
    if not name and len(known) == 1:
        return known[0]
    there_are = (
        f"the sources are: {', '.join(row.name for row in known)}" if known else "none has been synced yet"
    )
    raise NotFound("source_not_found", f"there is no source `{name or 'default'}`; {there_are}")


def to_steer(session: Session, db: Db, name: str | None) -> SourceRow:
    session.require("narrowed admin")
    row = existing(db, name)
    session.require_in(row.name, "admin")
    return row


def announce(session: Session, db: Db, source: str, type_: str, **data: Any) -> None:
    """To the audit log, and to whichever daemon has the source."""
    ask_for_pass(db, source)
    writer = session.writer(db, source)
    writer.event(type_, **data)
    writer.finish()


def findings_of(db: Db, row: SourceRow, suspensions: Mapping[tuple[str, str], Suspension]) -> Findings:
    return source_findings.read(db, row, suspensions.get(("source", row.name)), doubt_of(row))


def _part_of(found: Findings, team: str) -> tuple[Checkpoint, list[StoredHold]]:
    """The team's files and holds, and those of others that keep something of its own waiting."""
    paths = found.last.paths
    ours = {path for path in paths if team_of(found.teams, path) == team}
    moved_to = {to for path in ours for to in paths[path].refused_in.values()}
    part = {path: paths[path] for path in ours}
    waiting = {id_ for id_, its_team in found.unsettled_teams.items() if its_team == team}
    for path in paths.keys() - ours:
        it = paths[path]
        # A manifest that no team has can keep any team's files from being read.
        if posixpath.basename(path) == MANIFEST_PATH and not team_of(found.teams, path):
            part[path] = it
        else:
            part[path] = PathStatus(
                problems=it.problems if path in moved_to else [],
                pending=[entry for entry in it.pending if entry.id in waiting],
                moves=[entry for entry in it.moves if entry.id in waiting],
            )
    held = [
        hold
        for hold in found.stored_holds
        if hold.team == team or any(team_of(found.teams, each.path) == team for each in hold.risks)
    ]
    return structs.replace(found.last, paths=part), held


def status_of(found: Findings, team: str | None = None) -> Status:
    """Of a source, or of one team's part of it. What stops or pins the whole source is true of each part."""
    row, suspension, teams, counts = found.row, found.suspension, found.teams, found.by_state(team)
    checkpoint, held = (found.last, found.stored_holds) if team is None else _part_of(found, team)
    report = checkpoint.report(row.name, held)
    report.pending += [it for at in checkpoint.paths.values() for it in at.moves if it.id not in found.holds]
    signs = {
        **doubts_of(row),
        "suspended": suspension,
        "held": report.held,
        "refused": report.refusals,
        "drifted": report.pending and (counts["drifted"] or not report.held),
        "unverified": counts["unverified"] and not found.doubt,
        "new": not (row.last_success_at or row.error),
    }
    listed: list[Problem | Named] = [*report.problems, *report.warnings, *report.orphans, *report.pending]
    named = dict.fromkeys(each.path for each in listed) if teams else {}
    conditions = conditions_among(signs)
    return Status(
        name=row.name,
        state=conditions[0] if conditions else "synced",
        conditions=conditions,
        env=row.env,
        location=row.location,
        revision=checkpoint.revision,
        commit=checkpoint.commit,
        last_attempt_at=row.last_attempt_at,
        last_success_at=row.last_success_at,
        error=row.error,
        suspension=suspension,
        pinned_revision=row.pinned_revision,
        pinned_by=row.pinned_by,
        paused=checkpoint.paused,
        resources=counts,
        held=report.held,
        approved=[Approved(hold.id, hold.approved_by, hold.team) for hold in held if hold.approved_by],
        problems=report.problems,
        warnings=report.warnings,
        orphans=report.orphans,
        pending=report.pending,
        teams=[each.team for each in teams],
        team_by_path={path: owner for path in named if path and (owner := team_of(teams, path))},
        waivable=report.waivable,
    )
