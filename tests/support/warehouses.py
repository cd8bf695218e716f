"""Fill tables in the engines other than DuckDB and PostgreSQL, with none of trueup's own quoting."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar

from tests.support.engines import DuckDBWarehouse, Warehouse


@dataclass
class _Server(Warehouse):
    cursor: Any
    types: ClassVar = {}
    quote = '"'

    def execute(self, statement):
        self.cursor.execute(statement)
        return list(map(tuple, self.cursor.fetchall()))

    def create(self, name, columns, rows=()):
        types = [self.types.get(type_, type_) for type_ in columns.values()]
        listed = ", ".join(f"{self.quoted(each)} {type_}" for each, type_ in zip(columns, types, strict=True))
        self.execute(f"DROP TABLE IF EXISTS {self.quoted(name)}")
        self.execute(f"CREATE TABLE {self.quoted(name)} ({listed})")
        if rows:
            values = ", ".join(f"({', '.join(map(self.cell, row, types))})" for row in rows)
            self.execute(f"INSERT INTO {self.quoted(name)} VALUES {values}")

    def quoted(self, name):
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def cell(self, value, type_):
        if isinstance(value, str):
            return self.text.format(value.encode().hex())
        spelt = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(str(value), value)
        return "NULL" if value is None else f"CAST('{spelt}' AS {type_})"


class MariaDBWarehouse(_Server):
    types: ClassVar = {"TIMESTAMP": "DATETIME(6)", "TIMESTAMPTZ": "TIMESTAMP(6) NULL", "REAL": "FLOAT"}
    quote = "`"
    holds_nan = False

    def cell(self, value, type_):
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(UTC)
        return self.cursor.mogrify("%s", [value])


class TrinoWarehouse(_Server):
    types: ClassVar = {
        "TIMESTAMP": "TIMESTAMP(6)",
        "TIMESTAMPTZ": "TIMESTAMP(6) WITH TIME ZONE",
        "TEXT": "VARCHAR",
    }
    text = "FROM_UTF8(X'{}')"


class SparkWarehouse(_Server):
    types: ClassVar = {
        "TIMESTAMP": "TIMESTAMP_NTZ",
        "TIMESTAMPTZ": "TIMESTAMP",
        "TEXT": "STRING",
        "DOUBLE PRECISION": "DOUBLE",
    }
    quote = "`"
    text = "CAST(X'{}' AS STRING)"


class SnowflakeWarehouse(_Server):
    types: ClassVar = {"TIMESTAMPTZ": "TIMESTAMP_TZ"}
    impossible_names = ("it's",)  # fakesnow does not escape it in its own catalog

    def cell(self, value, type_):
        if isinstance(value, str):
            return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"
        return super().cell(value, type_)

    def create(self, name, columns, rows=()):
        """In upper case, as tables there mostly are."""
        super().create(name.upper(), columns, rows)


@dataclass
class BigQueryWarehouse(Warehouse):
    server: Any

    def create(self, name, columns, rows=()):
        DuckDBWarehouse(f"duckdb:///{self.server.database}").create(name, columns, rows)
