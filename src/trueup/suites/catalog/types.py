"""Every check type. Validation, the JSON Schema for editors and docs/check-types.md all come from here."""

from typing import Any

from trueup.suites.catalog import rules
from trueup.suites.catalog import values as v
from trueup.suites.catalog.gx_keys import GX_KEYS, READABLE_CONDITION
from trueup.suites.catalog.model import SQL_INVALID, CheckType, Config, Value
from trueup.suites.catalog.values import list_of, nullable, one_of

KINDS = (
    "expectation",
    "freshness",
    "volume",
    "schema_drift",
    "anomaly",
    "aggregate",
    "pii_drift",
    "comparison",
)
DIMENSIONS = ("accuracy", "completeness", "consistency", "integrity", "timeliness", "uniqueness", "validity")
ENGINES = ("gx", "dmf", "dqx", "dataplex")
NATIVE_ENGINES = {"snowflake": "dmf", "unity_catalog": "dqx"}  # by connection type; all offer gx too

CUSTOM_SQL = "unexpected_rows_expectation"
# The keys of a config that name the columns which the check reads.
COLUMN_KEYS = ("column", "column_A", "column_B", "column_list", "columns", "date_column", "value_column")
# Each `ignore_row_if` for a pair of columns, with the word that means the same for a list of them.
SKIP_WORDS = {
    "both_values_are_missing": "all_values_are_missing",
    "either_value_is_missing": "any_value_is_missing",
    "neither": "never",
}

_COLUMN = {"column": v.COLUMN}
_PAIR = {"column_A": v.COLUMN, "column_B": v.COLUMN}
_COLUMNS = {"column_list": v.COLUMNS}
_PLAIN_COLUMN = {"column": v.IDENTIFIER}
_MOSTLY = {"mostly": v.FRACTION}
_STRICT = {"strict_min": v.BOOLEAN, "strict_max": v.BOOLEAN}
_NUMBER_RANGE = {"min_value": nullable(v.NUMBER), "max_value": nullable(v.NUMBER)} | _STRICT
_SKIP_PAIRS = {"ignore_row_if": one_of(*SKIP_WORDS)}
_SKIP_IN_EITHER_WORDS = {"ignore_row_if": one_of(*SKIP_WORDS.values(), *SKIP_WORDS)}
_IGNORED_COLUMNS = {"ignore_columns": nullable(v.IDENTIFIERS)}
_AGGREGATE_BOUNDS = ("critical_min", "min_value", "warn_min", "warn_max", "max_value", "critical_max")
_COMPARISON_KEY = v.either(v.NOT_BLANK, v.record("a pair", {"source": v.NOT_BLANK, "target": v.NOT_BLANK}))

Keys = dict[str, Value]


def _gx(
    name: str, summary: str, example: Config, required: Keys, optional: Keys = _MOSTLY, **rest: Any
) -> CheckType:
    rest.setdefault("dimension", "validity")
    rest["rules"] = (*rest.get("rules", ()), READABLE_CONDITION)
    return CheckType(f"expect_{name}", summary, example, required, optional, shared=GX_KEYS, **rest)


def _monitor(
    kind: str, summary: str, example: Config, required: Keys, optional: Keys, **rest: Any
) -> CheckType:
    rest.setdefault("ignores_unknown_keys", True)
    return CheckType(f"monitor:{kind}", summary, example, required, optional, kind=kind, **rest)


def _comparison(name: str, summary: str) -> CheckType:
    tolerance = v.record(
        "a mapping of `absolute`, `relative` or both to numbers from 0 up",
        {},
        {"absolute": v.NOT_NEGATIVE, "relative": v.NOT_NEGATIVE},
    )
    return CheckType(
        f"comparison:{name}",
        f"{summary} `columns`, a list like `keys`, names those to compare; by default all that both have.",
        {"source": {"table": "shipments"}, "keys": ["shipment_id"]},
        {
            "source": Value(v.MAPPING.accepts, "a mapping: `{query: ...}` or a target", v.MAPPING.schema),
            "keys": list_of(_COMPARISON_KEY, "a list of one or more names or `{source, target}` pairs", 1),
        },
        {
            "target_query": nullable(v.TEXT),
            "tolerance": nullable(tolerance),
            "max_rows": nullable(v.whole(1)),
        },
        "consistency",
        kind="comparison",
        ignores_unknown_keys=True,
    )


