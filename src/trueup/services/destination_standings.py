"""How each destination stands, with all of its objects that are not as git wants them.

The links of 10,000 objects are megabytes, so they are read once for each round.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import partial
from itertools import product

from msgspec import Struct, json

from trueup.destinations.checkpoint import Progress
from trueup.destinations.links import NEEDS_A_PERSON, STATES, decode_link
from trueup.destinations.report import Standing, standing_of
from trueup.planning.holds import Hold
from trueup.services.cache import remembered
from trueup.services.destinations import Counts, condition_of
from trueup.services.errors import NotFound
from trueup.services.session import Session
from trueup.workspace import holds, sources
from trueup.workspace.database import Db
from trueup.workspace.destinations import store

_TROUBLES = ("failing", "failed", "stale", "drifted", *NEEDS_A_PERSON)


class Objects(Struct):
    counts: Counts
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
    session: Session, *, names: Collection[str] | None = None, team: str = "", env: str = ""
) -> list[DestinationStanding]:
    """With `team` or `env`: those that have any of its objects, and only those objects."""
    found = []
    with session.workspace.reading() as db:
        envs, guards = {}, []
        for source, _ in sources.outlines(db):
            envs[source.name] = source.env
            guards.append(source.guards)  # they give the teams
        for row in (each for each in store.all_destinations(db) if names is None or each.name in names):
            taken = json.decode(row.checkpoint, type=Progress).generations
            stamp = row.url, row.last_attempt_at, taken, store.signs_of_work(db, row.name, ()), envs, guards
            parts = remembered(
                session.workspace, ("destination", row.name), stamp, partial(_read, db, row.name, envs)
            )
            revisions = json.decode(row.revisions)
            is_fed = not team and env in map(envs.get, revisions)  # though it may have nothing yet
            if objects := parts.get((team, env), _no_objects() if is_fed else None):
                condition = condition_of(db, row, objects.counts, is_part=bool(team or env))
                about = row.name, row.type, row.url, *condition, revisions
                found.append(
                    DestinationStanding(*about, row.last_attempt_at, row.last_success_at, row.error, objects)
                )
    return found


def of_destination(session: Session, *, name: str, team: str = "") -> DestinationStanding:
    for found in of_destinations(session, names={name}, team=team):
        return found
    theirs = f" with anything of the team `{team}`" if team else ""
    raise NotFound("destination_not_found", f"there is no destination `{name}`{theirs}")


def _no_objects() -> Objects:
    return Objects(Counter(), [], [], [])


def _read(db: Db, name: str, envs: Mapping[str, str]) -> dict[tuple[str, str], Objects]:
    """By team and env. Empty text stands for all."""
    parts: dict[tuple[str, str], Objects] = defaultdict(_no_objects, {("", ""): _no_objects()})
    links = [(decode_link(link), team) for link, team in store.links_with_teams(db, name)]
    links.sort(key=lambda pair: (STATES.index(pair[0].state), pair[0].name))
    env_of: dict[str | None, str] = {link.resource_id: envs.get(link.source, "") for link, _ in links}
    for link, team in links:
        for part in (parts[key] for key in product({"", team}, {"", envs.get(link.source, "")})):
            part.counts[link.source, link.state] += 1
            if link.state != "synced":
                part.unsettled.append(standing_of(link))
            if link.unsupported:
                part.unsupported.append(standing_of(link))
    for hold in (it for it in holds.load_holds(db, store.holder_of(name)) if it.shown or it.approved_by):
        for key in product({"", hold.team}, {"", *(env_of.get(each.id, "") for each in hold.risks)}):
            parts[key].held.append(hold.as_shown())
    return dict(parts)
