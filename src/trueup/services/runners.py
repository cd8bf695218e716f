"""What a worker does to the workspace: claim runs, keep them, and finish them. A runner may do only this."""

from collections import Counter
from typing import Annotated

from msgspec import Meta, Struct, structs

from trueup import clock
from trueup.planning.identity import Resource
from trueup.runs.model import Outcome
from trueup.services import leasing, outcomes, tasks
from trueup.services.errors import Forbidden
from trueup.services.leasing import Claim
from trueup.services.session import Session, command
from trueup.suites.connections import Connection
from trueup.suites.model import Suite
from trueup.suites.results import CheckResult
from trueup.workspace import migrating, resources
from trueup.workspace.connections import connection_ids, connections_by_id
from trueup.workspace.database import Db
from trueup.workspace.runs import history, queue
from trueup.workspace.runs.digests import digest
from trueup.workspace.runs.history import StoredRun
from trueup.workspace.runs.queue import Offer
from trueup.workspace.suites import load_live

MOST_AT_ONCE = 1000
LONGEST_LEASE = 3600

_UNOWNED = "it was added or changed outside git, and the datasource does not say `unowned: true`"


class Room(Struct):
    """One datasource of a worker."""

    offers: list[Offer]  # the connections that it serves
    free: Annotated[int, Meta(ge=0, le=MOST_AT_ONCE)]  # how many more runs may use it


class Work(Struct):
    claims: list[Claim]
    known: str  # stands for the workspace's connections
    connections: list[Connection] | None = None  # only if they are not those that the worker knew


@command
def claim(session: Session, *, rooms: list[Room], known: str, seconds: float, announce: bool = False) -> Work:
    """Take as many due runs as there is room for. With nothing due and nothing to announce, it only reads."""
    _require_runner(session)
    offers = [offer for room in rooms for offer in room.offers]
    full = {offer.connection_id for room in rooms if not room.free for offer in room.offers}
    with session.workspace.reading() as db:
        migrating.stored_revision(db)
        if (current := digest(connection_ids(db))) != known:
            return Work([], current, list(connections_by_id(db).values()))
        # More than fit, since other workers are after the same ones.
        most = min(4 * sum(room.free for room in rooms), MOST_AT_ONCE)
        within = {"source": session.caller.source, "team": session.caller.team}
        due = queue.due_suites(db, offers, full, queue.now(db), most, **within) if most and offers else []
    if announce and offers:
        with session.workspace.writing() as db:
            # Other workers leave comparisons to one that has both sides, which a narrowed one may not take.
            for together in [[offer] for offer in offers] if session.caller.is_narrowed else [offers]:
                queue.announce(db, together, queue.now(db))
    return Work(_claim_among(session, due, rooms, min(seconds, LONGEST_LEASE)) if due else [], known)


@command
def renew(
    session: Session, *, holders: Annotated[list[str], Meta(max_length=10_000)], seconds: float
) -> list[str]:
    """Returns those that are to go on. The others' runs were cancelled or taken over."""
    _require_runner(session, or_member=True)
    with session.workspace.writing() as db:
        held = queue.renew(db, holders, clock.later(queue.now(db), min(seconds, LONGEST_LEASE)))
        cancelled = history.cancelled_among(db, held.values())
    return [holder for holder, run_id in held.items() if run_id not in cancelled]


@command
def finish(
    session: Session, *, run_id: str, holder: str, outcome: Outcome | None, unowned: tuple[str, ...] = ()
) -> bool:
    """Record the outcome, or with none give the run back. Returns whether it was recorded."""
    _require_runner(session, or_member=True)
    with session.workspace.writing() as db:
        run = history.find(db, run_id)
        resource = resources.lock_one(db, run.suite_id) if run else None
        if resource:
            session.require_reach("the suite", resource.source, resource.team)
        if resource is None or not queue.end_lease(db, resource.id, holder):
            return False
        run, suite = history.find(db, run_id), load_live(db, [resource.id]).get(resource.id)
        if run is None or run.status != "running":
            return False
        writer = session.writer(db, resource.source)
        if suite is None:
            leasing.end(writer, run, "cancelled", "its suite was deleted")
        elif outcome is None:
            leasing.give_back(writer, run, suite, "it was interrupted")
        elif run.claimed != tasks.digest_of(suite):
            leasing.give_back(writer, run, suite, "its suite was changed or rebaselined meanwhile")
        else:
            outcome = _explained(outcomes.accepted(outcome, suite.checks), suite, unowned)
            leasing.conclude(writer, run, resource, suite, outcome)
        writer.finish()
    return run.batch_id is not None


