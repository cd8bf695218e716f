"""A random table gives the same results in each format as in a DuckDB database."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from tests.support.engines import check

NOW = datetime(2027, 1, 1, tzinfo=UTC)
TEXTS = [
    "NO",
    "NA",
    "null",
    "a,b",
    'say "x"',
    "a;b",
    "a\tb",
    "a|b",
    "two\nlines",
    "ø",
    " x",
    "x ",
    "#x",
    "\\N",
]
NAMES = ["order id", 'a"b', "select", "größe", "a,b", "it's", "rowid", "{0}", "c1", "a.b", "%s"]
VALUES = {
    "BIGINT": lambda chance: chance.choice([0, -3, 7, 2**53 + 1, 2**53, chance.randrange(100)]),
    "DECIMAL(12, 2)": lambda chance: Decimal(chance.randrange(-500, 500)).scaleb(-2),
    "DOUBLE": lambda chance: chance.choice([chance.random(), chance.random() * 1e-7, 1e22]),
    "VARCHAR": lambda chance: chance.choice(TEXTS),
    "BOOLEAN": lambda chance: chance.random() < 0.5,
    "DATE": lambda chance: date(2026, 1, 1) + timedelta(chance.randrange(9)),
    "TIMESTAMP": lambda chance: datetime(2026, 1, 1) + timedelta(seconds=chance.randrange(9) * 12345.5),
    "TIMESTAMPTZ": lambda chance: NOW - timedelta(hours=chance.randrange(9)),
}


def random_table(chance):
    columns = dict(zip(chance.sample(NAMES, len(VALUES)), VALUES, strict=True))
    nulls = [chance.choice([0, 0, 0.3, 1]) for _ in VALUES]
    rows = [
        [
            None if chance.random() < share else value(chance)
            for share, value in zip(nulls, VALUES.values(), strict=True)
        ]
        for _ in range(chance.choice([1, 5, 40]))
    ]
    return columns, rows


def random_checks(chance, columns):
    for name, type_ in columns.items():
        some = [VALUES[type_](chance) for _ in range(3)]
        some = [float(v) if type(v) is Decimal else v.isoformat() if isinstance(v, date) else v for v in some]
        yield check("not_be_null", column=name)
        yield check("be_unique", column=name)
        yield check("be_in_set", column=name, value_set=some)
        yield check("column_distinct_values_to_contain_set", column=name, value_set=some)
        if type_ == "VARCHAR":
            yield check("match_regex", column=name, regex=r"^\w+$")
            yield check("column_value_lengths_to_be_between", column=name, max_value=2)
        elif type_ != "BOOLEAN":
            yield check("be_between", column=name, min_value=some[0])
        if type_.startswith(("DATE", "TIME")):
            yield check("monitor:freshness", column=name, fail=24)
        elif type_ not in ("VARCHAR", "BOOLEAN"):
            yield check(
                "monitor:aggregate", column=name, aggregate=chance.choice(["min", "mean"]), min_value=0
            )
    whole, price, _, _, _, day, at, _ = columns
    yield check("column_pair_values_a_to_be_greater_than_b", column_A=whole, column_B=price)
    yield check("column_pair_values_a_to_be_greater_than_b", column_A=at, column_B=day)
    yield check("compound_columns_to_be_unique", column_list=chance.sample(list(columns), 2))
    yield check("table_row_count_to_be_between", min_value=2)
    yield check("unexpected_rows_expectation", unexpected_rows_query="SELECT DISTINCT * FROM {batch}")


def as_csv(columns, rows, spell=str, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(
        [columns, *([v if v is None else spell(v) for v in row] for row in rows)]
    )
    return text.getvalue()


def in_german(value):
    return str(value).replace(".", ",") if type(value) in (Decimal, float) else value


def in_iso(value):
    return (
        value.isoformat() if isinstance(value, date) else str(value).lower() if type(value) is bool else value
    )


def as_json(value):
    return float(value) if type(value) is Decimal else value.isoformat()


@pytest.mark.parametrize("seed", range(6))
def test_every_format_gives_the_same_results(seed, folder, on_duckdb):
    chance = random.Random(seed)
    columns, rows = random_table(chance)
    checks = list(random_checks(chance, columns))
    on_duckdb.create("t", columns, rows)
    on_duckdb.execute(f"COPY t TO '{folder.url}/t.parquet'; COPY t TO '{folder.url}/duckdb.csv'")
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    files = {
        "excel.csv": "\ufeff" + as_csv(columns, rows, in_german, delimiter=";"),
        "quoted.csv.gz": gzip.compress(as_csv(columns, rows, in_iso, quoting=csv.QUOTE_ALL).encode()),
        "copied.tsv": "\n" + as_csv(columns, rows, delimiter="\t", lineterminator="\n"),
        "t.json": json.dumps(records, default=as_json, indent=1),
        "t.jsonl": "\n".join(json.dumps(record, default=as_json) for record in records),
    }
    for name, content in files.items():
        folder.write(name, content)

    def results(outcome):
        return [
            (
                r.name,
                r.status,
                r.reason,
                r.metric and float(f"{r.metric:.10g}"),
                r.element_count,
                r.unexpected_count,
            )
            for r in outcome.checks
        ]

    expected = results(on_duckdb.run(*checks, now=NOW))
    assert {"pass", "fail"} <= {status for _, status, *_ in expected}
    for name in (*files, "t.parquet", "duckdb.csv"):
        found = results(folder.run(*checks, target={"path": name}, now=NOW))
        assert found == expected, name
