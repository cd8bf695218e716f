"""Field tags by data path: `address.zip`, `items[].sku`, `attrs.values.code`.

A type that is reused at every level has more paths than can be listed, and a recursive one has no end of
them. So listings are bounded, and whatever must be exact works on the type graph instead.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from trueup.contracts.schemas.loose_tags import with_loose_tags
from trueup.contracts.schemas.model import Field, Node, Schema, reachable
from trueup.contracts.tag_names import tags_meant, tags_named
from trueup.documents.problems import did_you_mean

# After this many steps through types that it has already listed, a listing enters each type only once.
MAX_REPEATED_STEPS = 50_000

External = Mapping[str, Iterable[str]]


def inline_tags(schema: Schema) -> dict[str, list[str]]:
    """A tag on the whole record is listed on each of its fields, or as `$` if it has none."""
    # Every spelling has this word. JSON can escape its letters, but not in the normalised form.
    written = [schema.bundle.text, *schema.bundle.files.values()] if schema.type == "PROTOBUF" else []
    if not any("tag" in text.lower() for text in written or [schema.normalised]):
        return {}
    visits = list(walk_paths(with_loose_tags(schema, schema.root), tagged_only=True))
    found = merged_by_name((_spelled(visit.steps), visit.tags) for visit in visits)
    whole = merged_by_name(("$", visit.tags) for visit in visits if not visit.steps)
    return found or whole


def tag_names(schema: Schema, external: External | None = None) -> frozenset[str]:
    """Every tag that some field of this schema carries."""
    return frozenset().union(*map(own_tags, reachable(tagged_root(schema, external or {}))))


def covered_types(schema: Schema, external: External, tags: Iterable[str]) -> Iterator[tuple[str, Node]]:
    """Each type that one of `tags` covers, once, with the shortest path to it."""
    wanted, root = tags_named(tags, tag_names(schema, external)), tagged_root(schema, external)
    pending = [("", root, bool(wanted & root.tags))]
    seen = {pending[0][1:]}
    for steps, node, covered in pending:
        if covered:
            yield _spelled(steps), node
        for step, child, member in _exits(node):
            state = child, covered or bool(wanted & (child.tags | member.tags if member else child.tags))
            if state not in seen:
                seen.add(state)
                pending.append((steps + step, *state))


def field_paths(schema: Schema) -> list[str]:
    visits = walk_paths(schema.root, tagged_only=False)
    return list(dict.fromkeys(_spelled(visit.steps) for visit in visits if visit.is_field))


def has_path(schema: Schema, path: str) -> bool:
    return any(not rest for _, rest in _along(schema.root, _steps(path))) and bool(path)


def path_problem(schema: Schema, path: str) -> str | None:
    if has_path(schema, path):
        return None
    return f"the schema has no field `{path}`{did_you_mean(path, field_paths(schema))}"


def tagged_root(schema: Schema, external: External, root: Node | None = None) -> Node:
    """The type graph with external tags on exactly their paths. The schema's own graph is left as it is.

    `root` is a Protobuf message that is sent alone. It keeps the tags that it has inside other messages.
    """
    meant = {path: tags_meant(list(tags)) for path, tags in external.items()}
    tagged = exactly_tagged(with_loose_tags(schema, root or schema.root), meant)
    if root is None or root is schema.root or root in schema.root.branches:
        return tagged
    uses = _tagged_uses(root.name, with_loose_tags(schema, schema.root), meant)
    return Node("union", branches=[tagged, *uses]) if uses else tagged


def _tagged_uses(name: str, root: Node, external: External) -> list[Node]:
    """Each use of a type to which the way there, or an external tag, adds a tag."""
    pending = [exactly_tagged(root, external)]
    inherited = {pending[0]: frozenset[str]()}
    for node in pending:
        for _, child, member in _exits(node):
            tags = inherited[node].union(node.tags, member.tags if member else (), inherited.get(child, ()))
            if inherited.get(child) != tags:
                inherited[child] = tags
                pending.append(child)
    untouched = set(reachable(root))
    return [
        Node("union", branches=[node], tags=tags)
        for node, tags in inherited.items()
        if node.name == name and (tags or node not in untouched)
    ]


def exactly_tagged(root: Node, external: External) -> Node:
    """As `tagged_root`, with each tag to the letter and none of the loosely written ones."""
    copies: set[Node] = set()
    for path, tags in external.items():
        if path:
            root = _with_tags(root, _steps(path), frozenset(tags), copies)
    return root


class Visit(NamedTuple):
    steps: str  # the path, with a dot before its first name too
    confluent: str
    node: Node
    tags: frozenset[str]
    is_field: bool
    parent: "Visit | None"

    def repeats(self) -> "Visit | None":
        above = self.parent
        while above and above.node is not self.node:
            above = above.parent
        return above


def walk_paths(root: Node, tagged_only: bool) -> Iterator[Visit]:
    """Shallowest first. A recursive type is met again, but not entered again."""
    wanted = _leading_to_tags(root) if tagged_only else None
    pending = deque([Visit("", "$", root, root.tags, False, None)])
    entered: set[Node] = set()
    allowance = MAX_REPEATED_STEPS
    while pending:
        visit = pending.popleft()
        yield visit
        node = visit.node
        # The whole record has no path, so what is directly inside it shows its tags.
        inherited = frozenset() if visit.steps else visit.tags
        if wanted is not None and node not in wanted and not inherited:
            continue
        if node in entered:
            if allowance <= 0 or visit.repeats():
                continue
            allowance -= 1 + len(node.fields) + len(node.branches)
        entered.add(node)
        for step, child, member in _exits(node):
            tags = inherited | (child.tags | member.tags if member else child.tags)
            if tags or wanted is None or child in wanted:
                name = visit.confluent + (step if member else ".*" if step == ".values" else "")
                pending.append(Visit(visit.steps + step, name, child, tags, bool(member), visit))


def _exits(node: Node) -> Iterator[tuple[str, Node, Field | None]]:
    """Each node below this one, with what it adds to the path."""
    for member in node.fields.values():
        yield f".{member.name}", member.type, member
    if node.items:
        yield "[]", node.items, None
    if node.values:
        yield ".values", node.values, None
    for branch in node.branches:
        yield "", branch, None


def _leading_to_tags(root: Node) -> set[Node]:
    nodes = reachable(root)
    pending = [node for node in nodes if own_tags(node)]
    parents = defaultdict(list)
    for node in nodes if pending else ():
        for child in node.children():
            parents[child].append(node)
    found = set(pending)
    while pending:
        new = set(parents[pending.pop()]) - found
        found |= new
        pending += new
    return found


def own_tags(node: Node) -> frozenset[str]:
    return node.tags.union(*(member.tags for member in node.fields.values())) if node.fields else node.tags


def _following(node: Node, steps: str) -> Iterator[tuple[str, Node, Field | None]]:
    """The exits that `steps` may start with. A JSON property's name can itself hold a dot."""
    ends = [at for at, character in enumerate(steps) if at and character in ".["] + [len(steps)]
    for end in ends if steps[0] == "." and node.fields else ():
        if member := node.fields.get(steps[1:end]):
            yield steps[:end], member.type, member
    for step, child in (("[]", node.items), (".values", node.values)):
        if child and steps[: ends[0]] == step:
            yield step, child, None
    for branch in node.branches:
        yield "", branch, None


