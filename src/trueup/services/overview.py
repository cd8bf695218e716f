"""The whole workspace at a glance, or one team's or env's part: is it in sync, and is its data well?"""

from collections import Counter
from typing import Literal

from msgspec import Struct, structs

from trueup.services import destination_standings, standings
from trueup.services.destination_standings import DestinationStanding
from trueup.services.session import Session
from trueup.services.source_states import CONDITIONS
from trueup.services.sources import Status
from trueup.services.suite_search import Found, private_to, with_health
from trueup.workspace import suite_index
from trueup.workspace.runs import queue
from trueup.workspace.runs.health import has_any_results

# Somebody has chosen a suspension, so it can wait behind a hold and a refusal.
_MOST_PRESSING_FIRST = [*(each for each in CONDITIONS if each != "suspended"), "synced"]
_MOST_PRESSING_FIRST.insert(_MOST_PRESSING_FIRST.index("refused") + 1, "suspended")

_FAILING_NAMED = 5

Verdict = Literal["troubled", "unread", "unverified", "unpublished", "orphaned", "synced", "empty"]


class Overview(Struct):
    sources: list[Status]  # the most pressing first
    concerns: list[tuple[str, Status]]  # each condition of each source that needs a person
    totals: dict[str, int]  # resources, by state
    destinations: list[DestinationStanding]
    health: dict[str, int]  # suites that `fail`, `error` or are `overdue`
    failing: list[Found]  # the first few, by name
    has_results: bool
    envs: list[str]  # these two are what there is to choose from
    teams: list[str]

    @property
    def troubled_destinations(self) -> list[DestinationStanding]:
        return [each for each in self.destinations if each.needs_a_person]

    @property
    def verdict(self) -> Verdict:
        """On syncing alone: a suite can be just as git says, and fail."""
        if self.concerns or self.troubled_destinations:
            return "troubled"
        if any("new" in each.conditions for each in self.sources):
            return "unread"
        if any(each.state != "synced" for each in self.sources):
            return "unverified"
        if any(each.state != "synced" for each in self.destinations):
            return "unpublished"
        if any(count for state, count in self.totals.items() if state != "synced"):
            return "orphaned"  # each other state is also a condition of its source
        return "synced" if self.sources else "empty"


def overview(session: Session, *, team: str = "", env: str = "") -> Overview:
    every = standings.of_sources(session).values()
    in_env = [source for source in every if env in ("", source.status.env)]
    parts = [standings.of_team(session, source=it, team=team) if team else it.status for it in in_env]
    statuses = [each for each in parts if not team or _matters_to(team, each)]
    statuses.sort(key=lambda status: _MOST_PRESSING_FIRST.index(status.state))
    concerns = [(each, it) for it in statuses for each in it.conditions if each not in ("new", "unverified")]
    concerns.sort(key=lambda pair: _MOST_PRESSING_FIRST.index(pair[0]))
    totals: Counter[str] = Counter()
    for status in statuses:
        totals.update(status.resources)
    destinations = destination_standings.of_destinations(session, team=team, env=env)
    teams = {it.name for it in session.teams} | {name for source in every for name in source.status.teams}
    choices = sorted({source.status.env for source in every}), sorted(teams)
    return Overview(statuses, concerns, dict(totals), destinations, *_health(session, team, env), *choices)


def _matters_to(team: str, part: Status) -> bool:
    """A source that cannot be read may have the team's first files."""
    may_have_more = team in part.teams and (part.error or part.problems or not part.last_success_at)
    return bool(any(part.resources.values()) or part.held or may_have_more)


def _health(session: Session, team: str, env: str) -> tuple[dict[str, int], list[Found], bool]:
    only = suite_index.Filter(team=team, env=env)
    with session.workspace.reading() as db:
        user, late_by = private_to(session), queue.late_by(db)
        counts, failing = suite_index.count_troubles(db, only, user=user, late_by=late_by), []
        if limit := min(counts["fail"], _FAILING_NAMED):
            only = structs.replace(only, health="fail")
            ids = suite_index.first_by_name(db, only, user=user, late_by=late_by, limit=limit)
            failing = with_health(session, db, ids, late_by)
        return counts, failing, has_any_results(db)
