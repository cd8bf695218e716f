"""Every engine gives the counts and verdicts that plain Python does, on random tables."""

import pytest

from tests.support.engines import check
from tests.support.oracle import Oracle
from tests.support.random_suites import NOW, RandomSuite
from tests.support.seeds import ASKED_SEEDS
from trueup.runs.compile import COMPILERS

SEEDS = ASKED_SEEDS or range(6)


def results_of(warehouse, checks):
    """A suite holds the types of one engine."""
    results = {}
    for home in ("expect", "dmf", "dqx"):
        ours = {
            position: check(type_, **config, fail=1 if home == "dmf" and "unique" not in type_ else None)
            for position, (type_, config) in enumerate(checks)
            if type_.startswith(home)
        }
        if ours:
            results |= zip(ours, warehouse.run(*ours.values(), now=NOW).checks, strict=True)
    return [results[position] for position in range(len(checks))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("types", ["expect", "native"])
def test_an_engine_finds_what_python_does(warehouse, types, seed):
    suite = RandomSuite(
        seed,
        is_native=types == "native",
        with_nan=warehouse.holds_nan,
        without_names=warehouse.impossible_names,
    )
    warehouse.create("t", suite.columns, suite.rows)
    checks, oracle, wrong = suite.checks, Oracle(suite), []
    for (type_, config), result in zip(checks, results_of(warehouse, checks), strict=True):
        expected = oracle.finding(type_, config)
        if (found := (result.status, result.metric, result.unexpected_count)) != expected:
            wrong.append(f"{result.reason or found}, not {expected}: {suite.described(type_, config)}")
    assert not wrong, "\n".join(wrong)


def test_the_random_checks_are_of_every_type_that_measures_rows_and_go_both_ways():
    statuses = {}
    for suite in (RandomSuite(seed, is_native=is_native) for seed in SEEDS for is_native in (False, True)):
        for type_, config in suite.checks:
            statuses.setdefault(type_, set()).add(Oracle(suite).finding(type_, config)[0])
    assert {it for it, seen in statuses.items() if not seen >= {"pass", "fail"}} == {"dmf:unique_count"}
    assert {it for it in COMPILERS.keys() - statuses.keys() if not it.startswith("monitor:")} == {
        "expect_column_values_to_be_of_type",
        "expect_column_values_to_be_in_type_list",
        "expect_column_values_to_be_json_parseable",  # Python itself judges these two
        "expect_column_values_to_match_strftime_format",
        "unexpected_rows_expectation",
        "dmf:custom",
    }
