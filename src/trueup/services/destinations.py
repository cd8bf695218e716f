"""Look at destinations, and approve what they hold. `trueup.destinations.rounds` publishes to them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import Struct, json, structs

from trueup import clock
from trueup.destinations.checkpoint import Checkpoint, Progress
from trueup.destinations.links import STATES, State, decode_link
from trueup.destinations.report import Standing, standing_of
from trueup.planning.holds import Hold
from trueup.services.errors import NotFound
from trueup.services.session import Session, command
from trueup.services.source_states import counted, doubts_of
from trueup.workspace import holds
from trueup.workspace.database import Db, Workspace
from trueup.workspace.destinations import store
from trueup.workspace.destinations.store import DestinationRow, holder_of
from trueup.workspace.pass_requests import ask_for_pass
from trueup.workspace.sources import outlines

MOST_LISTED = 200
_SEE_STATUS = "see `trueup status`"
_UNSETTLED = [state for state in STATES if state != "synced"]


class DestinationStatus(Struct):
    name: str
    type: str
    url: str
    state: str  # "failing", "new", "stale", "unverified", or its objects' most pressing state but "orphaned"
    is_stale: bool  # a round is overdue, or the daemon of its sources was started without it
    revisions: dict[str, str | None]  # by source: what the last round took from it
    last_attempt_at: str | None
    last_success_at: str | None
    error: str | None
    resources: dict[str, int]  # by state
    held: list[Hold]  # those that are approved too, until a round lets them through
    unsettled: list[Standing]  # the first `MOST_LISTED`
    unsupported: list[Standing]  # the first `MOST_LISTED` of those that go without something


class Publication(Struct):
    """How far a source's last applied commit has got."""

    state: Literal["success", "pending", "failure"]
    description: str = ""


@command
def status(session: Session, *, name: str | None = None) -> list[DestinationStatus]:
    with session.workspace.reading() as db:
        rows, counts = [_existing(db, name)] if name else store.all_destinations(db), counts_by_state(db)
        return [_status(db, row, counts[row.name]) for row in rows]


@command
def published_as(session: Session, *, resource_id: str) -> dict[str, list[Standing]]:
    """A resource's remote objects, with the ids that they have there, by destination."""
    found: dict[str, list[Standing]] = {}
    with session.workspace.reading() as db:
        for destination, link in store.links_of(db, resource_id):
            found.setdefault(destination, []).append(_standing(link))
    return found


@command
def forget(session: Session, *, name: str) -> int:
    """A retired destination. Nothing is deleted there. Returns how many objects it had."""
    session.require("admin")
    with session.workspace.writing() as db:
        store.lock_destination(db, _existing(db, name).name)
        objects = counts_by_state(db)[name].total()
        store.forget_destination(db, name)
        writer = session.writer(db)
        writer.event("destination.forget", destination=name)
        writer.finish()
    return objects


def approve(session: Session, *, name: str, hold_id: str) -> Hold:
    session.require("admin")
    with session.workspace.writing() as db:
        if hold := approve_at_destination(session, db, hold_id, [_existing(db, name)]):
            return hold
    raise NotFound("hold_not_found", "this is no longer held: it has gone through, or it has changed")


def approve_at_destination(
    session: Session, db: Db, hold_id: str, among: Sequence[DestinationRow] = ()
) -> Hold | None:
    """The caller's role has been checked. None if no destination has that hold."""
    for row in among or store.all_destinations(db):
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


def mark_as_stale(workspace: Workspace, sources: Collection[str], but: Collection[str]) -> None:
    """For a daemon that starts: the destinations of its sources that it lacks. Their next round undoes it."""
    with workspace.reading() as db:
        rows = [row for row in store.all_destinations(db) if row.name not in but]
    for name in (row.name for row in rows if _progress(row).generations.keys() & set(sources)):
        with workspace.writing() as db:
            if store.lock_destination(db, name) is not None:
                checkpoint = json.decode(_existing(db, name).checkpoint, type=Checkpoint)
                checkpoint.due_by = clock.now()
                store.update_destination(db, name, checkpoint=json.encode(checkpoint).decode())


