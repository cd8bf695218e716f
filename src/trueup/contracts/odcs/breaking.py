"""Which changes to a contract break those who read its data.

The contract is the producer's promise, so taking back or loosening a part of it breaks, and promising
more does not. Quality rules and service levels say how the data is watched, and are tuned freely.
"""

from collections.abc import Iterator
from typing import Any

from trueup.contracts.odcs.bounds import LOWER, UPPER, Unreadable, value_bound
from trueup.contracts.odcs.elements import Property, SchemaObject, read_objects
from trueup.contracts.odcs.nodes import Node, Note, is_number

_COUNTS = {
    f"{end}{what}": side
    for what in ("Length", "Items", "Properties")
    for end, side in (("min", LOWER), ("max", UPPER))
}
_EXACT_OPTIONS = ("pattern", "format", "multipleOf", "uniqueItems", "dimensions", "elementType")


def breaking_changes(old: dict[str, Any], new: dict[str, Any]) -> list[Note]:
    """Each change, placed in the new file."""
    tables, _ = read_objects(Node(new))
    by_name = {table.table: table for table in tables} | {table.name: table for table in tables}
    changes = []
    for before in read_objects(Node(old))[0]:
        after = by_name.get(before.name) or by_name.get(before.table)
        if after is None:
            changes.append(Note(("schema",), f"`{before.name}` is removed"))
        else:
            changes += _of_object(before, after)
    return changes


def _of_object(before: SchemaObject, after: SchemaObject) -> Iterator[Note]:
    if after.table != before.table:
        yield Note(after.node["physicalName"].at, f"`{before.name}` has another physical name")
    old_key, new_key = before.key, after.key
    if old_key and {part.column for part in old_key} != {part.column for part in new_key}:
        yield Note(after.node.at, f"the primary key of `{before.name}` is changed")
    gone: set[str] = set()
    for old in before.properties.values():
        new = after.by_column.get(old.column) or after.properties.get(old.name)
        label = f"`{before.name}.{old.name}`"
        if old.parent in gone:
            gone.add(old.name)
        elif new is None or new.column != old.column:
            gone.add(old.name)
            what = "has another physical name" if new else "is removed"
            yield Note((new or after).node.at, f"{label} {what}")
        else:
            if before.is_unique(old, old_key) and not after.is_unique(new, new_key):
                yield Note(new.node.at, f"{label} is no longer unique")
            yield from (Note(place.at, f"{label} {what}") for place, what in _of_property(old, new))


def _of_property(old: Property, new: Property) -> Iterator[tuple[Node, str]]:
    for field in ("logicalType", "physicalType"):
        was = _type_name(old.node, field)
        if was and was != _type_name(new.node, field):
            yield new.node[field], f"has another `{field}`"
    if old.is_required and not new.is_required:
        yield new.node["required"], "is no longer required"
    if (known := old.allowed_values) and (
        not new.allowed_values or not set(new.allowed_values) <= set(known)
    ):
        yield new.node["enum"], "allows more values"
    yield from _of_options(old.node["logicalTypeOptions"], new.node["logicalTypeOptions"])


def _type_name(node: Node, field: str) -> str:
    return "".join(node.text(field).lower().split())


def _of_options(old: Node, new: Node) -> Iterator[tuple[Node, str]]:
    for field in _EXACT_OPTIONS:
        if old.get(field) and old.get(field) != new.get(field):
            yield new[field], f"has another `{field}`, or none"
    for field, side in _COUNTS.items():
        was, now = old.get(field), new.get(field)
        vacuous = side == LOWER and was == 0
        if is_number(was) and not vacuous and (not is_number(now) or side * now < side * was):
            yield new[field], f"has a looser `{field}`"
    for field, side in (("minimum", LOWER), ("maximum", UPPER)):
        if _is_looser(old, new, side, field):
            yield new[field], f"has a looser `{field}`"
    if not set(old.texts("required")) <= set(new.texts("required")):
        yield new["required"], "requires fewer of its properties"


def _is_looser(old: Node, new: Node, side: int, field: str) -> bool:
    try:
        was = value_bound(old, side)
    except Unreadable:
        # Such as a time of day: it cannot be put in order, so only its loss is certain to loosen.
        return new.get(field) is None and new.get(f"exclusive{field.title()}") is None
    try:
        now = value_bound(new, side)
    except Unreadable:
        now = None
    return was is not None and (now is None or now.tightness < was.tightness)
