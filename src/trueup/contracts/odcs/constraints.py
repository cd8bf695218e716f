"""Checks from what a schema states about its properties: keys, `required`, `unique`, `enum` and options.

A check is named after its property and its purpose, never after a value, so it outlives an edit.
"""

from collections.abc import Iterator

from trueup.contracts.odcs import derived as types
from trueup.contracts.odcs.bounds import LOWER, UPPER, VALUE_FIELDS, Unreadable, range_config, value_bound
from trueup.contracts.odcs.derived import NESTED, Derived, derived, unchecked, without_null
from trueup.contracts.odcs.elements import Property, SchemaObject
from trueup.contracts.odcs.nodes import Node, Note

_CHECKED_OPTIONS = {"pattern", "minLength", "maxLength", *VALUE_FIELDS}


def constraint_checks(table: SchemaObject) -> Iterator[Derived | Note]:
    key = table.key
    if key and (doubt := _doubt_about_key(table, key)):
        yield unchecked((*key[0].node.at, "primaryKey"), "the uniqueness of the primary key", doubt)
        key = []
    if len(key) > 1:
        at, columns = (*key[0].node.at, "primaryKey"), [part.column for part in key]
        yield derived(at, "primary key is unique", types.UNIQUE_TOGETHER, column_list=columns)
    for column in table.properties.values():
        for found in _of_property(column, table.is_unique(column, key)):
            nested = column.parent is not None and isinstance(found, Derived)
            yield unchecked(found.at, f"`{found.at[-1]}` of `{column.name}`", NESTED) if nested else found


def _doubt_about_key(table: SchemaObject, key: list[Property]) -> str | None:
    """Part of a key need not be unique, so a key is checked whole or not at all."""
    if any(part.parent is not None for part in key):
        return "a part of it is inside another property"
    marks = [node.get("primaryKey") for node in table.node.each("properties")]
    if sum(mark is not None and mark is not False for mark in marks) != len(key):
        return "a part of it could not be read"
    return None


def _of_property(column: Property, unique: bool) -> Iterator[Derived | Note]:
    node, name, on = column.node, column.name, column.column

    def stated_by(field: str) -> tuple[str | int, ...]:
        return (*node.at, field if node.get(field) is True else "primaryKey")

    if column.is_required:
        yield derived(stated_by("required"), f"{name} is not null", types.NOT_NULL, column=on)
    if unique:
        yield derived(stated_by("unique"), f"{name} is unique", types.UNIQUE, column=on)
    if node.get("enum") is not None:
        at = (*node.at, "enum")
        if values := without_null(column.allowed_values or []):
            yield derived(at, f"{name} is a known value", types.IN_SET, column=on, value_set=values)
        else:
            yield unchecked(at, f"`enum` of `{name}`", "it must list entries that each have one `value`")
    if isinstance(node.get("logicalTypeOptions"), dict):
        yield from _options(node["logicalTypeOptions"], name, on)


def _options(options: Node, name: str, on: str) -> Iterator[Derived | Note]:
    stated = [field for field, value in options.value.items() if value is not None and value is not False]
    if "pattern" in stated:
        at, regex = (*options.at, "pattern"), options.get("pattern")
        yield derived(at, f"{name} matches its pattern", types.MATCHES, column=on, regex=regex)
    ends = {"minLength": "min_value", "maxLength": "max_value"}
    if fields := [field for field in ends if field in stated]:
        at, config = (*options.at, fields[0]), {ends[field]: options.get(field) for field in fields}
        yield derived(at, f"{name} has a valid length", types.LENGTH_BETWEEN, column=on, **config)
    if fields := [field for field in stated if field in VALUE_FIELDS]:
        at = (*options.at, fields[0])
        try:
            bounds = [value_bound(options, side) for side in (LOWER, UPPER)]
        except Unreadable as reason:
            yield unchecked(at, f"the range of `{name}`", str(reason))
        else:
            config = range_config(*((bound.value, bound.strict) if bound else None for bound in bounds))
            yield derived(at, f"{name} is in range", types.BETWEEN, column=on, **config)
    for field in stated:
        if field not in _CHECKED_OPTIONS:
            yield unchecked((*options.at, field), f"`{field}` of `{name}`", "no type of check means the same")
