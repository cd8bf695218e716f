"""Avro's schema resolution, less the steps that it allows but that can fail or change a value's meaning."""

from collections.abc import Iterator

from trueup.contracts.schemas.avro.defaults import misplaced_branch
from trueup.contracts.schemas.avro.names import qualified, short_name
from trueup.contracts.schemas.model import Field, Node, Reason, Schema, below

# Avro also lets bytes be read as a string, which fails on the first value that is not UTF-8.
_PROMOTIONS = {
    "int": ("long", "float", "double"),
    "long": ("float", "double"),
    "float": ("double",),
    "string": ("bytes",),
}
_TIMES = {
    f"{name}-{unit}"
    for name in ("time", "timestamp", "local-timestamp")
    for unit in ("millis", "micros", "nanos")
}
_LOGICAL_TYPES = {"decimal", "big-decimal", "uuid", "date", "duration", *_TIMES}  # Avro ignores any other

Pair = tuple[Node, Node, str]  # the reader's type, the writer's, and the path


def why_unreadable(reader: Schema, writer: Schema) -> list[Reason]:
    reasons = []
    pending: list[Pair] = [(reader.root, writer.root, "")]
    seen = set()
    for read, written, path in pending:
        if (read, written) not in seen:
            seen.add((read, written))
            for found in _compare(read, written, path):
                if isinstance(found, Reason):
                    reasons.append(found)
                else:
                    pending.append(found)
    return reasons


def _compare(reader: Node, writer: Node, path: str) -> Iterator[Reason | Pair]:
    """The faults in this pair of types, and the pairs inside it."""
    if writer.kind == "union":
        yield from ((reader, branch, path) for branch in writer.branches)
    elif reader.kind == "union" and (branch := _branch_for(reader, writer)):
        yield branch, writer, path
    elif not _matches(reader, writer):
        yield _mismatch(reader, writer, path)
    elif reason := _changed_meaning(reader, writer, path):
        yield reason
    elif reader.items and writer.items:
        yield reader.items, writer.items, f"{path}[]"
    elif reader.values and writer.values:
        yield reader.values, writer.values, below(path, "values")
    elif reader.kind == "record":
        claimed: set[str] = set()
        for member in reader.fields.values():
            yield from _compare_field(member, writer, below(path, member.name), claimed)
    elif reader.kind == "enum":
        lost = sorted(set(writer.source["symbols"]) - set(reader.source["symbols"]))
        if lost and "default" not in reader.source:
            yield Reason(
                path,
                f"can be {', '.join(lost[:10])}, which the reader's enum lacks",
                "keep the symbols, or give the reader's enum a `default`",
            )


def _compare_field(member: Field, writer: Node, path: str, claimed: set[str]) -> Iterator[Reason | Pair]:
    # If several of the writer's fields answer to this one, libraries differ on which they take.
    names = [name for name in (member.name, *member.source.get("aliases", ())) if name in writer.fields]
    for name in dict.fromkeys(names):
        if name in claimed:
            yield Reason(
                path, f"is one of two fields that answer to `{name}`", "remove that name from `aliases`"
            )
        claimed.add(name)
        yield member.type, writer.fields[name].type, path
    if not names and "default" not in member.source:
        yield Reason(
            path,
            "is missing from the data and has no default",
            "give it a `default` before it is added or removed (if it was renamed, list the other name "
            "in `aliases`)",
        )
    elif not names and (branch := misplaced_branch(member.source["default"], member.type)):
        yield Reason(
            path,
            "is missing from the data, and Java's Avro 1.11 cannot use its default, which is not of a "
            "union's first type",
            f'put `"{branch.name or branch.kind}"` first in the union',
        )


def _branch_for(union: Node, writer: Node) -> Node | None:
    fitting = [branch for branch in union.branches if _matches(branch, writer)]
    exact = [branch for branch in fitting if (branch.kind, branch.name) == (writer.kind, writer.name)]
    return next(iter(exact or fitting), None)


def _matches(reader: Node, writer: Node) -> bool:
    if reader.kind != writer.kind:
        return reader.kind in _PROMOTIONS.get(writer.kind, ())
    if reader.kind == "fixed" and reader.source["size"] != writer.source["size"]:
        return False
    if short_name(reader.name) == short_name(writer.name):
        return True
    namespace = reader.name.rpartition(".")[0]
    aliases = reader.source.get("aliases", ())
    return writer.name in (qualified(alias, namespace) for alias in aliases)


def _mismatch(reader: Node, writer: Node, path: str) -> Reason:
    way_out = "keep its type, and put the new one in a new field with a default"
    if reader.kind == writer.kind and short_name(reader.name) != short_name(writer.name):
        way_out = f"keep the name, or add `{writer.name}` to the reader's `aliases`"
    return Reason(path, f"is written as {_described(writer)} and read as {_described(reader)}", way_out)


def _changed_meaning(reader: Node, writer: Node, path: str) -> Reason | None:
    read, written = _logical(reader), _logical(writer)
    if read == written == "decimal":
        wide_enough = reader.source["precision"] >= writer.source["precision"]
        if wide_enough and reader.source.get("scale", 0) == writer.source.get("scale", 0):
            return None
        way_out = "keep the `scale`, and a `precision` at least as large"
    elif read == written or (not read and "decimal" not in written):
        return None
    else:
        way_out = "keep its `logicalType`, and put the new one in a new field with a default"
    return Reason(path, f"is written as {_described(writer)} and read as {_described(reader)}", way_out)


def _logical(node: Node) -> str:
    if node.logical == "decimal" and node.kind not in ("bytes", "fixed"):
        return ""
    return node.logical if node.logical in _LOGICAL_TYPES else ""


def _described(node: Node) -> str:
    if node.kind == "union":
        return " or ".join(map(_described, node.branches)) or "an empty union"
    text = f"{node.kind} {node.name}".strip()
    if node.kind == "fixed":
        text += f" of {node.source['size']} bytes"
    if _logical(node) == "decimal":
        return f"{text} (decimal, precision {node.source['precision']}, scale {node.source.get('scale', 0)})"
    return f"{text} ({node.logical})" if _logical(node) else text