def _require_runner(session: Session, *, or_member: bool = False) -> None:
    """A member holds a lease only through `trueup check`, on a suite that they may edit."""
    caller = session.caller
    if caller.role != "runner" and not caller.has("member" if or_member else "narrowed admin"):
        message = f"this needs the runner role, and {caller.name} is a {caller.role}"
        raise Forbidden("workspace_role_required", message, have=caller.role, need="runner")


def _claim_among(session: Session, due: list[str], rooms: list[Room], seconds: float) -> list[Claim]:
    offers = {offer.connection_id: offer for room in rooms for offer in room.offers}
    room_of = {offer.connection_id: at for at, room in enumerate(rooms) for offer in room.offers}
    free, claims = Counter({at: room.free for at, room in enumerate(rooms)}), []
    with session.workspace.writing() as db:
        connections, writers = connections_by_id(db), []
        for suite_id in due:
            if not free.total():
                break
            suite = load_live(db, [suite_id]).get(suite_id) if queue.try_lock(db, suite_id) else None
            if suite is None or not (offer := offers.get(suite.header.connection_id)):
                continue
            [resource] = resources.by_ids(db, [suite_id])
            if not session.access.reaches(resource.source, resource.team):  # it has moved meanwhile
                continue
            task = tasks.task_of(db, suite_id, suite, connections)
            used = {room_of[id_] for id_ in (offer.connection_id, *task.sources) if id_ in room_of}
            if not all(free[at] for at in used) or not (resource.source or offer.unowned):
                continue
            writers.append(writer := session.writer(db, resource.source))
            now = queue.now(db)
            is_free = leasing.make_free(writer, resource, suite, now)
            if is_free and (run := _next_run(db, resource, suite, offer, now)):
                task, unowned = tasks.without_unowned(
                    db, resource, task, lambda id_: id_ not in offers or offers[id_].unowned
                )
                claims.append(Claim(run.id, leasing.lease(db, run, suite, now, seconds), task, unowned))
                free.subtract(used)
        for writer in writers:
            writer.finish()
    return claims


def _next_run(db: Db, resource: Resource, suite: Suite, offer: Offer, now: str) -> StoredRun | None:
    """Take it from the queue. Any run also serves for a change that came before it.

    A suite with no checks loses its turn without a run, which could only fail for having judged nothing.
    """
    due = {
        entry.reason: entry for entry in reversed(queue.entries_of(db, resource.id)) if entry.due_at <= now
    }
    run = None
    if request := due.get("request"):
        queue.remove(db, [resource.id], "request", run_id=request.run_id)
        run = history.find(db, request.run_id)
    elif "schedule" in due:
        scheduled = resource.id, offer.connection_id, suite.settings.schedules
        queue.take_turn(db, resource.id, queue.schedule_entries([scheduled], now))
        if suite.checks:
            run = leasing.new_run(db, resource.id, "schedule", None, now)
    elif "change" not in due or not offer.on_change:
        return None
    elif suite.settings.target and suite.checks:
        run = leasing.new_run(db, resource.id, "change", None, now)
    queue.remove(db, [resource.id], "change")
    return run


def _explained(outcome: Outcome, suite: Suite, unowned: tuple[str, ...]) -> Outcome:
    """To the worker, these checks only looked switched off."""
    withheld = set(unowned)
    checks = [
        CheckResult(check.name, "not_run", "unowned", detail=_UNOWNED) if check.id in withheld else result
        for check, result in zip(suite.checks, outcome.checks, strict=True)
    ]
    return structs.replace(outcome, checks=checks)
