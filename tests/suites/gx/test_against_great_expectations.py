"""Exports and results, against real Great Expectations."""

import random

import pytest

from tests.support.configs import ASSORTED, variations
from tests.support.great_expectations import call_gx
from trueup.suites.catalog.page import example_check
from trueup.suites.catalog.types import CHECK_TYPES, CUSTOM_SQL, GX_TYPES, SKIP_WORDS
from trueup.suites.catalog.validation import check_fault
from trueup.suites.checks import DeclaredCheck
from trueup.suites.connections import connection_named
from trueup.suites.gx.arguments import what_it_tests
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


def test_whatever_the_catalog_accepts_great_expectations_loads_and_gives_back_as_the_same_test(tmp_path):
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
    loaded = call_gx(tmp_path, "load", [{"type": "expect_column_values_to_be_null", "kwargs": {}}, *exported])
    accepted = [case for case in accepted if case[1].get("regex_list") != []]
    assert isinstance(loaded.pop(0), str) and len(exported) == len(accepted) > 5000
    assert [
        (config, back)
        for (name, config), back in zip(accepted, loaded, strict=True)
        if isinstance(back, str) or what_it_tests(name, back["kwargs"]) != what_it_tests(name, config)
    ] == []


def test_an_export_of_every_type_loads_runs_and_is_banded(tmp_path):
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

    results = call_gx(tmp_path, "run", {"suite": export_suite(document).suite, "csv": CSV})

    outcomes = {where: read_result(document, result) for where, result in results.items()}
    on_csv, on_sql = ({c.name: c.reason or c.status for c in outcomes[where].checks} for where in results)
    assert outcomes["csv"].unmatched == 0
    assert {on_csv[name] for name in GX_TYPES - {CUSTOM_SQL}} == {"pass"}
    assert {on_csv[name] for name in CHECK_TYPES.keys() - GX_TYPES} == {"unsupported"}
    assert [on_csv[check["name"]] for check in checks[-5:]] == ["pass", "warn", "fail", "error", "error"]
    assert (on_sql[CUSTOM_SQL], on_sql["heavy"]) == ("pass", "critical")


def test_every_way_to_skip_rows_runs_and_percentages_are_of_the_same_rows(tmp_path):
    header, *rows = (line.split(",") for line in CSV.splitlines())
    chance = random.Random(1)
    cells = [[chance.choice([*column, ""]) for column in zip(*rows, strict=True)] for _ in range(100)]
    for number, row in enumerate(cells):
        row[0] = "" if number < 29 else str(number)
    checks = [example_check(CHECK_TYPES[name]) | {"name": name} for name in sorted(GX_TYPES)]
    skipping = [
        check | {"name": f"{check['name']} {word}", "config": check["config"] | {"ignore_row_if": word}}
        for check in checks
        for word in (*SKIP_WORDS, *SKIP_WORDS.values(), "sometimes")
        if (sort := CHECK_TYPES[check["name"]].optional.get("ignore_row_if")) and sort.accepts(word)
    ]
    at_29 = example_check(CHECK_TYPES["expect_column_values_to_not_be_null"]) | {"fail_threshold": 29}
    document = {"name": "parcels", "checks": [*checks, *skipping, at_29 | {"name": "29 nulls"}]}
    csv = "\n".join(map(",".join, [header, *cells]))

    results = call_gx(tmp_path, "run", {"suite": export_suite(document).suite, "csv": csv})

    assert len(skipping) == 24
    for result in results.values():
        judged = {check.name: check for check in read_result(document, result).checks}
        assert [check["name"] for check in skipping if judged[check["name"]].status == "not_run"] == []
        assert (judged["29 nulls"].status, judged["29 nulls"].metric) == ("fail", 29)
        theirs = {
            each["expectation_config"]["meta"]["trueup_check"]: each["result"]["unexpected_percent"]
            for each in result["results"]
            if "unexpected_percent" in each["result"]
        }
        assert len(theirs) > 35
        assert {name: judged[name].metric for name in theirs} == pytest.approx(theirs)
