"""What the outline of a schema is made of, whatever its format."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct, json

_LIKE_JSON = re.compile(r'["\[{]|(|true|false|null|-?[0-9][0-9.eE+-]*)\Z').match


class Described(Struct):
    """A field."""

    path: str
    type: str
    required: str = ""  # `ALWAYS`, `SOMETIMES` or empty
    within: str = ""  # the record, message or table that declares it
    details: dict[str, str] = {}
    about: str = ""
    tags: list[str] = []


ALWAYS, SOMETIMES = "required", "required in some cases"


class Part(Struct):
    """Something that a schema declares. Together, the parts hold all that it means."""

    kind: str
    name: str
    facts: dict[str, Any] = {}  # JSON data
    members: list[str] = []  # the names of what it holds, where their order is part of its meaning


def facts_in(data: Mapping[str, Any], but: Collection[str] = ()) -> dict[str, Any]:
    """With the keys of inner mappings joined by dots, so that one bound can differ alone."""
    facts: dict[str, Any] = {}
    for key, value in data.items():
        if key in but:
            continue
        if isinstance(value, dict) and value:
            facts |= {f"{key}.{inner}": each for inner, each in facts_in(value).items()}
        else:
            facts[key] = value
    return facts


def details_in(data: Mapping[str, Any], keys: Collection[str]) -> dict[str, str]:
    return {key: spelled(data[key]) for key in keys if key in data}


def spelled(value: Any) -> str:
    """Text goes without quotes, unless it could then be taken for something else."""
    if isinstance(value, str) and value == value.strip() and not _LIKE_JSON(value):
        return value
    return json.format(json.encode(value, order="sorted"), indent=0).decode()


def text_in(data: Any, key: str) -> str:
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, str) else ""
