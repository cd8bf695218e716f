"""Look at destinations, and approve what they hold. `trueup.destinations.rounds` publishes to them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Literal

from msgspec import Struct, json, structs

from trueup.destinations.links import NEEDS_A_PERSON, STATES, State, decode_link
from trueup.destinations.report import Standing, standing_of
from trueup.planning.holds import Hold
from trueup.services.errors import NotFound
from trueup.services.session import Session, command
from trueup.workspace import holds
from trueup.workspace.database import Db
from trueup.workspace.destinations import store
from trueup.workspace.destinations.store import DestinationRow, holder_of
from trueup.workspace.pass_requests import ask_for_pass

MOST_LISTED = 200
_UNSETTLED = [state for state in STATES if state != "synced"]


class DestinationStatus(Struct):
    name: str
    type: str
    url: str
    state: str  # "failing", "new", or the most pressing state of any of its objects but "orphaned"
    revisions: dict[str, str | None]  # by source: what the last round took from it
    last_attempt_at: str | None
    last_success_at: str | None
    error: str | None
    resources: dict[str, int]  # by state
    held: list[Hold]  # those that are approved too, until a round lets them through
    unsettled: list[Standing]  # the first `MOST_LISTED`


class Publication(Struct):
    """How far a source's last applied commit has got."""

    state: Literal["success", "pending", "failure"]
    description: str = ""


@command
def status(session: Session) -> list[DestinationStatus]:
    with session.workspace.reading() as db:
        counts = counts_by_state(db)
        return [_status(db, row, counts[row.name]) for row in store.all_destinations(db)]


@command
def published_as(session: Session, *, resource_id: str) -> dict[str, list[Standing]]:
    """A resource's remote objects, with the ids that they have there, by destination."""
    found: dict[str, list[Standing]] = {}
    with session.workspace.reading() as db:
        for destination, link in store.links_of(db, resource_id):
            found.setdefault(destination, []).append(standing_of(decode_link(link)))
    return found


@command
def forget(session: Session, *, name: str) -> None:
    """A retired destination. Nothing is deleted there."""
    session.require("admin")
    with session.workspace.writing() as db:
        if store.lock_destination(db, name) is None:
            raise NotFound("destination_not_found", f"there is no destination `{name}`")
        store.forget_destination(db, name)
        writer = session.writer(db)
        writer.event("destination.forget", destination=name)
        writer.finish()


def approve_at_destination(session: Session, db: Db, hold_id: str) -> Hold | None:
    """For `sources.approve`, which has checked the caller's role. None if no destination has that hold."""
    for row in store.all_destinations(db):
        store.lock_destination(db, row.name)
        holder = holder_of(row.name)
        for hold in (each for each in holds.load_holds(db, holder) if each.id == hold_id):
            if not hold.approved_by:
                holds.approve_hold(db, holder, hold_id, session.caller.name)
                ask_for_pass(db, holder)
                writer = session.writer(db)
                writer.event("hold.approve", hold=hold_id, reason=hold.reason, destination=row.name)
                writer.finish()
            return structs.replace(hold, approved_by=hold.approved_by or session.caller.name).as_shown()
    return None


def counts_by_state(db: Db, source: str | None = None) -> dict[str, Counter[str]]:
    """By destination."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for destination, its_source, state, count in store.count_links(db):
        if source in (None, its_source):
            counts[destination][state] += count
    return counts


def publication(db: Db, source: str, revision: str | None, destinations: Collection[str]) -> Publication:
    """`destinations`: those that the source feeds and that do not only observe."""
    counts, verdict = counts_by_state(db, source), Publication("success")
    for name in destinations:
        row, state = store.find_destination(db, name), _most_pressing(counts[name])
        if row is None or json.decode(row.revisions).get(source, "") != revision:
            verdict = Publication("pending", f"not yet published to {name}")
        elif state != "synced":
            description = f"{counts[name][state]:,} {state} at {name}"
            if state in NEEDS_A_PERSON and state != "held":
                return Publication("failure", description)
            verdict = Publication("pending", description)
    return verdict


def _most_pressing(counts: Counter[str]) -> State:
    return next((state for state in STATES if counts[state] and state != "orphaned"), "synced")


def _status(db: Db, row: DestinationRow, counts: Counter[str]) -> DestinationStatus:
    unsettled = store.links_in(db, row.name, _UNSETTLED, MOST_LISTED)
    return DestinationStatus(
        name=row.name,
        type=row.type,
        url=row.url,
        state="failing" if row.error else _most_pressing(counts) if row.last_success_at or counts else "new",
        revisions=json.decode(row.revisions),
        last_attempt_at=row.last_attempt_at,
        last_success_at=row.last_success_at,
        error=row.error,
        resources={state: counts[state] for state in STATES},
        held=[hold.as_shown() for hold in holds.load_holds(db, holder_of(row.name))],
        unsettled=[standing_of(decode_link(link)) for link in unsettled],
    )