def publication(db: Db, source: str, destinations: Collection[str]) -> Publication:
    """`destinations`: those that the source feeds and that do not only observe."""
    counts, verdict = counts_by_state(db, source), Publication("success")
    for name in destinations:
        row, state = store.find_destination(db, name), _most_pressing(counts[name])
        if row is None or _is_behind(db, row, [source]) or state == "pending":
            verdict = Publication("pending", f"Not yet published to {name}")
        elif blocked := next((each for each in ("refused", "conflict") if counts[name][each]), None):
            return Publication("failure", f"{counts[name][blocked]:,} {blocked} at {name}: {_SEE_STATUS}")
        elif state != "synced":
            verdict = Publication("pending", f"{counts[name][state]:,} {state} at {name}: {_SEE_STATUS}")
    return verdict


def _existing(db: Db, name: str) -> DestinationRow:
    if row := store.find_destination(db, name):
        return row
    raise NotFound("destination_not_found", f"there is no destination `{name}`")


def _standing(link: str) -> Standing:
    return standing_of(decode_link(link))


def _progress(row: DestinationRow) -> Progress:
    return json.decode(row.checkpoint, type=Progress)


def _is_behind(db: Db, row: DestinationRow, sources: Collection[str]) -> bool:
    """By passes, not revisions: an approval lets more of the same commit through."""
    seen, now = _progress(row).generations, store.signs_of_work(db, row.name, sources)
    return any(seen.get(name) != now.get(name) for name in sources)


def _most_pressing(counts: Counter[str]) -> State:
    return next((state for state in STATES if counts[state] and state != "orphaned"), "synced")


class Condition(NamedTuple):
    state: str
    is_stale: bool
    resources: dict[str, int]  # by state


def condition_of(db: Db, row: DestinationRow, counts: Counter[str]) -> Condition:
    progress, state = _progress(row), str(_most_pressing(counts))
    is_stale = "" < progress.due_by <= clock.now()
    signs = {
        "failing": row.error,
        state: state != "synced",
        "stale": is_stale,
        "new": not (row.last_success_at or counts),
    }
    state = next((each for each, sign in signs.items() if sign), "synced")
    state = "pending" if state == "synced" and _is_behind(db, row, progress.generations) else state
    # It is only as true as its last round, and as the sources that it was fed from.
    feeding = (source for source, _ in outlines(db) if source.name in progress.generations)
    in_doubt = bool(row.error) or is_stale or any(any(doubts_of(source).values()) for source in feeding)
    resources = counted({each: counts[each] for each in STATES}, in_doubt=in_doubt)
    return Condition("unverified" if state == "synced" and in_doubt else state, is_stale, resources)


def _status(db: Db, row: DestinationRow, counts: Counter[str]) -> DestinationStatus:
    unsettled = store.links_in(db, row.name, _UNSETTLED, MOST_LISTED)
    state, is_stale, by_state = condition_of(db, row, counts)
    # Searching the text spares decoding every link.
    unsupported = (link for link in store.load_links(db, row.name) if '"unsupported":["' in link)
    return DestinationStatus(
        name=row.name,
        type=row.type,
        url=row.url,
        state=state,
        is_stale=is_stale,
        revisions=json.decode(row.revisions),
        last_attempt_at=row.last_attempt_at,
        last_success_at=row.last_success_at,
        error=row.error,
        resources=by_state,
        held=[
            it.as_shown() for it in holds.load_holds(db, holder_of(row.name)) if it.shown or it.approved_by
        ],
        unsettled=list(map(_standing, unsettled)),
        unsupported=list(islice((it for it in map(_standing, unsupported) if it.unsupported), MOST_LISTED)),
    )
