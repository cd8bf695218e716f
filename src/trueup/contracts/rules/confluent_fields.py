"""The tagged values that a Confluent client's field rules pass over without a word."""

from collections.abc import Iterator

from trueup.contracts.rules.places import Tags
from trueup.contracts.schemas.confluent_tags import down_to_records
from trueup.contracts.schemas.model import Node, SchemaType, reachable
from trueup.contracts.schemas.tags import own_tags

_COMBINERS = frozenset({"allOf", "anyOf", "oneOf"})
# A client does not look under these keywords, nor at a value that `enum` or `const` describes.
_UNREAD = frozenset(
    {"prefixItems", "additionalItems", "unevaluatedItems", "contains", "patternProperties"}
    | {"then", "else", "dependentSchemas", "dependencies", "enum", "const"}
)


def missed_tags(schema_type: SchemaType, root: Node) -> Tags:
    nodes = reachable(root)
    unread = [inner for node in nodes for inner in _unread(schema_type, node)]
    if schema_type == "AVRO":  # it does not enter a type inside itself
        unread += _recursive(root)
    missed = {tag for node in reachable(Node("union", branches=unread)) for tag in own_tags(node)}
    missed.update(*(node.tags for node in down_to_records(root)))  # it acts only inside a field
    for node in nodes:
        for tags, start in [(node.tags, node), *((each.tags, each.type) for each in node.fields.values())]:
            if not tags <= missed and not all(_is_reached(schema_type, it) for it in down_to_records(start)):
                missed |= tags
    return Tags(missed)


def _unread(schema_type: SchemaType, node: Node) -> Iterator[Node]:
    """The nodes at or directly below `node` that the client does not enter."""
    definition = node.source if isinstance(node.source, dict) else {}
    if schema_type == "AVRO" and definition.get("type") == "error":
        yield node
    elif schema_type == "AVRO":
        # A client's rules follow the first branch that a dict could be, and its encoder the best fit.
        yield from [branch for branch in node.branches if branch.kind in ("record", "map")][1:]
    elif schema_type == "JSON":
        ways = len(_COMBINERS & definition.keys())
        if "$ref" in definition:
            ways += 1 + ("properties" in definition or "items" in definition)
        if ways > 1 or isinstance(definition.get("items"), list) or not _UNREAD.isdisjoint(definition):
            yield node
        elif node.values:
            yield node.values


def _is_reached(schema_type: SchemaType, node: Node) -> bool:
    if node.kind in ("enum", "fixed", "any", "record") or any(_unread(schema_type, node)):
        return False
    return schema_type == "AVRO" or node.kind != "map"


def _recursive(root: Node) -> Iterator[Node]:
    """A node of each cycle."""
    path, done = {root: root.children()}, set()
    while path:
        node = next(reversed(path))
        child = next(path[node], None)
        if child is None:
            done.add(path.popitem()[0])
        elif child in path:
            yield child
        elif child not in done:
            path[child] = child.children()
