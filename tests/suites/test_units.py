"""A number that is shown never looks equal to a limit that it has passed, or missed."""

import pytest

from tests.support.engines import check
from trueup.runs.compile.comparisons import rounded_share
from trueup.suites.results import ANY_SHARE, CheckResult, band
from trueup.suites.units import figure, limits_of, measured


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0, "0"),
        (100 / 3, "33.3333"),
        (1_000_001, "1,000,001"),
        (1_000_000.25, "1,000,000.2"),
        (1_234_566.99, "1,234,566.99"),
        (-100.00001, "-100.00001"),
        (4.9999999, "4.9999999"),
        (0.1 + 0.2, "0.30000000000000004"),
        (1e300, "1e+300"),
        (float("inf"), "inf"),
    ],
)
def test_a_figure_never_looks_rounder_than_it_is(value, shown):
    assert figure(value) == shown


def test_a_metric_beside_a_limit_of_many_digits():
    total = check("monitor:aggregate", aggregate="sum", column="n", max_value=1234.56)
    assert (
        measured(CheckResult("n", "fail", metric=1234.5612), total.expectation_type, total)[0] == "1,234.561"
    )
    nulls = check("not_be_null", column="n", warn=33.3333, fail=33.333334)
    assert measured(CheckResult("n", "warn", metric=100 / 3), nulls.expectation_type, nulls)[0] == "33.33333%"
    assert limits_of(nulls) == "warn at 33.3333%, fail at 33.333334%"


def test_one_row_that_differs_among_millions_is_no_share_of_zero():
    assert rounded_share(1, 3) == 33.3333
    assert band(rounded_share(1, 3_000_000), [None, ANY_SHARE, None], holds=False) == "fail"
