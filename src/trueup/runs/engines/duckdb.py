"""DuckDB, in this process, and fenced off from other files. It serves a database file, and data files."""

import os
import re
import tempfile
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
from msgspec import json

from trueup.errors import CannotRun
from trueup.runs.datasources import CONCURRENCY, Datasource
from trueup.runs.dialects import DUCKDB
from trueup.runs.engines.messages import about_a_value, about_the_statement
from trueup.runs.engines.model import CheckError, Column, Family, Row, Table, Target, TimedOut
from trueup.runs.engines.tables import find_table, name_parts, without_rows

_FAMILIES: tuple[tuple[str, Family], ...] = (
    (r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER", "integer"),
    (r"DECIMAL\(.*\)", "decimal"),
    (r"FLOAT|DOUBLE", "float"),
    (r"VARCHAR|UUID|JSON|ENUM\(.*\)", "text"),
    (r"BOOLEAN", "boolean"),
    (r"DATE", "date"),
    (r"TIMESTAMP(_[MN]?S)?", "timestamp"),
    (r"TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS", "instant"),
    (r'"?NULL"?', "unknown"),
    (r".*", "other"),
)
# The errors whose messages are about the statement, and not about a row.
_WITHOUT_DATA = (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException)
_REGEX_FLAW = re.compile(
    r"invalid (escape sequence|character class|perl operator|named capture group|repetition size)"
    r"|missing [\])]|bad repetition operator|pattern too large"
)
_ROWS_AT_A_TIME = 10_000
MEMORY_VARIABLE = "TRUEUP_DUCKDB_MEMORY"
_BYTES_FOR_A_THREAD = 128 * 2**20  # with less, DuckDB gives up where it could have spilled to disk


def connect(datasource: Datasource) -> "DuckDB":
    """As in SQLAlchemy, `duckdb:///a.db` is in the current folder, and `duckdb:////a.db` at the root."""
    path = os.path.expanduser(datasource.url.partition("://")[2].removeprefix("/"))
    if not os.path.isfile(path):
        raise CannotRun(f"there is no file {os.path.abspath(path)}")
    try:
        engine = DuckDB(datasource.timeout, os.path.abspath(path), concurrency=datasource.concurrency)
    except duckdb.Error as error:
        raise CannotRun(str(error).partition("\n")[0]) from None
    engine.fence()
    return engine


class DuckDB:
    dialect = DUCKDB
    is_shared = False  # an open file would keep its writer out

    def __init__(
        self, timeout: float, database: str | None = None, *, concurrency: int = CONCURRENCY
    ) -> None:
        self.timeout, self._is_fenced = timeout, False
        self.scratch = tempfile.TemporaryDirectory(prefix="trueup-")
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "allow_community_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": os.path.join(self.scratch.name, "spill"),
            }
        )
        self.connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._limit_memory(concurrency)
        if database:
            # Attached, since two connections to one file would share an instance, and its fence.
            name = DUCKDB.quoted(os.path.splitext(os.path.basename(database))[0] + ".file")
            self.connection.execute(f"ATTACH {DUCKDB.text(database)} AS {name} (READ_ONLY); USE {name}")

    def fence(self, allowed_paths: Sequence[str] = ()) -> None:
        """From here on no other file or address can be reached, and no setting changed."""
        allowed = ", ".join(map(DUCKDB.text, allowed_paths))
        self.connection.execute(f"SET allowed_paths = [{allowed}]")
        self.connection.execute("SET enable_external_access = false; SET lock_configuration = true")
        self._is_fenced = True

    def table(self, target: Target, wanted: Collection[str] | None) -> Table:
        return find_table(self, name_parts(target))

    def columns_of(self, query: str) -> list[Column]:
        with self._selecting(without_rows(query)) as result:
            return [column_of(name, str(type_)) for name, type_, *_ in result.description]

    def rows(self, query: str) -> Iterator[Row]:
        with self._selecting(query) as result:
            while batch := result.fetchmany(_ROWS_AT_A_TIME):
                yield from batch

    def create_table(self, name: str, width: int, batches: Iterable[Sequence[Sequence[str | None]]]) -> None:
        """Its columns are texts called c0, c1 and so on."""
        self.connection.execute(f"CREATE TABLE {name} ({', '.join(f'c{i} VARCHAR' for i in range(width))})")
        cells = ", ".join(f"cells[{index + 1}]" for index in range(width))
        rows = """SELECT UNNEST(FROM_JSON(?, '[["VARCHAR"]]')) AS cells"""  # far quicker than a row at a time
        for batch in batches:
            self.connection.execute(
                f"INSERT INTO {name} SELECT {cells} FROM ({rows})", [json.encode(batch).decode()]
            )

    def close(self) -> None:
        self.connection.close()
        self.scratch.cleanup()

    @contextmanager
    def in_time(self, seconds: float) -> Iterator[None]:
        """Interrupts the statement inside it after `seconds`."""
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self.connection.interrupt)
        timer.daemon = True
        started = time.monotonic()
        timer.start()
        try:
            yield
        except duckdb.Error:
            if time.monotonic() - started < seconds:
                raise
            raise TimedOut(self.timeout) from None
        finally:
            timer.cancel()

    def _limit_memory(self, concurrency: int) -> None:
        """DuckDB's default is 80% of the machine or the container. The runs share three quarters of that."""
        given = os.environ.get(MEMORY_VARIABLE)
        asked = "PARSE_FORMATTED_BYTES(" + (
            DUCKDB.text(given) if given else "CURRENT_SETTING('memory_limit')"
        )
        try:
            [(size, threads)] = self.connection.execute(
                f"SELECT {asked}), CURRENT_SETTING('threads')"
            ).fetchall()
        except duckdb.Error:
            self.close()
            raise CannotRun(f"{MEMORY_VARIABLE} must be a size, such as 512MB or 4GiB") from None
        size = max(size if given else size * 3 // 4 // concurrency, _BYTES_FOR_A_THREAD)
        threads = min(threads, size // _BYTES_FOR_A_THREAD)
        self.connection.execute(f"SET memory_limit = '{size}B'; SET threads = {threads}")

    @contextmanager
    def _selecting(self, query: str) -> Iterator[Any]:
        if not self._is_fenced:
            self.fence()
        try:
            # COPY could overwrite an allowed file, even in a read-only transaction.
            statements = self.connection.extract_statements(query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise CheckError("the query must be a single SELECT")
            with self.in_time(self.timeout):
                yield self.connection.execute(statements[0])
        except duckdb.Error as error:
            raise CheckError(explained(error, query)) from None


def column_of(name: str, type_: str) -> Column:
    family = next(family for pattern, family in _FAMILIES if re.fullmatch(pattern, type_, re.DOTALL))
    sql = DUCKDB.quoted(name)
    if family == "text" and type_ != "VARCHAR":
        # An enum's type lists its values.
        return Column(name, type_.partition("(")[0], family, f"CAST({sql} AS VARCHAR)")
    sql = DUCKDB.as_double(sql) if type_ == "FLOAT" else sql
    return Column(name, type_, family, sql, (type_.partition("(")[0],))


def explained(error: duckdb.Error, query: str) -> str:
    kind, _, message = str(error).partition(": ")
    if isinstance(error, duckdb.PermissionException):
        return "a query may read only its datasource's tables or its own target, and no other file"
    if isinstance(error, duckdb.OutOfMemoryException):
        return (
            f"DuckDB ran out of memory, or of room in the temporary folder; {MEMORY_VARIABLE} sets its limit"
        )
    if flaw := _REGEX_FLAW.match(message):
        return f"DuckDB cannot read the regular expression: {flaw[0]}"
    if isinstance(error, _WITHOUT_DATA):
        return about_the_statement(message, query)
    return about_a_value(kind[:40])
