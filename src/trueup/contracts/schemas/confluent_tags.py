"""Field tags as Confluent's clients name them, which is by declaring type and not by data path."""

from collections.abc import Iterator

from trueup.contracts.schemas.loose_tags import with_loose_tags
from trueup.contracts.schemas.model import Field, Node, Schema, reachable
from trueup.contracts.schemas.tags import (
    MAX_REPEATED_STEPS,
    External,
    merged_by_name,
    tag_names,
    tagged_root,
    walk_paths,
)


def confluent_tags(schema: Schema, external: External) -> dict[str, list[str]]:
    """Tags by Confluent's `fullName`.

    For Avro and Protobuf that names the declaring type, so an external tag covers every use of the field.
    """
    root = tagged_root(schema, external)
    if schema.type == "JSON":
        return merged_by_name(_json_names(root))
    nodes = reachable(with_every_message(schema, root))
    return merged_by_name(
        (item.full_name, _leaf_tags(item)) for node in nodes for item in node.fields.values()
    )


def inexact_for_confluent(schema: Schema, external: External) -> frozenset[str]:
    """The tags that `confluent_tags` cannot put on just the values that they cover.

    There, a tag on a record does not reach its fields, and one on a field covers every use of its type.
    """
    found: set[str] = set()
    by_full_name: dict[str, frozenset[str]] = {}
    root = tagged_root(schema, external)
    if schema.type == "JSON" and _is_cut_short(root):
        return tag_names(schema, external)
    for node in reachable(root):
        if node.tags and _holds_fields(node):
            found |= node.tags
        for member in node.fields.values():
            if member.tags and _holds_fields(member.type):
                found |= member.tags
            if member.full_name:
                tags = _leaf_tags(member)
                found |= tags ^ by_full_name.setdefault(member.full_name, tags)
    return frozenset(found)


def with_every_message(schema: Schema, root: Node) -> Node:
    if schema.type != "PROTOBUF":
        return root
    messages = with_loose_tags(schema, Node("union", branches=[*schema.native.nodes.values()]))
    return Node("union", branches=[root, messages])


def down_to_records(start: Node) -> list[Node]:
    found, seen = [start], {start}
    for node in found:
        new = [child for child in node.children() if child not in seen] if node.kind != "record" else []
        seen.update(new)
        found += new
    return found


def _is_cut_short(root: Node) -> bool:
    """Whether the listing of tags may have run out of steps."""
    nodes = [visit.node for visit in walk_paths(root, tagged_only=True)]
    steps = sum(1 + len(node.fields) + len(node.branches) for node in nodes)
    return steps - sum(1 + len(node.fields) + len(node.branches) for node in set(nodes)) >= MAX_REPEATED_STEPS


def _leaf_tags(member: Field) -> frozenset[str]:
    """A field's tags with those of its elements, which Confluent has no name for."""
    return member.tags.union(*(node.tags for node in down_to_records(member.type)))


def _holds_fields(node: Node) -> bool:
    return any(inner.fields for inner in down_to_records(node))


def _json_names(root: Node) -> Iterator[tuple[str, frozenset[str]]]:
    visits = list(walk_paths(root, tagged_only=True))
    tagged = [visit for visit in visits if visit.tags]
    yield from ((visit.confluent, visit.tags) for visit in tagged)
    # Below the start of a recursion, only a pattern reaches every depth.
    for start in {first.confluent for visit in visits if (first := visit.repeats())}:
        for visit in tagged:
            if visit.confluent.startswith(f"{start}."):
                yield f"{start}.**{visit.confluent[len(start) :]}", visit.tags
