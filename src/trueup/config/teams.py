"""One entry of `teams:` in the configuration file, and the settings that it loads to."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from trueup.config.fields import Name, Text
from trueup.config.parts import Part
from trueup.config.settings import Team
from trueup.documents.problems import did_you_mean
from trueup.documents.shapes import Shape, matching
from trueup.planning.patterns import pattern_fault

_Somebody = Annotated[str, matching(r"(group|user):\S(.*\S)?", "must be `group:NAME` or `user:NAME`")]


class TeamShape(Shape):
    """Who looks after some files. It needs `paths`, `sources` or both."""

    name: Name
    paths: list[Text] | None = Field(default=None, min_length=1)
    sources: list[Name] | None = Field(default=None, min_length=1)
    approvers: list[_Somebody] = Field(default_factory=list)
    members: list[_Somebody] = Field(default_factory=list)


def team_from(part: Part[TeamShape], sources: Sequence[str]) -> Team:
    team = part.shape
    if not (team.paths or team.sources):
        part.refuse("name", f"the team `{team.name}` has nothing; give it `paths` or `sources`")
    for name in team.sources or ():
        if name not in sources:
            part.refuse("sources", f"there is no source `{name}`{did_you_mean(name, sources)}")
    for index, pattern in enumerate(team.paths or ()):
        if fault := _why_never_matching(pattern):
            part.refuse_item("paths", index, fault)
    if team.paths and all(pattern.startswith("!") for pattern in team.paths):
        part.refuse("paths", "these patterns only leave files out; put one before them that takes files in")
    paths, named = tuple(team.paths or ()), tuple(team.sources or ())
    return Team(team.name, paths, named, frozenset(team.approvers), frozenset(team.members))


def _why_never_matching(pattern: str) -> str | None:
    """What is wrong with a pattern that no file could match, which would leave files no team."""
    path = pattern.removeprefix("!")
    if pattern != pattern.strip() or "\n" in pattern:
        return "a pattern is one line, with no space around it"
    if pattern.startswith("#"):
        return "a pattern that starts with `#` is a comment; write `\\#` for a name that starts with one"
    if fault := pattern_fault(path):
        return fault
    if {"", ".", ".."} & set(path.removeprefix("/").removesuffix("/").split("/")):
        return "no file has such a path; for all of a source, leave out `paths` and give `sources`"
    return None
