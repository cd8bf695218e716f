"""What a type of sink has to provide."""

from collections.abc import Callable, Iterator
from itertools import chain, takewhile
from typing import Any, NamedTuple, Protocol

from trueup.planning.routes import Route
from trueup.workspace import routes
from trueup.workspace.database import Db

Event = dict[str, Any]


class Parcel(NamedTuple):
    last_seq: int
    # None: there is nothing to say of these events. Otherwise it is called until it returns.
    send: Callable[[], None] | None
    record: Callable[[Db], None] | None = None  # after that, in the transaction that moves the cursor
    is_kept: bool = True  # whether the next try sends this very parcel, or packs anew


class Sink(Protocol):
    wants_history: bool  # whether a new one starts at the first event, or at the next

    def pack(self, db: Db, cursor: int) -> Parcel | None:
        """What comes next. It is sent after the transaction has ended."""


def next_transaction(db: Db, cursor: int, route: Route) -> Iterator[Event]:
    """The events of one pass or one edit: they share their time.

    A round commits once for each object, so a row of one destination's events counts as one.
    """
    events = _events(db, cursor, route)
    if first := next(events, None):
        yield from chain([first], takewhile(lambda event: _occasion(event) == _occasion(first), events))


def _occasion(event: Event) -> str:
    data = event["data"]
    return f"{data['actor']} at {data['destination']}" if "destination" in data else str(event["time"])


def _events(db: Db, cursor: int, route: Route) -> Iterator[Event]:
    limit = 16  # most transactions have a few events, and a first sync may have millions
    while page := routes.read(db, route, after=cursor, limit=limit):
        yield from page
        cursor, limit = page[-1]["seq"], min(limit * 4, 1000)
