"""Look at destinations, and approve what they hold. `trueup.destinations.rounds` publishes to them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, json, structs

from trueup import clock
from trueup.destinations.checkpoint import Checkpoint, Progress
from trueup.destinations.links import SETTLED, STATES, State, decode_link
from trueup.destinations.report import Standing, standing_of
from trueup.planning.holds import Hold
from trueup.services.approving import require_an_approver, require_its_approver
from trueup.services.errors import NotFound
from trueup.services.session import Session, command
from trueup.services.source_states import doubt_of
from trueup.workspace import holds, resources
from trueup.workspace.database import Db, Workspace
from trueup.workspace.destinations import store
from trueup.workspace.destinations.store import DestinationRow, holder_of
from trueup.workspace.pass_requests import ask_for_pass
from trueup.workspace.sources import of_daemons, outlines

MOST_LISTED = 200
_SEE_STATUS = "see `trueup status`"
_UNSETTLED = [state for state in STATES if state not in SETTLED]
_AT_REST = ("partial", "orphaned")  # they hide no other state of a destination

Counts = Counter[tuple[str, str]]  # remote objects, by source and state


class DestinationStatus(Struct):
    name: str
    type: str
    url: str
    # "failing", "unconfigured" as one of its sources is, "new", "stale", "unverified", or the most pressing
    # state of any of its objects but "orphaned"
    state: str
    is_stale: bool  # a round is overdue, or the daemon of its sources no longer has it
    revisions: dict[str, str | None]  # by source: what the last round took from it
    last_attempt_at: str | None
    last_success_at: str | None
    error: str | None
    resources: dict[str, int]  # by state
    held: list[Hold]  # those that are approved too, until a round lets them through
    unsettled: list[Standing]  # the first `MOST_LISTED`
    unsupported: list[Standing]  # the first `MOST_LISTED` of those that go without something
    team_by_resource: dict[str, str] = {}  # for the two lists above, less the resources that no team has


class Copy(Struct):
    """One resource at one destination."""

    destination: str
    type: str
    standing: Standing  # when it was last read
    state: str  # as there; or in place of "synced": "unverified" or "pending"


class Publication(Struct):
    """How far a source's last applied commit has got."""

    state: Literal["success", "pending", "failure"]
    description: str = ""


@command
def status(session: Session, *, name: str | None = None, team: str | None = None) -> list[DestinationStatus]:
    """With `team`: the destinations that it has a part in, and how that part stands."""
    with session.workspace.reading() as db:
        rows, counts = [_existing(db, name)] if name else store.all_destinations(db), counts_of(db, team)
        found = [_status(db, row, counts[row.name], team) for row in rows]
    return [each for each in found if name or team is None or each.held or counts[each.name]]


@command
def published_as(session: Session, *, resource_id: str) -> dict[str, list[Standing]]:
    """A resource's remote objects, with the ids that they have there, by destination."""
    found: dict[str, list[Standing]] = {}
    for copy in copies_of(session, resource_id=resource_id):
        found.setdefault(copy.destination, []).append(structs.replace(copy.standing, state=copy.state))
    return found


def copies_of(session: Session, *, resource_id: str) -> list[Copy]:
    """By destination. One is synced only while its destination's rounds vouch for that."""
    with session.workspace.reading() as db:
        links = [(name, _standing(link)) for name, link in store.links_of(db, resource_id)]
        rows = {name: _existing(db, name) for name in {name for name, _ in links}}
        return [Copy(name, rows[name].type, it, _state_of_copy(db, rows[name], it)) for name, it in links]


def _state_of_copy(db: Db, row: DestinationRow, copy: Standing) -> str:
    if copy.state != "synced":
        return copy.state
    if condition_of(db, row, Counter([(copy.source, "synced")])).resources["unverified"]:
        return "unverified"
    return "pending" if _is_behind(db, row, [copy.source]) else "synced"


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
    require_an_approver(session)
    with session.workspace.writing() as db:
        if hold := approve_at_destination(session, db, hold_id, [_existing(db, name)]):
            return hold
    raise NotFound("hold_not_found", "this is no longer held: it has gone through, or it has changed")


