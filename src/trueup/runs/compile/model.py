"""What a check is compiled against, and what it is compiled to."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from trueup.documents.problems import did_you_mean
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import CheckError, Column, Row, Table, plain_spelling
from trueup.suites.results import Status

Config = dict[str, Any]


class Unsupported(Exception):
    """This engine cannot give the exact verdict, and a near one is worse than none."""


class Scope(Struct, frozen=True):
    dialect: Dialect
    table: Table
    now: datetime
    sampling: dict[str, Any] | None = None  # the target's, with a seed
    baseline: Any = None  # of this check
    is_recorded: bool = False  # whether a baseline that this run leaves will be kept
    takes_plain_names: bool = False  # its type allows no other, so `order_date` may mean `Order Date`
    is_probed: bool = True  # whether the table's columns are known; for --sql they are not

    def column(self, name: str) -> Column:
        """By its exact name, or else in any letter case."""
        if not self.is_probed:
            return Column(name, "", "unknown", self.dialect.quoted(name))
        columns = self.table.columns
        if self.takes_plain_names and all(each.name.casefold() != name.casefold() for each in columns):
            alike = [each for each in columns if plain_spelling(each.name) == name.casefold()]
            name = alike[0].name if len(alike) == 1 else name
        return find_column(columns, name)

    @property
    def sampled(self) -> str:
        """What follows FROM for an expectation. Monitors read every row."""
        return self.table.sql if self.sampling is None else f"({self.sample_of(self.table.sql)}) AS sampled"

    def sample_of(self, relation: str) -> str:
        assert self.sampling is not None
        order = ""
        if self.sampling["strategy"] == "random":
            if self.dialect.shuffled is None:
                raise Unsupported("this engine takes no random sample that it can repeat")
            order = f" ORDER BY {self.dialect.shuffled.format(int(self.sampling['seed']))}"
        return f"SELECT * FROM {relation}{order} LIMIT {int(self.sampling['rows'])}"


class Finding(Struct, frozen=True):
    """What was measured. The check's thresholds make a result of it."""

    holds: bool = True  # by the type's own test
    metric: float | None = None
    element_count: int | None = None
    unexpected_count: int | None = None
    detail: str | None = None
    status: Status | None = None  # for a type that has bounds in place of thresholds
    is_warming_up: bool = False
    baseline: Any = None  # to store


Select = Callable[[str], Iterator[Row]]


class Measure(Struct, frozen=True):
    """`judge` is given the value of each of `aggregates`, and a way to run `queries` if it needs them."""

    judge: Callable[[Sequence[Any], Select], Finding]
    relation: str = ""
    aggregates: Sequence[str] = ()  # over `relation`, in one scan with those of the other checks
    queries: Sequence[str] = ()
    failing_rows: str | None = None  # a query, for --samples
    may_be_slow: bool = False  # a regex can take far longer than the rest of a scan


Compiler = Callable[[Config, Scope], Measure]


def find_column(columns: Sequence[Column], name: str, of: str = "") -> Column:
    found = [each for each in columns if each.name == name]
    found = found or [each for each in columns if each.name.casefold() == name.casefold()]
    if not found:
        raise CheckError(f"there is no column `{name}`{of}{did_you_mean(name, (c.name for c in columns))}")
    if len(found) > 1 and found[0].name == found[1].name:
        raise CheckError(f"several columns{of} are called `{found[0].name}`")
    if len(found) > 1:
        raise CheckError(f"several columns{of} are called `{name}` but for letter case; spell it exactly")
    return found[0]


def all_of(*tests: str | None) -> str:
    return " AND ".join(filter(None, tests)) or "TRUE"


def any_of(*tests: str) -> str:
    return f"({' OR '.join(tests)})" if tests else "FALSE"


def count_if(*tests: str | None) -> str:
    return f"COUNT(CASE WHEN {all_of(*tests)} THEN 1 END)" if any(tests) else "COUNT(*)"


def where(*tests: str | None) -> str:
    return f" WHERE {all_of(*tests)}" if any(tests) else ""


def only_row(rows: Iterator[Row]) -> Row:
    [row] = rows
    return row
