"""Carry values into CEL and back out.

The engine takes few Python types, and cuts text and bytes at the first NUL. Protobuf's wrappers and
`bytearray` cross whole, so those carry what would be cut.
"""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp
from google.protobuf.wrappers_pb2 import StringValue

from trueup.contracts.rules.errors import CannotEvaluate


def to_cel(value: Any, exact: bool = False) -> Any:
    """CEL has no decimals. `exact` refuses one that a double would round."""
    kind = type(value)
    if kind is str:
        return StringValue(value=value) if "\0" in value else value
    if kind is int or kind is float or kind is bool or value is None:
        return value
    if kind is dict or isinstance(value, Mapping):
        return {_key(key): to_cel(item, exact) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_cel(item, exact) for item in value]
    if exact and isinstance(value, Decimal) and value != Decimal(f"{float(value):.15g}"):
        raise CannotEvaluate("it would round a decimal of more than 15 digits")
    return _uncommon(value)


def _key(key: Any) -> Any:
    if isinstance(key, str) and "\0" in key:
        raise CannotEvaluate("a map key holds a NUL character")
    return key


def _uncommon(value: Any) -> Any:
    match value:
        case bytes() | bytearray():
            return bytearray(value)
        case datetime():
            moment = Timestamp()
            moment.FromDatetime(value)
            return moment
        case timedelta():
            length = Duration()
            length.FromTimedelta(value)
            return length
        case date() | time():
            return value.isoformat()
        case UUID():
            return str(value)
        case Decimal() | float():
            return float(value)
        case int():
            return int(value)
        case str():
            return to_cel(str.__str__(value))
    raise CannotEvaluate(f"CEL cannot read a value of type {type(value).__name__}")


def from_cel(result: Any, original: Any) -> Any:
    """A transform's result, with the Python types that `original`, which it replaces, had in its place."""
    match result, original:
        case dict(), _:
            before = original if isinstance(original, Mapping) else {}
            return {key: from_cel(item, before.get(key)) for key, item in result.items()}
        case list(), list() | tuple() if len(result) == len(original):
            return [from_cel(item, before) for item, before in zip(result, original, strict=True)]
        case list(), _:
            return [from_cel(item, None) for item in result]
        case bytearray(), _:
            return bytes(result)
        case datetime(), datetime() if result == original.replace(tzinfo=original.tzinfo or UTC):
            return original
        case _, datetime():
            return result
        case _, Decimal() | date() | time() | UUID() if result == _uncommon(original):
            return original
    return result
