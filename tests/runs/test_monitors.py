"""Worked cases of the monitors, and of the `dmf:` and `dqx:` types."""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from tests.support.engines import check
from tests.support.files import FolderOfFiles
from trueup.runs.compile import COMPILERS
from trueup.services.outcomes import MAX_BASELINE_BYTES
from trueup.suites.catalog.types import CHECK_TYPES

NOW = datetime(2027, 1, 6, 12, tzinfo=UTC)  # a Wednesday


def measured(result):
    return result.reason or result.status, result.metric


class Monitor:
    """One check, run again and again with the baseline that it last left, as a workspace would store it."""

    def __init__(self, warehouse, watched):
        self.warehouse, self.check, self.baselines = warehouse, watched, {}

    def run(self, now=NOW):
        outcome = self.warehouse.run(self.check, baselines=self.baselines, now=now)
        self.baselines = json.loads(json.dumps(self.baselines | outcome.baselines))
        return outcome.checks[0]


def test_every_type_has_a_way_to_run():
    assert CHECK_TYPES.keys() - COMPILERS.keys() == {"comparison:records", "comparison:columns"}


def test_a_stale_table_with_too_few_rows_fails(warehouse):
    warehouse.create("t", {"at": "TIMESTAMP"}, [(datetime(2026, 12, 27, 12),)] * 3)
    checks = (
        check("monitor:freshness", column="at", fail=24),
        check("monitor:volume", min_rows=100, max_rows=200),
    )
    assert list(map(measured, warehouse.run(*checks, now=NOW).checks)) == [("fail", 240), ("fail", 97)]


@pytest.mark.parametrize(
    ("type_", "newest", "expected"),
    [
        ("TIMESTAMP", datetime(2027, 1, 6, 10, 30), ("pass", 1.5)),
        ("TIMESTAMPTZ", datetime.fromisoformat("2027-01-06T11:00+01:00"), ("warn", 2)),
        ("DATE", date(2027, 1, 6), ("fail", 12)),
        ("TIMESTAMP", datetime(2030, 1, 1), ("pass", 0)),
        ("TIMESTAMP", None, ("`at` has no value, so it has no age", None)),
    ],
)
def test_freshness_is_hours_since_the_newest_value(warehouse, type_, newest, expected):
    warehouse.create("t", {"at": type_}, [(newest,), (None,)])
    outcome = warehouse.run(check("monitor:freshness", column="at", warn=2, fail=6), now=NOW)
    assert measured(outcome.checks[0]) == expected


def test_freshness_needs_times(warehouse):
    warehouse.create(
        "t", {"n": "INTEGER", "words": "VARCHAR(20)"}, [(1, "soon"), (2, "later"), (3, "2027-01-01")]
    )
    for column in ("n", "words"):
        assert "but the check needs times" in warehouse.one("monitor:freshness", column=column, fail=6).reason
    assert "only a file has an age" in warehouse.one("monitor:freshness", fail=6).reason


def test_volume_is_the_percentage_outside_its_range(warehouse):
    warehouse.create("t", {"n": "INTEGER"}, [(1,)] * 10)
    cases = [
        ({"min_rows": 10, "max_rows": "10"}, ("pass", 0)),
        ({"min_rows": 0, "max_rows": 8}, ("fail", 25)),
        ({"min_rows": 0, "max_rows": 0}, ("fail", 100)),
        ({"min_rows": 0, "max_rows": 8, "fail": 30}, ("pass", 25)),
        ({"min_rows": 40, "max_rows": 50, "warn": 10, "critical": 75}, ("critical", 75)),
    ]
    results = warehouse.run(*(check("monitor:volume", **config) for config, _ in cases)).checks
    assert list(map(measured, results)) == [expected for _, expected in cases]


def test_an_aggregate_is_judged_by_its_bounds(warehouse):
    rows = [(n, Decimal(n) / 10, None) for n in (1, 2, 3, None) if n] + [(None, None, 5.0)]
    warehouse.create("t", {"n": "INTEGER", "price": "DECIMAL(5, 2)", "lone": "DOUBLE PRECISION"}, rows)
    cases = [
        ({"aggregate": "mean", "column": "price", "max_value": 0.2}, ("pass", 0.2)),
        ({"aggregate": "sum", "column": "n", "warn_max": 5, "max_value": 6}, ("warn", 6)),
        ({"aggregate": "min", "column": "n", "critical_min": 1, "min_value": 2}, ("fail", 1)),
        ({"aggregate": "max", "column": "n", "critical_max": 2.5}, ("critical", 3)),
        ({"aggregate": "stdev", "column": "n", "min_value": 0}, ("pass", 1)),
        (
            {"aggregate": "stdev", "column": "lone", "min_value": 0},
            ("`lone` has too few values for a stdev", None),
        ),
    ]
    results = warehouse.run(*(check("monitor:aggregate", **config) for config, _ in cases)).checks
    assert list(map(measured, results)) == [expected for _, expected in cases]


