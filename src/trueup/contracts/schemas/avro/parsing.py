"""Check an Avro schema and build its type graph. An imported type is written out where it is first used.

fastavro's parser is not used: it cannot say where a fault is, and lets through repeated fields and
ill-typed defaults inside records and arrays.
"""

import math
from functools import cached_property
from typing import Any

from trueup.contracts.schemas.avro.defaults import fits
from trueup.contracts.schemas.avro.names import (
    NAME_RULE,
    NAMED,
    PRIMITIVES,
    Definition,
    content_of,
    definitions,
    full_name_of,
    is_name,
    qualified,
)
from trueup.contracts.schemas.avro.nearby import Neighbours
from trueup.contracts.schemas.files import Files
from trueup.contracts.schemas.json_text import MAX_DEPTH, TOO_DEEP, JsonFile, canonical, read_json
from trueup.contracts.schemas.model import Field, Node, Schema
from trueup.documents.problems import Location, did_you_mean

TAG_KEYS = ("tags", "confluent:tags")


def parse(files: Files) -> Schema:
    main = read_json(files.path, files.texts[files.path])
    reader = _Reader(files)
    for path in files.imports:
        reader.offer(read_json(path, files.texts[path]))
    root, whole = reader.read(main.data, "", main, (), 0)
    for member, file, at in reader.defaults:
        if not fits(member.source["default"], member.type, {}):
            raise file.refusal(at, f"the default of `{member.name}` is not a value of the field's type")
    return Schema(files.bundle("AVRO"), canonical(whole), root, whole)


class _Reader:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.offered: dict[str, Definition] = {}
        self.defined: dict[str, tuple[Node, JsonFile]] = {}
        self.defaults: list[tuple[Field, JsonFile, Location]] = []  # checked last: types may be recursive

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.files)

    def offer(self, file: JsonFile) -> None:
        """Note every named type in an imported file."""
        for name, definition in definitions(file):
            first = self.offered.setdefault(name, definition)
            if content_of(first.data) != content_of(definition.data):
                raise file.refusal(definition.at, f"`{name}` is defined differently in {first.file.path}")

    def read(self, data: Any, namespace: str, file: JsonFile, at: Location, depth: int) -> tuple[Node, Any]:
        """A type's node, and its JSON with the imports written out."""
        if depth > MAX_DEPTH:
            raise file.refusal(at, TOO_DEEP)
        if isinstance(data, str):
            if data in PRIMITIVES:
                return Node(data), data
            return self._reference(data, namespace, file, at, depth)
        if isinstance(data, list):
            return self._union(data, namespace, file, at, depth)
        if not isinstance(data, dict) or not isinstance(kind := data.get("type"), str):
            raise file.refusal(at, "a type is a name, a list, or an object whose `type` is a name")
        if kind in NAMED:
            return self._named(data, namespace, file, at, depth)
        if kind in ("array", "map"):
            key = "items" if kind == "array" else "values"
            if key not in data:
                raise file.refusal(at, f"the {kind} needs `{key}`")
            inner, written = self.read(data[key], namespace, file, (*at, key), depth + 1)
            node = Node(kind, items=inner) if kind == "array" else Node(kind, values=inner)
            return _annotated(node, data, file, at), {**data, key: written}
        if kind in PRIMITIVES:
            return _annotated(Node(kind), data, file, at), data
        if any(key in data for key in TAG_KEYS):
            raise file.refusal(at, "tags belong on the field, beside its `name`")
        return self._reference(kind, namespace, file, (*at, "type"), depth)

    def _reference(
        self, written: str, namespace: str, file: JsonFile, at: Location, depth: int
    ) -> tuple[Node, Any]:
        name = qualified(written, namespace)
        if name in self.defined:
            return self.defined[name][0], written
        if found := self.offered.get(name) or self._import(name, file, at):
            node, data = self._named(found.data, found.namespace, found.file, found.at, depth)
            own_namespace, _, short_name = name.rpartition(".")
            return node, {**data, "name": short_name, "namespace": own_namespace}
        hint = did_you_mean(written, PRIMITIVES) or (
            f"; define `{name}` before it is used or in a `{name.rpartition('.')[2]}.avsc` nearby, "
            "or list its file under `imports`"
        )
        raise file.refusal(at, f"unknown type `{written}`{hint}")

    def _import(self, name: str, user: JsonFile, at: Location) -> Definition | None:
        found = self.neighbours.defining(name)
        if not found:
            return None
        file = found[0].file
        if other := next(
            (each for each in found if content_of(each.data) != content_of(found[0].data)), None
        ):
            raise user.refusal(
                at,
                f"`{name}` is defined differently in {file.path} and {other.file.path}; "
                "list the one that is meant under `imports`",
            )
        self.files.add_import(file.path, file.text)
        self.offer(file)
        return self.offered[name]

    def _union(
        self, data: list[Any], namespace: str, file: JsonFile, at: Location, depth: int
    ) -> tuple[Node, Any]:
        node, written, seen = Node("union"), [], set()
        for index, item in enumerate(data):
            branch, text = self.read(item, namespace, file, (*at, index), depth + 1)
            if branch.kind == "union":
                raise file.refusal((*at, index), "a union cannot hold another union")
            if (label := branch.name or branch.kind) in seen:
                raise file.refusal((*at, index), f"the union holds `{label}` twice")
            seen.add(label)
            node.branches.append(branch)
            written.append(text)
        return node, written

    def _named(
        self, data: dict[str, Any], namespace: str, file: JsonFile, at: Location, depth: int
    ) -> tuple[Node, Any]:
        name = full_name_of(data, namespace, file, at)
        if name in self.defined:
            # Files that are each whole in themselves repeat the types that they share.
            node, first_file = self.defined[name]
            is_repeated_in_file = first_file is file and node.source is not data
            if is_repeated_in_file or content_of(node.source) != content_of(data):
                raise file.refusal(
                    at, f"`{name}` is already defined in {first_file.path}; refer to it by name"
                )
            return node, name
        node = Node("record" if data["type"] == "error" else data["type"], name)
        self.defined[name] = node, file
        _check_aliases(data, file, at)
        if node.kind == "enum":
            _check_symbols(data, file, at)
        elif node.kind == "fixed" and not _is_count(data.get("size")):
            raise file.refusal((*at, "size"), f"`{name}` needs a `size` in bytes")
        _annotated(node, data, file, at)
        if node.kind != "record":
            return node, data
        if not isinstance(data.get("fields"), list):
            raise file.refusal((*at, "fields"), f"the record `{name}` needs a list of `fields`")
        written = [
            self._field(node, item, file, (*at, "fields", index), depth + 3)
            for index, item in enumerate(data["fields"])
        ]
        return node, {**data, "fields": written}

    def _field(self, record: Node, data: Any, file: JsonFile, at: Location, depth: int) -> dict[str, Any]:
        if not isinstance(data, dict) or "name" not in data or "type" not in data:
            raise file.refusal(at, "a field needs a `name` and a `type`")
        if not is_name(name := data["name"]):
            raise file.refusal((*at, "name"), f"a field's name is {NAME_RULE}")
        if name in record.fields:
            raise file.refusal(at, f"`{record.name}` has two fields named `{name}`")
        _check_aliases(data, file, at)
        node, written = self.read(data["type"], record.name.rpartition(".")[0], file, (*at, "type"), depth)
        tags = file.tags(data, TAG_KEYS, at)
        member = record.fields[name] = Field(name, node, tags, f"{record.name}.{name}", data)
        if "default" in data:
            self.defaults.append((member, file, (*at, "default")))
        return data if written is data["type"] else {**data, "type": written}


