"""Bring a record into the types and field names that a schema uses."""

import contextlib
import re
from base64 import b64decode
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from trueup.contracts.rules.places import Place
from trueup.contracts.schemas.model import Field, Node

_NUMERAL = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_BOOLEANS = {"true": True, "false": False}


def typed(value: Any, place: Place) -> Any:
    """`value` with the bytes, times, decimals and map keys that JSON spells as text in their own types."""
    kind = type(value)
    if kind is dict:
        place = place.holding(value)
        members, others = place.members, place.others
        if place.nodes and (key_kind := place.nodes[0].key_kind) != "string":
            value = {_typed_key(key, key_kind): item for key, item in value.items()}
        return {key: typed(item, members.get(key, others)) for key, item in value.items()}
    if kind is list:
        return [typed(item, place.items) for item in value]
    if kind is str and "string" not in place.kinds:
        for node in place.nodes:
            with contextlib.suppress(ValueError):
                return _from_text(value, node)
    elif kind in (int, float) and any(node.logical == "decimal" for node in place.nodes):
        # Past 15 digits, a double holds only the noise of binary arithmetic.
        return Decimal(value if kind is int else f"{value:.15g}")
    return value


def _typed_key(key: Any, kind: str) -> Any:
    if kind == "boolean":
        return _BOOLEANS.get(key, key)
    return int(key) if isinstance(key, str) and _INTEGER.fullmatch(key) else key


def key_as_text(key: Any) -> str:
    """JSON has only text for keys, and a Protobuf map may have numbers or booleans."""
    return str(key).lower() if type(key) is bool else str(key)


def with_text_keys(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key_as_text(key): with_text_keys(item) for key, item in value.items()}
    return [with_text_keys(item) for item in value] if isinstance(value, list | tuple) else value


def _from_text(text: str, node: Node) -> Any:
    if "timestamp" in node.logical or node.name == "google.protobuf.Timestamp":
        return datetime.fromisoformat(text)
    if node.logical == "date":
        return date.fromisoformat(text)
    if node.logical.startswith("time-"):
        return time.fromisoformat(text)
    if node.logical == "decimal":
        if _NUMERAL.fullmatch(text):
            return Decimal(text)
    elif node.kind in ("bytes", "fixed"):
        return b64decode(text, validate=True)
    raise ValueError("not this type")


def carried(value: Any, old: Place, new: Place, fill: bool) -> Any:
    """`value` under the next version's names: Avro's aliases, Protobuf's numbers. `fill` adds defaults."""
    if isinstance(value, list):
        return [carried(item, old.items, new.items, fill) for item in value]
    if type(value) is str and "string" in old.kinds and "bytes" in new.kinds and "string" not in new.kinds:
        return value.encode()  # left as text, it would be taken for base64
    if not isinstance(value, Mapping):
        return value
    old, new = old.holding(value), new.holding(value)
    renamed = renames(old, new)
    result: dict[Any, Any] = {}
    for was, item in value.items():
        name: Any = renamed.get(was, was)
        result[name] = carried(
            item, old.members.get(was, old.others), new.members.get(name, new.others), fill
        )
    return new.defaults | result if fill else result


def renames(old: Place, new: Place) -> dict[str, str]:
    """The new name of each field that has one."""
    return {
        was: name
        for name, field in new.fields.items()
        if name not in old.fields
        for was, before in old.fields.items()
        if was not in new.fields and _succeeds(field, before)
    }


def also_known_as(field: Field) -> list[str | int]:
    """What outlasts a rename: Avro's aliases, Protobuf's number."""
    if not field.full_name:
        return []
    return list(field.source.get("aliases", ())) if isinstance(field.source, dict) else [field.source.number]


def _succeeds(field: Field, before: Field) -> bool:
    if not field.full_name or isinstance(field.source, dict):
        return before.name in also_known_as(field)
    kinds = {(each.type.items or each.type).kind for each in (field, before)}
    is_alike = (
        field.source.type == before.source.type or kinds <= {"int", "long"} or kinds == {"string", "bytes"}
    )
    return bool(field.source.number == before.source.number and is_alike)


def declared_only(value: Any, place: Place) -> Any:
    """`value` without the fields that its schema does not name."""
    if isinstance(value, list):
        return [declared_only(item, place.items) for item in value]
    if not isinstance(value, dict):
        return value
    places = ((key, place.members.get(key, place.others)) for key in value)
    return {key: declared_only(value[key], member) for key, member in places if member.declared}
