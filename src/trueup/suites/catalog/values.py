"""The sorts of value that a config key can hold."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

from trueup.suites.catalog.model import Value

# Narrower than `fromisoformat`, which takes forms that Great Expectations does not.
_MOMENT = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?"


def is_number(value: Any) -> bool:
    """Finite as a 64-bit float, which is how the engines hold it. A boolean is no number."""
    return (type(value) is int or type(value) is float) and -1.797e308 < value < 1.797e308


def as_bound(value: Any) -> float | datetime | None:
    """A number, or text that spells a number or an ISO date, as something to compare."""
    if type(value) is not str:
        return value if is_number(value) else None
    try:
        return number if math.isfinite(number := float(value)) else None
    except ValueError:
        return as_moment(value)


def as_moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if re.fullmatch(_MOMENT, text) else None
    except ValueError:
        return None


def as_row_count(value: Any) -> int | None:
    try:
        return count if (count := int(value)) >= 0 else None
    except (TypeError, ValueError, OverflowError):
        return None


def nullable(sort: Value) -> Value:
    accepts = sort.accepts
    schema = {"anyOf": [sort.schema, {"type": "null"}]}
    return Value(lambda value: value is None or accepts(value), sort.expected, schema)


def either(first: Value, second: Value) -> Value:
    return Value(
        lambda value: first.accepts(value) or second.accepts(value),
        f"{first.expected}, or {second.expected}",
        {"anyOf": [first.schema, second.schema]},
    )


def one_of(*words: str) -> Value:
    *others, last = (f"`{word}`" for word in words)
    expected = f"{', '.join(others)} or {last}" if others else last
    return Value(words.__contains__, expected, {"enum": list(words)})


def text_up_to(most: int) -> Value:
    return Value(
        lambda value: type(value) is str and 0 < len(value) <= most,
        f"text of 1 to {most:,} characters",
        {"type": "string", "minLength": 1, "maxLength": most},
    )


def matching(pattern: str, expected: str) -> Value:
    matches = re.compile(pattern).fullmatch
    schema = {"type": "string", "pattern": f"^{pattern}$"}
    return Value(lambda value: type(value) is str and matches(value), expected, schema)


def whole(least: int, most: float = math.inf) -> Value:
    bounded = most < math.inf
    return Value(
        lambda value: is_number(value) and least <= value <= most and value == int(value),
        f"a whole number from {least:,} " + (f"to {most:,}" if bounded else "up"),
        {"type": "integer", "minimum": least} | ({"maximum": most} if bounded else {}),
    )


def list_of(item: Value, expected: str, least: int = 0, most: float = math.inf) -> Value:
    accepts = item.accepts
    counts = ({"minItems": least} if least else {}) | ({"maxItems": most} if most < math.inf else {})
    return Value(
        lambda value: type(value) is list and least <= len(value) <= most and all(map(accepts, value)),
        expected,
        {"type": "array", "items": item.schema, **counts},
    )


def record(expected: str, required: dict[str, Value], optional: dict[str, Value] | None = None) -> Value:
    """A mapping that is not empty and has only these keys."""
    fields = required | (optional or {})

    def accepts(value: Any) -> bool:
        if type(value) is not dict or not value or not required.keys() <= value.keys() <= fields.keys():
            return False
        return all(fields[key].accepts(item) for key, item in value.items())

    schema = {
        "type": "object",
        "properties": {key: field.schema for key, field in fields.items()},
        "required": list(required),
        "minProperties": 1,
        "additionalProperties": False,
    }
    return Value(accepts, expected, schema)


def _text_that(holds: Callable[[str], object], expected: str, **schema: Any) -> Value:
    return Value(lambda value: type(value) is str and holds(value), expected, {"type": "string", **schema})


@lru_cache(maxsize=256)
def _reads_what_it_writes(time_format: str) -> bool:
    try:
        datetime.strptime(datetime(2001, 11, 22, 13, 44, 55, tzinfo=UTC).strftime(time_format), time_format)
    except (ValueError, re.error):
        return False
    return True


@cache
def _time_zones() -> frozenset[str]:
    """From the tzdata package and not the system, so that every machine gives the same verdict."""
    from importlib.resources import files

    names = files("tzdata").joinpath("zones").read_text("utf-8").split()
    return frozenset(name for name in names if "/" in name or name == "UTC")


_IDENTIFIER = "[A-Za-z_][A-Za-z0-9_$]*"

ANYTHING = Value(lambda value: True, "anything", {})
BOOLEAN = Value(lambda value: type(value) is bool, "true or false", {"type": "boolean"})
TEXT = Value(lambda value: type(value) is str, "text", {"type": "string"})
MAPPING = Value(lambda value: type(value) is dict, "a mapping", {"type": "object"})
LIST = Value(lambda value: type(value) is list, "a list", {"type": "array"})
FILLED_LIST = list_of(ANYTHING, "a list that is not empty", least=1)
NOT_BLANK = _text_that(str.strip, "text that is not blank", pattern=r"\S")

NUMBER = Value(is_number, "a number", {"type": "number"})
NOT_NEGATIVE = Value(
    lambda value: is_number(value) and value >= 0, "a number from 0 up", {"type": "number", "minimum": 0}
)
FRACTION = Value(
    lambda value: is_number(value) and 0 <= value <= 1,
    "a number from 0 to 1",
    {"type": "number", "minimum": 0, "maximum": 1},
)
ROW_COUNT = Value(
    lambda value: as_row_count(value) is not None,
    "a whole number from 0 up",
    {"type": ["number", "string", "boolean"]},
)
BOUND = Value(
    lambda value: as_bound(value) is not None,
    "a number, or an ISO date or date and time",
    {"type": ["number", "string"]},
)
NUMBER_OR_DATE = either(NUMBER, _text_that(as_moment, "an ISO date or date and time"))

COLUMN = Value(
    lambda value: type(value) is str and value, "a column name", {"type": "string", "minLength": 1}
)
COLUMNS = list_of(COLUMN, "a list of two or more column names", least=2)
IDENTIFIER = matching(
    _IDENTIFIER, "a plain name (letters, digits, `_` and `$`, starting with a letter or `_`)"
)
IDENTIFIERS = list_of(IDENTIFIER, "a list of plain names")
FUNCTION = matching(r"\.".join([_IDENTIFIER] * 3), "three plain names, as in `DATABASE.SCHEMA.FUNCTION`")
UUID = matching("[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", "a UUID")

PAIRS = list_of(list_of(ANYTHING, "a pair", least=2, most=2), "a list of two-item lists")
LITERALS = list_of(
    either(NUMBER, _text_that(lambda text: len(text) <= 1000, "text", maxLength=1000)),
    "a list of 1 to 500 numbers or texts, each of at most 1,000 characters",
    least=1,
    most=500,
)
TIME_FORMAT = _text_that(_reads_what_it_writes, "a strftime format that can read what it writes")
TIME_ZONE = _text_that(lambda name: name in _time_zones(), "`UTC` or an IANA name such as `Europe/Oslo`")
