"""A JSON Schema as a type graph. Where it is in doubt which subschema describes a value, all of them do."""

from functools import lru_cache
from typing import Any

import jsonschema_rs

from trueup.contracts.schemas.jsonschema import drafts
from trueup.contracts.schemas.jsonschema.references import Joined
from trueup.contracts.schemas.model import Field, Node

TAG_KEYS = ("x-tags", "x-confluent-tags", "confluent:tags")

_KINDS = {"integer": "long", "number": "double", "object": "record"}
_LEAVES = ("string", "integer", "number", "boolean", "null")
_ITEMS = {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
_VALUES = {"additionalProperties", "unevaluatedProperties", "patternProperties"}
_BRANCHES = drafts.IN_PLACE - {"if", "not"}


def type_graph(joined: Joined) -> Node:
    nodes = {key: Node("any") for key in joined.places}
    for key, place in joined.places.items():
        node = nodes[key]
        node.source, node.tags = place.schema, place.file.tags(place.schema, TAG_KEYS, place.at)
        if kind := _leaf_kind(place.schema):
            node.kind = kind
            continue
        parts = _parts(place.schema, nodes)
        if "$ref" in place.schema:
            parts.append(nodes.get(id(joined.targets[place.schema["$ref"]])) or Node("any"))
        if len(parts) == 1 and parts[0].source is place.schema:
            only = parts[0]
            node.kind, node.fields, node.items, node.values = only.kind, only.fields, only.items, only.values
        elif parts:
            node.kind, node.branches = "union", parts
    return nodes.get(id(joined.document)) or Node("any")


def matches(pattern: str, name: str) -> bool:
    """As the validator reads the pattern, which is not as Python does."""
    return bool(_pattern(pattern).is_valid(name))


@lru_cache(maxsize=1024)
def _pattern(pattern: str) -> Any:
    return jsonschema_rs.Draft7Validator({"pattern": pattern})


def _leaf_kind(schema: dict[str, Any]) -> str | None:
    """Most subschemas state one simple type, and have no alternatives."""
    stated: Any = schema.get("type")
    is_leaf = stated in _LEAVES and "$ref" not in schema and _BRANCHES.isdisjoint(schema)
    return _KINDS.get(stated, stated) if is_leaf else None


def _parts(schema: dict[str, Any], nodes: dict[int, Node]) -> list[Node]:
    """A node for each type that the schema speaks of, then its alternatives."""
    inner = [(steps[0], nodes[id(item)]) for steps, item in drafts.subschemas(schema)]
    items = [node for key, node in inner if key in _ITEMS]
    values = [node for key, node in inner if key in _VALUES]
    properties = _mapping(schema, "properties")
    stated = schema.get("type", [])
    types = [str(name) for name in stated] if isinstance(stated, list) else [str(stated)]
    if not types:
        types = ["object"] * bool(properties or values) + ["array"] * bool(items)
    parts = [Node(_KINDS.get(name, name), source=schema) for name in types]
    for part in parts:
        if part.kind == "array":
            part.items = _any_of(items) or Node("any")
        elif part.kind == "record":
            part.values = _any_of(values)
            part.fields = {name: _field(name, schema, nodes) for name in properties}
            if values and not properties:
                part.kind = "map"
    return parts + [node for key, node in inner if key in _BRANCHES]


def _field(name: str, holder: dict[str, Any], nodes: dict[int, Node]) -> Field:
    patterns = _mapping(holder, "patternProperties")
    schemas = [holder["properties"][name], *(item for key, item in patterns.items() if matches(key, name))]
    return Field(name, _any_of([nodes[id(item)] for item in schemas if id(item) in nodes]) or Node("any"))


def _any_of(nodes: list[Node]) -> Node | None:
    return Node("union", branches=nodes) if len(nodes) > 1 else next(iter(nodes), None)


def _mapping(schema: dict[str, Any], key: str) -> dict[str, Any]:
    """The validator does not check a definition that nothing uses and that sits under an unknown key."""
    value = schema.get(key)
    return value if isinstance(value, dict) else {}
