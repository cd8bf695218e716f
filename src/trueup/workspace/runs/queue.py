"""What is due, and who holds it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, get_args

import sqlalchemy as sa
from msgspec import Struct, json, structs

from trueup import clock
from trueup.cron import next_due, timetable_of
from trueup.suites.health import OVERDUE_SECONDS
from trueup.workspace import suite_index
from trueup.workspace.bulk import delete_in, insert_rows, select_in
from trueup.workspace.columns import columns_for
from trueup.workspace.database import Db
from trueup.workspace.runs.digests import digest
from trueup.workspace.runs.tables import run_queue, runs, worker_offers
from trueup.workspace.tables import checks, connections, resources, suites

Reason = Literal["schedule", "change", "request", "lease"]
_REASONS: tuple[Reason, ...] = get_args(Reason)

# For this long after it was last heard of, a worker is left the suites that it serves best.
OFFER_SECONDS = 600


class Entry(Struct):
    suite_id: str
    reason: Reason
    run_id: str
    connection_id: str
    due_at: str
    timetable: str | None = None
    holder: str | None = None


class Offer(Struct, frozen=True):
    """A connection that a worker has a datasource for."""

    connection_id: str
    on_change: bool = False
    unowned: bool = False


_queue, _lease = run_queue.c, run_queue.alias("lease").c
_ENTRIES = sa.select(*columns_for(Entry, run_queue)).order_by(_queue.due_at)
_TIMETABLES = sa.select(_queue.suite_id, _queue.timetable).where(_queue.reason == "schedule")
_NOW = sa.bindparam("now", type_=sa.Text)
# One look into the index for each connection and reason, however long the queue is.
_EARLIEST = sa.select(
    connections.c.id,
    *(
        sa.select(sa.func.min(_queue.due_at))
        .where(_queue.reason == reason, _queue.connection_id == connections.c.id)
        .scalar_subquery()
        for reason in _REASONS
    ),
)
_DUE = (
    sa.select(_queue.suite_id)
    .where(
        _queue.reason == sa.bindparam("reason"),
        _queue.connection_id == sa.bindparam("connection"),
        _queue.due_at <= _NOW,
        ~sa.exists().where(
            _lease.suite_id == _queue.suite_id, _lease.reason == "lease", _lease.due_at > _NOW
        ),
        sa.exists().where(suites.c.id == _queue.suite_id),
    )
    .order_by(_queue.due_at)
    .limit(sa.bindparam("most", type_=sa.Integer))
)
_IS_OWNED = sa.exists().where(resources.c.id == _queue.suite_id, resources.c.source.is_not(None))


def now(db: Db) -> str:
    """By the database's clock, so that workers need not agree on the time."""
    if db.dialect.name == "sqlite":
        return clock.now()
    return clock.stamp(db.exec_driver_sql("SELECT clock_timestamp()").scalar_one())


def late_by(db: Db) -> str:
    """A schedule that was due by then is overdue."""
    return clock.later(now(db), -OVERDUE_SECONDS)


def entries_of(db: Db, suite_id: str) -> list[Entry]:
    """The earliest first."""
    return [Entry(*row) for row in db.execute(_ENTRIES.where(_queue.suite_id == suite_id))]


def add(db: Db, entries: Iterable[Entry]) -> None:
    insert_rows(db, run_queue, map(structs.astuple, entries), columns=Entry.__struct_fields__)


def remove(db: Db, suite_ids: Iterable[str], *reasons: Reason, run_id: str | None = None) -> None:
    of_run = () if run_id is None else (_queue.run_id == run_id,)
    delete_in(db, _queue.suite_id, suite_ids, _queue.reason.in_(reasons), *of_run)


def move(db: Db, suite_id: str, connection_id: str) -> None:
    db.execute(run_queue.update().where(_queue.suite_id == suite_id).values(connection_id=connection_id))


