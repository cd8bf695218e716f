"""Tables in real engines, and suites to run on them."""

import json
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count

import duckdb
import psycopg

from trueup.runs.datasources import Datasource
from trueup.runs.executing import run_in
from trueup.runs.model import Task
from trueup.runs.sessions import Sessions
from trueup.suites.catalog.types import CHECK_TYPES
from trueup.suites.connections import connection_named
from trueup.suites.model import Check

WAREHOUSE = connection_named("warehouse", "dev")
_NATIVE_HOMES = {"dmf": "snowflake", "dqx": "unity_catalog"}
_ids = count()


def run_task(task, datasources, now=None):
    with closing(Sessions()) as sessions:
        return run_in(sessions, task, datasources, now)


def check(type_, name=None, /, *, warn=None, fail=None, critical=None, enabled=True, source=None, **config):
    """`type_` may leave out `expect_` or `expect_column_values_to_`."""
    spellings = (type_, f"expect_{type_}", f"expect_column_values_to_{type_}")
    entry = next(CHECK_TYPES[each] for each in spellings if each in CHECK_TYPES)
    if entry.kind == "comparison":
        config["source"] = source
    return Check(
        name or type_,
        entry.kind,
        entry.name,
        None,
        entry.engines[0],
        json.dumps(config),
        "source" if source else None,
        warn,
        fail,
        critical,
        enabled,
        id=f"check-{next(_ids)}",
    )


def task(checks, target, *, source=WAREHOUSE, **rest):
    home = _NATIVE_HOMES.get(checks[0].engine, "generic")
    connection = connection_named("warehouse", "dev", home)
    return Task("Suite", connection, target, list(checks), {"source": source}, **rest)


@dataclass
class Warehouse:
    """A database that a test fills. Types are written as in PostgreSQL."""

    url: str
    holds_nan = True
    impossible_names = ()

    def create(self, name, columns, rows=()):
        raise NotImplementedError

    def run(self, *checks, table="t", target=None, timeout=60, now=None, **rest):
        wanted = task(checks, {"table": table} | (target or {}), **rest)
        return run_task(wanted, [Datasource("warehouse", self.url, timeout=timeout)], now)

    def one(self, *arguments, **config):
        """The result of one check on the table `t`."""
        return self.run(check(*arguments, **config)).checks[0]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class _Standard(Warehouse):
    def create(self, name, columns, rows=()):
        listed = ", ".join(f"{quoted(column)} {type_}" for column, type_ in columns.items())
        with self.connected() as connection:
            connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
            connection.execute(f"CREATE TABLE {quoted(name)} ({listed})")
            if rows:
                self.insert(connection, quoted(name), rows)

    def execute(self, statement):
        with self.connected() as connection:
            result = connection.execute(statement)
            return result.fetchall() if result.description else None


class PostgresWarehouse(_Standard):
    def connected(self):
        return psycopg.connect("postgresql:" + self.url.partition(":")[2], autocommit=True)

    def insert(self, connection, table, rows):
        with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


class DuckDBWarehouse(_Standard):
    @contextmanager
    def connected(self):
        with duckdb.connect(self.url.removeprefix("duckdb:///")) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            yield connection

    def insert(self, connection, table, rows):
        # As text, since the driver would take NaN for null.
        values = ", ".join(f"({', '.join('?' for _ in row)})" for row in rows)
        cells = [None if value is None else str(value) for row in rows for value in row]
        connection.execute(f"INSERT INTO {table} VALUES {values}", cells)
