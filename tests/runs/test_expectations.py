"""Worked cases of the `expect_` types, on every engine."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.support.engines import check

COLUMNS = {
    "n": "INTEGER",
    "m": "INTEGER",
    "x": "DOUBLE PRECISION",
    "price": "DECIMAL(10, 2)",
    "code": "VARCHAR(40)",
    "day": "DATE",
    "at": "TIMESTAMP",
    "nothing": "INTEGER",
}
ROWS = [
    (2, 1, 0.1, Decimal("0.10"), "abc", date(2027, 1, 1), datetime(2027, 1, 1, 0, 0), None),
    (2, 2, 0.2, Decimal("0.20"), "ABC", date(2027, 1, 2), datetime(2027, 1, 2, 12, 0), None),
    (2, None, 0.5, Decimal("1.00"), "abc ", date(2027, 1, 3), datetime(2027, 1, 3, 0, 0), None),
    (7, 9, None, None, "ø\n", None, None, None),
    (None, None, None, None, None, None, None, None),
]
PAIR = {"column_A": "n", "column_B": "m"}
OWN = {"condition_parser": "great_expectations"}
N_IS_2 = {"type": "comparison", "column": {"name": "n"}, "operator": "==", "parameter": 2}
M_IS_NULL = {"type": "nullity", "column": {"name": "m"}, "is_null": True}

# The check, and its status, metric and number of bad rows.
CASES = [
    (check("not_be_null", column="n"), "fail", 20, 1),
    (check("not_be_null", column="N", mostly=0.8), "pass", 20, 1),
    (check("not_be_null", column="n", mostly=0.8, warn=20, fail=21), "warn", 20, 1),
    (check("not_be_null", column="nothing", mostly=0), "pass", 100, 5),
    (check("be_null", column="nothing"), "pass", 0, 0),
    (check("be_unique", column="n", critical=75), "critical", 75, 3),
    (check("be_unique", column="code"), "pass", 0, 0),
    (check("be_unique", column="nothing", fail=0), "pass", None, 0),
    (check("be_between", column="n", min_value=2, max_value="7"), "pass", 0, 0),
    (check("be_between", column="n", min_value=2, strict_min=True), "fail", 75, 3),
    (check("be_between", column="n", max_value=6.5), "fail", 25, 1),
    (check("be_between", column="n", min_value=-1e300, max_value=10**25), "pass", 0, 0),
    (check("be_between", column="x", min_value=0.1, max_value=0.5), "pass", 0, 0),
    (check("be_between", column="price", max_value=0.2), "fail", 100 / 3, 1),
    (check("be_between", column="at", max_value="2027-01-02"), "fail", 200 / 3, 2),
    (check("be_between", column="at", max_value="2027-01-02T13:00+01:00"), "fail", 100 / 3, 1),
    (check("be_between", column="day", min_value="2027-01-01T00:01"), "fail", 100 / 3, 1),
    (check("be_in_set", column="code", value_set=["abc", None]), "fail", 75, 3),
    (check("be_in_set", column="n", value_set=["2", 7.0]), "pass", 0, 0),
    (check("be_in_set", column="n", value_set=[]), "fail", 100, 4),
    (check("be_in_set", column="day", value_set=["2027-01-01"]), "fail", 200 / 3, 2),
    (check("not_be_in_set", column="n", value_set=[]), "pass", 0, 0),
    (check("not_be_in_set", column="n", value_set=[7, None]), "fail", 25, 1),
    (check("column_distinct_values_to_be_in_set", column="n", value_set=[7]), "fail", None, 1),
    (check("column_distinct_values_to_be_in_set", column="n", value_set=[2, 7, 8]), "pass", None, 0),
    (check("column_distinct_values_to_contain_set", column="n", value_set=[2, 2.0, "7"]), "pass", None, 0),
    (check("column_distinct_values_to_contain_set", column="nothing", value_set=[2]), "fail", None, 1),
    (check("match_regex", column="code", regex="b"), "fail", 50, 2),
    (check("match_regex", column="code", regex="^ø$"), "fail", 100, 4),
    (check("match_regex", column="code", regex="^ø.$"), "fail", 75, 3),
    (check("match_regex", column="code"), "pass", 0, 0),
    (check("not_match_regex", column="code", regex=r"\s$"), "fail", 50, 2),
    (check("match_regex_list", column="code", regex_list=["^a", "^A"]), "fail", 25, 1),
    (check("match_regex_list", column="code", regex_list=["^a", "c$"], match_on="all"), "fail", 75, 3),
    (check("not_match_regex_list", column="code", regex_list=["^A", " "]), "fail", 50, 2),
    (check("column_value_lengths_to_be_between", column="code", min_value=3, max_value=3.5), "fail", 50, 2),
    (check("column_value_lengths_to_equal", column="code", value=2), "fail", 75, 3),
    (check("be_in_type_list", column="n"), "pass", None, None),
    (check("be_of_type", column="day", type_="date"), "pass", None, None),
    (check("be_of_type", column="day", type_="TEXT", mostly=0), "fail", None, None),
    (check("compound_columns_to_be_unique", column_list=["n", "nothing"]), "fail", 75, 3),
    (
        check("compound_columns_to_be_unique", column_list=["m", "nothing"], ignore_row_if="never"),
        "fail",
        40,
        2,
    ),
    (check("select_column_values_to_be_unique_within_record", column_list=["n", "m"]), "fail", 25, 1),
    (
        check("select_column_values_to_be_unique_within_record", column_list=["n", "m", "nothing"]),
        "fail",
        50,
        2,
    ),
    (check("column_pair_values_a_to_be_greater_than_b", **PAIR), "fail", 75, 3),
    (check("column_pair_values_a_to_be_greater_than_b", **PAIR, or_equal=True), "fail", 50, 2),
    (
        check("column_pair_values_a_to_be_greater_than_b", **PAIR, or_equal=True, ignore_row_if="neither"),
        "fail",
        40,
        2,
    ),
    (
        check("column_pair_values_to_be_equal", **PAIR, ignore_row_if="either_value_is_missing"),
        "fail",
        200 / 3,
        2,
    ),
    (check("column_pair_values_to_be_equal", **PAIR, ignore_row_if="neither"), "fail", 80, 4),
    (check("column_pair_values_to_be_in_set", **PAIR, value_pairs_set=[[2, None], [7, 9]]), "fail", 50, 2),
    (check("multicolumn_sum_to_equal", column_list=["n", "m"], sum_total=4), "fail", 75, 3),
    (check("multicolumn_sum_to_equal", column_list=["n", "price"], sum_total=2.1), "fail", 75, 3),
    (check("table_row_count_to_be_between", min_value=5, max_value=5), "pass", None, None),
    (check("table_row_count_to_be_between", min_value=5, strict_min=True, fail=1), "fail", None, None),
    (check("not_be_null", column="m", row_condition='col("n") == 2', **OWN), "fail", 100 / 3, 1),
    (check("not_be_null", column="m", row_condition='col("code") != "abc "', **OWN), "pass", 0, 0),
    (check("be_unique", column="n", row_condition='col("day") >= date("2027-01-03")', **OWN), "pass", 0, 0),
    (
        check("table_row_count_to_be_between", max_value=3, row_condition='col("m").notnull()', **OWN),
        "pass",
        None,
        None,
    ),
    (
        check("be_null", column="x", row_condition={"type": "and", "conditions": [N_IS_2, M_IS_NULL]}),
        "fail",
        100,
        1,
    ),
    (
        check("be_null", column="x", row_condition={"type": "or", "conditions": [N_IS_2, M_IS_NULL]}),
        "fail",
        75,
        3,
    ),
]


@pytest.fixture
def filled(warehouse):
    warehouse.create("t", COLUMNS, ROWS)
    return warehouse


def test_each_type_gives_its_worked_result(filled):
    results = filled.run(*(case[0] for case in CASES)).checks
    got = [
        (c.config, r.reason or r.status, r.metric, r.unexpected_count)
        for (c, *_), r in zip(CASES, results, strict=True)
    ]
    assert got == [(each.config, *expected) for each, *expected in CASES]


def test_an_empty_table_passes_all_that_judge_rows(warehouse):
    warehouse.create("t", COLUMNS)
    results = warehouse.run(*(case[0] for case in CASES)).checks
    assert {result.metric for result in results} == {None}
    assert {result.name for result in results if result.status != "pass"} == {
        "column_distinct_values_to_contain_set",
        "table_row_count_to_be_between",
        "be_of_type",
    }


def test_29_in_100_reach_a_threshold_of_29(warehouse):
    warehouse.create("t", {"n": "INTEGER"}, [(None,)] * 29 + [(1,)] * 71)
    result = warehouse.one("not_be_null", column="n", fail=29)
    assert (result.status, result.metric, result.element_count) == ("fail", 29, 100)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (check("not_be_null", column="cod"), "there is no column `cod`; did you mean `code`?"),
        (check("be_in_set", column="code", value_set=[2]), "but the check needs numbers"),
        (check("be_in_set", column="n", value_set=["x"]), "but the check needs text"),
        (check("be_in_set", column="n", value_set=[[1]]), "no list or mapping"),
        (check("be_between", column="code", min_value=1), "but the check needs numbers or times"),
        (check("be_between", column="n", min_value="2027-01-01"), "but the check needs times"),
        (check("match_regex", column="n", regex="1"), "but the check needs text"),
        (check("match_regex", column="code", regex="[[:nothing:]]"), "regular expression"),
        (check("column_pair_values_to_be_equal", column_A="n", column_B="code"), "cannot be compared"),
        (check("be_between", column="n"), "needs at least one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_check_is_an_error_and_the_others_still_run(filled, bad, cause):
    good = [check("not_be_null", column="n"), check("match_regex", column="code", regex=".")]
    first, error, last = filled.run(good[0], bad, good[1]).checks
    assert (first.status, error.status, last.status) == ("fail", "error", "pass")
    assert cause in error.reason


def test_a_bad_regex_is_an_error_on_an_empty_table_too(warehouse):
    warehouse.create("t", COLUMNS)
    assert warehouse.one("match_regex", column="code", regex="[[:nothing:]]").status == "error"


def test_a_missing_table_is_an_error_of_each_check_but_a_disabled_one(warehouse):
    warehouse.create("t", COLUMNS)
    outcome = warehouse.run(
        check("be_null", column="n"), check("be_null", column="n", enabled=False), table="gone"
    )
    assert [(each.status, each.reason[:28]) for each in outcome.checks] == [
        ("error", "cannot read the table `gone`"),
        ("not_run", "disabled"),
    ]
    assert outcome.failure is None


@pytest.mark.parametrize(
    "config",
    [
        {"row_condition": "n == 2", "condition_parser": "pandas"},
        {"row_condition": 'col("n") == 2 & col("m") == 1'},
    ],
)
def test_a_condition_that_cannot_be_read_whole_is_not_run(filled, config):
    outcome = filled.run(check("not_be_null", column="n", **config))
    assert (outcome.status, outcome.checks[0].reason) == ("not_run", "unsupported")


def test_blanks_at_the_start_of_a_conditions_text_are_skipped(warehouse):
    warehouse.create("t", {"code": "TEXT"}, [("a",), ("a",), (" a",)])
    result = warehouse.one("not_be_null", column="code", row_condition='col("code") == " a"', **OWN)
    assert result.element_count == 2


def test_a_time_with_a_zone_is_compared_in_utc(warehouse):
    warehouse.create("t", {"at": "TIMESTAMPTZ"}, [(datetime(2027, 1, 1, 23, 30, tzinfo=UTC),)])
    assert warehouse.one("be_between", column="at", max_value="2027-01-01T23:30").status == "pass"
    assert warehouse.one("be_between", column="at", max_value="2027-01-02T00:29+01:00").status == "fail"


def test_more_checks_than_one_statement_can_hold(filled):
    results = filled.run(*(check("be_between", column="n", max_value=limit) for limit in range(2000))).checks
    assert [result.unexpected_count for result in results] == [4] * 2 + [1] * 5 + [0] * 1993


@pytest.mark.parametrize(
    ("text", "parses"),
    [
        ("2026-01-02", True),
        ("2026-1-2", True),
        ("26-01-02", False),
        ("2026-01-02 ", False),
        ("2026-02-30", False),
    ],
)
def test_a_time_format_is_pythons(on_duckdb, text, parses):
    on_duckdb.create("t", {"v": "TEXT"}, [(text,), (text,), (None,)])
    result = on_duckdb.one("match_strftime_format", column="v", strftime_format="%Y-%m-%d")
    assert result.unexpected_count == (0 if parses else 2)


def test_json_is_pythons_and_is_not_guessed_at_elsewhere(on_duckdb, on_postgres):
    for each in (on_duckdb, on_postgres):
        each.create("t", {"v": "TEXT"}, [('{"a": [1]}',), ("[1,]",), ("",), ("[" * 100_000,)])
    assert on_duckdb.one("be_json_parseable", column="v").unexpected_count == 3
    assert on_postgres.one("be_json_parseable", column="v").reason == "unsupported"


def test_a_sample_is_for_expectations_only_and_repeats_by_its_seed(on_duckdb, on_postgres):
    for each in (on_duckdb, on_postgres):
        each.create("t", {"n": "INTEGER"}, [(n,) for n in range(1000)])
        checks = [
            check("be_between", column="n", max_value=499),
            check("monitor:volume", min_rows=1, max_rows=2000),
        ]
        head = each.run(*checks, target={"sampling": {"strategy": "head", "rows": 100}}).checks
        assert [(result.element_count, result.status) for result in head] == [(100, "pass"), (1000, "pass")]
        random = {"sampling": {"strategy": "random", "rows": 100, "seed": 7}}
        [bad] = {each.run(*checks, target=random).checks[0].unexpected_count for _ in range(3)}
        assert 25 < bad < 75
