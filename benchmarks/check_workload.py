"""Tables and checks for `benchmarks.checks`, in no tool's own words."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import psycopg

# One row in 1,000 has no e-mail address, and one in 5,000 an unknown status: two checks must fail.
_ROWS = """
SELECT i AS id,
  'R' || lpad(((i * 7919) % 100000007)::VARCHAR, 9, '0') AS reference,
  hash(i, 1) % 200000 AS customer_id,
  IF(i % 1000 = 0, NULL, 'buyer' || hash(i, 2) % 200000 || '@example.com') AS email,
  IF(i % 5000 = 0, 'lost', ['new', 'paid', 'sent', 'back'][1 + (hash(i, 3) % 4)::INT]) AS status,
  ['DK', 'NO', 'SE', 'FI', 'IS'][1 + (hash(i, 4) % 5)::INT] AS country,
  ['web', 'app', 'shop'][1 + (hash(i, 5) % 3)::INT] AS channel,
  1 + hash(i, 6) % 20 AS quantity,
  (hash(i, 7) % 100000) / 100 AS amount,
  (hash(i, 8) % 50) / 100 AS discount,
  (hash(i, 9) % 7000) / 100 AS weight,
  TIMESTAMP '2026-01-01' + to_seconds(i * 7) AS created_at,
  TIMESTAMP '2026-01-03' + to_seconds(i * 7) AS shipped_at,
  'P' || hash(i, 10) % 10000000 AS product
FROM range({rows}) AS numbers (i)
"""
TYPES = {
    "id": "bigint",
    "reference": "text",
    "customer_id": "integer",
    "email": "text",
    "status": "text",
    "country": "text",
    "channel": "text",
    "quantity": "integer",
    **dict.fromkeys(("amount", "discount", "weight"), "double precision"),
    "created_at": "timestamp",
    "shipped_at": "timestamp",
    "product": "text",
}
FAILING = 2  # of either list of checks


@dataclass(frozen=True)
class Check:
    test: str
    column: str
    argument: object = None

    @property
    def name(self):
        return f"{self.column}_{self.test}"

    def holds(self, engine):
        """As SQL, for one row."""
        column, argument = self.column, self.argument
        if self.test == "in_set":
            return f"{column} IN {tuple(argument)}"
        if self.test == "regex":
            return (
                f"{column} ~ '{argument}'"
                if engine == "postgres"
                else f"regexp_matches({column}, '{argument}')"
            )
        if self.test in ("between", "length"):
            value = column if self.test == "between" else f"length({column})"
            return f"{value} BETWEEN {argument[0]} AND {argument[1]}"
        return f"{column} IS NOT NULL" if self.test == "not_null" else f"{column} > {argument}"


FEW = [
    Check("not_null", "id"),
    Check("unique", "id"),
    Check("not_null", "email"),
    Check("in_set", "status", ["new", "paid", "sent", "back"]),
    Check("between", "amount", [0, 1000]),
    Check("regex", "reference", "^R[0-9]{9}$"),
]
MANY = [
    *FEW,
    Check("unique", "reference"),
    *(Check("not_null", column) for column in ("reference", "customer_id", "status", "amount", "created_at")),
    Check("in_set", "country", ["DK", "NO", "SE", "FI", "IS"]),
    Check("in_set", "channel", ["web", "app", "shop"]),
    Check("between", "quantity", [1, 20]),
    Check("between", "discount", [0, 0.5]),
    Check("between", "weight", [0, 70]),
    Check("regex", "email", "^[a-z0-9]+@[a-z.]+$"),
    Check("length", "product", [2, 8]),
    Check("greater", "shipped_at", "created_at"),
]


@dataclass(frozen=True)
class Case:
    name: str
    engine: str  # "postgres", "parquet" or "csv"
    place: str  # the database's URL, or the file's folder
    tables: list[str]
    checks: list[Check]

    def file(self, table):
        return str(Path(self.place, f"{table}.{self.engine}"))


def write_file(path, rows):
    typed = ", ".join(f"{name}::{type_} AS {name}" for name, type_ in TYPES.items())
    duckdb.execute(f"COPY (SELECT {typed} FROM ({_ROWS.format(rows=rows)})) TO '{path}'")


def load_tables(url, tables, csv):
    with psycopg.connect(url, autocommit=True) as connection:
        for table in tables:
            connection.execute(f"CREATE TABLE {table} ({', '.join(map(' '.join, TYPES.items()))})")
            with (
                connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy,
                open(csv, "rb") as file,
            ):
                while block := file.read(1 << 20):
                    copy.write(block)
        connection.execute("VACUUM (ANALYZE, FREEZE)")
        connection.execute("CHECKPOINT")


def expectation(check):
    """Its type and arguments, in Great Expectations' words and so in trueup's."""
    column, argument = {"column": check.column}, check.argument
    if check.test in ("between", "length"):
        what = "values" if check.test == "between" else "value_lengths"
        return f"expect_column_{what}_to_be_between", column | {
            "min_value": argument[0],
            "max_value": argument[1],
        }
    return {
        "not_null": ("expect_column_values_to_not_be_null", column),
        "unique": ("expect_column_values_to_be_unique", column),
        "in_set": ("expect_column_values_to_be_in_set", column | {"value_set": argument}),
        "regex": ("expect_column_values_to_match_regex", column | {"regex": argument}),
        "greater": (
            "expect_column_pair_values_a_to_be_greater_than_b",
            {"column_A": check.column, "column_B": argument},
        ),
    }[check.test]
