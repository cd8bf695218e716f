"""Compile and evaluate JSONata.

JSONata knows JSON's types alone, and every number is a double. A value that it would refuse or round goes
in as text, and is put back wherever that text comes out unchanged.
"""

import math
import re
import threading
from base64 import b64encode
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from uuid import UUID

import jsonatapy

from trueup.contracts.rules.errors import TIME_LIMIT, TOO_SLOW, BadExpression, CannotEvaluate

if TYPE_CHECKING:
    from trueup.contracts.rules.places import Place

_EXACT = 2**53
_MAX_DEPTH = 1000
_ERROR_CODE = re.compile(r"[DTUS][0-9]{4}(?=:)")


def _compile(text: str) -> jsonatapy.JsonataExpression:
    try:
        return jsonatapy.compile(text, timeout=TIME_LIMIT * 1000, max_stack_depth=_MAX_DEPTH)
    except ValueError as error:
        raise BadExpression(str(error).removeprefix("Parse error: ")) from None


class _Programs(threading.local):
    """A compiled expression panics on any thread but the one that made it."""

    def __init__(self) -> None:
        self.compiled = lru_cache(maxsize=1024)(_compile)


_programs = _Programs()


def compile_jsonata(text: str) -> Callable[[Any, "Place"], Any]:
    """A function of a record and the place that its result is meant for. Raises `BadExpression`."""
    _compile(text)

    def evaluate(record: Any, place: "Place") -> Any:
        originals: dict[str, Any] = {}
        try:
            result = _programs.compiled(text).evaluate(_as_json(record, originals))
        except (ValueError, TypeError) as error:
            # The engine's message can quote the record; its code cannot.
            found = _ERROR_CODE.match(str(error))
            code = found[0] if found else "unknown"
        else:
            return _restored(result, place, originals)
        raise CannotEvaluate(TOO_SLOW if code == "D1012" else f"it stopped with JSONata error {code}")

    return evaluate


def _as_json(value: Any, originals: dict[str, Any]) -> Any:
    kind = type(value)
    if kind is str or kind is float or kind is bool or value is None:
        return value
    if kind is int and -_EXACT <= value <= _EXACT:
        return value
    match value:
        case Mapping():
            return {str(key): _as_json(item, originals) for key, item in value.items()}
        case list() | tuple():
            return [_as_json(item, originals) for item in value]
        case Decimal() if value == Decimal(f"{float(value):.15g}"):
            return float(value)
        case Decimal():
            text = format(value, "f")
        case bytes() | bytearray():
            text = b64encode(value).decode()
        case date() | time():
            text = value.isoformat()
        case int() | UUID() if kind is int or kind is UUID:
            text = str(value)
        case _:
            return value
    originals[text] = value
    return text


def _restored(value: Any, place: "Place", originals: dict[str, Any]) -> Any:
    kind = type(value)
    if kind is str:
        return value if value not in originals or "string" in place.kinds else originals[value]
    if kind is dict:
        members, others = place.members, place.others
        return {key: _restored(item, members.get(key, others), originals) for key, item in value.items()}
    if kind is list:
        return [_restored(item, place.items, originals) for item in value]
    if kind is float and not math.isfinite(value):
        raise CannotEvaluate("it gave a number that is not finite")
    if kind is int and not -_EXACT <= value <= _EXACT and not place.kinds & {"float", "double"}:
        raise CannotEvaluate("it computed a whole number too large for JSONata to hold exactly")
    return value
