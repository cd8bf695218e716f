"""What is wrong with a document, and where. A problem never quotes a config value or a line of the file."""

import difflib
from collections.abc import Iterable

from msgspec import Struct, structs

SHAPE_INVALID = "document_shape_invalid"

Location = tuple[str | int, ...]


class Problem(Struct, frozen=True, kw_only=True):
    path: str = ""
    line: int | None = None
    location: str = "document"
    check_name: str | None = None
    code: str
    message: str
    column: int | None = None

    def __str__(self) -> str:
        place = self.path
        if self.line:
            place = f"{self.path}:{self.line}" if self.path else f"line {self.line}"
        inside = "" if self.location == "document" else self.location
        return ": ".join(part for part in (place, inside, self.message) if part)


class Refused(Exception):
    """A document cannot be accepted, for every reason in `problems`."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "; ".join(map(str, self.problems))


def in_file(problems: Iterable[Problem], path: str) -> list[Problem]:
    """The problems, with `path` given to those that name no file of their own."""
    return [problem if problem.path else structs.replace(problem, path=path) for problem in problems]


def spell(location: Location) -> str:
    """`("checks", 1, "name")` as `checks[1].name`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".") or "document"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message that offers the nearest known word, or nothing."""
    by_lowercase = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(word[:200].lower(), by_lowercase, n=1, cutoff=0.7)
    return f"; did you mean `{by_lowercase[nearest[0]]}`?" if nearest else ""
