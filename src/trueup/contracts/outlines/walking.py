"""The fields of a type graph, in the schema's order and under the paths that data has."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from trueup.contracts.schemas.model import Field, Node, Schema, below
from trueup.contracts.schemas.tags import field_paths


class DeclaredField(NamedTuple):
    member: Field
    holder: Node  # the record that declares it
    value: Node  # the whole value that it is a field of; `holder` may be one branch of that


def declared_fields(schema: Schema) -> Iterator[tuple[str, list[DeclaredField]]]:
    """Each path once. Several branches may declare it."""
    unlisted = set(field_paths(schema))  # which ends, however the types recur
    pending = list(_members([schema.root], "").items())[::-1]
    while pending:
        path, declarations = pending.pop()
        if path in unlisted:
            unlisted.remove(path)
            yield path, declarations
            pending += list(_members([each.member.type for each in declarations], path).items())[::-1]


def _members(start: list[Node], path: str) -> dict[str, list[DeclaredField]]:
    """The fields directly inside a value, through its lists, maps and unions."""
    members = defaultdict(list)
    found, seen = [(path, node, node) for node in start], set(start)
    for at, node, value in found:
        for name, member in node.fields.items():
            members[below(at, name)].append(DeclaredField(member, node, value))
        inner = [
            (f"{at}[]", node.items, node.items),
            (below(at, "values"), node.values, node.values),
            *((at, branch, value) for branch in node.branches),
        ]
        for place, child, whole in inner:
            if child and whole and child not in seen:
                seen.add(child)
                found.append((place, child, whole))
    return members
