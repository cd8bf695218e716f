import jsonschema_rs
import msgspec
import pytest

from tests.support.configs import ASSORTED, variations
from trueup.suites.catalog.page import example_check
from trueup.suites.catalog.schema import check_json_schema
from trueup.suites.catalog.types import CHECK_TYPES, CUSTOM_SQL, GX_TYPES, default_dimension
from trueup.suites.catalog.validation import check_fault, ignored_key_warning, sampling_fault
from trueup.suites.checks import DeclaredCheck
from trueup.suites.connections import ORCHESTRATOR_TYPES, SQL_TYPES, TYPES, connection_named

V = "expect_column_values_to_"
NOT_NULL, BETWEEN, IN_SET = V + "not_be_null", V + "be_between", V + "be_in_set"
ROW_COUNT, ANOMALY, RECORDS = "expect_table_row_count_to_be_between", "monitor:anomaly", "comparison:records"
DATASOURCES = TYPES - ORCHESTRATOR_TYPES
PERIOD = {"target_metric": "period_row_count", "date_column": "day"}
CONNECTIONS = {name: connection_named("lake", "dev", name) for name in TYPES}
SCHEMA = jsonschema_rs.Draft202012Validator(check_json_schema())

every_type = pytest.mark.parametrize("name", CHECK_TYPES)


def declared(name, config=None, /, **fields):
    """The type's example, with these keys of its config and these fields changed."""
    check = msgspec.convert(example_check(CHECK_TYPES[name]), DeclaredCheck)
    return msgspec.structs.replace(check, **{"config": check.config | (config or {})} | fields)


def fault(name, config=None, /, on=None, source="postgres", **fields):
    home = {"dmf": "snowflake", "dqx": "unity_catalog"}.get(name[:3], "generic")
    return check_fault(declared(name, config, **fields), CONNECTIONS[on or home], CONNECTIONS.get(source))


def test_there_are_fifty_types():
    assert (len(CHECK_TYPES), len(GX_TYPES)) == (50, 26)


@every_type
def test_the_example_is_valid_here_and_in_an_editor(name):
    assert fault(name) is None
    SCHEMA.validate(example_check(CHECK_TYPES[name]))


@every_type
def test_a_required_key_cannot_be_left_out_and_no_key_takes_just_anything(name):
    entry = CHECK_TYPES[name]
    for key in entry.required:
        without = {other: value for other, value in entry.example.items() if other != key}
        assert fault(name, config=without).message == f"`{key}` is required in `config`"
        assert not SCHEMA.is_valid(example_check(entry) | {"config": without})
    for key in entry.known_keys():
        wrong = {"hunter2": 1} if key not in ("meta", "source") else ["hunter2"]
        found = fault(name, {key: wrong})
        assert (found.code, found.at) == (entry.code, ("config", key))
        assert "hunter2" not in found.message
        assert not SCHEMA.is_valid(example_check(entry) | {"config": entry.example | {key: wrong}})


@every_type
def test_no_config_crashes_and_an_editor_accepts_whatever_is_valid(name):
    entry = example_check(CHECK_TYPES[name])
    for config in variations(CHECK_TYPES[name]):
        if fault(name, config=config) is None and 10**400 not in config.values():
            SCHEMA.validate(entry | {"config": config})


@every_type
def test_unknown_keys_are_refused_except_by_monitors_comparisons_and_custom_sql(name):
    ignores = name.startswith(("monitor:", "comparison:", CUSTOM_SQL)) and name != "monitor:aggregate"
    assert (fault(name, {"colour": "red"}) is None) == ignores


def test_values_that_no_file_could_hold_do_not_crash():
    deep = []
    for _ in range(5000):
        deep = [deep]
    for value in (deep, "\ud800", "\0", 10**5000, float("nan"), float("inf")):
        for name, entry in CHECK_TYPES.items():
            for key in entry.required | entry.optional:
                found = fault(name, {key: value})
                assert found is None or found.message.encode()


