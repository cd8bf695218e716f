"""A check's metric and its limits, in words."""

from typing import Any

from trueup.suites.catalog.types import CUSTOM_SQL
from trueup.suites.catalog.values import is_number
from trueup.suites.model import Check
from trueup.suites.results import AGGREGATE_BANDS, ANY_SHARE, BANDS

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
_WITHOUT_LIMITS = (
    *("expect_column_distinct", "dmf:unique_count"),
    *("expect_column_values_to_be_of_type", "expect_column_values_to_be_in_type_list"),
)


def with_unit(metric: float, expectation_type: str) -> str:
    unit = next((unit for start, unit in _UNITS.items() if expectation_type.startswith(start)), "%")
    number = _figure(metric)
    return f"{number} {unit}{'' if number == '1' else 's'}" if unit not in ("", "%") else number + unit


def limits_of(check: Check) -> str:
    """What makes the check worse than a pass."""
    config, type_ = check.config_data(), check.expectation_type
    if type(config) is not dict:
        return ""
    if type_ == "monitor:aggregate":
        outside = (_outside(band, config.get(low), config.get(high)) for band, low, high in AGGREGATE_BANDS)
        return ", ".join(filter(None, outside))
    if type_ == "expect_table_row_count_to_be_between":
        strict = {"strict_low": config.get("strict_min"), "strict_high": config.get("strict_max")}
        return _outside("fail", config.get("min_value"), config.get("max_value"), **strict)
    if type_.startswith(_WITHOUT_LIMITS):
        return ""
    thresholds = zip(BANDS[1:], check.thresholds, strict=True)
    given = ", ".join(_reached(band, at, type_) for band, at in thresholds if at is not None)
    if type_ == "monitor:volume":
        least, most = config.get("min_rows"), config.get("max_rows")
        return f"{given} outside {least} to {most} rows" if given else _outside("fail", least, most)
    mostly = config.get("mostly")
    allowed = round(100 - 100 * mostly, 10) if isinstance(mostly, int | float) else 0
    return given or f"fail above {with_unit(allowed, type_)}"


def _reached(band: str, threshold: float, type_: str) -> str:
    is_any = threshold == ANY_SHARE
    return f"{band} above {with_unit(0, type_)}" if is_any else f"{band} at {with_unit(threshold, type_)}"


def _outside(band: str, low: Any, high: Any, strict_low: Any = False, strict_high: Any = False) -> str:
    sides = (
        ("at or below" if strict_low else "below", low),
        ("at or above" if strict_high else "above", high),
    )
    told = [f"{side} {at:,}" if is_number(at) else f"{side} {at}" for side, at in sides if at is not None]
    return f"{band} {' or '.join(told)}" if told else ""


def _figure(value: float) -> str:
    """Six digits, or all of the whole part."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"
