"""A contract's `schema`: its objects (tables, topics) and their properties, nested ones included."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from trueup.contracts.odcs.nodes import Node, Note

# A name is repeated in the path of, and each message about, everything inside it.
LONGEST_NAME = 300


class Property(Struct, frozen=True):
    node: Node
    name: str  # with those around it: `address.zip`, `lines[].sku`
    column: str  # the same path in physical names
    parent: str | None = None

    @property
    def is_key(self) -> bool:
        return self.node.get("primaryKey") is True

    @property
    def is_required(self) -> bool:
        return self.is_key or self.node.get("required") is True

    @property
    def allowed_values(self) -> list[Any] | None:
        """From `enum`. The standard wraps each value in a mapping; people also list them bare."""
        entries = self.node.each("enum")
        values = [
            entry.value.get("value", {}) if isinstance(entry.value, dict) else entry.value
            for entry in entries
        ]
        return values if values and not any(isinstance(value, dict | list) for value in values) else None


class SchemaObject(Struct, frozen=True):
    node: Node
    name: str
    table: str
    properties: dict[str, Property]  # by name, each before those inside it
    by_column: dict[str, Property]

    def find(self, name: str) -> Property | None:
        return self.properties.get(name) or self.by_column.get(name)

    @property
    def key(self) -> list[Property]:
        return sorted((part for part in self.properties.values() if part.is_key), key=_key_position)

    def is_unique(self, candidate: Property, key: list[Property]) -> bool:
        return candidate.node.get("unique") is True or (len(key) == 1 and key[0] is candidate)


def read_objects(root: Node) -> tuple[list[SchemaObject], list[Note]]:
    """The objects, and a note for each element that had to be left out."""
    notes: list[Note] = []
    objects = []
    for name, node in _named(root.each("schema"), "schema object", notes):
        properties: dict[str, Property] = {}
        for found in _inside(node, None, notes):
            if properties.setdefault(found.name, found) is not found:
                notes.append(
                    Note(found.node.at, f"another property is called `{found.name}`, so it is left out")
                )
        by_column = {found.column: found for found in properties.values()}
        objects.append(SchemaObject(node, name, node.text("physicalName") or name, properties, by_column))
    return objects, notes


def _named(nodes: list[Node], what: str, notes: list[Note]) -> Iterator[tuple[str, Node]]:
    seen = set()
    for node in nodes:
        name = node.text("name")
        if not name:
            notes.append(Note(node.at, f"this {what} has no `name` as text, so it is left out"))
        elif max(len(name), len(node.text("physicalName"))) > LONGEST_NAME:
            too_long = f"has a name of more than {LONGEST_NAME} characters"
            notes.append(Note(node.at, f"this {what} {too_long}, so it is left out"))
        elif name in seen:
            notes.append(Note(node.at, f"an earlier {what} is also called `{name}`, so this one is left out"))
        else:
            seen.add(name)
            yield name, node


def _inside(node: Node, parent: Property | None, notes: list[Note]) -> Iterator[Property]:
    for child in _children(node, parent, notes):
        yield child
        yield from _inside(child.node, child, notes)


def _children(node: Node, parent: Property | None, notes: list[Note]) -> Iterator[Property]:
    for name, child in _named(node.each("properties"), "property", notes):
        column = child.text("physicalName") or name
        if parent is None:
            yield Property(child, name, column)
        else:
            yield Property(child, f"{parent.name}.{name}", f"{parent.column}.{column}", parent.name)
    if parent is not None and (node.get("items") or node.get("map")):
        for step, child in (
            ("[]", node["items"]),
            ("{key}", node["map"]["key"]),
            ("{}", node["map"]["value"]),
        ):
            if isinstance(child.value, dict):
                yield Property(child, parent.name + step, parent.column + step, parent.name)


def _key_position(part: Property) -> float:
    position = part.node.get("primaryKeyPosition")
    return position if type(position) is int and position >= 0 else float("inf")