@pytest.mark.parametrize(
    ("name", "config"),
    [
        (NOT_NULL, {"column": "Order date (UTC)", "mostly": 1}),
        (NOT_NULL, {"row_condition": 'col("a") >= 1', "condition_parser": "great_expectations"}),
        (NOT_NULL, {"row_condition": "a > 1 and b", "condition_parser": "pandas", "severity": "info"}),
        (BETWEEN, {"min_value": "9", "max_value": "10"}),
        (BETWEEN, {"min_value": 5, "max_value": 5.0}),
        (BETWEEN, {"min_value": None, "max_value": 1e23}),
        (BETWEEN, {"min_value": "2026-01-01", "max_value": "2026-01-01T10:00:00Z"}),
        (IN_SET, {"value_set": []}),
        (IN_SET, {"value_set": [None, True, ["x"], "not <redacted>", *["long" * 2500] * 3]}),
        (V + "match_regex_list", {"regex_list": []}),
        ("expect_column_value_lengths_to_be_between", {"min_value": -1}),
        (ROW_COUNT, {"min_value": None}),
        (CUSTOM_SQL, {"unexpected_rows_query": "SELECT " + "a, " * 5000 + "b"}),
        ("monitor:volume", {"min_rows": "5", "max_rows": 5.9}),
        ("monitor:aggregate", {"warn_max": None, "critical_min": 1}),
        (ANOMALY, {"window": 3.0}),
        (ANOMALY, {"yearly": True, "timezone": "Europe/Oslo", "period": None}),
        (ANOMALY, {"target_metric": "freshness_age_hours", "column": "at"}),
        (ANOMALY, PERIOD | {"yearly": True, "seasonal_periods": ["6f0c7d0e-3b0a-4f6b-9a51-74727565b570"]}),
        (ANOMALY, PERIOD | {"target_metric": "period_sum", "value_column": "kg", "settle_hours": 0}),
        (RECORDS, {"source": {"query": "SELECT 1"}, "keys": [{"source": "a", "target": "b"}], "columns": 1}),
        (
            RECORDS,
            {"target_query": "WITH a AS (SELECT 1) SELECT 2", "tolerance": {"relative": 0}, "max_rows": 1},
        ),
        ("dqx:is_in_range", {"min_limit": "2026-01-01", "max_limit": "2026-02-01", "mode": "stream"}),
    ],
)
def test_accepted(name, config):
    assert fault(name, config) is None


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        (NOT_NULL, {"column": 2026}, "`column` must be a column name; put it in quotes"),
        (NOT_NULL, {"column": ""}, "`column` must be a column name"),
        *[(NOT_NULL, {"mostly": value}, "from 0 to 1") for value in (None, 99, -0.1, True, "0.5")],
        (NOT_NULL, {"mostyl": 1}, "unknown config key `mostyl`; did you mean `mostly`?"),
        (NOT_NULL, {"fail_threshold": 1}, "belongs beside `config`"),
        (NOT_NULL, {"row_condition": "a > 1", "condition_parser": "great_expectations"}, "must be one test"),
        (NOT_NULL, {"meta": {"a": [{"k" * 10_001: 1}]}}, "`meta` holds text longer than the limit of 10,000"),
        (BETWEEN, {"min_value": None, "max_value": None}, "at least one of `min_value`, `max_value`"),
        *[(BETWEEN, {"max_value": value}, "ISO date") for value in ("soon", "inf", True, "2026-02-30")],
        (BETWEEN, {"min_value": "10", "max_value": 9}, "`min_value` may not be above `max_value`"),
        (BETWEEN, {"min_value": "2026-02-01", "max_value": "2026-01-01T00:00Z"}, "may not be above"),
        ("expect_column_value_lengths_to_be_between", {"min_value": 41}, "may not be above"),
        (ROW_COUNT, {"max_value": 0}, "may not be above"),
        *[(IN_SET, {"value_set": value}, "must be a list") for value in (None, "abc")],
        ("expect_column_distinct_values_to_be_in_set", {"value_set": []}, "not empty"),
        (V + "match_regex", {"regex": "("}, "`regex` is not a well-formed regex: a `(` is never closed"),
        (V + "not_match_regex", {"regex": "["}, "well-formed"),
        (V + "match_regex_list", {"regex_list": ["a", "*"]}, "`regex_list[1]` is not a well-formed"),
        (V + "not_match_regex_list", {"regex_list": []}, "one or more"),
        (V + "not_match_regex_list", {"regex_list": [")"]}, "well-formed"),
        *[(V + "match_strftime_format", {"strftime_format": f}, "strftime") for f in ("%Q", "%D", "%s", "%")],
        ("expect_compound_columns_to_be_unique", {"column_list": ["a"]}, "two or more"),
        ("expect_compound_columns_to_be_unique", {"ignore_row_if": "neither"}, "`never`"),
        ("expect_column_pair_values_to_be_equal", {"ignore_row_if": "never"}, "`neither`"),
        ("expect_column_pair_values_to_be_in_set", {"value_pairs_set": [[1, 2, 3]]}, "two-item"),
        *[("monitor:freshness", {"column": value}, "plain name") for value in ("a b", "a\n", "1a", "å")],
        ("monitor:volume", {"min_rows": -1}, "from 0 up"),
        ("monitor:volume", {"max_rows": 999}, "`min_rows` may not be above `max_rows`"),
        ("monitor:schema_drift", {"ignore_columns": ["a b"]}, "plain names"),
        ("monitor:aggregate", dict.fromkeys(("min_value", "warn_max", "max_value")), "at least one"),
        ("monitor:aggregate", {"critical_max": 19}, "`max_value` may not be above `critical_max`"),
        ("monitor:aggregate", {"min_value": "1"}, "must be a number"),
        *[(ANOMALY, {"window": value}, "from 3 to 90") for value in (2, 91, 3.5, True)],
        (ANOMALY, {"min_points": 29}, "may not be above `window`"),
        (ANOMALY, {"seasonality": None}, "true or false"),
        (ANOMALY, {"column": "a"}, "`column` does not apply"),
        (ANOMALY, {"timezone": "UTC"}, "`timezone` does not apply"),
        (ANOMALY, {"backfill": False}, "`backfill` does not apply"),
        (ANOMALY, {"target_metric": "freshness_age_hours"}, "`column` is required"),
        (ANOMALY, {"target_metric": "period_row_count"}, "`date_column` is required"),
        (ANOMALY, {"target_metric": "column_profile", "yearly": True}, "`yearly` does not apply"),
        (ANOMALY, PERIOD | {"target_metric": "period_sum"}, "`value_column` is required"),
        (ANOMALY, PERIOD | {"value_column": "kg"}, "`value_column` does not apply"),
        *[(ANOMALY, PERIOD | {"timezone": zone}, "IANA") for zone in ("CET", "europe/oslo", "../a")],
        (ANOMALY, PERIOD | {"seasonal_periods": ["6f0c7d0e-3b0a-4f6b-9a51-74727565b570"]}, "`yearly: true`"),
        (RECORDS, {"source": {}}, "needs a `query`"),
        (RECORDS, {"source": {"path": "a"}}, "in `source`, `table` is required on `postgres`"),
        (RECORDS, {"source": {"table": "a", "sampling": {}}}, "cannot have `sampling`"),
        (RECORDS, {"source": {"query": "DROP TABLE a"}}, "`source.query` must start with SELECT"),
        (RECORDS, {"target_query": "SELECT 1; SELECT 2"}, "`target_query` must be a single statement"),
        *[(RECORDS, {"keys": value}, "one or more names") for value in ([], [" "], [{"source": "a"}])],
        *[(RECORDS, {"tolerance": value}, "`absolute`") for value in ({}, {"absolute": -1}, {"other": 1})],
        *[(RECORDS, {"max_rows": value}, "from 1 up") for value in (0, True)],
        ("dmf:null_count", {"mostly": 1}, "`dmf:null_count` takes column"),
        *[
            ("dmf:accepted_values", {"value_set": v}, "1 to 500")
            for v in ([], [True], [1] * 501, ["a" * 1001])
        ],
        ("dmf:custom", {"function": "a.b"}, "three plain names"),
        ("dmf:custom", {"function": "Snowflake.core.x"}, "must be your own"),
        ("dmf:custom", {"function": "a.b." + "c" * 767}, "770"),
        ("dmf:custom", {"columns": ["a"] * 21}, "1 to 20"),
        ("dqx:is_in_range", {"min_limit": 71}, "`min_limit` may not be above `max_limit`"),
        *[("dqx:is_not_less_than", {"limit": value}, "ISO date") for value in ("5", True)],
        ("dqx:regex_match", {"regex": "a" * 1001}, "1,000"),
        ("dqx:regex_match", {"regex": "("}, "well-formed"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_refused(name, config, message):
    found = fault(name, config)
    assert message in found.message
    assert found.code == "check_config_invalid"


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        (NOT_NULL, {"kind": "expectaton"}, "unknown kind `expectaton`; did you mean `expectation`?"),
        (NOT_NULL, {"engine": "GX"}, "did you mean `gx`?"),
        (NOT_NULL, {"engine": "dataplex"}, "does not offer engine `dataplex`"),
        (NOT_NULL, {"engine": "dmf"}, "does not offer engine `dmf`; only `snowflake` does"),
        (NOT_NULL, {"engine": "dmf", "on": "snowflake"}, "needs `engine: gx`"),
        (NOT_NULL, {"on": "dbt"}, "does not offer engine `gx`"),
        (NOT_NULL, {"kind": "volume"}, "needs `kind: expectation`"),
        (NOT_NULL, {"name": "n" * 257}, "1 to 256"),
        (NOT_NULL, {"dimension": "Validity"}, "did you mean `validity`?"),
        (NOT_NULL, {"expectation_type": V + "not_be_nul"}, f"did you mean `{NOT_NULL}`?"),
        (NOT_NULL, {"expectation_type": "freshness"}, "did you mean `monitor:freshness`?"),
        (NOT_NULL, {"expectation_type": "expect_column_max_to_be_between"}, "unknown check type"),
        (NOT_NULL, {"warn_threshold": -1.0}, "`warn_threshold` (-1) must be a finite number from 0 up"),
        (NOT_NULL, {"fail_threshold": float("nan")}, "finite"),
        (
            NOT_NULL,
            {"warn_threshold": 2.0, "fail_threshold": 0.5},
            "(2) may not be above `fail_threshold` (0.5)",
        ),
        (NOT_NULL, {"warn_threshold": 2.0, "critical_threshold": 1.0}, "above `critical_threshold`"),
        ("monitor:freshness", {"kind": "expectation"}, "needs `kind: freshness`"),
        ("monitor:volume", {"config": {"min_row": 1, "max_rows": 2}}, "did you mean `min_rows`?"),
        ("dmf:null_count", {"engine": "gx"}, "needs `engine: dmf`"),
        (ANOMALY, {"config": {"target_metric": "row_count", "min_points": 15}}, "which is 14 if left out"),
        (RECORDS, {"source": "airflow"}, "holds no data"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_fault_outside_the_config_says_what_to_write(name, fields, message):
    found = fault(name, **fields)
    assert message in found.message
    assert found.code == "check_config_invalid"


def test_which_types_need_and_refuse_thresholds():
    def refusing(**thresholds):
        return {name for name in CHECK_TYPES if fault(name, **{"fail_threshold": None} | thresholds)}

    none = {"monitor:aggregate", "dmf:unique_count", *(name for name in CHECK_TYPES if "_distinct_" in name)}
    needed = {"monitor:freshness", ANOMALY, *(name for name in CHECK_TYPES if name.startswith("dmf:"))} - none
    assert refusing() == needed
    assert refusing(critical_threshold=1.0) == refusing(warn_threshold=1.0, fail_threshold=1.0) == none
    assert refusing(warn_threshold=1.0) == refusing(fail_threshold=0.0) == needed | none


@pytest.mark.parametrize(
    ("name", "config", "refused_on"),
    [
        (NOT_NULL, {}, set()),
        (V + "be_unique", {}, set()),
        (V + "match_strftime_format", {}, SQL_TYPES - {"unity_catalog", "duckdb"}),
        (V + "be_json_parseable", {}, SQL_TYPES - {"unity_catalog", "duckdb"}),
        *[(name, {}, {"mssql"}) for name in sorted(GX_TYPES) if "regex" in name],
        (CUSTOM_SQL, {}, {"iceberg", "s3", "gcs", "adls_gen2"}),
        (ANOMALY, {}, {"iceberg", "s3", "gcs", "adls_gen2"}),
        (
            RECORDS,
            {"target_query": "WITH a AS (SELECT 1) SELECT 1"},
            {"iceberg", "s3", "gcs", "adls_gen2", "mssql"},
        ),
        ("monitor:freshness", {"column": None}, SQL_TYPES | {"iceberg"}),
        ("monitor:aggregate", {"aggregate": "median"}, {"mysql", "trino", "athena", "bigquery"}),
        ("dmf:null_count", {}, DATASOURCES - {"snowflake"}),
        ("dqx:is_not_null", {}, DATASOURCES - {"unity_catalog"}),
    ],
)
def test_limits_by_connection_type(name, config, refused_on):
    assert {on for on in DATASOURCES if fault(name, config, on=on)} == refused_on


def test_fabric_runs_no_check_across_rows_or_columns():
    fabric = connection_named("lake", "dev", "mssql", "x.Datawarehouse.fabric.microsoft.com")
    refused = {
        name for name in GX_TYPES if not fault(name, on="mssql") and check_fault(declared(name), fabric)
    }
    assert refused == {name for name in GX_TYPES if any(w in name for w in ("unique", "pair", "multicolumn"))}


def test_freshness_also_runs_as_a_data_metric_function():
    assert fault("monitor:freshness", engine="dmf", on="snowflake") is None


def test_the_first_fault_wins_and_has_its_own_code():
    redacted = {"value_set": [["<redacted>"]], "typo": 1}
    assert fault(IN_SET, redacted, kind="x").at == ("kind",)
    assert fault(IN_SET, redacted, warn_threshold=-1.0).code == "value_set_redacted"
    assert fault(BETWEEN, {"min_value": "<redacted>"}).code == "value_set_redacted"
    assert fault(RECORDS, source=None, warn_threshold=-1.0).at == ("warn_threshold",)
    assert fault(RECORDS, {"keys": []}, source=None).code == "suite_import_invalid"
    assert fault(CUSTOM_SQL, {"unexpected_rows_query": "DROP a"}, dimension="x").code == "custom_sql_invalid"
    assert fault(CUSTOM_SQL, on="s3").code == "custom_sql_invalid"


def test_no_source_of_a_comparison_crashes():
    for key in ("query", "table", "pattern", "strategy"):
        for value in ASSORTED:
            found = fault(RECORDS, {"source": {key: value}}, source="s3")
            assert found is None or found.at[:2] == ("config", "source")


def test_only_the_row_count_is_refused_on_a_sample():
    sampled = {"path": "a.csv", "sampling": {"strategy": "head", "rows": 5}}
    assert [name for name in [*CHECK_TYPES, "retired"] if sampling_fault(name, sampled)] == [ROW_COUNT]
    assert sampling_fault(ROW_COUNT, None) is sampling_fault(ROW_COUNT, {"sampling": None}) is None


def test_an_ignored_key_that_looks_like_a_typo_gets_a_warning():
    warning = ignored_key_warning(declared(ANOMALY, {"min_pionts": 9}))
    assert warning.message == "`min_pionts` is ignored; did you mean `min_points`?"
    assert ignored_key_warning(declared(ANOMALY, {"owner": "post"})) is None


def test_the_dimension_follows_from_the_type():
    names = (NOT_NULL, V + "be_null", V + "be_unique", "monitor:freshness", RECORDS, ANOMALY, "retired")
    expected = ["completeness", "validity", "uniqueness", "timeliness", "consistency", None, None]
    assert [default_dimension(name) for name in names] == expected


def test_an_editor_sees_a_forgotten_kind_engine_or_threshold():
    assert jsonschema_rs.meta.is_valid(check_json_schema())
    for name, field in (ANOMALY, "kind"), (ANOMALY, "fail_threshold"), ("dqx:is_not_null", "engine"):
        entry = example_check(CHECK_TYPES[name])
        del entry[field]
        assert not SCHEMA.is_valid(entry)
