"""Which team a file belongs to. The daemon's configuration says so, and no commit can."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec import Struct

from trueup.planning.patterns import is_literal, matcher

NO_TEAM = ""

TeamFinder = Callable[[str | None], str]


class TeamPaths(Struct, frozen=True, cache_hash=True):
    """What one team has of one source."""

    team: str
    paths: tuple[str, ...] = ()  # as in .gitignore, from the source's root; with none, the whole source


def team_of(teams: Sequence[TeamPaths], path: str | None) -> str:
    """The first team whose patterns match the path."""
    return team_finder(tuple(teams))(path) if teams else NO_TEAM


def team_field(team: str) -> dict[str, str]:
    """The `team` key of an event's data, which is left out for no team."""
    return {"team": team} if team else {}


@lru_cache(maxsize=128)
def team_finder(teams: tuple[TeamPaths, ...]) -> TeamFinder:
    """`team_of`, for many paths. A team is tried only if the path has a name that its patterns spell out."""
    if not teams:
        return lambda _path: NO_TEAM
    by_name = _by_rarest_name(teams)

    def find(path: str | None) -> str:
        if not path:
            return NO_TEAM
        for index in sorted({index for name in ("", *path.split("/")) for index in by_name.get(name, ())}):
            if not (it := teams[index]).paths or matcher(it.paths)(path):
                return it.team
        return NO_TEAM

    return find


def _by_rarest_name(teams: Sequence[TeamPaths]) -> dict[str, list[int]]:
    """The teams' positions, by the rarest file or folder name in each of their patterns.

    A pattern that spells out no name is under empty text.
    """
    patterns = [
        (index, list(filter(is_literal, pattern.split("/"))))
        for index, team in enumerate(teams)
        for pattern in team.paths or ("",)
        if not pattern.startswith("!")
    ]
    uses = Counter(name for _, names in patterns for name in names)
    by_name = defaultdict(list)
    for index, names in patterns:
        by_name[min(names, key=uses.__getitem__, default="")].append(index)
    return by_name