def schedule_entries(
    scheduled: Iterable[tuple[str, str, Sequence[Mapping[str, Any]]]], after: str
) -> list[Entry]:
    """The next turn of each suite that has one, from its id, connection and schedules."""
    moment, entries = datetime.fromisoformat(after).astimezone(UTC), []
    worked_out: dict[object, tuple[str, str] | None] = {}  # most suites share a few timetables
    for suite_id, connection_id, schedules in scheduled:
        if (timetable := timetable_of(schedules)) not in worked_out:
            due = next_due(timetable, moment)
            worked_out[timetable] = (clock.stamp(due), json.encode(timetable).decode()) if due else None
        if found := worked_out[timetable]:
            entries.append(Entry(suite_id, "schedule", "", connection_id, *found))
    return entries


def reschedule(db: Db, suite_ids: Collection[str], entries: Sequence[Entry]) -> None:
    """A suite whose timetable is as it was keeps its turn, so a run that is due already is not lost."""
    before = dict(select_in(db, _TIMETABLES, _queue.suite_id, suite_ids))
    after = {entry.suite_id: entry.timetable for entry in entries}
    remove(db, (id_ for id_ in before if before[id_] != after.get(id_)), "schedule")
    add(db, [entry for entry in entries if before.get(entry.suite_id) != entry.timetable])


def wrongly_scheduled(db: Db, suite_ids: Collection[str], entries: Sequence[Entry]) -> set[str]:
    """The suites whose turn `reschedule` would change."""
    stored = set(map(tuple, select_in(db, _TIMETABLES, _queue.suite_id, suite_ids)))
    return {id_ for id_, _ in stored ^ {(entry.suite_id, entry.timetable) for entry in entries}}


def take_turn(db: Db, suite_id: str, following: Sequence[Entry]) -> None:
    """A scheduled run has begun. `following` is the schedule's next entry, if it has one."""
    remove(db, [suite_id], "schedule")
    add(db, following)
    suite_index.set_due(db, suite_id, following[0].due_at if following else None)


def due_suites(
    db: Db,
    offers: Sequence[Offer],
    full: Collection[str],
    time: str,
    most: int,
    *,
    source: str | None = None,
    team: str | None = None,
) -> list[str]:
    """The suites that this worker should run, most urgent first. It has no room on `full` connections."""
    free = {offer.connection_id: offer for offer in offers if offer.connection_id not in full}
    # Somebody is waiting for a request, or for a run whose lease has lapsed, so those come first.
    lines = sorted(
        (reason in ("schedule", "change"), due_at, reason, id_)
        for id_, *earliest in select_in(db, _EARLIEST, connections.c.id, free)
        for reason, due_at in zip(_REASONS, earliest, strict=True)
        if due_at and due_at <= time and (reason != "change" or free[id_].on_change)
    )
    if not lines:
        return []
    served = {offer.connection_id for offer in offers}
    query = _DUE.where(~_compares(checks.c.source_connection_id.in_(full))) if full else _DUE
    for column, only in ((resources.c.source, source), (resources.c.team, team)):
        if only is not None:
            query = query.where(sa.exists().where(resources.c.id == _queue.suite_id, column == only))
    for others, _ in _recent_offers(db, time):
        if len(others) > 1 and {offer.connection_id for offer in others} - served:
            query = query.where(~(_needs_more_than(served) & _is_served_by(others)))
    found: list[str] = []
    for *_, reason, id_ in lines:
        line = {"reason": reason, "connection": id_, "now": time, "most": most - len(found)}
        found += db.scalars(query if free[id_].unowned else query.where(_IS_OWNED), line)
        if len(found) == most:
            break
    return list(dict.fromkeys(found))


def announce(db: Db, offers: Sequence[Offer], time: str) -> None:
    key, lapsed = digest(offers), clock.later(time, -OFFER_SECONDS)
    put = sa.text(
        "INSERT INTO worker_offers (digest, offers, seen_at) VALUES (:key, :offers, :time) "
        "ON CONFLICT (digest) DO UPDATE SET seen_at = :time"
    )
    db.execute(put, {"key": key, "offers": json.encode(offers).decode(), "time": time})
    forgotten = sa.select(worker_offers.c.digest).where(worker_offers.c.seen_at < lapsed)
    db.execute(
        worker_offers.delete().where(worker_offers.c.digest.in_(forgotten.with_for_update(skip_locked=True)))
    )


