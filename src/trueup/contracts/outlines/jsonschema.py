"""The outline of a JSON Schema."""

from collections.abc import Iterator
from typing import Any

from trueup.contracts.outlines.model import ALWAYS, SOMETIMES, Described, Part, details_in, facts_in, text_in
from trueup.contracts.outlines.walking import DeclaredField, declared_fields
from trueup.contracts.schemas.jsonschema import drafts
from trueup.contracts.schemas.model import Node, Schema, below

_DEEPEST_TYPE = 4
_TYPES = {"long": "integer", "double": "number", "record": "object", "map": "object"}
_DETAILS = (
    *("format", "enum", "const", "default", "pattern", "minLength", "maxLength", "minItems", "maxItems"),
    *("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"),
)
_DEFINITIONS = ("$defs", "definitions")


def fields(schema: Schema) -> Iterator[Described]:
    required: dict[Node, set[str]] = {}

    def is_required(name: str, node: Node) -> bool:
        if node not in required:
            required[node] = {name for each in _binding(schema, node.source) for name in _required(each)}
        return name in required[node]

    def need(declarations: list[DeclaredField]) -> str:
        if all(is_required(member.name, value) for member, _, value in declarations):
            return ALWAYS
        return SOMETIMES if any(is_required(each.member.name, each.holder) for each in declarations) else ""

    for path, declarations in declared_fields(schema):
        types = [each.member.type for each in declarations]
        binding = _binding(schema, types[0].source) if len(types) == 1 else []
        keywords = {key: value for each in binding[::-1] for key, value in each.items()}
        yield Described(
            path,
            _type(Node("union", branches=types)),
            need(declarations),
            details=details_in(keywords, _DETAILS),
            about=text_in(keywords, "description"),
        )


def parts(schema: Schema) -> Iterator[Part]:
    return _parts(schema.native.document, "schema", "", {})


def _parts(data: Any, kind: str, name: str, given: dict[str, Any]) -> Iterator[Part]:
    if not isinstance(data, dict):
        yield Part(kind, name, given | {"schema": data})
        return
    properties = data["properties"] if isinstance(data.get("properties"), dict) else {}
    required = set(_required(data))
    others = [(steps, each) for steps, each in drafts.subschemas(data) if steps[0] != "properties"]
    taken = {steps for steps, _ in others}
    # What is left of a keyword that holds subschemas: `true`, `false`, or a list of names.
    rest = {
        f"{key}[{at}]": each
        for key in dict.fromkeys(str(steps[0]) for steps, _ in others if len(steps) > 1)
        for at, each in _entries(data[key])
        if (key, at) not in taken
    }
    spoken_for = {str(steps[0]) for steps in taken} | ({"properties"} if properties else set())
    facts = facts_in(data, but=spoken_for) | rest
    if isinstance(data.get("required"), list):
        del facts["required"]
        if undeclared := sorted(required - properties.keys()):
            facts["also requires"] = undeclared
    yield Part(kind, name, given | facts)
    for key, each in properties.items():
        yield from _parts(each, "property", below(name, key), {"required": key in required})
    for (key, *at), each in others:
        step = f"{key}.{at[0]}" if key in _DEFINITIONS else f"{key}[{at[0]}]" if at else str(key)
        place = f"{name}[]" if step == "items" else below(name, step)
        yield from _parts(each, "subschema", place, {})


def _entries(value: Any) -> Iterator[tuple[Any, Any]]:
    return iter(value.items()) if isinstance(value, dict) else enumerate(value)


def _binding(schema: Schema, data: Any) -> list[dict[str, Any]]:
    """It, and the subschemas that every value of it must meet too."""
    found = [data] if isinstance(data, dict) else []
    seen = {id(data)}
    for each in found:
        in_force = drafts.in_force(each, schema.native.draft)
        target = schema.native.targets[in_force["$ref"]] if "$ref" in in_force else None
        listed = in_force.get("allOf")
        for inner in (target, *(listed if isinstance(listed, list) else ())):
            if isinstance(inner, dict) and id(inner) not in seen:
                seen.add(id(inner))
                found.append(inner)
    # Until draft 2019, whatever stands beside a `$ref` is ignored.
    return [each for each in found if schema.native.draft > 7 or "$ref" not in each]


def _required(data: dict[str, Any]) -> list[str]:
    names = data.get("required")
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _type(node: Node, depth: int = _DEEPEST_TYPE) -> str:
    if node.branches:
        names = dict.fromkeys(_type(branch, depth - 1) for branch in node.branches) if depth else {"…": None}
        # A branch that only adds a bound, or requires a name, says nothing of the type.
        return " | ".join(name for name in names if name != "any") or "any"
    if depth and node.items:
        return f"array<{_type(node.items, depth - 1)}>"
    return _TYPES.get(node.kind, node.kind)
