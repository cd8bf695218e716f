"""What a schema is once it has been read, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

SchemaType = Literal["AVRO", "JSON", "PROTOBUF"]
Mode = Literal[
    "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE", "NONE"
]
Policy = Literal["STRICT", "LENIENT"]
SCHEMA_INVALID = "schema_invalid"
MAX_REASONS = 10


class Bundle(Struct, frozen=True, omit_defaults=True):
    """All that is needed to read a schema again without its source."""

    type: SchemaType
    text: str
    path: str = ""  # where imports are looked up from; empty when there are none
    files: dict[str, str] = {}  # the imported files, by path
    imports: tuple[str, ...] = ()  # those of them that the contract lists, or that were found by an Avro name


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """One type. Nodes are shared and may form cycles, but no cycle runs through `branches` alone."""

    # record, array, map, union; or a leaf: string, bytes, int, long, float, double, boolean, null, enum,
    # fixed, any
    kind: str
    name: str = ""
    fields: dict[str, "Field"] = field(default_factory=dict)
    items: "Node | None" = None
    values: "Node | None" = None  # of a map, or of the keys that a JSON object does not name
    key_kind: str = "string"  # of a map; Protobuf also has int, long and boolean
    branches: list["Node"] = field(default_factory=list)  # other descriptions of the same value
    tags: frozenset[str] = frozenset()
    logical: str = ""
    source: Any = None  # the format's own definition

    def children(self) -> Iterator["Node"]:
        yield from (member.type for member in self.fields.values())
        yield from filter(None, (self.items, self.values))
        yield from self.branches


@dataclass(eq=False, repr=False, slots=True)
class Field:
    name: str
    type: Node
    tags: frozenset[str] = frozenset()
    full_name: str = ""  # with the type that declares it; JSON Schema has no such name
    source: Any = None


@dataclass(eq=False, repr=False)
class Schema:
    bundle: Bundle
    normalised: str
    root: Node
    native: Any  # what the format's own library works with

    @property
    def type(self) -> SchemaType:
        return self.bundle.type


class Reason(Struct, frozen=True):
    """Why a reader's schema may fail on a writer's data."""

    field: str  # a data path; empty for the whole message
    reason: str  # continues a sentence that starts with the field
    way_out: str


def reachable(root: Node) -> list[Node]:
    """`root` and every node below it, once each."""
    found, seen = [root], {root}
    for node in found:
        for child in node.children():
            if child not in seen:
                seen.add(child)
                found.append(child)
    return found


def below(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