def offers_for(db: Db, connection_id: str, time: str) -> list[tuple[Offer, str]]:
    """Workers' recent offers to serve this connection, each with when its worker was last heard of."""
    recent = _recent_offers(db, time)
    return [(offer, at) for offers, at in recent for offer in offers if offer.connection_id == connection_id]


def try_lock(db: Db, suite_id: str) -> bool:
    """Lock the suite's resource, unless a pass, an edit or another worker has it."""
    query = sa.select(resources.c.id).where(resources.c.id == suite_id).with_for_update(skip_locked=True)
    return db.scalar(query) is not None


def renew(db: Db, holders: Collection[str], until: str) -> dict[str, str]:
    """Extend these holders' leases. Returns the run of each holder that still has one."""
    held = run_queue.update().where(_queue.reason == "lease", _queue.holder.in_(holders)).values(due_at=until)
    return dict(db.execute(held.returning(_queue.holder, _queue.run_id)).all())


def end_lease(db: Db, suite_id: str, holder: str | None, lapsed_by: str | None = None) -> bool:
    """Returns whether `holder` had the lease. With `lapsed_by`, one that was just renewed is left alone."""
    its = run_queue.delete().where(
        _queue.suite_id == suite_id, _queue.reason == "lease", _queue.holder == holder
    )
    return bool(db.execute(its.where(_queue.due_at <= lapsed_by) if lapsed_by else its).rowcount)


def count_queued(db: Db, time: str) -> int:
    """Requests, and runs whose worker has died."""
    waiting = _queue.reason.in_(("request", "lease")), _queue.due_at <= time
    is_for_a_worker = runs.c.finished_at.is_(None), runs.c.trigger != "command"
    query = sa.select(sa.func.count()).select_from(run_queue).join(runs, runs.c.id == _queue.run_id)
    return db.execute(query.where(*waiting, *is_for_a_worker)).scalar_one()


def count_overdue(db: Db, due_by: str) -> dict[str | None, int]:
    """By source."""
    query = (
        sa.select(resources.c.source, sa.func.count())
        .select_from(run_queue)
        .join(resources, resources.c.id == _queue.suite_id)
        .where(_queue.reason == "schedule", _queue.due_at <= due_by)
        .group_by(resources.c.source)
    )
    return dict(db.execute(query).all())


def _recent_offers(db: Db, time: str) -> list[tuple[list[Offer], str]]:
    query = sa.select(worker_offers.c.offers, worker_offers.c.seen_at).where(
        worker_offers.c.seen_at >= clock.later(time, -OFFER_SECONDS)
    )
    return [(json.decode(offers, type=list[Offer]), seen_at) for offers, seen_at in db.execute(query)]


def _compares(source: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    is_comparison = checks.c.source_connection_id.is_not(None)
    return sa.exists().where(checks.c.suite_id == _queue.suite_id, checks.c.enabled, is_comparison, source)


def _needs_more_than(served: Collection[str]) -> sa.ColumnElement[bool]:
    return _compares(checks.c.source_connection_id.not_in(served))


def _is_served_by(offers: Sequence[Offer]) -> sa.ColumnElement[bool]:
    """Whether that worker would take this entry, and has all that the suite compares."""

    def is_on(chosen: Iterable[Offer]) -> sa.ColumnElement[bool]:
        return _queue.connection_id.in_([offer.connection_id for offer in chosen])

    return sa.and_(
        is_on(offers),
        (_queue.reason != "change") | is_on(offer for offer in offers if offer.on_change),
        _IS_OWNED | is_on(offer for offer in offers if offer.unowned),
        ~_needs_more_than([offer.connection_id for offer in offers]),
    )