def _dmf(name: str, summary: str, dimension: str, column: str = "carrier", **rest: Any) -> CheckType:
    rest.setdefault("thresholds", "required")
    example, required = {"column": column} | rest.pop("example", {}), _PLAIN_COLUMN | rest.pop("required", {})
    return CheckType(f"dmf:{name}", summary, example, required, {}, dimension, engines=("dmf",), **rest)


def _dqx(name: str, summary: str, dimension: str, example: Config, required: Keys, **rest: Any) -> CheckType:
    mode = {"mode": one_of("snapshot", "stream")}
    required = _PLAIN_COLUMN | required
    return CheckType(f"dqx:{name}", summary, example, required, mode, dimension, engines=("dqx",), **rest)


_TABLE = (
    _gx(
        "column_values_to_not_be_null",
        "No value is null.",
        {"column": "shipment_id"},
        _COLUMN,
        dimension="completeness",
    ),
    _gx("column_values_to_be_null", "Every value is null.", {"column": "legacy_code"}, _COLUMN),
    _gx(
        "column_values_to_be_unique",
        "No value occurs twice.",
        {"column": "shipment_id"},
        _COLUMN,
        dimension="uniqueness",
        limit=rules.NOT_ON_FABRIC,
    ),
    _gx(
        "column_values_to_be_between",
        "Every value lies in a range.",
        {"column": "weight_kg", "min_value": 0, "max_value": 70},
        _COLUMN,
        {"min_value": nullable(v.BOUND), "max_value": nullable(v.BOUND)} | _STRICT | _MOSTLY,
        rules=(rules.A_BOUND, rules.MIN_MAX),
    ),
    _gx(
        "column_values_to_be_in_set",
        "Every value is one of a set.",
        {"column": "service", "value_set": ["standard", "express"]},
        _COLUMN | {"value_set": v.LIST},
    ),
    _gx(
        "column_values_to_not_be_in_set",
        "No value is one of a set.",
        {"column": "carrier", "value_set": ["unknown", "test"]},
        _COLUMN | {"value_set": v.LIST},
    ),
    _gx(
        "column_distinct_values_to_be_in_set",
        "The column's distinct values all belong to a set.",
        {"column": "service", "value_set": ["standard", "express", "freight"]},
        _COLUMN | {"value_set": v.FILLED_LIST},
        {},
        thresholds="refused",
    ),
    _gx(
        "column_distinct_values_to_contain_set",
        "Each member of a set occurs in the column.",
        {"column": "service", "value_set": ["standard"]},
        _COLUMN | {"value_set": v.LIST},
        {},
        dimension="completeness",
        thresholds="refused",
    ),
    _gx(
        "column_values_to_match_regex",
        "Every value matches a regex. Without `regex`, every value matches.",
        {"column": "tracking_code", "regex": "^[A-Z]{2}[0-9]{6}$"},
        _COLUMN,
        {"regex": v.TEXT} | _MOSTLY,
        rules=(rules.well_formed("regex"),),
        limit=rules.NEEDS_REGEXES,
    ),
    _gx(
        "column_values_to_not_match_regex",
        "No value matches a regex.",
        {"column": "tracking_code", "regex": "^TEST"},
        _COLUMN | {"regex": v.TEXT},
        rules=(rules.well_formed("regex"),),
        limit=rules.NEEDS_REGEXES,
    ),
    _gx(
        "column_values_to_match_regex_list",
        "Every value matches any, or all, of several regexes.",
        {"column": "tracking_code", "regex_list": ["^NO", "^SE"], "match_on": "any"},
        _COLUMN | {"regex_list": list_of(v.TEXT, "a list of texts")},
        {"match_on": one_of("any", "all")} | _MOSTLY,
        rules=(rules.well_formed("regex_list"),),
        limit=rules.NEEDS_REGEXES,
    ),
    _gx(
        "column_values_to_not_match_regex_list",
        "No value matches any of several regexes.",
        {"column": "tracking_code", "regex_list": ["^TEST", " "]},
        _COLUMN | {"regex_list": list_of(v.TEXT, "a list of one or more texts", least=1)},
        rules=(rules.well_formed("regex_list"),),
        limit=rules.NEEDS_REGEXES,
    ),
    _gx(
        "column_value_lengths_to_be_between",
        "Every value's length lies in a range.",
        {"column": "carrier", "min_value": 2, "max_value": 40},
        _COLUMN,
        _NUMBER_RANGE | _MOSTLY,
        rules=(rules.A_BOUND, rules.MIN_MAX),
    ),
    _gx(
        "column_value_lengths_to_equal",
        "Every value has one length.",
        {"column": "tracking_code", "value": 8},
        _COLUMN | {"value": v.NUMBER},
    ),
    _gx(
        "column_values_to_match_strftime_format",
        "Every value is a date or time in one format.",
        {"column": "shipped_on", "strftime_format": "%Y-%m-%d"},
        _COLUMN | {"strftime_format": v.TIME_FORMAT},
        limit=rules.NEEDS_DATAFRAME,
    ),
    _gx(
        "column_values_to_be_json_parseable",
        "Every value is JSON text.",
        {"column": "customs"},
        _COLUMN,
        limit=rules.NEEDS_DATAFRAME,
    ),
    _gx(
        "column_values_to_be_of_type",
        "The column has one type, named as its datasource names it.",
        {"column": "shipment_id", "type_": "int64"},
        _COLUMN | {"type_": v.TEXT},
    ),
    _gx(
        "column_values_to_be_in_type_list",
        "The column has one of several types.",
        {"column": "weight_kg", "type_list": ["float64", "DOUBLE"]},
        _COLUMN,
        {"type_list": nullable(list_of(v.TEXT, "a list of texts"))} | _MOSTLY,
    ),
    _gx(
        "compound_columns_to_be_unique",
        "No two rows have the same values in these columns.",
        {"column_list": ["carrier", "tracking_code"]},
        _COLUMNS,
        {"ignore_row_if": one_of(*SKIP_WORDS.values())} | _MOSTLY,
        dimension="uniqueness",
        limit=rules.NOT_ON_FABRIC,
    ),
    _gx(
        "select_column_values_to_be_unique_within_record",
        "In each row, these columns all differ.",
        {"column_list": ["origin", "destination"]},
        _COLUMNS,
        _SKIP_IN_EITHER_WORDS | _MOSTLY,
        dimension="uniqueness",
        limit=rules.NOT_ON_FABRIC,
    ),
    _gx(
        "column_pair_values_a_to_be_greater_than_b",
        "In each row, one column is above another.",
        {"column_A": "billed_kg", "column_B": "weight_kg", "or_equal": True},
        _PAIR,
        {"or_equal": nullable(v.BOOLEAN)} | _SKIP_PAIRS | _MOSTLY,
        limit=rules.NOT_ON_FABRIC,
    ),
    _gx(
        "column_pair_values_to_be_equal",
        "In each row, two columns are equal.",
        {"column_A": "parcels_sent", "column_B": "parcels_scanned"},
        _PAIR,
        _SKIP_PAIRS | _MOSTLY,
        limit=rules.NOT_ON_FABRIC,
    ),
    _gx(
        "column_pair_values_to_be_in_set",
        "In each row, two columns form one of a set of pairs.",
        {
            "column_A": "origin",
            "column_B": "destination",
            "value_pairs_set": [["OSL", "ARN"], ["ARN", "OSL"]],
        },
        _PAIR | {"value_pairs_set": v.PAIRS},
        _SKIP_PAIRS | _MOSTLY,
        limit=rules.NOT_ON_FABRIC,
    ),
    _gx(
        "multicolumn_sum_to_equal",
        "In each row, these columns add up to one total.",
        {"column_list": ["sender_share", "receiver_share"], "sum_total": 100},
        _COLUMNS | {"sum_total": v.NUMBER},
        _SKIP_IN_EITHER_WORDS | _MOSTLY,
        limit=rules.NOT_ON_FABRIC,
    ),
    _gx(
        "table_row_count_to_be_between",
        "The number of rows lies in a range.",
        {"min_value": 1},
        {},
        _NUMBER_RANGE,
        dimension="completeness",
        rules=(rules.MIN_MAX,),
        needs_every_row=True,
    ),
    CheckType(
        CUSTOM_SQL,
        "A query of your own finds no rows.",
        {"unexpected_rows_query": "SELECT * FROM {batch} WHERE billed_kg < weight_kg"},
        {"unexpected_rows_query": v.NOT_BLANK},
        {},
        None,
        ignores_unknown_keys=True,
        rules=(rules.READS_ONLY,),
        limit=rules.NEEDS_SQL,
        code=SQL_INVALID,
    ),
    _monitor(
        "freshness",
        "The newest row is recent. The thresholds are hours.",
        {"column": "scanned_at"},
        {},
        {"column": nullable(v.IDENTIFIER)},
        dimension="timeliness",
        engines=("gx", "dmf"),
        thresholds="required",
        rules=(rules.COLUMN_UNLESS_FILE,),
    ),
    _monitor(
        "volume",
        "The number of rows lies in a range.",
        {"min_rows": 1000, "max_rows": 50000},
        {"min_rows": v.ROW_COUNT, "max_rows": v.ROW_COUNT},
        {},
        dimension="completeness",
        rules=(rules.ROW_RANGE,),
    ),
    _monitor(
        "schema_drift",
        "No column has appeared, gone or changed its type.",
        {"ignore_columns": ["loaded_at"]},
        {},
        _IGNORED_COLUMNS,
        dimension="consistency",
    ),
    _monitor(
        "pii_drift",
        "No further column has begun to hold personal data.",
        {"ignore_columns": ["receiver_name"]},
        {},
        _IGNORED_COLUMNS,
        dimension=None,
    ),
    _monitor(
        "aggregate",
        "A statistic of a column lies within bounds, which take the place of thresholds.",
        {"aggregate": "mean", "column": "weight_kg", "min_value": 1, "warn_max": 12, "max_value": 20},
        {"aggregate": one_of("mean", "median", "sum", "stdev", "min", "max")} | _PLAIN_COLUMN,
        dict.fromkeys(_AGGREGATE_BOUNDS, nullable(v.NUMBER)),
        dimension=None,
        thresholds="refused",
        ignores_unknown_keys=False,
        rules=(
            rules.at_least_one(*_AGGREGATE_BOUNDS),
            rules.ascending(*_AGGREGATE_BOUNDS),
            rules.MEDIAN_WHERE_EXACT,
        ),
    ),
    _monitor(
        "anomaly",
        "A metric stays near its own history.",
        {"target_metric": "row_count", "window": 28},
        {
            "target_metric": one_of(
                "row_count", "freshness_age_hours", "column_profile", "period_row_count", "period_sum"
            )
        },
        {
            "window": v.whole(3, 90),
            "min_points": v.whole(3, 90),
            "seasonality": v.BOOLEAN,
            "yearly": nullable(v.BOOLEAN),
            **dict.fromkeys(("column", "date_column", "value_column"), nullable(v.IDENTIFIER)),
            "period": nullable(one_of("day", "week")),
            "timezone": nullable(v.TIME_ZONE),
            "settle_hours": nullable(v.whole(0, 168)),
            "backfill": nullable(v.BOOLEAN),
            "seasonal_periods": nullable(list_of(v.UUID, "a list of up to 20 UUIDs", most=20)),
        },
        dimension=None,
        thresholds="required",
        rules=(rules.ANOMALY_KEYS, rules.ANOMALY_HISTORY),
        limit=rules.NEEDS_SQL,
    ),
    _comparison("records", "The target holds the same rows as a source, matched by key."),
    _comparison("columns", "The target holds the same values as a source, counted column by column."),
    _dmf("null_count", "Counts nulls.", "completeness"),
    _dmf("null_percent", "Measures the percentage of nulls.", "completeness"),
    _dmf("blank_count", "Counts blank values.", "completeness"),
    _dmf("duplicate_count", "Counts values that occur more than once.", "uniqueness", "shipment_id"),
    _dmf("unique_count", "Counts distinct values.", "uniqueness", thresholds="refused"),
    _dmf("future_timestamp_percent", "Measures the percentage of future times.", "validity", "scanned_at"),
    _dmf(
        "accepted_values",
        "Counts values outside a set.",
        "validity",
        "service",
        example={"value_set": ["standard", "express"]},
        required={"value_set": v.LITERALS},
    ),
    CheckType(
        "dmf:custom",
        "Calls a data metric function of your own.",
        {"function": "QUALITY.METRICS.LATE_PARCELS", "columns": ["promised_at", "scanned_at"]},
        {"function": v.FUNCTION, "columns": list_of(v.IDENTIFIER, "a list of 1 to 20 plain names", 1, 20)},
        {},
        None,
        engines=("dmf",),
        thresholds="required",
        rules=(rules.OWN_FUNCTION,),
    ),
    _dqx("is_not_null", "No value is null.", "completeness", {"column": "carrier"}, {}),
    _dqx("is_not_empty", "No value is empty text.", "completeness", {"column": "carrier"}, {}),
    _dqx(
        "is_not_null_and_not_empty", "No value is null or empty.", "completeness", {"column": "carrier"}, {}
    ),
    _dqx(
        "is_in_list",
        "Every value is one of a list.",
        "validity",
        {"column": "service", "allowed": ["standard", "express"]},
        {"allowed": v.LITERALS},
    ),
    _dqx(
        "is_in_range",
        "Every value lies in a range.",
        "validity",
        {"column": "weight_kg", "min_limit": 0, "max_limit": 70},
        {"min_limit": v.NUMBER_OR_DATE, "max_limit": v.NUMBER_OR_DATE},
        rules=(rules.ascending("min_limit", "max_limit"),),
    ),
    _dqx(
        "regex_match",
        "Every value matches a regex.",
        "validity",
        {"column": "tracking_code", "regex": "^[A-Z]{2}[0-9]{6}$"},
        {"regex": v.text_up_to(1000)},
        rules=(rules.well_formed("regex"),),
    ),
    _dqx(
        "is_not_less_than",
        "No value is below a limit.",
        "validity",
        {"column": "weight_kg", "limit": 0},
        {"limit": v.NUMBER_OR_DATE},
    ),
    _dqx(
        "is_not_greater_than",
        "No value is above a limit.",
        "validity",
        {"column": "weight_kg", "limit": 70},
        {"limit": v.NUMBER_OR_DATE},
    ),
)

CHECK_TYPES = {check_type.name: check_type for check_type in _TABLE}
# What Great Expectations itself can run. Monitors and comparisons have engine gx too, by default only.
GX_TYPES = frozenset(name for name in CHECK_TYPES if name.startswith("expect_") or name == CUSTOM_SQL)


def default_dimension(expectation_type: str) -> str | None:
    check_type = CHECK_TYPES.get(expectation_type)
    return check_type.dimension if check_type else None
