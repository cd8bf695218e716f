"""Find every problem in a configuration file, where the files and variables that it names are not at hand."""

from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trueup.config.loading import settings_from
from trueup.config.parts import Draft, read_config
from trueup.config.settings import Settings
from trueup.config.shape import ConfigShape
from trueup.documents.problems import SHAPE_INVALID, Location, Problem, Refused
from trueup.documents.shapes import misfits
from trueup.errors import CannotRun
from trueup.planning.patterns import is_literal
from trueup.planning.teams import team_of
from trueup.runs.engines import adapter_for
from trueup.sources.opening import open_source


def problems_in(file: Path) -> list[Problem]:
    """Every problem, in the order of their lines."""
    try:
        document = read_config(file)
    except Refused as refusal:
        return refusal.problems
    shapeless = _misfits(document.data)
    problems = [document.problem(at, SHAPE_INVALID, message) for at, message in shapeless]

    # The rest is judged without what is out of shape, and an entry that lost something is not judged again.
    data, moved = _without_misfits(document.data)
    draft = Draft(document.path, data)
    settings = settings_from(draft, {})
    spoiled = {_entry(at) for at, _ in shapeless}
    for at, message in dict.fromkeys([*draft.refusals, *_unusable(settings, draft)]):
        at = (*moved.get(at[:2], at[:2]), *at[2:])
        if _entry(at) not in spoiled:
            problems.append(document.problem(at, "config_invalid", message))
    return sorted(problems, key=lambda problem: problem.line or 0)


def warnings_in(file: Path) -> list[Problem]:
    """For a file with no problems: each folder of a team that an earlier team takes in every source."""
    document = read_config(file)
    settings = settings_from(Draft(document.path, document.data), {})
    warnings = []
    for index, team in enumerate(settings.teams):
        teams = [it.policy.teams for it in settings.sources if not team.sources or it.name in team.sources]
        for place, pattern in enumerate(team.paths):
            if pattern.startswith("!") or not all(map(is_literal, pattern.strip("/").split("/"))):
                continue
            takers = {team_of(its, f"{pattern.strip('/')}/-") for its in teams}
            if takers and takers <= {earlier.name for earlier in settings.teams[:index]}:
                message = (
                    f"the team `{min(takers)}` comes first and takes these files; put `{team.name}` before it"
                )
                warnings.append(document.problem(("teams", index, "paths", place), "team_shadowed", message))
    return warnings


def _unusable(settings: Settings, draft: Draft) -> Iterator[tuple[Location, str]]:
    """What a daemon finds only as it sets its workers up. Nothing is fetched or opened."""
    refused = {_entry(at) for at, _ in draft.refusals}
    for index, source in enumerate(settings.sources):
        try:
            if ("sources", index) not in refused:
                open_source(source.address, settings.state_dir)
        except CannotRun as error:
            yield ("sources", index), str(error)
    for index, datasource in enumerate(draft.data.get("datasources", ())):
        try:
            adapter_for(datasource.get("url") or "")
        except CannotRun as error:
            yield ("datasources", index, "url"), str(error)


def _misfits(data: dict[str, Any]) -> list[tuple[Location, str]]:
    try:
        ConfigShape.model_validate(data)
    except ValidationError as error:
        return misfits(ConfigShape, data, error)
    return []


def _without_misfits(written: dict[str, Any]) -> tuple[dict[str, Any], dict[Location, Location]]:
    """The data that fits, and for each entry that is left in a list, where it was written."""
    data: Any = deepcopy(written)
    lists = {key: list(value) for key, value in data.items() if isinstance(value, list)}
    while found := _misfits(data):
        # What lacks a required key goes as a whole.
        places = {at if _is_in(data, at) else at[:-1] for at, _ in found}
        if () in places:
            return {}, {}
        for *around, last in sorted(places, reverse=True):
            del reduce(getitem, around, data)[last]
    moved: dict[Location, Location] = {}
    for key, entries in lists.items():
        was = {id(entry): index for index, entry in enumerate(entries)}
        moved |= {(key, index): (key, was[id(entry)]) for index, entry in enumerate(data.get(key, ()))}
    return data, moved


def _is_in(data: Any, at: Location) -> bool:
    try:
        reduce(getitem, at, data)
    except LookupError:
        return False
    return True


def _entry(at: Location) -> Location:
    return at[:2] if len(at) > 1 and isinstance(at[1], int) else at[:1]
