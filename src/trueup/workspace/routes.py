"""The events that a sink has asked for. The database picks them out: there may be millions of others."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from msgspec import json

from trueup.planning.routes import Route
from trueup.workspace import audit
from trueup.workspace.database import Db
from trueup.workspace.tables import audit_events

_C = audit_events.c
_LOOKED_AT_ONCE = 20_000  # events, by the thread that also keeps the leases


def read(db: Db, route: Route, *, after: int, limit: int) -> list[dict[str, Any]]:
    if route.takes_all:
        return audit.read(db, after=after, limit=limit)
    seqs = list(db.scalars(_on(route, _C.seq).where(_C.seq > after).order_by(_C.seq).limit(limit)))
    spans = ([seq for _, seq in span] for _, span in groupby(enumerate(seqs), lambda it: it[1] - it[0]))
    return [event for span in spans for event in audit.read(db, after=span[0] - 1, limit=len(span))]


def passed_over(db: Db, route: Route, cursor: int) -> int:
    """How far the cursor can move with nothing to send."""
    if route.takes_all:
        return cursor
    last = audit.last_seq(db)
    first = db.scalar(_on(route, _C.seq).where(_C.seq > cursor, _C.seq <= last).order_by(_C.seq).limit(1))
    return max(cursor, first - 1 if first else last)


@dataclass
class Backlog:
    """How many of a sink's events wait. Each is looked at once as it comes, and once as it goes."""

    route: Route
    _after: int = 0
    _through: int = 0
    _count: int = 0  # of those between the two

    def size(self, db: Db, cursor: int, last_seq: int) -> int:
        """What has not been looked at yet counts as waiting."""
        if self.route.takes_all:
            return last_seq - cursor
        if (
            self._after <= cursor < min(self._through, self._after + _LOOKED_AT_ONCE)
            and self._through <= last_seq
        ):
            self._count -= self._between(db, self._after, cursor)
        else:
            self._through, self._count = cursor, 0
        through = min(last_seq, self._through + _LOOKED_AT_ONCE)
        self._count += self._between(db, self._through, through)
        self._after, self._through = cursor, through
        return self._count + last_seq - through

    def _between(self, db: Db, after: int, through: int) -> int:
        if after >= through:
            return 0
        query = _on(self.route, sa.func.count()).where(_C.seq > after, _C.seq <= through)
        return db.execute(query).scalar_one()


def _on(route: Route, column: sa.ColumnElement[int]) -> sa.Select[int]:
    query = sa.select(column)
    if route.events:
        query = query.where(_C.type.in_([audit.TYPE_PREFIX + each for each in route.events]))
    if route.teams:
        query = query.where(_has("team", route.teams))
    if route.sources:
        of_destination = (_C.source == "") & _has("destination", route.destinations)
        query = query.where(_C.source.in_(route.sources) | of_destination)
    return query


def _has(key: str, values: tuple[str, ...]) -> sa.ColumnElement[bool]:
    """Whether the event's JSON has one of these values under the key.

    No text can imitate a key, as its quotes are escaped. LIKE would ignore case in SQLite.
    """
    pairs = (json.encode({key: value}).decode()[1:-1] for value in values)
    return sa.or_(sa.false(), *(sa.func.replace(_C.data, pair, "") != _C.data for pair in pairs))
