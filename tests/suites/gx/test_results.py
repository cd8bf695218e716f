import msgspec
import pytest

from tests.support.configs import ASSORTED
from trueup.documents.problems import Refused
from trueup.suites.gx.results import is_incomplete, read_result, result_reaches
from trueup.suites.gx.trimming import without_data
from trueup.suites.results import BANDS, CheckResult

BETWEEN = "expect_column_values_to_be_between"
BANDED = {"warn_threshold": 1, "fail_threshold": "5.0", "critical_threshold": 20.5}


def check(name="light", **fields):
    return {"name": name, "expectation_type": BETWEEN, "config": {"column": "kg", "max_value": 9}} | fields


def result(name="light", success=False, **figures):
    config = {"type": BETWEEN, "kwargs": {"column": "kg", "max_value": 9.0}, "meta": {"trueup_check": name}}
    return {"success": success, "expectation_config": config, "result": figures}


def read(checks, *results, **fields):
    """As the server gets it from a client that sends everything, and from `trueup report`."""
    document, validation = {"name": "parcels", "checks": checks}, {"results": list(results), **fields}
    outcome = read_result(document, validation, "this id", {"letters"}.__contains__)
    assert read_result(document, without_data(validation), "this id", {"letters"}.__contains__) == outcome
    return outcome


def with_config(judged, **fields):
    return judged | {"expectation_config": judged["expectation_config"] | fields}


@pytest.mark.parametrize(
    ("thresholds", "success", "percent", "status"),
    [
        (BANDED, False, 0.99, "pass"),
        (BANDED, True, 1, "warn"),
        (BANDED, False, 5, "fail"),
        (BANDED, False, 20.5, "critical"),
        ({"warn_threshold": 0}, True, 0.0, "warn"),
        ({}, True, 50, "pass"),
        ({}, False, 0.01, "fail"),
        (BANDED, False, None, "fail"),
        (BANDED, False, float("nan"), "fail"),
        (BANDED, True, None, "pass"),
    ],
)
def test_thresholds_decide_where_there_is_a_percentage(thresholds, success, percent, status):
    [judged] = read([check(**thresholds)], result(success=success, unexpected_percent=percent)).checks
    assert judged.status == status


def test_custom_sql_is_banded_by_its_number_of_rows():
    kind, query = "unexpected_rows_expectation", "unexpected_rows_query"
    rows = with_config(result(observed_value=6), type=kind, kwargs={query: "SELECT 1"})
    [judged] = read([check(expectation_type=kind, config={query: "SELECT 1;\n"}, **BANDED)], rows).checks
    assert (judged.status, judged.metric) == ("fail", 6)


@pytest.mark.parametrize("bad", [7, 29, 57, 58])
@pytest.mark.parametrize(
    ("kind", "counts"),
    [
        ("expect_column_values_to_not_be_null", {"element_count": 100}),
        ("expect_column_values_to_be_null", {"element_count": 100, "missing_count": 40}),
        ("expect_column_values_to_be_unique", {"element_count": 130, "missing_count": 30}),
        ("expect_column_values_to_be_unique", {"element_count": 130}),
    ],
)
def test_a_percentage_is_not_rounded_past_its_threshold(kind, counts, bad):
    figures = result(unexpected_count=bad, unexpected_percent=bad / 100 * 100, **counts)
    checks = [check(expectation_type=kind, fail_threshold=bad, critical_threshold=bad + 1e-15 * bad)]
    [judged] = read(checks, with_config(figures, type=kind)).checks
    assert (judged.status, judged.metric) == ("fail", bad)


def test_no_data_value_is_kept():
    counts = {"element_count": 8, "unexpected_count": 2, "unexpected_percent": 25.0}
    leaky = result(observed_value=4711, partial_unexpected_list=["hunter2"], **counts)
    assert read([check()], leaky).checks == [CheckResult("light", "fail", None, 25.0, 8, 2)]
    assert b"4711" not in msgspec.json.encode(read([check()], result(observed_value=4711)))


def test_checks_that_did_not_run_say_why_and_an_error_or_a_missing_one_fails():
    raised = {"raised_exception": True, "exception_message": "hunter2"}
    outcome = read(
        [
            check("a"),
            check("b"),
            check("new"),
            check("off", enabled=False),
            check(expectation_type="monitor:volume"),
        ],
        result("a") | {"exception_info": raised},
        result("b") | {"exception_info": {"some metric": raised}},
        result("since deleted"),
    )
    assert {judged.status for judged in outcome.checks} == {"not_run"}
    assert [judged.reason for judged in outcome.checks] == [
        "error",
        "error",
        "missing",
        "disabled",
        "unsupported",
    ]
    assert outcome.unmatched == 1
    assert [result_reaches(outcome.checks, band) for band in BANDS[1:]] == [True, True, False]
    passed = CheckResult("fine", "pass")
    assert [result_reaches([passed, judged], "fail") for judged in outcome.checks] == [True] * 3 + [False] * 2
    assert [judged.name for judged in outcome.checks if is_incomplete([passed, judged])] == ["new"]


