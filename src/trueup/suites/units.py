"""A check's metric and its limits, in words."""

from trueup.suites.catalog.types import CUSTOM_SQL
from trueup.suites.model import Check
from trueup.suites.results import BANDS

# The first that a type's name begins with. The rest measure a percentage.
_UNITS = {
    CUSTOM_SQL: "row",
    "monitor:freshness": "hour",
    "monitor:anomaly": "standard deviation",
    "monitor:schema_drift": "column",
    "monitor:pii_drift": "column",
    "monitor:aggregate": "",
    "dmf:custom": "",
    "dmf:null_percent": "%",
    "dmf:future_timestamp_percent": "%",
    "dmf:duplicate_count": "value",
    "dmf:unique_count": "value",
    "dmf:": "row",
    "dqx:": "row",
}
_ROW_COUNT = "expect_table_row_count_to_be_between"
_WITHOUT_METRIC = (
    _ROW_COUNT,
    "expect_column_distinct",
    "expect_column_values_to_be_of_type",
    "expect_column_values_to_be_in_type_list",
    "dmf:unique_count",
)


def with_unit(metric: float, expectation_type: str) -> str:
    unit = next((unit for start, unit in _UNITS.items() if expectation_type.startswith(start)), "%")
    number = _figure(metric)
    return f"{number} {unit}{'' if number == '1' else 's'}" if unit not in ("", "%") else number + unit


def limits_of(check: Check) -> str:
    """What the metric, or the count, is held to."""
    config, type_ = check.config_data(), check.expectation_type
    if type(config) is not dict:
        return ""
    thresholds = zip(
        BANDS[1:], (check.warn_threshold, check.fail_threshold, check.critical_threshold), strict=True
    )
    given = [f"{band} at {with_unit(at, type_)}" for band, at in thresholds if at is not None]
    if type_ == _ROW_COUNT:
        return _range(config.get("min_value"), config.get("max_value"), " rows")
    if type_ == "monitor:volume":
        return ", ".join([_range(config.get("min_rows"), config.get("max_rows"), " rows"), *given])
    if type_ == "monitor:aggregate":
        keys = {"warn": ("warn_min", "warn_max"), "fail": ("min_value", "max_value")}
        keys["critical"] = ("critical_min", "critical_max")
        ranges = {band: _range(config.get(low), config.get(high)) for band, (low, high) in keys.items()}
        return ", ".join(f"{band} unless {within}" for band, within in ranges.items() if within)
    if type_.startswith(_WITHOUT_METRIC):
        return ""
    mostly = config.get("mostly")
    allowed = round(100 - 100 * mostly, 10) if isinstance(mostly, int | float) else 0
    return ", ".join(given) or f"fail above {with_unit(allowed, type_)}"


def _range(low: object, high: object, unit: str = "") -> str:
    unit = unit.removesuffix("s") if (low if high is None else high) == 1 else unit
    low, high = (f"{each:,}" if isinstance(each, int | float) else each for each in (low, high))
    if low is None or high is None:
        return "" if low is high else f"at most {high}{unit}" if low is None else f"at least {low}{unit}"
    return f"{low} to {high}{unit}"


def _figure(value: float) -> str:
    """Six digits, or all of the whole part."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"
