"""The difference between two versions of a contract, line by line."""

import difflib
from dataclasses import dataclass

from trueup.contracts.model import Version
from trueup.services.schema_files import laid_out

MOST_LINES = 5000  # that differ, or lie between some that do; difflib takes up to the square of this
_CONTEXT = 3


@dataclass
class Line:
    sign: str  # "+", "-", " ", or "…" for lines that are left out
    before: int | None = None  # its number in each text
    after: int | None = None
    text: str = ""


def line_changes(before: Version, after: Version) -> list[Line] | None:
    """None if there is too much to compare."""
    old, new = _lines(before), _lines(after)
    start = max(0, _alike(old, new) - _CONTEXT)
    old, new = old[start:], new[start:]
    if tail := max(0, _alike(old[::-1], new[::-1]) - _CONTEXT):
        old, new = old[:-tail], new[:-tail]
    if max(len(old), len(new)) > MOST_LINES:
        return None
    lines: list[Line] = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        lines += [Line("…")] if lines else []
        for tag, i, i_end, j, j_end in group:
            if tag == "equal":
                lines += (Line(" ", start + n + 1, start + n - i + j + 1, old[n]) for n in range(i, i_end))
            else:
                lines += (Line("-", start + n + 1, None, old[n]) for n in range(i, i_end))
                lines += (Line("+", None, start + n + 1, new[n]) for n in range(j, j_end))
    return lines


def _alike(old: list[str], new: list[str]) -> int:
    """How many lines both begin with."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((number for number, (one, other) in pairs if one != other), min(len(old), len(new)))


def _lines(version: Version) -> list[str]:
    lines = laid_out(version.content).splitlines()
    for path, text in sorted(version.files.items()):
        lines += ["", f"==> {path} <==", *laid_out(text).splitlines()]
    return lines