def test_a_median_lies_between_the_middle_values(on_duckdb, on_postgres):
    for each in (on_duckdb, on_postgres):
        each.create("t", {"n": "INTEGER"}, [(1,), (2,), (5,), (100,), (None,)])
        assert measured(each.one("monitor:aggregate", aggregate="median", column="n", min_value=4)) == (
            "fail",
            3.5,
        )


def test_schema_drift_counts_columns_against_the_first_run(warehouse):
    monitor = Monitor(warehouse, check("monitor:schema_drift", ignore_columns=["LOADED"]))
    warehouse.create("t", {"a": "INTEGER", "b": "INTEGER", "c": "DATE"})
    assert measured(monitor.run()) == ("pass", 0)
    warehouse.create("t", {"c": "DATE", "b": "INTEGER", "a": "INTEGER", "loaded": "DATE"})
    assert measured(monitor.run()) == ("pass", 0)
    warehouse.create("t", {"a": "DATE", "bee": "INTEGER", "c": "DATE"})
    for _ in range(2):
        result = monitor.run()
        assert measured(result) == ("fail", 3)
        assert result.detail.startswith("added `bee`, removed `b`, `a` was ")


def test_drift_that_nothing_will_remember_is_no_pass(warehouse):
    warehouse.create("t", {"a": "INTEGER"})
    unstored = check("monitor:schema_drift")
    unstored.id = ""
    outcome = warehouse.run(unstored)
    assert (outcome.status, outcome.checks[0].reason, outcome.baselines) == ("not_run", "warming_up", {})


def test_pii_drift_finds_a_column_that_begins_to_hold_addresses_or_blobs(warehouse):
    columns = dict.fromkeys(("known", "note", "blob", "digest", "ignored"), "VARCHAR(80)")
    monitor = Monitor(warehouse, check("monitor:pii_drift", ignore_columns=["ignored"]))
    warehouse.create("t", columns, [("a@example.com", "fine", "x", None, "x")])
    assert monitor.run().reason == "warming_up"
    assert measured(monitor.run()) == ("pass", 0)
    blob, digest = "QmFzZTY0IGNpcGhlcnRleHQhPz8+Zw==", "0123456789abcdef" * 2
    rows = [("a@example.com", note, blob, digest, "c@example.com") for note in ("b@example.com", "fine")]
    warehouse.create("t", columns, rows)
    result = monitor.run()
    assert (*measured(result), result.detail) == ("fail", 2, "`note` looks personal, `blob` looks personal")
    assert "example" not in json.dumps(monitor.baselines)


def anomaly(warehouse, **config):
    return Monitor(warehouse, check("monitor:anomaly", fail=3, **config))


def after_counts(monitor, counts, step=timedelta(hours=1)):
    for number, rows in enumerate(counts):
        monitor.warehouse.create("t", {"n": "INTEGER"}, [(1,)] * rows)
        yield measured(monitor.run(NOW + step * number))


def test_an_anomaly_is_measured_against_the_window_before_it(warehouse):
    monitor = anomaly(warehouse, target_metric="row_count", window=3)
    assert list(after_counts(monitor, [8, 10, 12, 16, 10, 10, 10, 10, 11])) == [
        *[("warming_up", None)] * 3,
        ("fail", 3),
        ("pass", 0.872872),
        ("pass", 0.872872),
        ("pass", 0.57735),
        ("pass", 0),
        ("fail", 99),
    ]
    monitor.check.config = json.dumps({"target_metric": "column_profile", "window": 3})
    assert monitor.run().reason == "warming_up"


def test_a_seasonal_anomaly_looks_at_the_same_weekday(on_duckdb):
    monitor = anomaly(on_duckdb, target_metric="row_count", window=3, seasonality=True)
    results = list(after_counts(monitor, [1, 9, 9, 9, 9, 9, 9] * 3 + [1, 1], timedelta(days=1)))
    assert results[-3:] == [("warming_up", None), ("pass", 0), ("fail", 99)]


