import msgspec
import pytest

from tests.support.configs import ASSORTED
from trueup.documents.problems import Refused
from trueup.suites.gx.results import BANDS, CheckResult, reaches, read_result

BETWEEN = "expect_column_values_to_be_between"
BANDED = {"warn_threshold": 1, "fail_threshold": "5.0", "critical_threshold": 20.5}


def check(name="light", **fields):
    return {"name": name, "expectation_type": BETWEEN, "config": {"column": "kg", "max_value": 9}} | fields


def result(name="light", success=False, **figures):
    config = {"type": BETWEEN, "kwargs": {}, "meta": {"trueup_check": name}}
    return {"success": success, "expectation_config": config, "result": figures}


def read(checks, *results):
    return read_result({"name": "parcels", "checks": checks}, {"results": list(results)})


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
    rows = result(observed_value=6)
    rows["expectation_config"]["type"] = "unexpected_rows_expectation"
    [judged] = read([check(expectation_type="unexpected_rows_expectation", **BANDED)], rows).checks
    assert (judged.status, judged.metric) == ("fail", 6)


def test_no_data_value_is_kept():
    counts = {"element_count": 8, "unexpected_count": 2, "unexpected_percent": 25.0}
    leaky = result(observed_value=4711, partial_unexpected_list=["hunter2"], **counts)
    assert read([check()], leaky).checks == [CheckResult("light", "fail", None, 25.0, 8, 2)]
    assert b"4711" not in msgspec.json.encode(read([check()], result(observed_value=4711)))


def test_checks_that_did_not_run_say_why_and_only_an_error_gates():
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
    assert [reaches(outcome.checks, band) for band in BANDS[1:]] == [True, True, False]
    assert not reaches(outcome.checks[2:], "warn")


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
            read_result({"checks": [check()]}, value)
        odd = result(unexpected_percent=value, element_count=value)
        assert read([check(**BANDED)], odd).checks[0].status in BANDS
