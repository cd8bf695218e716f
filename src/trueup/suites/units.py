"""A check's metric and its limits, in words."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

from trueup.suites.catalog.types import CUSTOM_SQL
from trueup.suites.catalog.values import as_row_count, is_number
from trueup.suites.model import Check
from trueup.suites.results import AGGREGATE_BANDS, ANY_SHARE, BANDS, Band

ROW_COUNT = "expect_table_row_count_to_be_between"
VOLUME = "monitor:volume"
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
    ROW_COUNT: "row",
}
_WITHOUT_LIMITS = (
    *("expect_column_distinct", "dmf:unique_count"),
    *("expect_column_values_to_be_of_type", "expect_column_values_to_be_in_type_list"),
)


class Measurement(Protocol):
    @property
    def reason(self) -> str | None: ...
    @property
    def metric(self) -> float | None: ...
    @property
    def element_count(self) -> int | None: ...
    @property
    def unexpected_count(self) -> int | None: ...
    @property
    def detail(self) -> str | None: ...


def measured(result: Measurement, expectation_type: str, check: Check | None = None) -> tuple[str, str]:
    """Its metric with the unit, and a note. Given the check, the metric is never rounded to a limit."""
    bad, total = result.unexpected_count, result.element_count
    counts = ""
    if (
        bad
        and result.metric
        and expectation_type.startswith("expect_")
        and round(bad * 100 / result.metric) != total
    ):
        counts = f"{bad:,} of the {round(bad * 100 / result.metric):,} that it judges"
    elif bad and total is not None:
        counts = (
            f"{bad:,} of {_counted(total, 'value' if expectation_type == 'comparison:columns' else 'row')}"
        )
    elif bad and result.metric is None:
        counts = _counted(bad, "value")
    elif total is not None and bad is None and expectation_type != "monitor:aggregate":
        counts = _counted(total, "row")
    limits = [*filter(None, check.thresholds), *(at for _, at in levels_of(check))] if check else []
    metric = "" if result.metric is None else with_unit(result.metric, expectation_type, limits)
    return metric, ": ".join(filter(None, (result.reason or counts, result.detail)))


def unit_of(expectation_type: str) -> str:
    return next((unit for start, unit in _UNITS.items() if expectation_type.startswith(start)), "%")


def with_unit(metric: float, expectation_type: str, limits: Sequence[float] = ()) -> str:
    unit, number = unit_of(expectation_type), figure(metric, limits)
    return f"{number} {unit}{'' if number == '1' else 's'}" if unit not in ("", "%") else number + unit


def limit_with_unit(limit: float, expectation_type: str) -> str:
    """With every digit."""
    return with_unit(limit, expectation_type, [limit])


def figure(value: float, limits: Sequence[float] = ()) -> str:
    """Six digits, or as many more as keep it on its own side of each limit.

    The round numbers next to it always count as limits, since the reader may know of one that is not given.
    """
    if not math.isfinite(value):
        return str(value)
    limits = [*limits, round(value), float(f"{value:.5g}")]

    def sides(number: float) -> list[int]:
        return [(number > limit) - (number < limit) for limit in limits]

    least = max(6, len(f"{abs(value):.0f}")) if abs(value) < 1e15 else 6  # all of the whole part
    spellings = (f"{value:,.{digits}g}" for digits in range(least, 18))
    return next((it for it in spellings if sides(float(it.replace(",", ""))) == sides(value)), f"{value:,}")


def limits_of(check: Check) -> str:
    """What makes the check worse than a pass."""
    config, type_ = check.config_data(), check.expectation_type
    if type(config) is not dict:
        return ""
    if type_ == "monitor:aggregate":
        outside = (_outside(band, config.get(low), config.get(high)) for band, low, high in AGGREGATE_BANDS)
        return ", ".join(filter(None, outside))
    if type_ == ROW_COUNT:
        strict = {"strict_low": config.get("strict_min"), "strict_high": config.get("strict_max")}
        return _outside("fail", config.get("min_value"), config.get("max_value"), **strict)
    if type_.startswith(_WITHOUT_LIMITS):
        return ""
    thresholds = zip(BANDS[1:], check.thresholds, strict=True)
    given = ", ".join(_reached(band, at, type_) for band, at in thresholds if at is not None)
    if type_ == VOLUME:
        least, most = config.get("min_rows"), config.get("max_rows")
        return f"{given} outside {least} to {most} rows" if given else _outside("fail", least, most)
    return given or f"fail above {limit_with_unit(_allowed(config), type_)}"


def levels_of(check: Check) -> list[tuple[Band, float]]:
    """The numbers in `limits_of`: where the value that `value_of` gives crosses into a band."""
    config, type_ = check.config_data(), check.expectation_type
    if type(config) is not dict or type_.startswith(_WITHOUT_LIMITS):
        return []
    if type_ in ("monitor:aggregate", ROW_COUNT):
        bounds = ((band, config[key]) for band, *keys in AGGREGATE_BANDS for key in keys if key in config)
        return [(band, at) for band, at in bounds if is_number(at)]
    thresholds = zip(BANDS[1:], check.thresholds, strict=True)
    given = [(band, 0 if at == ANY_SHARE else at) for band, at in thresholds if at is not None]
    levels: list[tuple[Band, float]] = list(given) or [("fail", _allowed(config))]
    return _in_rows(levels, config) if type_ == VOLUME else levels


def valued_as(expectation_type: str) -> str:
    """The type whose unit `value_of` has. A volume's metric is 0% for every count within its bounds."""
    return ROW_COUNT if expectation_type == VOLUME else expectation_type


def value_of(result: Measurement, expectation_type: str) -> float | None:
    """What its limits are compared with. A row count has no metric."""
    return result.element_count if valued_as(expectation_type) == ROW_COUNT else result.metric


def _in_rows(levels: list[tuple[Band, float]], config: dict[str, Any]) -> list[tuple[Band, float]]:
    """A volume's thresholds are percentages beyond each of its bounds."""
    bounds = ((as_row_count(config.get(key)), way) for key, way in (("min_rows", -1), ("max_rows", 1)))
    in_rows = [
        (band, bound * (100 + way * percent) / 100)
        for bound, way in bounds
        if bound
        for band, percent in levels
    ]
    return [(band, at) for band, at in in_rows if at >= 0]


def _allowed(config: dict[str, Any]) -> float:
    mostly = config.get("mostly")
    return round(100 - 100 * mostly, 10) if isinstance(mostly, int | float) else 0


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _reached(band: str, threshold: float, type_: str) -> str:
    is_any = threshold == ANY_SHARE
    return (
        f"{band} above {with_unit(0, type_)}" if is_any else f"{band} at {limit_with_unit(threshold, type_)}"
    )


def _outside(band: str, low: Any, high: Any, strict_low: Any = False, strict_high: Any = False) -> str:
    sides = (
        ("at or below" if strict_low else "below", low),
        ("at or above" if strict_high else "above", high),
    )
    told = [f"{side} {at:,}" if is_number(at) else f"{side} {at}" for side, at in sides if at is not None]
    return f"{band} {' or '.join(told)}" if told else ""
