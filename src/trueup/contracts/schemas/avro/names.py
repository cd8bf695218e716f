"""Avro's named types: their full names, and where a file defines them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from trueup.contracts.schemas.json_text import JsonFile
from trueup.documents.problems import Location

PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")
NAMED = ("record", "error", "enum", "fixed")

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
NAME_RULE = "letters, digits and `_`, with no digit first"


@dataclass
class Definition:
    data: dict[str, Any]
    namespace: str  # of what encloses it
    file: JsonFile
    at: Location


def definitions(file: JsonFile) -> Iterator[tuple[str, Definition]]:
    """Every named type in a file, by its full name."""
    return _definitions(file.data, "", file, ())


def _definitions(data: Any, namespace: str, file: JsonFile, at: Location) -> Iterator[tuple[str, Definition]]:
    if isinstance(data, list):
        for index, item in enumerate(data):
            yield from _definitions(item, namespace, file, (*at, index))
    elif isinstance(data, dict):
        if data.get("type") in NAMED:
            name = full_name_of(data, namespace, file, at)
            yield name, Definition(data, namespace, file, at)
            namespace = name.rpartition(".")[0]
        for key in ("type", "fields", "items", "values"):
            if isinstance(data.get(key), list | dict):
                yield from _definitions(data[key], namespace, file, (*at, key))


def full_name_of(data: dict[str, Any], enclosing: str, file: JsonFile, at: Location) -> str:
    name, namespace = data.get("name"), data.get("namespace", enclosing) or ""
    if not isinstance(name, str) or not isinstance(namespace, str):
        raise file.refusal(at, f"the {data['type']} needs a `name`, and any `namespace` must be text")
    full_name = qualified(name, namespace)
    if not all(map(is_name, full_name.split("."))):
        raise file.refusal((*at, "name"), f"each part of the name `{full_name}` must be {NAME_RULE}")
    if full_name in PRIMITIVES:
        raise file.refusal((*at, "name"), f"`{name}` is the name of a built-in type")
    return full_name


def qualified(name: str, namespace: str | None) -> str:
    """A name with a dot is full already."""
    return f"{namespace}.{name}" if namespace and "." not in name else name


def short_name(full_name: str) -> str:
    return full_name.rpartition(".")[2]


def content_of(definition: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in definition.items() if key not in ("name", "namespace")}


def is_name(value: Any) -> bool:
    return isinstance(value, str) and _NAME.fullmatch(value) is not None
