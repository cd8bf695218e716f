"""The audit log: append-only, numbered in commit order, and hash-chained."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import Struct, json

from trueup import clock
from trueup.documents.json_values import LARGEST
from trueup.workspace import audit_labels
from trueup.workspace.audit_index import Filter as Filter
from trueup.workspace.audit_index import matching_spans
from trueup.workspace.audit_labels import NO_LABELS, Labels, labels_in
from trueup.workspace.bulk import insert_rows
from trueup.workspace.database import Db
from trueup.workspace.tables import audit_events, audit_head, audit_runs

TYPE_PREFIX = "trueup."
_EVENT_COLUMNS = ("seq", "time", "type", "source", "resource_id", "actor", "cause", "data", "hash")
_RUN_COLUMNS = (
    "last_seq",
    "first_seq",
    "time",
    "source",
    "resource_id",
    "actor",
    "cause",
    *audit_labels.COLUMNS,
)
_INDEX = "the index that filters read (`audit_runs`)"
_LOCKED_HEAD = sa.select(audit_head.c.seq, audit_head.c.hash).with_for_update()
_MOVE_HEAD = audit_head.update()


class Run(NamedTuple):
    """Events about one resource, from one actor. Whatever is unknown is empty text."""

    source: str
    resource_id: str
    actor: str
    cause: str
    events: Iterable[tuple[str, str]]  # type, and the rest of its data as JSON
    labels: Labels = NO_LABELS  # as that data has them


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
    start, previous = db.execute(_LOCKED_HEAD).one()
    seq, time = start, clock.now()
    index: list[tuple[Any, ...]] = []

    def chained() -> Iterator[tuple[Any, ...]]:
        nonlocal seq, previous
        for source, resource_id, actor, cause, events, labels in runs:
            first = seq + 1
            for type_, data in events:
                seq += 1
                previous = _hash(previous, seq, time, type_, source, resource_id, actor, cause, data)
                yield seq, time, type_, source, resource_id, actor, cause, data, previous
            if seq >= first:
                index.append((seq, first, time, source, resource_id, actor, cause, *labels.as_stored()))

    insert_rows(db, audit_events, chained(), columns=_EVENT_COLUMNS)
    insert_rows(db, audit_runs, index, columns=_RUN_COLUMNS)
    db.execute(_MOVE_HEAD, {"seq": seq, "hash": previous})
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
    within = after + 1, (before or LARGEST) - 1
    for first, last in matching_spans(db, only, within, limit, newest_first):
        rows += db.execute(query.where(seq.between(first, last)).limit(limit - len(rows)))
        if len(rows) == limit:
            break
    workspace_id = db.execute(sa.select(audit_head.c.workspace_id)).scalar_one()
    return [_cloud_event(row, workspace_id) for row in rows]


def verify(db: Db, anchor: str | None = None) -> Verdict:
    """Finds an event that was altered or cut out, or that the filters' index would hide or misplace.

    Only an `anchor` shows a log rewritten to its end.
    """
    count, previous, anchored = 0, "", not anchor
    runs, run_end, run_fields = _in_order(db, audit_runs, _RUN_COLUMNS), 0, list[str | None]()
    labels, stored_labels = NO_LABELS, NO_LABELS.as_stored()

    def broken(problem: str) -> Verdict:
        return Verdict(False, count, previous, problem)

    events = _in_order(db, audit_events, _EVENT_COLUMNS)
    for seq, time, type_, source, id_, actor, cause, data, stored_hash in events:
        if seq != count + 1:
            return broken(f"event {count + 1} is missing")
        if _hash(previous, seq, time, type_, source, id_, actor, cause, data) != stored_hash:
            return broken(f"event {seq} was altered")
        if seq > run_end:
            run_end, run_start, *run_fields = next(runs, (0, 0))
            if run_start != seq or run_end < seq:
                return broken(f"{_INDEX} has a row cut, added or altered at event {seq}")
        if (its_labels := labels_in(data)) != labels:
            labels, stored_labels = its_labels, its_labels.as_stored()
        if run_fields != [time, source, id_, actor, cause, *stored_labels]:
            return broken(f"{_INDEX} was altered: it does not match event {seq}")
        count, previous = seq, stored_hash
        anchored = anchored or stored_hash == anchor
    if list(map(tuple, db.execute(sa.select(audit_head.c.seq, audit_head.c.hash)))) != [(count, previous)]:
        return broken(f"the events after {count} were cut off or replaced")
    if not anchored:
        return broken("no event has the anchor's hash: the log was cut or rewritten")
    if run_end != count or next(runs, None):
        return broken(
            f"{_INDEX} lists events after the last one, {count}: it was added to, or they were cut off"
        )
    return Verdict(True, count, previous)


def _in_order(db: Db, table: sa.Table, columns: tuple[str, ...]) -> Iterator[Any]:
    """Every row, by its key, a page at a time."""
    [key] = table.primary_key
    query = page = sa.select(*table.c[columns]).order_by(key).limit(5000)
    while rows := db.execute(page).all():
        yield from rows
        page = query.where(key > getattr(rows[-1], key.name))


def _hash(
    previous: str, seq: int, time: str, type_: str, source: str, id_: str, actor: str, cause: str, data: str
) -> str:
    """A stored format. No field can hold a NUL."""
    return sha256(
        f"{previous}\0{seq}\0{time}\0{type_}\0{source}\0{id_}\0{actor}\0{cause}\0{data}".encode()
    ).hexdigest()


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
            **dict.fromkeys(("revision", "author", "path", "team", "token")),
            "fields": [],
            **(details := json.decode(row.data)),
            "head": details.get("head", details.get("revision")),  # stored only where the two differ
        },
    }
    return event | {"subject": row.resource_id} if row.resource_id else event
