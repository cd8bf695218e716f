"""A rendered suite: a plain suite document, whose problems point back to the line that must change."""

from dataclasses import dataclass, field
from typing import Any

from trueup.documents.problems import Location, Problem
from trueup.documents.reading import Document
from trueup.planning.variables import Origin, named_by


@dataclass
class Rendered(Document):
    """One rendered suite. Where a part of it was written is looked up only for a problem."""

    env: str = ""
    slot: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # those that the file states for this env
    # Where the suite, and each of its checks, is written: first in full, then in what is laid over it.
    origins: list[Origin] = field(default_factory=list)
    check_origins: list[list[Origin]] = field(default_factory=list)

    def problem(self, at: Location, code: str, message: str, check_name: str | None = None) -> Problem:
        origins, inside = self.origins, at
        if at[:1] == ("checks",) and len(at) > 1 and isinstance(at[1], int):
            origins, inside = self.check_origins[at[1]], at[2:]
        # The last origin that says as much of this place as any other does.
        origin = max(reversed(origins), key=lambda each: _reach(each, inside)[0]) if inside else origins[0]
        origin, variable = _followed(Origin(origin.document, (*origin.at, *inside), origin.scope))
        source = f", from the manifest's `{variable}`" if variable else ""
        return origin.document.problem(
            origin.at, code, met_by(message, self.data["name"], self.env, source), check_name
        )


def met_by(message: str, suite: Any, env: str, more: str = "") -> str:
    return f"{message} (suite `{str(suite)[:128]}`, env `{env}`{more})"


def _followed(origin: Origin) -> tuple[Origin, str | None]:
    """Where a value must be changed: if it is just a variable, that is where the variable is set.

    Also returns the variable's name, if the manifest sets it.
    """
    while name := named_by(_reach(origin, ())[1]):
        if (variable := origin.scope.get(name)) is None or variable.origin is None:
            return origin, name if variable and name != "env" else None
        origin = variable.origin
    return origin, None


def _reach(origin: Origin, inside: Location) -> tuple[int, Any]:
    """How many steps of `inside` exist below the origin, and the value that the last of them leads to."""
    value: Any = origin.document.data
    steps = (*origin.at, *inside)
    for taken, step in enumerate(steps):
        in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
        if not (in_list or (isinstance(value, dict) and step in value)):
            return taken - len(origin.at), value
        value = value[step]
    return len(inside), value
