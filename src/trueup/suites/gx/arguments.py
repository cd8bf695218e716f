"""What an expectation tests, in one spelling.

Great Expectations does not give arguments back as it got them: it leaves out defaults, converts bounds and
parses conditions. A check and a result test the same thing when they are equal after the same changes.
"""

import json
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from trueup.suites.catalog.gx_keys import CONDITION_PARTS, OWN_PARSERS
from trueup.suites.catalog.types import CHECK_TYPES, SKIP_WORDS
from trueup.suites.catalog.values import as_bound, is_number

_DEFAULTS = {
    "mostly": 1,
    "strict_min": False,
    "strict_max": False,
    "or_equal": False,
    "match_on": "any",
    "regex": "(?s).*",
    "ignore_row_if": "all_values_are_missing",
}
_WHOLE_BOUNDS = ("expect_column_value_lengths_to_be_between", "expect_table_row_count_to_be_between")


def what_it_tests(type_name: str, arguments: dict[str, Any]) -> str:
    """For one of `GX_TYPES`, from a check's config or a result's `kwargs`."""
    check_type = CHECK_TYPES[type_name]
    tested = {}
    for key in (*check_type.required, *check_type.optional):
        value = _as_kept(type_name, key, arguments.get(key))
        if value is not None and value != _DEFAULTS.get(key):
            tested[key] = value
    if "row_condition" in check_type.shared and arguments.get("row_condition") is not None:
        tested["row_condition"] = _condition(arguments["row_condition"], arguments.get("condition_parser"))
    return json.dumps([type_name, _by_value(tested)], sort_keys=True)


def _as_kept(type_name: str, key: str, value: Any) -> Any:
    if key in ("min_value", "max_value", "value", "sum_total") and (bound := as_bound(value)) is not None:
        if isinstance(bound, datetime):
            return bound.isoformat()
        return int(bound) if type_name in _WHOLE_BOUNDS else float(bound)
    if key == "ignore_row_if" and isinstance(value, str):
        return SKIP_WORDS.get(value, value)
    if key == "unexpected_rows_query" and isinstance(value, str):
        return value.rstrip("; \t\r\n\v\f")
    return value


def _condition(condition: Any, parser: Any) -> Any:
    """From 1.9 on, a condition that was given as text comes back as an object."""
    if not isinstance(condition, str):
        return condition
    if parser in OWN_PARSERS and (parts := re.fullmatch(CONDITION_PARTS, condition)):
        on = {"column": {"name": parts["column"]}}
        if not parts["operator"]:
            return on | {"type": "nullity", "is_null": False}
        with suppress(ValueError):
            number = parts["number"]
            parameter = parts["text"] or (int(number) if number.lstrip("+-").isdigit() else float(number))
            return on | {"type": "comparison", "operator": parts["operator"], "parameter": parameter}
    return {"type": "pass_through", "pass_through_filter": condition}


def _by_value(value: Any) -> Any:
    """0 and 0.0 are one number."""
    if isinstance(value, list):
        return [_by_value(item) for item in value]
    if isinstance(value, dict):
        return {key: _by_value(item) for key, item in value.items()}
    return int(value) if is_number(value) and value == int(value) else value
