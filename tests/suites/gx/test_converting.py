import json

import pytest

from tests.support.configs import ASSORTED
from trueup.documents.problems import Refused
from trueup.documents.reading import read_document
from trueup.suites.catalog.page import example_check
from trueup.suites.catalog.types import CHECK_TYPES, GX_TYPES
from trueup.suites.gx.converting import convert_suite
from trueup.suites.gx.exporting import export_suite
from trueup.suites.gx.names import made_unique

NOT_NULL, BETWEEN = "expect_column_values_to_not_be_null", "expect_column_values_to_be_between"


def convert(*expectations, **suite):
    text = json.dumps({"name": "parcels", "expectations": expectations} | suite, indent=1)
    return convert_suite(read_document("gx.json", text))


def expect(type_name, **kwargs):
    return {"type": type_name, "kwargs": kwargs}


def test_an_old_suite_and_a_new_one_give_the_same_document():
    kwargs = {"column": "kg", "max_value": 9, "min_value": None}
    old = convert(
        {"expectation_type": BETWEEN, "kwargs": kwargs, "meta": {}},
        name=None,
        expectation_suite_name="parcels",
        meta={"great_expectations_version": "0.18.1", "notes": {"format": "markdown", "content": ["Daily"]}},
    )
    new = convert({"type": BETWEEN, "kwargs": kwargs, "id": "1", "severity": "critical"}, notes="Daily")
    check = {
        "name": "kg is in range",
        "expectation_type": BETWEEN,
        "config": {"column": "kg", "max_value": 9},
    }
    assert old.document == new.document
    assert new.document == {"version": 1, "name": "parcels", "description": "Daily", "checks": [check]}
    assert old.losses == new.losses == []


def test_labels_and_row_conditions_are_carried():
    labels = {"severity": "info", "description": "d", "notes": ["n"], "meta": {"team": "post"}}
    condition = {"type": "nullity", "column": {"name": "b"}, "is_null": False}
    [check] = convert(expect(NOT_NULL, column="a", row_condition=condition) | labels).document["checks"]
    assert check["config"] == {"column": "a", "row_condition": condition, **labels}


def test_whatever_is_not_carried_is_reported_with_its_line():
    conversion = convert(
        expect("expect_column_to_exist", column="a"),
        expect(BETWEEN, column="a", max_value={"$PARAMETER": "now()"}),
        expect(NOT_NULL, column="a", row_condition={"type": "of a later release"}),
        expect(BETWEEN, column="b", max_value={"$PARAMETER": "most"}, strict_min_value=True),
        suite_parameters={"most": 7},
        notes="n" * 1025,
        meta={"citations": []},
    )
    assert [check["config"] for check in conversion.document["checks"]] == [{"column": "b", "max_value": 7}]
    assert [(loss.code, loss.location) for loss in conversion.losses] == [
        ("detail_left_out", "document"),
        ("detail_left_out", "meta"),
        *[("expectation_left_out", f"expectations[{index}]") for index in range(3)],
        ("detail_left_out", "expectations[3].kwargs.max_value"),
        ("detail_left_out", "expectations[3].kwargs.strict_min_value"),
    ]
    assert conversion.losses[2].line == 4
    assert "did you mean `strict_min`?" in conversion.losses[-1].message


def test_every_type_gets_a_name_of_its_own():
    conversion = convert(*(expect(name, **CHECK_TYPES[name].example) for name in sorted(GX_TYPES)))
    names = {check["name"] for check in conversion.document["checks"]}
    assert len(names) == len(GX_TYPES)
    assert {"billed_kg is above weight_kg", "carrier, tracking_code are unique together"} <= names
    assert not any("(2)" in name for name in names)


def test_repeated_names_are_numbered_within_the_length_limit():
    assert made_unique(["a", "a", "a (2)", "a"]) == ["a", "a (3)", "a (2)", "a (4)"]
    assert made_unique(["x" * 300, "x" * 301]) == ["x" * 256, "x" * 252 + " (2)"]


def test_an_export_converts_back_to_its_checks():
    checks = [example_check(CHECK_TYPES[name]) | {"name": f"my {name}"} for name in sorted(GX_TYPES)]
    document = {"version": 1, "name": "parcels", "description": "Daily", "checks": checks}
    conversion = convert(**export_suite(document).suite)
    assert (conversion.document, conversion.losses) == (document, [])


def test_a_file_that_is_no_suite_is_refused():
    with pytest.raises(Refused, match="not a Great Expectations suite"):
        convert_suite(read_document("suite.yaml", "name: a\nchecks: []"))


def test_nothing_in_a_suite_crashes_the_conversion():
    for value in ASSORTED:
        fields = ("type", "kwargs", "meta", "notes", "severity")
        odd = [value, *(expect(NOT_NULL, column="a") | {field: value} for field in fields)]
        odd += [expect("unexpected_rows_expectation", unexpected_rows_query="SELECT 1", column_list=value)]
        odd += [expect(BETWEEN, column="a", max_value={"$PARAMETER": value})]
        conversion = convert(*odd, meta=value, notes=value, suite_parameters=value)
        left_out = [loss for loss in conversion.losses if loss.code == "expectation_left_out"]
        assert len(conversion.document["checks"]) + len(left_out) == len(odd)
