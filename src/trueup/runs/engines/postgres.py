"""PostgreSQL."""

import math
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import psycopg

from trueup.runs.datasources import Datasource
from trueup.runs.dialects import POSTGRES
from trueup.runs.engines.address import Address, parse_address
from trueup.runs.engines.messages import LOST, about_a_value, about_the_statement
from trueup.runs.engines.model import CheckError, Column, Family, Row, Table, Target, TimedOut
from trueup.runs.engines.tables import find_table, name_parts, without_rows

_FAMILIES: dict[str, Family] = {
    **dict.fromkeys(("smallint", "integer", "bigint"), "integer"),
    **dict.fromkeys(("real", "double precision"), "float"),
    **dict.fromkeys(("text", "character varying", "character", "bpchar", "name", "citext"), "text"),
    "numeric": "decimal",
    "boolean": "boolean",
    "date": "date",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "instant",
}
# SQLSTATEs whose messages are about the server or a right, and never about a row.
_WITHOUT_DATA = ("42501", "2201B", "08", "25", "53", "54", "57")
_ROWS_AT_A_TIME = 1000
_HOST = r"(?:\[[\w:.]+\]|(?:[\w.-]|%2[Ff])+)(?::[0-9]{1,5})?"
_SEVERAL_HOSTS = re.compile(
    rf"(?P<before>[^/]*//(?:[^/?#]*@)?)(?P<hosts>{_HOST}(?:,{_HOST})+)(?P<after>(?:[/?].*)?)"
)


def connect(datasource: Datasource) -> "Postgres":
    return Postgres(connection_to(_address_of(datasource.url)), datasource.timeout)


def _address_of(url: str) -> Address:
    """libpq's list of hosts, as in `one:5432,two:5432`, is no part of other URLs. It reads that itself."""
    if not (parts := _SEVERAL_HOSTS.fullmatch(url)):
        return parse_address(url)
    address = parse_address(parts["before"] + parts["after"])
    servers = psycopg.conninfo.conninfo_to_dict(f"postgresql://{parts['hosts']}")
    return replace(address, options={key: str(value) for key, value in servers.items()} | address.options)


def connection_to(address: Address, **defaults: Any) -> psycopg.Connection[Row]:
    given = {"host": address.host, "port": address.port, "dbname": "/".join(address.path)}
    given |= {"user": address.user, "password": address.password}
    options: dict[str, Any] = {"connect_timeout": 10, "keepalives_idle": 30, "application_name": "trueup"}
    options |= defaults | {key: value for key, value in given.items() if value} | address.options
    try:
        info = psycopg.conninfo.make_conninfo(**options | {"client_encoding": "utf8"})
        return psycopg.connect(info, autocommit=True, prepare_threshold=None)
    except psycopg.Error as error:
        raise address.failure(error) from None


class Postgres:
    dialect = POSTGRES
    is_shared = True
    _settings: Mapping[str, object] = {"standard_conforming_strings": "on", "extra_float_digits": 3}

    def __init__(self, connection: psycopg.Connection[Row], timeout: float) -> None:
        self._connection, self._timeout = connection, timeout
        self._types: dict[tuple[int, int], tuple[str, bool]] = {}
        # For each statement anew: a query can change a setting, and PgBouncer keeps none.
        settings = {
            "statement_timeout": min(math.ceil(timeout * 1000), 2**31 - 1),
            "timezone": "UTC",
            "datestyle": "ISO",
            **self._settings,
        }
        if _can_watch_its_client(connection):
            settings["client_connection_check_interval"] = 500  # or a stopped run's statement would go on
        self._begin = "BEGIN READ ONLY" + "".join(f"; SET LOCAL {k} = '{v}'" for k, v in settings.items())

    def table(self, target: Target, wanted: Collection[str] | None) -> Table:
        return find_table(self, name_parts(target), str.lower)

    def columns_of(self, query: str) -> list[Column]:
        with self._reading(query, reads_rows=False) as cursor:
            # Asking for binary results takes the protocol in which a second statement is an error.
            result = cursor.execute(without_rows(query).encode(), binary=True).pgresult
            assert result is not None
            names = [described.name for described in cursor.description or ()]
            types = [(result.ftype(index), result.fmod(index)) for index in range(result.nfields)]
            if new := set(types) - self._types.keys():
                listed = ", ".join(f"({oid}, {modifier})" for oid, modifier in new)
                cursor.execute(
                    "SELECT id, modifier, format_type(id, modifier), typtype = 'e' "
                    f"FROM (VALUES {listed}) AS asked (id, modifier) JOIN pg_type ON oid = id".encode()
                )
                self._types |= {(oid, modifier): (name, is_enum) for oid, modifier, name, is_enum in cursor}
        return [self._column(name, *self._types[type_]) for name, type_ in zip(names, types, strict=True)]

    def rows(self, query: str) -> Iterator[Row]:
        size = _ROWS_AT_A_TIME if psycopg.capabilities.has_stream_chunked() else 1
        try:
            with self._reading(query, reads_rows=True) as cursor:
                yield from cursor.stream(query.encode(), size=size)  # also in that protocol
        except TimedOut:
            raise
        except CheckError:
            # Even a syntax error can be a function's, and quote a row. One that needs no row cannot.
            self.columns_of(query)
            raise

    def close(self) -> None:
        self._connection.close()

    def _column(self, name: str, type_: str, is_enum: bool) -> Column:
        sql, plain = self.dialect.quoted(name), re.sub(r"\(.*\)", "", type_)
        if is_enum or plain == "uuid":
            return Column(name, type_.upper(), "text", f"CAST({sql} AS TEXT)")
        short = type_.replace("character varying", "varchar").replace("character", "char")
        names = (plain, short, re.sub(r"\(.*\)", "", short))
        sql = self.dialect.as_double(sql) if plain == "real" else sql
        return Column(name, type_.upper(), _FAMILIES.get(plain, "other"), sql, names)

    @contextmanager
    def _reading(self, query: str, *, reads_rows: bool) -> Iterator[psycopg.Cursor[Row]]:
        started = time.monotonic()
        try:
            with self._connection.cursor() as cursor:
                cursor.execute(self._begin.encode())
                yield cursor
        except psycopg.Error as error:
            if error.sqlstate == "57014" and time.monotonic() - started >= self._timeout:
                raise TimedOut(self._timeout) from None
            raise CheckError(_explained(error, query, reads_rows)) from None
        finally:
            with suppress(psycopg.Error):
                self._connection.rollback()


def _can_watch_its_client(connection: psycopg.Connection[Row]) -> bool:
    """From version 14, and not on Windows."""
    if connection.info.server_version < 140000:
        return False
    try:
        connection.execute("SELECT set_config('client_connection_check_interval', '500', true)")
    except psycopg.Error:
        return False
    return True


def _explained(error: psycopg.Error, query: str, reads_rows: bool) -> str:
    if error.sqlstate is None and isinstance(error, psycopg.OperationalError):
        return LOST
    if not reads_rows or (error.sqlstate or "").startswith(_WITHOUT_DATA):
        return about_the_statement(error.diag.message_primary or "", query)
    return about_a_value(type(error).__name__)
