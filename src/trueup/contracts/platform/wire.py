"""Check JSON data against the wire form of a contract, and say where it differs without showing a value."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any

from trueup.contracts.platform.model import Field, Record
from trueup.contracts.platform.types import Type
from trueup.documents.problems import Location

Misfit = tuple[Location, str]


def misfits(value: Any, type_: Type, records: Mapping[str, Record], at: Location = ()) -> Iterator[Misfit]:
    return _nested(value, type_, 0, records, at)


def field_misfits(
    value: Any, fields: Sequence[Field], records: Mapping[str, Record], at: Location
) -> Iterator[Misfit]:
    """A MINOR bump adds fields, so an unknown one is ignored, and a nullable one may be absent."""
    if not isinstance(value, dict):
        yield at, "must be an object"
        return
    for field in fields:
        if field.nullable and value.get(field.name) is None:
            continue
        if field.name in value:
            yield from _nested(value[field.name], field.type, 0, records, (*at, field.name))
        else:
            yield (*at, field.name), "is missing"


def _nested(
    value: Any, type_: Type, level: int, records: Mapping[str, Record], at: Location
) -> Iterator[Misfit]:
    if level < len(type_.containers):
        items: Iterable[tuple[int | str, Any]] = ()
        if type_.containers[level] == "array" and isinstance(value, list):
            items = enumerate(value)
        elif type_.containers[level] == "map" and isinstance(value, dict):
            items = (("*", item) for item in value.values())  # its keys are data too
        else:
            yield at, "must be an array" if type_.containers[level] == "array" else "must be an object"
        for step, item in items:
            yield from _nested(item, type_, level + 1, records, (*at, step))
    elif type_.record:
        yield from field_misfits(value, records[type_.record].fields, records, at)
    elif not _test_for(type_)(value):
        yield at, f"must be {type_.leaf_cell('expected')}" + (", and is null" if value is None else "")


@cache
def _test_for(type_: Type) -> Callable[[Any], bool]:
    schema = type_.leaf_schema()
    match schema.get("type"):
        case "string":
            pattern = re.compile(schema.get("pattern", "(?s).*"))
            rest = _BEYOND_THE_PATTERN.get(type_.leaf, lambda _text: True)
            return lambda value: isinstance(value, str) and bool(pattern.fullmatch(value)) and rest(value)
        case "boolean":
            return lambda value: isinstance(value, bool)
        case "integer" | "number":
            # JSON Schema calls 1.0 an integer, but no generated client reads it as one.
            kinds = (int,) if schema["type"] == "integer" else (int, float)
            low, high = schema.get("minimum", -sys.float_info.max), schema.get("maximum", sys.float_info.max)
            return lambda value: type(value) in kinds and low <= value <= high
    return lambda _value: True


def _starts_with_a_real_day(text: str) -> bool:
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return True


_BEYOND_THE_PATTERN: dict[str, Callable[[str], bool]] = {
    "date": _starts_with_a_real_day,
    "timestamp": _starts_with_a_real_day,
    "bytes": lambda text: len(text) % 4 == 0,
}
