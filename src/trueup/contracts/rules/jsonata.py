"""Evaluate JSONata: in this process where its cost is known to be small, and otherwise apart from it.

JSONata knows JSON's types alone, and every number is a double. A value that it would refuse or round goes
in as text, and is put back wherever that text comes out unchanged.
"""

import math
import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from trueup.contracts.rules.errors import TOO_SLOW, CannotEvaluate
from trueup.contracts.rules.isolation import isolated
from trueup.contracts.rules.jsonata_compiling import compiled, programs
from trueup.contracts.rules.jsonata_cost import largest_safe_input
from trueup.contracts.rules.places import Place
from trueup.contracts.rules.reshaping import key_as_text
from trueup.contracts.rules.sizes import check_growth, size_of

_EXACT = 2**53
_ERROR_CODE = re.compile(r"[DTUS][0-9]{4}(?=:)")


def compile_jsonata(text: str) -> Callable[[Any, Place], Any]:
    """A function of a record and the place that its result is meant for. Raises `BadExpression`."""
    compiled(text)
    safe_size = largest_safe_input(text)

    def evaluate(record: Any, place: Place) -> Any:
        originals: dict[str, Any] = {}
        data = _as_json(record, originals)
        try:
            result = _run(text, data) if size_of(data) <= safe_size else isolated(_run_costly, text, data)
        except BaseException as error:
            # A panic in the engine is no `Exception`, and its class cannot be imported.
            if type(error).__name__ != "PanicException":
                raise
            raise CannotEvaluate("the JSONata engine failed on this record") from None
        return _restored(result, place, originals)

    return evaluate


def _run_costly(text: str, data: Any) -> Any:
    result = _run(text, data)
    check_growth(size_of(data), size_of(result))
    return result


def _run(text: str, data: Any) -> Any:
    try:
        return programs.of(text).evaluate(data)
    except (ValueError, TypeError) as error:
        # The engine's message can quote the record; its code cannot.
        found = _ERROR_CODE.match(str(error))
        code = found[0] if found else "unknown"
    raise CannotEvaluate(TOO_SLOW if code == "D1012" else f"it stopped with JSONata error {code}")


def _as_json(value: Any, originals: dict[str, Any]) -> Any:
    kind = type(value)
    if kind is str or kind is float or kind is bool or value is None:
        return value
    if kind is int and -_EXACT <= value <= _EXACT:
        return value
    match value:
        case Mapping():
            return {key_as_text(key): _as_json(item, originals) for key, item in value.items()}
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


def _restored(value: Any, place: Place, originals: dict[str, Any]) -> Any:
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
