"""What the readers share: one deadline, a file's lines, and a view with the names of its columns."""

import gzip
import os
import re
import time
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TextIO

from msgspec import Struct

from trueup.runs.dialects import DUCKDB
from trueup.runs.engines.duckdb import DuckDB
from trueup.runs.engines.files.finding import Found
from trueup.runs.engines.files.stores import Store
from trueup.runs.engines.model import CheckError, Column, Family, Row, Table, TimedOut, plain_spelling

# A reader fills this. Its columns are c0, c1 and so on, by their place in the file.
LOADED = "trueup_loaded"
_NAMED = "trueup_target"
LONGEST_ROW = 4_000_000
MOST_COLUMNS = 2000


class Typed(Struct, frozen=True):
    """A column without its name. In each template, `{0}` is the column as it was loaded."""

    type: str
    family: Family
    other_type_names: tuple[str, ...] = ()
    value: str = "{0}"
    text: str | None = None
    note: str | None = None
    widened: str | None = None  # for custom SQL, in which a product may need more digits


class Loader:
    def __init__(self, engine: DuckDB, wanted: Collection[str] | None, *, needs_order: bool) -> None:
        self.needs_order = needs_order  # of the rows, as the file has them
        self._engine, self._deadline = engine, time.monotonic() + engine.timeout
        self._wanted = None if wanted is None else {name.casefold() for name in wanted}
        self._numbers = count()

    def wants(self, name: str) -> bool:
        spellings = name.casefold(), plain_spelling(name)
        return self._wanted is None or not self._wanted.isdisjoint(spellings)

    def seconds_left(self) -> float:
        """Raises `TimedOut` if there are none."""
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise TimedOut(self._engine.timeout)
        return seconds

    def run(self, statement: str, parameters: Sequence[str] = ()) -> list[Row]:
        with self._engine.in_time(self.seconds_left()):
            return self._engine.connection.execute(statement, parameters).fetchall()

    def new_path(self) -> str:
        """In the folder that goes when the engine closes."""
        return os.path.join(self._engine.scratch.name, str(next(self._numbers)))

    def fetch(self, store: Store, key: str) -> str:
        """Under a name of our own, since DuckDB takes `*`, `?` and `[` in any path for a pattern."""
        store.fetch(key, path := self.new_path(), self.seconds_left)
        return path

    def table(self, names: Sequence[str], types: Mapping[int, Typed]) -> Table:
        """`types` has the columns that were loaded, by their place."""
        quoted = list(map(DUCKDB.quoted, _distinct(names)))
        columns = [Column(name, "", "other", sql) for name, sql in zip(names, quoted, strict=True)]
        for at, typed in types.items():
            value, text = typed.value.format(quoted[at]), typed.text and typed.text.format(quoted[at])
            columns[at] = Column(
                names[at], typed.type, typed.family, value, typed.other_type_names, text, typed.note
            )
        named = ", ".join(f"c{at} AS {quoted[at]}" for at in types)
        self.run(f"CREATE VIEW {_NAMED} AS SELECT {named or 'NULL AS nothing'} FROM {LOADED}")
        values = ", ".join(
            f"{(t.widened or t.value).format(quoted[at])} AS {quoted[at]}" for at, t in types.items()
        )
        return Table(_NAMED, columns, f"SELECT {values or '*'} FROM {_NAMED}")


def _distinct(names: Sequence[str]) -> Iterator[str]:
    """To DuckDB `id` and `ID` are one name. Neither keeps it, so that no query gets the wrong column."""
    taken = Counter(name.casefold() for name in names)
    for place, name in enumerate(names, 1):
        if not name or "\0" in name or taken[name.casefold()] > 1:
            name = name.replace("\0", "") + f"_{place}"
            while name.casefold() in taken:
                name += "_"
            taken[name.casefold()] = 1
        yield name


def is_gzipped(found: Found) -> bool:
    return found.key.lower().endswith(".gz")


def fault(found: Found, line: int, cause: str) -> CheckError:
    return CheckError(f"{found.name}, line {line:,}: {cause}")


@contextmanager
def opened(found: Found, path: str) -> Iterator[TextIO]:
    """Bytes that are not UTF-8 get through, so that `check_encoding` can name their line."""
    opener = gzip.open if is_gzipped(found) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="") as text:
            yield text
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise CheckError(f"{found.name} is cut short, damaged or not gzip") from None
    except OSError as error:
        raise CheckError(f"cannot read {found.name}: {error.strerror}") from None


def check_encoding(found: Found, line: int, text: str) -> None:
    """`line` is the one on which the text starts."""
    if line == 1 and "\0" in text.partition("\n")[0]:
        raise fault(found, line, "it is UTF-16, or not text at all; save it as UTF-8")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        breaks = len(re.findall(r"\r\n?|\n", text[: error.start]))
        raise fault(found, line + breaks, "it is not UTF-8; save it so") from None


def lines_of(loader: Loader, found: Found, text: TextIO) -> Iterator[str]:
    for number in count(1):
        if not (line := text.readline(LONGEST_ROW + 1)):
            return
        if number == 1 or not line.isascii():
            check_encoding(found, number, line)
        if len(line) > LONGEST_ROW:
            raise too_long(found, number)
        if number % 10_000 == 0:
            loader.seconds_left()
        yield line


def too_long(found: Found, line: int) -> CheckError:
    return fault(found, line, f"a row may have at most {LONGEST_ROW:,} characters")