@pytest.mark.parametrize("checks", [[], [check(enabled=False)], [check(expectation_type="monitor:volume")]])
def test_a_result_that_judged_nothing_fails(checks):
    judged = read(checks).checks
    assert [result_reaches(judged, band) for band in BANDS] == [True, True, True, False]
    assert is_incomplete(judged)


@pytest.mark.parametrize(
    "change",
    [
        {"max_value": 8},
        {"column": "grams"},
        {"strict_max": True},
        {"mostly": 0.5},
        {"row_condition": 'col("kg") > 1', "condition_parser": "great_expectations"},
    ],
)
def test_a_result_for_what_a_check_used_to_test_does_not_count(change):
    changed = check(config=check()["config"] | change)
    outcome = read([changed, check("same")], result(success=True), result("same", success=True))
    assert [(c.status, c.reason) for c in outcome.checks] == [("not_run", "missing"), ("pass", None)]
    assert "tests something else" in outcome.checks[0].detail and outcome.unmatched == 1
    with pytest.raises(Refused, match="export it again"):
        read([changed], result(success=True))


@pytest.mark.parametrize(
    ("written", "returned"),
    [
        ('col("a") >= -1.5e3', {"type": "comparison", "operator": ">=", "parameter": -1500.0}),
        ("col(\"a\")=='x y'", {"type": "comparison", "operator": "==", "parameter": "x y"}),
        ('col("a").notnull()', {"type": "nullity", "is_null": False}),
    ],
)
def test_a_condition_is_the_same_as_text_and_as_an_object(written, returned):
    config = check()["config"] | {"row_condition": written, "condition_parser": "great_expectations"}
    for kwargs in (config, config | {"row_condition": returned | {"column": {"name": "a"}}}):
        assert read([check(config=config)], with_config(result(), kwargs=kwargs)).checks[0].status == "fail"


STAMPED = {"trueup_check": "light", "trueup_suite": "this id"}


@pytest.mark.parametrize(
    ("meta", "fields"),
    [
        (STAMPED | {"trueup_suite": "another id"}, {"suite_name": "parcels"}),
        ({"trueup_check": "light"}, {"suite_name": "boxes"}),
        (None, {"suite_name": "letters"}),
        (None, {"meta": {"expectation_suite_name": "letters"}}),
    ],
)
def test_another_suites_result_is_refused_though_its_checks_are_the_same(meta, fields):
    validation = {"results": [with_config(result(success=True), meta=meta)], **fields}
    for sent in (validation, without_data(validation)):
        with pytest.raises(Refused, match=r"another suite|of the suite `"):
            read_result({"name": "parcels", "checks": [check()]}, sent, "this id", {"letters"}.__contains__)


@pytest.mark.parametrize(
    ("meta", "ran"),
    [(STAMPED, "its old name"), ({"trueup_check": "light"}, "parcels"), (None, "the file's own name")],
)
def test_a_suites_own_result_is_known_by_its_id_or_else_its_name(meta, ran):
    assert read([check()], with_config(result(), meta=meta), suite_name=ran).checks[0].status == "fail"


def test_of_two_results_for_one_check_the_worse_counts():
    assert read([check()], result(success=True), result(), result(success=True)).checks[0].status == "fail"


def test_a_suite_that_still_runs_from_its_own_file_is_matched_by_what_it_tests():
    def unnamed(success, **kwargs):
        return {"success": success, "expectation_config": {"expectation_type": BETWEEN, "kwargs": kwargs}}

    outcome = read(
        [check()],
        unnamed(True, column="kg", max_value=9.0, mostly=1.0, batch_id="b"),
        unnamed(False, column="kg", max_value=8),
    )
    assert (outcome.checks[0].status, outcome.unmatched) == ("pass", 1)


@pytest.mark.parametrize("results", [[], [result("of another suite")]])
def test_a_result_that_says_nothing_about_the_suite_is_refused_and_not_passed(results):
    with pytest.raises(Refused, match="none of its results"):
        read([check()], *results)


def test_anything_that_is_no_result_is_refused_and_nothing_crashes():
    for value in ASSORTED:
        with pytest.raises(Refused):
            read_result({"name": "parcels", "checks": [check()]}, value)
        odd = result(unexpected_percent=value, element_count=value)
        assert read([check(**BANDED)], odd).checks[0].status in BANDS
        for key in ("max_value", "row_condition", "mostly"):
            kwargs = {"column": "other", "condition_parser": "great_expectations", key: value}
            assert read([check()], result(), with_config(result(), kwargs=kwargs)).unmatched == 1
