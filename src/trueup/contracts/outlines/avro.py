"""The outline of an Avro schema."""

from collections.abc import Iterator
from typing import Any

from trueup.contracts.outlines.model import ALWAYS, Described, Part, details_in, facts_in, text_in
from trueup.contracts.outlines.walking import declared_fields
from trueup.contracts.schemas.avro.names import short_name
from trueup.contracts.schemas.model import Node, Schema, reachable

_IN_A_TYPES_NAME = {"type", "items", "values", "logicalType", "precision", "scale"}


def fields(schema: Schema) -> Iterator[Described]:
    for path, declarations in declared_fields(schema):
        for member, holder, _ in declarations:
            branches = member.type.branches or [member.type]
            is_optional = "default" in member.source or any(each.kind == "null" for each in branches)
            details = details_in(member.source, ["default"])
            for each in branches:
                details |= details_in(each.source, ["symbols", "size"]) if each.name else {}
            yield Described(
                path,
                _type(member.type),
                "" if is_optional else ALWAYS,
                short_name(holder.name),
                details,
                text_in(member.source, "doc"),
            )


def parts(schema: Schema) -> Iterator[Part]:
    named = [node for node in reachable(schema.root) if node.name]
    # By short names, so that a new namespace is one change and not the loss of every field.
    use_short_names = len({short_name(node.name) for node in named}) == len(named)
    if not schema.root.name:
        yield Part("schema", "", _facts_of_type(schema.root, use_short_names))
    for node in named:
        name = short_name(node.name) if use_short_names else node.name
        facts = facts_in(node.source, but=("name", "namespace", "fields"))
        if namespace := node.name.rpartition(".")[0]:
            facts["namespace"] = namespace
        yield Part("type", name, facts, list(node.fields))
        for member in node.fields.values():
            own = facts_in(member.source, but=("name", "type"))
            yield Part("field", f"{name}.{member.name}", _facts_of_type(member.type, use_short_names) | own)


def _facts_of_type(node: Node, use_short_names: bool) -> dict[str, Any]:
    """Its name, and whatever else is written on the unnamed types in it."""
    facts: dict[str, Any] = {"type": _type(node, use_short_names)}
    pending = [("type", node)]
    for at, each in pending:
        if not each.name:
            spoken_for = _IN_A_TYPES_NAME - (set() if each.logical == "decimal" else {"precision", "scale"})
            own = facts_in(each.source or {}, but=spoken_for)
            facts |= {f"{at}.{key}": value for key, value in own.items()}
            pending += ((f"{at}.{inner.kind}", inner) for inner in each.children())
    return facts


def _type(node: Node, use_short_names: bool = True) -> str:
    if node.kind == "union":
        return " | ".join(_type(branch, use_short_names) for branch in node.branches)
    name = (short_name(node.name) if use_short_names else node.name) or node.kind
    if not node.name and (inner := node.items or node.values):
        name = f"{name}<{_type(inner, use_short_names)}>"
    if node.logical == "decimal" and "precision" in node.source:
        return f"{name} as decimal({node.source['precision']},{node.source.get('scale', 0)})"
    return f"{name} as {node.logical}" if node.logical else name