def _along(root: Node, steps: str) -> dict[tuple[Node, str], list[tuple[Node, str]]]:
    """Each node on the way with the steps left from it, and the places from which it was reached."""
    found: dict[tuple[Node, str], list[tuple[Node, str]]] = {(root, steps): []}
    pending = [(root, steps)]
    for node, rest in pending:
        for step, child, _ in _following(node, rest) if rest else ():
            place = child, rest[len(step) :]
            if place not in found:
                pending.append(place)
            found.setdefault(place, []).append((node, rest))
    return found


def _with_tags(root: Node, steps: str, tags: frozenset[str], copies: set[Node]) -> Node:
    """The graph with `tags` at `steps`. Nodes on the way are copied, unless they are in `copies` already."""
    places = _along(root, steps)
    on_path = [place for place in places if not place[1]]
    new: dict[tuple[Node, str], Node] = {}
    for place in on_path:
        for above in places[place]:
            if above not in new:
                node = above[0]
                new[above] = node if node in copies else replace(node, fields=dict(node.fields))
                on_path.append(above)
    copies.update(new.values())
    for (node, rest), copy in new.items():
        copy.branches = [new.get((branch, rest), branch) for branch in node.branches]
        for step, child, member in _following(node, rest):
            is_last = step == rest
            child = new.get((child, rest[len(step) :]), child)
            if member:
                own = member.tags | tags if is_last else member.tags
                copy.fields[member.name] = replace(member, type=child, tags=own)
            elif step:
                child = Node("union", branches=[child], tags=tags) if is_last else child
                setattr(copy, "items" if step == "[]" else "values", child)
    return new.get((root, steps), root)


def _steps(path: str) -> str:
    return path if path.startswith("[]") else f".{path}"


def _spelled(steps: str) -> str:
    return steps.removeprefix(".")


def merged_by_name(entries: Iterable[tuple[str, Iterable[str]]]) -> dict[str, list[str]]:
    merged: dict[str, set[str]] = defaultdict(set)
    for name, tags in entries:
        merged[name].update(tags)
    return {name: sorted(tags) for name, tags in sorted(merged.items()) if name and tags}