def test_an_anomaly_of_freshness(warehouse):
    warehouse.create("t", {"at": "TIMESTAMP"}, [(datetime(2027, 1, 6, 12),)])
    monitor = anomaly(warehouse, target_metric="freshness_age_hours", column="at", window=3)
    results = [monitor.run(NOW + timedelta(hours=hours)) for hours in (1, 2, 3, 12)]
    assert measured(results[-1]) == ("fail", 10)


@pytest.mark.parametrize(
    ("values", "expected", "series"),
    [
        ([*range(19), None], ("fail", 5), "nulls in `n`"),
        ([0, 1] * 10, ("fail", 9), "distinct values in `n`"),
        (range(40), ("pass", 0), "nulls in `n`"),
    ],
)
def test_a_profile_takes_its_worst_column(warehouse, values, expected, series):
    monitor = anomaly(warehouse, target_metric="column_profile", window=3)
    warehouse.create("t", {"n": "INTEGER"}, [(n,) for n in range(20)])
    assert [monitor.run().reason for _ in range(3)] == ["warming_up"] * 3
    warehouse.create("t", {"n": "INTEGER"}, [(value,) for value in values])
    result = monitor.run()
    assert (measured(result), result.detail.partition(":")[0]) == (expected, series)


def test_periods_are_filled_from_the_table_and_written_once(warehouse):
    def fill(last_day):
        days = {2: 8, 3: 10, 4: 12, 5: last_day, 6: 500}
        rows = [(datetime(2027, 1, day, 23), 2) for day, times in days.items() for _ in range(times)]
        warehouse.create("t", {"at": "TIMESTAMP", "amount": "INTEGER"}, rows)

    fill(16)
    counted = {"target_metric": "period_row_count", "date_column": "at", "min_points": 3}
    monitor = anomaly(warehouse, **counted)
    assert measured(monitor.run()) == ("fail", 3)
    written = monitor.baselines
    assert measured(
        anomaly(warehouse, **counted | {"target_metric": "period_sum", "value_column": "amount"}).run()
    ) == ("fail", 3)
    assert anomaly(warehouse, **counted, backfill=False).run().reason == "warming_up"
    # The 5th has not settled in Honolulu, so the 4th is judged, by the two days before it.
    assert anomaly(warehouse, **counted, timezone="Pacific/Honolulu").run().reason == "warming_up"
    fill(10)
    assert (measured(monitor.run()), monitor.baselines) == (("pass", 0), written)
    assert monitor.run(NOW + timedelta(days=1)).status == "fail"


def test_a_day_in_utc_is_not_judged_while_it_has_ended_only_further_east(warehouse):
    now = datetime(2027, 1, 5, 21, 30, tzinfo=UTC)  # 06:30 on the 6th in Tokyo
    times = [datetime(2027, 1, day, hour, tzinfo=UTC) for day in range(1, 6) for hour in (3, 23)]
    warehouse.create("t", {"at": "TIMESTAMPTZ"}, [(time,) for time in times if time < now])
    counted = {"target_metric": "period_row_count", "date_column": "at", "window": 3}
    assert measured(anomaly(warehouse, **counted, timezone="Asia/Tokyo").run(now)) == ("pass", 0)


def test_a_week_begins_on_monday_and_an_empty_one_counts_zero(warehouse):
    mondays = [date(2026, 12, day) for day in (7, 14, 21)]
    warehouse.create("t", {"day": "DATE"}, [(day + timedelta(more),) for day in mondays for more in (0, 6)])
    monitor = anomaly(warehouse, target_metric="period_row_count", date_column="day", period="week", window=3)
    result = monitor.run()
    assert (*measured(result), result.detail) == ("fail", 99, "total: 0, against a mean of 2")


@pytest.mark.parametrize(
    "unsupported",
    [
        check("monitor:anomaly", target_metric="row_count", yearly=True, fail=3),
        check("dqx:is_not_null", column="n", mode="stream"),
        check("dmf:custom", function="A.B.C", columns=["n"], fail=1),
    ],
    ids=lambda each: each.name,
)
def test_what_cannot_be_honoured_is_not_run(on_duckdb, unsupported):
    on_duckdb.create("t", {"n": "INTEGER"})
    [result] = on_duckdb.run(unsupported).checks
    assert (result.status, result.reason, bool(result.detail)) == ("not_run", "unsupported", True)


@pytest.fixture
def parcels(warehouse):
    rows = [("a", 1, datetime(2030, 1, 1)), ("a", 5, datetime(2020, 1, 1)), ("", 9, None), ("  ", None, None)]
    warehouse.create(
        "t", {"code": "VARCHAR(9)", "kg": "INTEGER", "at": "TIMESTAMP"}, [*rows, (None, None, None)]
    )
    return warehouse


