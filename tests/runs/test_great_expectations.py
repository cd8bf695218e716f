"""Real Great Expectations on PostgreSQL, from the environment whose Python TRUEUP_TEST_GX_PYTHON names."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.engines import check
from tests.support.random_suites import RandomSuite

pytestmark = pytest.mark.opt_in

TYPES = [
    *("SMALLINT", "INTEGER", "BIGINT", "REAL", "DOUBLE PRECISION", "NUMERIC", "NUMERIC(10, 2)", "BOOLEAN"),
    *("TEXT", "VARCHAR", "VARCHAR(40)", "CHAR(3)", "UUID", "JSONB", "BYTEA", "INTEGER[]", "VARCHAR(40)[]"),
    *("DATE", "TIME", "TIMESTAMP", "TIMESTAMP(3)", "TIMESTAMPTZ", "INTERVAL", "mood"),
]


@pytest.fixture
def gx(on_postgres, tmp_path):
    """From checks by table, to what Great Expectations finds for each."""

    def findings(checks):
        url = on_postgres.url.replace("postgresql:", "postgresql+psycopg2:")
        (tmp_path / "in.json").write_text(json.dumps({"url": url, "checks": checks}))
        python = os.environ.get("TRUEUP_TEST_GX_PYTHON", sys.executable)
        command = [python, "-I", Path(__file__).with_name("real_gx.py"), "in.json", "out.json"]
        env = os.environ | {"GX_ANALYTICS_ENABLED": "false", "PGTZ": "UTC"}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads((tmp_path / "out.json").read_text())

    return findings


@pytest.mark.timeout(900)
def test_verdicts_counts_and_percentages(on_postgres, gx):
    suites = {f"t{seed}": RandomSuite(seed) for seed in range(4)}
    for table, suite in suites.items():
        on_postgres.create(table, suite.columns, suite.rows)
    found = gx({table: suite.checks for table, suite in suites.items()})
    wrong, judged = [], 0
    for table, suite in suites.items():
        results = on_postgres.run(
            *(check(type_, **config) for type_, config in suite.checks), table=table
        ).checks
        for (type_, config), theirs, result in zip(suite.checks, found[table], results, strict=True):
            if theirs is None:  # it fails on a quote in a name, and on a sum that overflows
                continue
            judged += 1
            holds, measures = theirs
            ours = {
                "element_count": result.element_count,
                "unexpected_count": result.unexpected_count,
                "unexpected_percent": result.metric,
            }
            given = {name: measures[name] for name in ours if measures.get(name) is not None}
            same = {name: ours[name] or 0 for name in given} == pytest.approx(given)
            if not same or result.status != ("pass" if holds else "fail"):
                wrong.append(f"{result}, not {holds} {given}: {suite.described(type_, config)}")
    assert not wrong, "\n".join(wrong)
    assert judged > 0.9 * sum(map(len, found.values()))


def test_type_names(on_postgres, gx):
    on_postgres.execute("CREATE TYPE mood AS ENUM ('good')")
    columns = {f"c{number}": type_ for number, type_ in enumerate(TYPES)}
    on_postgres.create("t", columns)
    of_type = "expect_column_values_to_be_of_type"
    observed = gx({"t": [(of_type, {"column": name, "type_": "none"}) for name in columns]})["t"]
    cases = [
        (of_type, {"column": name, "type_": spelling})
        for (name, type_), (_, measures) in zip(columns.items(), observed, strict=True)
        for spelling in dict.fromkeys(
            (measures["observed_value"], type_, type_.partition("(")[0], "int", "text")
        )
    ]
    results = on_postgres.run(*(check(type_, **config) for type_, config in cases)).checks
    differing = {
        (columns[config["column"]], config["type_"], result.status)
        for (_, config), (holds, _), result in zip(cases, gx({"t": cases})["t"], results, strict=True)
        if (result.status == "pass") != holds
    }
    sized = ("NUMERIC(10, 2)", "VARCHAR(40)", "CHAR(3)")
    assert differing == {(type_, type_.partition("(")[0], "pass") for type_ in sized}
