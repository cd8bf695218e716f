"""Exactly what a gated plan writes, each change with its credit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from trueup.batches import batched
from trueup.planning.gates import Gated
from trueup.planning.identity import Resource
from trueup.planning.model import Change, Credit, Placement
from trueup.planning.teams import team_field, team_of
from trueup.reconcile.changed_files import ChangedFiles
from trueup.reconcile.credits import Credits, with_approval
from trueup.reconcile.pass_state import PassState
from trueup.suites.connections import Connection
from trueup.workspace import resources
from trueup.workspace.database import Db
from trueup.workspace.stores import load_stored


class Move(NamedTuple):
    """A resource gets another placement."""

    resource: Resource
    placement: Placement
    name: str
    action: str | None  # "adopt", "move", "release" or "orphan"; None if there is nothing to tell
    credit: Credit = Credit()


class News(NamedTuple):
    """An event that changes no resource."""

    type: str
    credit: Credit
    data: dict[str, object]


@dataclass(frozen=True)
class Writes:
    connections: list[Change]
    changes: list[Change]
    moves: list[Move]
    news: list[News]
    used_connections: set[str]  # the ids that the changes refer to
    sql_edits: list[Change]  # that the pass has found, and records first
    touched: dict[str, Resource]  # all that exist and are written, as they were read


def writes_of(db: Db, state: PassState, changed: ChangedFiles, gated: Gated) -> Writes:
    plan, credits = gated.plan, Credits(state, changed)
    steps = [step for step in plan.steps if not gated.waits(step)]
    deletions = [each for each in plan.deletions if not gated.stops(each.resource)]

    def approved(change: Change, resource: Resource | None = None) -> Change:
        change = with_approval(change, gated.part_approval(resource, change.path), of_plan=True)
        return with_approval(change, gated.approvals.get(change.id), of_plan=False)

    changing = [(step, step.outcome.change) for step in steps if step.outcome.change]
    changes = [approved(credits.for_step(step, change), step.resource) for step, change in changing]
    changes += [approved(credits.for_deletion(it.resource, it.change), it.resource) for it in deletions]
    connections = [] if gated.pauses_connections else plan.connections
    moves = list(_moves(gated, credits))
    edits = _sql_edits(db, state, gated)
    touched = [step.resource for step, _ in changing if step.resource]
    touched += [move.resource for move in moves] + [resource for resource, _ in edits]
    return Writes(
        connections=[approved(credits.for_connection(change)) for change in connections],
        changes=changes,
        moves=moves,
        news=list(_news(state, gated, credits)),
        used_connections={id_ for step, _ in changing for id_ in step.declaration.connections},
        sql_edits=[edit for _, edit in edits],
        touched={resource.id: resource for resource in touched},
    )


def built_in_used(changed: ChangedFiles, gated: Gated) -> list[Connection]:
    """The `default` connections that need a row. Unchanged suites count: SQL may have deleted theirs."""
    steps = (step for step in gated.plan.steps if not gated.waits(step))
    used = {id_ for step in steps for id_ in step.declaration.connections}
    return [each for each in changed.reader.connections.values() if each.is_built_in and each.id in used]


def _moves(gated: Gated, credits: Credits) -> Iterator[Move]:
    plan = gated.plan

    def told(resource: Resource, placement: Placement, name: str, action: str) -> Move:
        credit = credits.for_paths(sorted({path for path in (placement.path, resource.path) if path}))
        if approval := gated.approvals.get(resource.id) or gated.part_approval(resource, placement.path):
            credit = structs.replace(credit, approved_by=approval.by, hold=approval.hold)
        return Move(resource, placement, name, action, credit)

    for step in plan.steps:
        if (
            (it := step.resource)
            and it.placement != (placement := step.placement(gated.source))
            and not gated.waits(step)
        ):
            if it.source != placement.source:
                yield told(it, placement, step.declaration.name, "adopt")
            elif it.path != placement.path and not it.deleted:
                yield told(it, placement, step.declaration.name, "move")
            else:
                yield Move(it, placement, it.name, None)
    deleted = {each.resource.id for each in plan.deletions} - gated.suspended
    for it in (each.resource for each in (*plan.deletions, *plan.orphans) if not gated.pauses(each.resource)):
        orphaned = structs.replace(it.placement, orphaned=True)
        if it.id in deleted:
            yield Move(it, orphaned, it.name, None)
        elif not (it.orphaned or it.id in plan.shelter.resources):
            yield told(it, orphaned, it.name, "orphan")
    yield from (
        told(it, Placement(it.identity), it.name, "release") for it in plan.released if not gated.stops(it)
    )


def _news(state: PassState, gated: Gated, credits: Credits) -> Iterator[News]:
    """Refusals and holds are events when they begin or change teams, not on every pass."""
    edited, last = gated.plan.draft.given.edited, state.checkpoint.paths
    for path, problems in sorted(gated.plan.refused.items()):
        codes = sorted({problem.code for problem in problems})
        team = gated.ownership.team_at(path)
        if (
            path in edited
            or path not in last
            or codes != sorted({problem.code for problem in last[path].problems})
            or (state.has_new_teams and team != team_of(state.checkpoint.teams, path))
        ):
            data: dict[str, object] = {"path": path, "codes": codes, **team_field(team)}
            yield News("document.refuse", credits.for_paths([path]), data)

    # A manual plan is kept during a pause too, and its losses beside it, but nobody is asked for them.
    manual = {hold.team for hold in state.holds if hold.code == "manual"}
    known = {hold.id for hold in state.holds if hold.shown or hold.approved_by or hold.team not in manual}
    for hold in gated.holds:
        if hold.shown and hold.id not in known:
            credit = credits.for_paths(sorted({each.path for each in hold.risks if each.path}))
            yield News("hold.create", credit, hold.as_event(with_size=True))
    used = {approval.hold for approval in gated.all_approvals}
    for hold in state.holds:
        if hold.id in known - used and all(hold.id != each.id for each in gated.holds):
            yield News("hold.lapse", credits.for_paths([]), hold.as_event())


def _sql_edits(db: Db, state: PassState, gated: Gated) -> list[tuple[Resource, Change]]:
    """The edits made in SQL, also to resources that were not planned: unowned, or in a refused file."""
    draft = gated.plan.draft
    planned = [(each.resource, each.sql_edit) for each in draft.steps if each.resource]
    planned += [(each.resource, each.sql_edit) for each in draft.removals]
    unplanned = {mark.resource_id for mark in state.marks} - {resource.id for resource, _ in planned}
    for chunk in batched(resources.by_ids(db, unplanned)):
        stored = load_stored(db, chunk)
        planned += [(resource, stored[resource.id].sql_edit) for resource in chunk]
    return [(resource, edit) for resource, edit in planned if edit]
