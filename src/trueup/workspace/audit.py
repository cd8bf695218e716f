"""The audit log: append-only, numbered in commit order, and hash-chained."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import Struct, json

from trueup import clock
from trueup.documents.json_values import LARGEST
from trueup.workspace.bulk import insert_rows
from trueup.workspace.database import Db
from trueup.workspace.tables import audit_events, audit_head, audit_runs

TYPE_PREFIX = "trueup."


class Run(NamedTuple):
    """Events about one resource, from one actor. Whatever is unknown is empty text."""

    source: str
    resource_id: str
    actor: str
    cause: str
    events: Iterable[tuple[str, str]]  # type, and the rest of its data as JSON


class Filter(Struct, frozen=True):
    source: str | None = None
    resource_id: str | None = None
    actor: str | None = None
    cause: str | None = None
    since: str | None = None
    until: str | None = None


EVERYTHING = Filter()


class Verdict(Struct):
    ok: bool
    count: int
    head: str  # the last hash: keep it elsewhere, and give it as the anchor next time
    problem: str | None = None


def last_seq(db: Db) -> int:
    seq: int = db.execute(sa.select(audit_head.c.seq)).scalar_one()
    return seq


def append(db: Db, runs: Iterable[Run]) -> range:
    """Returns the events' numbers.

    The lock on the chain's head is what puts them in commit order, and it makes every other writer wait:
    call this last in a transaction.
    """
    start, previous = db.execute(sa.select(audit_head.c.seq, audit_head.c.hash).with_for_update()).one()
    seq, time = start, clock.now()
    index: list[tuple[Any, ...]] = []

    def chained() -> Iterator[tuple[Any, ...]]:
        nonlocal seq, previous
        for source, resource_id, actor, cause, events in runs:
            first = seq + 1
            for type_, data in events:
                seq += 1
                previous = _hash(previous, seq, time, type_, source, resource_id, actor, cause, data)
                yield seq, time, type_, source, resource_id, actor, cause, data, previous
            if seq >= first:
                index.append((seq, first, time, source, resource_id, actor, cause))

    insert_rows(db, audit_events, chained())
    insert_rows(db, audit_runs, index)
    db.execute(audit_head.update().values(seq=seq, hash=previous))
    return range(start + 1, seq + 1)


def read(
    db: Db,
    *,
    after: int = 0,
    before: int | None = None,
    limit: int,
    newest_first: bool = False,
    only: Filter = EVERYTHING,
) -> list[dict[str, Any]]:
    """CloudEvents 1.0 objects, numbered between the two cursors."""
    seq = audit_events.c.seq
    query = sa.select(audit_events).order_by(seq.desc() if newest_first else seq)
    rows: list[Any] = []
    for first, last in _spans(db, after, before, limit, newest_first, only):
        rows += db.execute(query.where(seq.between(first, last)).limit(limit - len(rows)))
        if len(rows) == limit:
            break
    workspace_id = db.execute(sa.select(audit_head.c.workspace_id)).scalar_one()
    return [_cloud_event(row, workspace_id) for row in rows]


def verify(db: Db, anchor: str | None = None) -> Verdict:
    """Finds an event that was altered or cut out. Only an `anchor` shows a log rewritten to its end."""
    count, previous, anchored = 0, "", not anchor
    page = sa.select(audit_events).order_by(audit_events.c.seq).limit(5000)
    while rows := db.execute(page.where(audit_events.c.seq > count) if count else page).all():
        for *fields, stored_hash in rows:
            if fields[0] != count + 1:
                return Verdict(False, count, previous, f"event {count + 1} is missing")
            if _hash(previous, *fields) != stored_hash:
                return Verdict(False, count, previous, f"event {count + 1} was altered")
            count, previous = count + 1, stored_hash
            anchored = anchored or stored_hash == anchor
    if tuple(db.execute(sa.select(audit_head.c.seq, audit_head.c.hash)).one()) != (count, previous):
        return Verdict(False, count, previous, f"the events after {count} were cut off or replaced")
    if not anchored:
        return Verdict(False, count, previous, "no event has the anchor's hash: the log was cut or rewritten")
    return Verdict(True, count, previous)


def _hash(
    previous: str, seq: int, time: str, type_: str, source: str, id_: str, actor: str, cause: str, data: str
) -> str:
    """A stored format. No field can hold a NUL."""
    return sha256(
        f"{previous}\0{seq}\0{time}\0{type_}\0{source}\0{id_}\0{actor}\0{cause}\0{data}".encode()
    ).hexdigest()


def _spans(
    db: Db, after: int, before: int | None, limit: int, newest_first: bool, only: Filter
) -> list[tuple[int, int]]:
    """The ranges of numbers that hold the first `limit` matching events."""
    lowest, highest = after + 1, (before or LARGEST) - 1
    run = audit_runs.c
    # Times are taken under the head's lock, so a span of time is a span of numbers.
    if only.since:
        start = sa.select(run.first_seq).where(run.time >= only.since).order_by(run.time, run.last_seq)
        lowest = max(lowest, db.scalar(start.limit(1)) or LARGEST)
    if only.until:
        end = (
            sa.select(run.last_seq)
            .where(run.time <= only.until)
            .order_by(run.time.desc(), run.last_seq.desc())
        )
        highest = min(highest, db.scalar(end.limit(1)) or 0)
    fields = ("source", "resource_id", "actor", "cause")
    conditions = [run[field] == getattr(only, field) for field in fields if getattr(only, field)]
    if not conditions:
        return [(lowest, highest)]
    last_run = db.scalar(sa.select(sa.func.min(run.last_seq)).where(run.last_seq >= highest)) or highest
    query = sa.select(run.first_seq, run.last_seq).where(*conditions, run.last_seq.between(lowest, last_run))
    runs = db.execute(query.order_by(run.last_seq.desc() if newest_first else run.last_seq).limit(limit + 1))
    spans: list[tuple[int, int]] = []
    for first, last in runs:
        if spans and (first == spans[-1][1] + 1 or last == spans[-1][0] - 1):
            spans[-1] = min(first, spans[-1][0]), max(last, spans[-1][1])  # neighbours take one query
        else:
            spans.append((first, last))
    return [(max(first, lowest), min(last, highest)) for first, last in spans]


def _cloud_event(row: Any, workspace_id: str) -> dict[str, Any]:
    event = {
        "specversion": "1.0",
        "id": f"{row.seq}-{row.hash[:16]}",  # after a restore from a backup, a number comes again
        "source": f"urn:trueup:{workspace_id}",
        "type": row.type,
        "time": row.time,
        "datacontenttype": "application/json",
        "seq": row.seq,
        "hash": row.hash,
        "data": {
            "actor": row.actor,
            "cause": row.cause,
            "source": row.source or None,
            **dict.fromkeys(("revision", "author", "path")),
            "fields": [],
            **json.decode(row.data),
        },
    }
    return event | {"subject": row.resource_id} if row.resource_id else event
