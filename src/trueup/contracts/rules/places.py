"""Follow a schema alongside a record.

A `Place` is all that the schema says about one spot in a record. Places are made on first use and kept, so
recursive and reused types are covered at any depth, and a record pays for look-ups alone.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from trueup.contracts.schemas.model import Field, Node, reachable

Tags = frozenset[str]
_Option = tuple[Node, Tags]  # one type that the value may have, and the tags that it then carries

_UNDECLARED = Node("any")
_KINDS: dict[type, tuple[str, ...]] = {
    dict: ("record", "map"),
    list: ("array",),
    str: ("string", "enum"),
    bytes: ("bytes", "fixed"),
    bool: ("boolean",),
    int: ("int", "long", "float", "double"),
    float: ("float", "double", "long"),
}
_SURE_KINDS = {str: "string", bytes: "bytes", bool: "boolean", float: "double", type(None): "null"}


class Place:
    def __init__(self, options: tuple[_Option, ...], known: dict[Any, "Place"]) -> None:
        self._options = options
        self._known = known
        self._by_type: dict[type, Place] = {}
        self._leading_to: dict[Tags, dict[str, Place]] = {}
        self.nodes = [node for node, _ in options]
        self.kinds = {node.kind for node in self.nodes}
        self.tags = Tags().union(*(tags for _, tags in options))
        self.declared = any(node is not _UNDECLARED for node in self.nodes)
        self._named_records = sum(node.kind in ("record", "map") for node in self.nodes) > 1 and any(
            node.kind == "record" and node.name for node in self.nodes
        )

    def holding(self, value: Any) -> "Place":
        """This place without the branches of a union that `value` cannot be.

        Named records are told apart by their fields, which for a malformed value is a guess.
        """
        if self._named_records and type(value) is dict:
            return self._only([node for node in self.nodes if _could_be(node, value)])
        return self.of_type(value)

    def possibly_holding(self, value: Any) -> "Place":
        """As `holding`, with no guess: Avro's encoder may take a record that lacks some of the fields."""
        if not self._named_records or type(value) is not dict:
            return self.of_type(value)
        if any(_surely_is(node, value) for node in self.nodes):
            return self.holding(value)
        return self._only([node for node in self.nodes if _could_be(node, value) or _could_fill(node, value)])

    def of_type(self, value: Any) -> "Place":
        """This place without the branches of a union that are of another type than `value`."""
        kind = type(value)
        if (place := self._by_type.get(kind)) is None:
            place = self._only([node for node in self.nodes if node.kind in _KINDS.get(kind, ())])
            self._by_type[kind] = place
        return place

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {name: field for node in self.nodes for name, field in node.fields.items()}

    @cached_property
    def members(self) -> dict[str, "Place"]:
        return {name: self._place(self._member(name)) for name in self.fields}

    @cached_property
    def others(self) -> "Place":
        """Where the values of a map are, and those of the keys that a record does not name."""
        return self._place(self._member(None))

    @cached_property
    def items(self) -> "Place":
        return self._place((node.items or _UNDECLARED, tags) for node, tags in self._options)

    @cached_property
    def tags_within(self) -> Tags:
        """Every tag here or anywhere below."""
        nodes = [below for node in self.nodes for below in reachable(node)]
        fields = [field for node in nodes for field in node.fields.values()]
        return self.tags.union(*(node.tags for node in nodes), *(field.tags for field in fields))

    def members_leading_to(self, tags: Tags) -> dict[str, "Place"]:
        """The members that hold one of `tags` at some depth; with no tags, all of them."""
        if (found := self._leading_to.get(tags)) is None:
            found = {name: to for name, to in self.members.items() if not tags or tags & to.tags_within}
            self._leading_to[tags] = found
        return found

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """What a reader finds in each field that a writer leaves out."""
        return {name: value for name, field in self.fields.items() for value in _default(field)}

    def _member(self, name: str | None) -> Iterator[_Option]:
        for node, tags in self._options:
            if name is not None and (field := node.fields.get(name)):
                yield field.type, tags | field.tags
            else:
                yield node.values or _UNDECLARED, tags

    def _only(self, nodes: list[Node]) -> "Place":
        if not nodes:
            return self
        return self._place(
            option for option in self._options if option[0] in nodes or option[0].kind == "any"
        )

    def _place(self, options: Iterable[_Option]) -> "Place":
        return _place_of(options, self._known)


def root_place(root: Node) -> Place:
    return _place_of([(root, Tags())], {})


def _place_of(options: Iterable[_Option], known: dict[Any, Place]) -> Place:
    seen: dict[_Option, None] = {}
    pending = list(options)[::-1]
    while pending:
        node, above = pending.pop()
        option = node, above | node.tags
        if option not in seen:
            seen[option] = None
            pending += [(branch, option[1]) for branch in reversed(node.branches)]
    flat = tuple(option for option in seen if not option[0].branches)
    if flat not in known:
        known[flat] = Place(flat, known)
    return known[flat]


def _could_be(node: Node, record: Mapping[str, Any]) -> bool:
    return node.kind == "map" or (node.kind == "record" and record.keys() <= node.fields.keys())


def _could_fill(node: Node, record: Mapping[str, Any]) -> bool:
    return node.kind == "record" and all(
        name in record or _default(field) or "null" in _kinds(field) for name, field in node.fields.items()
    )


def _surely_is(node: Node, record: Mapping[str, Any]) -> bool:
    """Only a record of plain values is judged."""

    def fits(value: Any, field: Field) -> bool:
        if type(value) is int:
            return abs(value) < 2**31 and not _kinds(field).isdisjoint({"int", "long"})
        return _SURE_KINDS.get(type(value)) in _kinds(field)

    same_names = node.kind == "record" and record.keys() == node.fields.keys()
    return same_names and all(fits(record[name], field) for name, field in node.fields.items())


def _kinds(field: Field) -> set[str]:
    return {node.kind for node in field.type.branches or [field.type] if not node.logical}


def _default(field: Field) -> list[Any]:
    """The field's default, as a list of one or none."""
    source = field.source
    if not field.full_name:  # in JSON Schema a default is only a note
        return []
    if isinstance(source, dict):
        if "default" not in source:
            return []
        value, kind = source["default"], (field.type.branches or [field.type])[0].kind
        return [value.encode("latin-1") if kind in ("bytes", "fixed") and isinstance(value, str) else value]
    if source.has_presence:
        return []
    if source.is_repeated:
        return [{} if field.type.kind == "map" else []]
    return [source.enum_type.values[0].name if source.enum_type else source.default_value]