def approve_at_destination(
    session: Session, db: Db, hold_id: str, among: Sequence[DestinationRow] = ()
) -> Hold | None:
    """None if no destination has that hold."""
    for row in among or store.all_destinations(db):
        store.lock_destination(db, row.name)
        holder = holder_of(row.name)
        for hold in (each for each in holds.load_holds(db, holder) if each.id == hold_id):
            require_its_approver(session, holder, hold)
            if not hold.approved_by:
                holds.approve_hold(db, holder, hold_id, session.caller.name)
                ask_for_pass(db, holder)
                writer = session.writer(db)
                writer.event("hold.approve", destination=row.name, **hold.as_event())
                writer.finish()
            return structs.replace(hold, approved_by=hold.approved_by or session.caller.name).as_shown()
    return None


def counts_of(db: Db, team: str | None = None) -> dict[str, Counts]:
    """By destination."""
    counts: dict[str, Counts] = defaultdict(Counter)
    for destination, source, state, count in store.count_links(db, team):
        counts[destination][source, state] = count
    return counts


def counts_by_state(db: Db, source: str | None = None) -> dict[str, Counter[str]]:
    """By destination."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for destination, its_source, state, count in store.count_links(db):
        if source in (None, its_source):
            counts[destination][state] += count
    return counts


def fed_by(workspace: Workspace, sources: Collection[str]) -> set[str]:
    with workspace.reading() as db:
        return {it.name for it in store.all_destinations(db) if _progress(it).generations.keys() & sources}


def mark_as_stale(workspace: Workspace, names: Collection[str]) -> None:
    """For destinations that a daemon lacks. If another has one, its next round undoes this."""
    for name in names:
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
        elif verdict.state == "success" and (in_part := counts[name]["partial"]):
            verdict = Publication(
                "success", f"Applied; {in_part:,} published in part at {name}: {_SEE_STATUS}"
            )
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
    return next((state for state in STATES if counts[state] and state not in _AT_REST), "synced")


class Condition(NamedTuple):
    state: str
    is_stale: bool
    resources: dict[str, int]  # by state


def condition_of(db: Db, row: DestinationRow, counts: Counts, *, is_part: bool = False) -> Condition:
    """Of a destination, or of a team's or an env's part, which only the sources of that part bear on."""
    progress = _progress(row)
    is_stale = "" < progress.due_by <= clock.now()
    fed_from = progress.generations.keys() & ({it for it, _ in counts} if is_part else progress.generations)
    # An object is only as true as the last round, and as the source that it came from.
    doubted = {it.name for it, _ in outlines(db) if it.name in fed_from and doubt_of(it)}
    by_state = Counter(dict.fromkeys((*STATES, "unverified"), 0))
    for (source, state), count in counts.items():
        in_doubt = row.error or is_stale or source in doubted
        by_state["unverified" if state == "synced" and in_doubt else state] += count
    worst = _most_pressing(by_state)
    signs = {
        "failing": row.error,
        "unconfigured": any(map(of_daemons(db).get, fed_from)),
        worst: worst != "synced",
        "stale": is_stale,
        "new": not (row.last_success_at or counts),
    }
    state = next((each for each, sign in signs.items() if sign), "synced")
    state = "pending" if state == "synced" and _is_behind(db, row, fed_from) else state
    state = "unverified" if state == "synced" and doubted else state
    return Condition(
        "partial" if state == "synced" and by_state["partial"] else state, is_stale, dict(by_state)
    )


def _status(db: Db, row: DestinationRow, counts: Counts, team: str | None) -> DestinationStatus:
    unsettled = list(map(_standing, store.links_in(db, row.name, _UNSETTLED, MOST_LISTED, team)))
    state, is_stale, by_state = condition_of(db, row, counts, is_part=team is not None)
    unsupported = list(map(_standing, store.links_with_unsupported(db, row.name, MOST_LISTED, team)))
    listed = resources.by_ids(db, {each.resource_id for each in (*unsettled, *unsupported)})
    held = (it for it in holds.load_holds(db, holder_of(row.name)) if team in (None, it.team))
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
        held=[it.as_shown() for it in held if it.shown or it.approved_by],
        unsettled=unsettled,
        unsupported=unsupported,
        team_by_resource={each.id: each.team for each in listed if each.team},
    )
