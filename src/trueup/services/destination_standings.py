"""How each destination stands, with all of its objects that are not as git wants them.

The links of 10,000 objects are megabytes, so they are read once for each round.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import partial

from msgspec import Struct, json

from trueup.config.guards import decode_guards
from trueup.destinations.checkpoint import Progress
from trueup.destinations.links import NEEDS_A_PERSON, STATES, decode_link
from trueup.destinations.report import Standing, standing_of
from trueup.planning.holds import Hold
from trueup.planning.teams import team_of
from trueup.services.cache import remembered
from trueup.services.destinations import condition_of
from trueup.services.errors import NotFound
from trueup.services.session import Session
from trueup.workspace import holds, sources
from trueup.workspace.database import Db
from trueup.workspace.destinations import store

_TROUBLES = ("failing", "failed", "stale", "drifted", *NEEDS_A_PERSON)


class Objects(Struct):
    counts: Counter[str]  # by state
    unsettled: list[Standing]  # the most pressing first
    unsupported: list[Standing]
    held: list[Hold]  # those that are approved too, until a round lets them through


class DestinationStanding(Struct):
    name: str
    type: str
    url: str
    state: str
    is_stale: bool
    resources: dict[str, int]  # by state
    revisions: dict[str, str | None]  # by source
    last_attempt_at: str | None
    last_success_at: str | None
    error: str | None
    objects: Objects

    @property
    def needs_a_person(self) -> bool:
        return self.state in _TROUBLES or self.is_stale


def of_destinations(
    session: Session, *, names: Collection[str] | None = None, team: str = ""
) -> list[DestinationStanding]:
    """With `team`: those that have any of its objects, and only those objects."""
    found = []
    with session.workspace.reading() as db:
        for row in (each for each in store.all_destinations(db) if names is None or each.name in names):
            taken = json.decode(row.checkpoint, type=Progress).generations
            stamp = row.url, row.last_attempt_at, taken, store.signs_of_work(db, row.name, ())
            by_team = remembered(
                session.workspace, ("destination", row.name), stamp, partial(_read, db, row.name)
            )
            if objects := by_team.get(team or None):
                condition = condition_of(db, row, objects.counts)
                about = row.name, row.type, row.url, *condition, json.decode(row.revisions)
                found.append(
                    DestinationStanding(*about, row.last_attempt_at, row.last_success_at, row.error, objects)
                )
    return found


def of_destination(session: Session, *, name: str, team: str = "") -> DestinationStanding:
    for found in of_destinations(session, names={name}, team=team):
        return found
    theirs = f" with anything of the team `{team}`" if team else ""
    raise NotFound("destination_not_found", f"there is no destination `{name}`{theirs}")


def _read(db: Db, name: str) -> dict[str | None, Objects]:
    """By team, and under None all of them."""
    teams = {
        row.name: decode_guards(row.guards).policy.teams for row, _ in sources.outlines(db) if row.guards
    }
    parts: dict[str | None, Objects] = defaultdict(lambda: Objects(Counter(), [], [], []))
    whole = parts[None]
    links = sorted(
        map(decode_link, store.load_links(db, name)), key=lambda it: (STATES.index(it.state), it.name)
    )
    for link in links:
        for part in (whole, parts[team_of(teams.get(link.source, ()), link.path)]):
            part.counts[link.state] += 1
            if link.state != "synced":
                part.unsettled.append(standing_of(link))
            if link.unsupported:
                part.unsupported.append(standing_of(link))
    for hold in holds.load_holds(db, store.holder_of(name)):
        for part in (whole, parts[hold.team]) if hold.shown or hold.approved_by else ():
            part.held.append(hold.as_shown())
    return dict(parts)
