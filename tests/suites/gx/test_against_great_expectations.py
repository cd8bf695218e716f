"""Real Great Expectations 1.x, from the environment whose Python TRUEUP_TEST_GX_PYTHON names."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.configs import ASSORTED, variations
from trueup.suites.catalog.page import example_check
from trueup.suites.catalog.types import CHECK_TYPES, CUSTOM_SQL, GX_TYPES
from trueup.suites.catalog.validation import check_fault
from trueup.suites.checks import DeclaredCheck
from trueup.suites.connections import connection_named
from trueup.suites.gx.exporting import export_suite
from trueup.suites.gx.results import read_result

pytestmark = pytest.mark.opt_in

CSV = """\
shipment_id,legacy_code,weight_kg,billed_kg,service,carrier,tracking_code,shipped_on,customs,origin,\
destination,parcels_sent,parcels_scanned,sender_share,receiver_share
1,,2.5,3,standard,Posten,NO123456,2026-01-30,{},OSL,ARN,1,1,40,60
2,,9.0,9,express,Bring,SE123456,2026-01-31,[],ARN,OSL,2,2,100,0
3,,1.0,1,express,Bring,SE123457,2026-01-31,[],ARN,OSL,2,2,100,0
4,,4.0,5,express,Bring,SE123458,2026-01-31,[],ARN,OSL,2,2,100,0
"""


@pytest.fixture
def gx(tmp_path):
    def call(verb, given):
        (tmp_path / "in.json").write_text(json.dumps(given))
        python = os.environ.get("TRUEUP_TEST_GX_PYTHON", sys.executable)
        command = [python, Path(__file__).with_name("real_gx.py"), verb, "in.json", "out.json"]
        env = os.environ | {"GX_ANALYTICS_ENABLED": "false"}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads((tmp_path / "out.json").read_text())

    return call


def test_whatever_the_catalog_accepts_great_expectations_loads(gx):
    cases = [(name, config) for name in sorted(GX_TYPES) for config in variations(CHECK_TYPES[name])]
    cases += [
        (
            "expect_column_values_to_be_null",
            {"column": "a", "condition_parser": parser, "row_condition": value},
        )
        for parser in ("great_expectations", "great_expectations__experimental__", "spark")
        for value in ASSORTED
    ]
    cases += [
        (name, CHECK_TYPES[name].example | {"min_value": low, "max_value": high})
        for name in sorted(GX_TYPES)
        if name.endswith("between")
        for low in ASSORTED[:45]
        for high in ASSORTED[:45]
    ]
    connection = connection_named("default", "dev")
    accepted = [
        case for case in cases if not check_fault(DeclaredCheck("a", case[0], config=case[1]), connection)
    ]
    checks = [{"name": "a", "expectation_type": name, "config": config} for name, config in accepted]
    exported = export_suite({"name": "all", "checks": checks}).suite["expectations"]
    refusals = gx("refusals", [{"type": "expect_column_values_to_be_null", "kwargs": {}}, *exported])
    assert refusals.pop(0) and len(exported) == len(accepted) - 1 > 5000  # all but the empty regex_list
    assert [(case, refusal) for case, refusal in zip(exported, refusals, strict=True) if refusal] == []


def test_an_export_of_every_type_loads_runs_and_is_banded(gx):
    labels = {
        "id": "no uuid",
        "description": "d",
        "notes": ["n"],
        "severity": "info",
        "meta": {"team": "post"},
    }
    checks = [example_check(entry) | {"name": name} for name, entry in CHECK_TYPES.items()]
    light = {
        "expectation_type": "expect_column_values_to_be_between",
        "config": {"column": "weight_kg", "max_value": 5},
    }
    heavy = {"unexpected_rows_query": "SELECT * FROM {batch} WHERE weight_kg > 2", "ignored": 1}
    checks += [
        light | {"name": "tolerated", "fail_threshold": 26},
        light | {"name": "warned", "warn_threshold": 25, "fail_threshold": 50},
        light | {"name": "labelled", "config": light["config"] | labels},
        light | {"name": "no such column", "config": {"column": "nope", "max_value": 5}},
        {"name": "heavy", "expectation_type": CUSTOM_SQL, "config": heavy, "critical_threshold": 3},
    ]
    document = {"name": "parcels", "description": "Every type", "checks": checks}

    results = gx("run", {"suite": export_suite(document).suite, "csv": CSV})

    outcomes = {where: read_result(document, result) for where, result in results.items()}
    on_csv, on_sql = ({c.name: c.reason or c.status for c in outcomes[where].checks} for where in results)
    assert outcomes["csv"].unmatched == 0
    assert {on_csv[name] for name in GX_TYPES - {CUSTOM_SQL}} == {"pass"}
    assert {on_csv[name] for name in CHECK_TYPES.keys() - GX_TYPES} == {"unsupported"}
    assert [on_csv[check["name"]] for check in checks[-5:]] == ["pass", "warn", "fail", "error", "error"]
    assert (on_sql[CUSTOM_SQL], on_sql["heavy"]) == ("pass", "critical")
