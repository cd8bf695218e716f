"""What the compiler asks of an engine, and what it learns of a table."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, Protocol

from msgspec import Struct

from trueup.runs.dialects import Dialect

# `instant` is a time with a zone. `unknown` fits any check: a text file's column may have no value at all.
Family = Literal[
    "integer", "decimal", "float", "text", "boolean", "date", "timestamp", "instant", "unknown", "other"
]
NUMBERS: frozenset[Family] = frozenset({"integer", "decimal", "float"})
TIMES: frozenset[Family] = frozenset({"date", "timestamp", "instant"})

Row = tuple[Any, ...]
Target = Mapping[str, Any]


class Column(Struct, frozen=True):
    name: str
    type: str  # as its engine names it
    family: Family
    sql: str  # its quoted name, with whatever makes it compare as it would in PostgreSQL
    other_type_names: tuple[str, ...] = ()  # that a check of its type may use
    text_sql: str | None = None  # in a text file, what reads it as it was written
    note: str | None = None  # why a file's column is text, such as "row 50,001 is not a number"


def plain_spelling(column_name: str) -> str:
    """How a type that takes only plain names may write it, as `order_date` for `Order Date`."""
    return re.sub(r"\W+", "_", column_name).casefold()


class Table(Struct, frozen=True):
    sql: str  # what may follow FROM, without an alias
    columns: list[Column]
    query: str  # all of it, as custom SQL sees it
    modified: datetime | None = None  # of a file
    note: str | None = None  # an oddity of a file, which may be why a check fails


class CheckError(Exception):
    """Why something cannot be evaluated. It is stored and sent, so it quotes no row and no credential."""


class TimedOut(CheckError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"it took longer than the datasource's timeout of {seconds:g} s")


class Engine(Protocol):
    """One session on a datasource. Opening one raises `CannotRun`, and using it `CheckError`."""

    dialect: Dialect
    is_shared: bool  # whether it may stay open for the next suite

    def table(self, target: Target, wanted: Collection[str] | None) -> Table:
        """`wanted` are the names that the checks read, in any letter case; None stands for all.

        Every column is listed, but only those need be usable.
        """

    def columns_of(self, query: str) -> list[Column]:
        """Without reading a row."""

    def rows(self, query: str) -> Iterator[Row]:
        """Of exactly one SELECT, which runs read-only and under the datasource's timeout."""

    def close(self) -> None: ...
