"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from trueup.documents.escaping import plain

# Where a formula could begin. In many countries a spreadsheet starts a new cell at each semicolon.
_BEFORE_A_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[=+@\uff1d\uff0b\uff0d\uff20-])")
_NUMBER_DATE_OR_TRUTH = re.compile(r"[\d\W]+(e[+-]?\d+)?|true|false", re.IGNORECASE)


def as_text(cell: str) -> str:
    """With an apostrophe before whatever a spreadsheet would compute or convert."""
    text = _BEFORE_A_FORMULA.sub("'", plain(cell))
    return f"'{text}" if _NUMBER_DATE_OR_TRUTH.fullmatch(text) and not text.startswith("'") else text


def write_csv(file: TextIO, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(headers)
    writer.writerows(rows)
    file.flush()