def test_data_metric_functions(parcels):
    cases = [
        (check("dmf:null_count", column="kg", fail=2), ("fail", 2)),
        (check("dmf:null_percent", column="kg", fail=41), ("pass", 40)),
        (check("dmf:blank_count", column="code", fail=2), ("fail", 2)),
        (check("dmf:duplicate_count", column="code", fail=1), ("fail", 1)),
        (check("dmf:unique_count", column="code"), ("pass", 3)),
        (check("dmf:future_timestamp_percent", column="at", warn=1, fail=50), ("warn", 20)),
        (check("dmf:accepted_values", column="kg", value_set=[1, 5], critical=1), ("critical", 1)),
    ]
    results = parcels.run(*(each for each, _ in cases), now=NOW).checks
    assert list(map(measured, results)) == [expected for _, expected in cases]


def test_dqx_counts_failing_rows(parcels):
    cases = [
        (check("dqx:is_not_null", column="code"), ("fail", 1)),
        (check("dqx:is_not_empty", column="code"), ("fail", 1)),
        (check("dqx:is_not_null_and_not_empty", column="code", fail=3), ("pass", 2)),
        (check("dqx:is_in_list", column="code", allowed=["a", ""]), ("fail", 1)),
        (check("dqx:is_in_range", column="kg", min_limit=1, max_limit=9), ("pass", 0)),
        (check("dqx:regex_match", column="code", regex="a"), ("fail", 2)),
        (check("dqx:is_not_less_than", column="at", limit="2021-01-01"), ("fail", 1)),
        (check("dqx:is_not_greater_than", column="kg", limit=4), ("fail", 2)),
    ]
    assert list(map(measured, parcels.run(*(each for each, _ in cases)).checks)) == [it for _, it in cases]


@pytest.fixture
def folder(tmp_path):
    return FolderOfFiles(str(tmp_path))


def test_dates_that_cannot_be_read_are_never_passed_over(folder):
    folder.write("t.csv", "day\n2027-01-04\n2027-01-05\n05/01/2099\n")
    by_period = folder.one("monitor:anomaly", target_metric="period_row_count", date_column="day", fail=3)
    for result in (by_period, folder.one("dmf:future_timestamp_percent", column="day", fail=1)):
        assert "row 3 of `t.csv` is not a time" in result.reason


def test_a_plain_name_finds_a_spreadsheets_header(folder):
    folder.write("t.csv", "Order Date,n\n2027-01-06,1\n")
    outcome = folder.run(
        check("monitor:freshness", column="order_date", fail=24),
        check("be_null", column="order_date"),
        now=NOW,
    )
    assert [(each.status, each.metric) for each in outcome.checks] == [("pass", 12), ("error", None)]


def test_a_column_with_no_value_takes_the_type_of_its_first(folder):
    monitor, results = Monitor(folder, check("monitor:schema_drift")), []
    for value in ("", "5", "", "five"):
        folder.write("t.csv", f"id,n\n1,{value}\n")
        results.append(monitor.run().status)
    assert results == ["pass", "pass", "pass", "fail"]


def test_a_file_that_has_lost_its_header_has_no_value_told(folder):
    monitor = Monitor(folder, check("monitor:schema_drift"))
    folder.write("t.csv", "name,number\nswordfish,078-05-1120\n")
    monitor.run()
    for first_row in ("swordfish,078-05-1120", "swordfish@example.com,078-05-1120"):
        folder.write("t.csv", f"{first_row}\nother,1\n")
        result = monitor.run()
        assert result.status in ("fail", "error")
        assert "swordfish" not in repr(result)


def test_the_largest_profile_fits_in_a_baseline(on_duckdb):
    on_duckdb.create(
        "t", {f"{'long_' * 12}{n}": "INTEGER" for n in range(100)}, [(1,) * 100] * 2 + [(None,) * 100]
    )
    monitor = anomaly(on_duckdb, target_metric="column_profile", window=90, seasonality=True)
    monitor.run()
    [baseline] = monitor.baselines.values()
    [(_, values)] = baseline["points"]
    baseline["points"] = [[str(NOW.date() - timedelta(days)), values] for days in range(700, 0, -1)]
    assert monitor.run().status == "pass"
    assert len(json.dumps(monitor.baselines)) < MAX_BASELINE_BYTES