def _annotated(node: Node, data: dict[str, Any], file: JsonFile, at: Location) -> Node:
    node.source = data
    # A tag slips easily from the field into its type, and losing it would leave the field unprotected.
    # On a named type, `tags` usually describes the type itself.
    if not node.name:
        node.tags = file.tags(data, TAG_KEYS, at)
    if isinstance(logical := data.get("logicalType"), str):
        node.logical = logical
    if node.logical == "decimal" and node.kind in ("bytes", "fixed"):
        precision, scale = data.get("precision"), data.get("scale", 0)
        if not (_is_count(precision) and _is_count(scale) and max(scale, 1) <= data["precision"]):
            raise file.refusal(at, "a decimal needs a `precision` of 1 or more, and a `scale` no larger")
        if node.kind == "fixed" and data["precision"] > (8 * data["size"] - 1) * math.log10(2):
            raise file.refusal(at, f"a `precision` of {precision} does not fit in {data['size']} bytes")
    return node


def _check_aliases(data: dict[str, Any], file: JsonFile, at: Location) -> None:
    if "aliases" in data:
        aliases = data["aliases"]
        if not isinstance(aliases, list) or not all(isinstance(alias, str) for alias in aliases):
            raise file.refusal((*at, "aliases"), "`aliases` must be a list of names")


def _check_symbols(data: dict[str, Any], file: JsonFile, at: Location) -> None:
    symbols = data.get("symbols")
    if not isinstance(symbols, list) or not all(map(is_name, symbols)):
        raise file.refusal((*at, "symbols"), f"an enum needs a list of `symbols`, each {NAME_RULE}")
    if len(set(symbols)) != len(symbols):
        raise file.refusal((*at, "symbols"), "a symbol is repeated")
    if "default" in data and data["default"] not in symbols:
        raise file.refusal((*at, "default"), "the enum's default is not one of its symbols")


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31
