"""Which team a file belongs to. The daemon's configuration says so, and no commit can."""

from collections.abc import Sequence

from msgspec import Struct

from trueup.planning.manifest import matcher

NO_TEAM = ""


class TeamPaths(Struct, frozen=True):
    """What one team has of one source."""

    team: str
    paths: tuple[str, ...] = ()  # as in .gitignore; with none, the whole source


def team_of(teams: Sequence[TeamPaths], path: str | None) -> str:
    """The first that matches."""
    if path is None:
        return NO_TEAM
    return next((each.team for each in teams if not each.paths or matcher(each.paths)(path)), NO_TEAM)
