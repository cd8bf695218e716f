"""A check and its results as a person reads them. Metrics and limits are worded as `trueup check` does."""

from collections.abc import Mapping
from typing import Any

from trueup.services.suite_details import Judged
from trueup.suites import units
from trueup.suites.catalog.types import COLUMN_KEYS
from trueup.suites.model import Check
from trueup.suites.results import AGGREGATE_BANDS, ANY_SHARE, BANDS
from trueup.web.wording import plain

_BOUND_KEYS = {key for _, *keys in AGGREGATE_BANDS for key in keys} | {"min_rows", "max_rows"}
# Their limits already tell their bounds.
_BOUNDED = (units.ROW_COUNT, "monitor:aggregate", units.VOLUME)
_MOST_VALUES = 8
_LONGEST_VALUE = 160
_REASONS = {
    "changed": "changed since its last result",
    "disabled": "switched off",
    "warming_up": "warming up",
    "error": "it raised an error",
    "missing": "missing from the reported result",
}

limits = units.limits_of


def columns(check: Check) -> str:
    config = _config(check)
    return ", ".join(_brief(config[key]) for key in COLUMN_KEYS if config.get(key) is not None)


def arguments(check: Check) -> dict[str, str]:
    """The rest of its config, such as bounds, a set or a regex. What is cut short says so."""
    told = {*COLUMN_KEYS, *(_BOUND_KEYS if check.expectation_type in _BOUNDED else ())}
    given = _config(check).items()
    return {
        key.replace("_", " "): _in_words(key, it) for key, it in given if key not in told and it is not None
    }


def measured(judged: Judged) -> tuple[str, str]:
    """The metric with its unit, and a note. Where the type is not known, neither is the unit."""
    result = judged.result
    type_ = judged.check.expectation_type if judged.check else "monitor:aggregate"
    metric, note = units.measured(result, type_, judged.check)
    if type_ == units.VOLUME and result.element_count is not None:
        note = f"{metric} outside its bounds" if result.metric else ""
        metric = units.with_unit(result.element_count, units.valued_as(type_))
    if result.reason in _REASONS:
        note = ": ".join(filter(None, (_REASONS[result.reason], result.detail)))
    return metric, note


def properties(check: Check, connections: Mapping[str, str]) -> dict[str, str | None]:
    """In full, for comparing versions."""
    thresholds = zip(BANDS[1:], check.thresholds, strict=True)
    return {
        "name": check.name,
        "kind": check.kind,
        "type": check.expectation_type,
        "engine": check.engine,
        "dimension": check.dimension,
        "enabled": plain(check.enabled),
        "source connection": compared_with(check, connections),
        **{f"{band} threshold": _threshold(at, check.expectation_type) for band, at in thresholds},
        **{f"config.{key}": plain(value) for key, value in _config(check).items()},
    }


def compared_with(check: Check, connections: Mapping[str, str]) -> str | None:
    id_ = check.source_connection_id
    return id_ and connections.get(id_, f"a connection that is gone ({id_})")


def _threshold(at: float | None, expectation_type: str) -> str | None:
    """With every digit, or two versions that differ could look alike."""
    if at is None:
        return None
    if at == ANY_SHARE:
        return f"above {units.with_unit(0, expectation_type)}"
    return units.limit_with_unit(at, expectation_type)


def _config(check: Check) -> dict[str, Any]:
    config = check.config_data()
    return config if isinstance(config, dict) else {"": config}


def _in_words(key: str, value: Any) -> str:
    """Only `ignore_row_if` holds keywords. Any other value may be from the data, and keeps its spelling."""
    return _brief(value).replace("_", " ") if key == "ignore_row_if" else _brief(value)


def _brief(value: Any) -> str:
    if isinstance(value, list):
        more = f" and {len(value) - _MOST_VALUES:,} more" if len(value) > _MOST_VALUES else ""
        return ", ".join(_cut(plain(each)) for each in value[:_MOST_VALUES]) + more
    if isinstance(value, dict):
        return _cut(", ".join(f"{key}: {plain(each)}" for key, each in value.items()))
    return _cut(plain(value))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
