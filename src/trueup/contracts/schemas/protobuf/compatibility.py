"""Whether a Protobuf reader gets the values that a writer meant.

Sharing a wire type is not enough: an int64 read as an int32 parses, and is cut short. Nor is sharing a
layout: a Timestamp read as a Duration parses too, so a message or an enum has to keep its name.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trueup.contracts.schemas.model import Field, Node, Reason, Schema, below
from trueup.contracts.schemas.protobuf.exported import exported_types
from trueup.contracts.schemas.protobuf.parsing import TYPE_NAMES, graph

_WIDENINGS = {
    "bool": ("int32", "int64", "uint32", "uint64"),
    "int32": ("int64",),
    "uint32": ("int64", "uint64"),
    "sint32": ("sint64",),
    "enum": ("int32", "int64"),
    "string": ("bytes",),
}
_NEW_FIELD = "keep it as it was, and add a field with a new number"

Pair = tuple[Node, Node, str]  # the reader's message or enum, the writer's, and the path


def why_unreadable(reader: Schema, writer: Schema) -> list[Reason]:
    reasons: list[Reason] = []
    seen: set[str] = set()
    file, entries = writer.native.file, writer.native.entries
    read, written = _types(reader, writer), _types(writer, reader)
    for message in entries:
        name = message.full_name
        if name in reader.native.nodes:
            path = "" if len(entries) == 1 else message.name
            reasons += _walk((read[name], written[name], path), seen)
        else:
            reasons.append(Reason(name, "is a message that the reader lacks", "keep its name and package"))
    # Any message of the file can be sent alone, and other files can import any of its types.
    for name, node in written.items():
        if name in read and read[name].kind == node.kind:
            reasons += _walk((read[name], node, name.removeprefix(f"{file.package}.")), seen)
    return reasons


def _types(schema: Schema, other: Schema) -> dict[str, Node]:
    exported = exported_types(schema, other)
    messages = [each for each in exported.values() if hasattr(each, "fields")]
    # The schema's own graph lacks only extensions, and imported messages that no field uses.
    nodes = schema.native.nodes
    is_extendable = any(node.source.is_extendable for node in nodes.values())
    if is_extendable or any(message.full_name not in nodes for message in messages):
        nodes = graph(messages, {}, extended=True)
    return {name: nodes.get(name) or Node("enum", name, source=each) for name, each in exported.items()}


def _walk(start: Pair, seen: set[str]) -> Iterator[Reason]:
    pending = [start]
    for reader, writer, path in pending:
        if writer.name not in seen:
            seen.add(writer.name)
            compare = _compare_enums if writer.kind == "enum" else _compare
            for found in compare(reader, writer, path):
                if isinstance(found, Reason):
                    yield found
                else:
                    pending.append(found)


def _compare(reader: Node, writer: Node, path: str) -> Iterator[Reason | Pair]:
    """The faults in this pair of messages, and the pairs inside it."""
    by_number = {member.source.number: member for member in writer.fields.values()}
    for member in reader.fields.values():
        at, number = below(path, member.name), member.source.number
        written, namesake = by_number.get(number), writer.fields.get(member.name)
        if namesake and namesake is not written:
            reason = f"is written as number {namesake.source.number} and read as number {number}"
            yield Reason(at, reason, "keep its number")
        elif member.source.is_required and not (written and written.source.is_required):
            yield Reason(
                at, "is required, and may be missing from the data", "keep its label, or add it as optional"
            )
        elif written:
            yield from _compare_field(member, written, at)
    yield from _compare_oneofs(reader.source, writer.source, path)


def _compare_field(reader: Field, writer: Field, path: str) -> Iterator[Reason | Pair]:
    read, written = reader.type, writer.type
    if read.values and written.values:
        entries = [member.source.message_type.fields_by_name for member in (reader, writer)]
        if all(_holds(entries[0][part], entries[1][part]) for part in ("key", "value")):
            yield from _compare_values(read.values, written.values, below(path, "values"))
        else:
            yield _mismatch(reader, writer, path)
    elif not (_same_shape(read, written) and _holds(reader.source, writer.source)):
        yield _mismatch(reader, writer, path)
    elif _default(reader.source) != _default(writer.source) and not read.items:
        yield Reason(path, "has another default, so an unset field changes its value", "keep the default")
    else:
        inner_path = f"{path}[]" if read.items else path
        yield from _compare_values(read.items or read, written.items or written, inner_path)


def _mismatch(reader: Field, writer: Field, path: str) -> Reason:
    return Reason(path, f"is written as {_described(writer)} and read as {_described(reader)}", _NEW_FIELD)


def _compare_values(reader: Node, writer: Node, path: str) -> Iterator[Reason | Pair]:
    if reader.kind not in ("record", "enum"):
        return
    if reader.name == writer.name:
        yield reader, writer, path
    else:
        yield Reason(path, f"is written as {writer.name} and read as {reader.name}", _NEW_FIELD)


def _compare_enums(reader: Node, writer: Node, path: str) -> Iterator[Reason | Pair]:
    for value in writer.source.values:
        namesake = reader.source.values_by_name.get(value.name)
        if namesake and namesake.number != value.number:
            reason = f"has {value.name} written as {value.number} and read as {namesake.number}"
            yield Reason(path, reason, "keep the number")
        elif reader.source.is_closed and value.number not in reader.source.values_by_number:
            reason = f"can be {value.name}, which the reader's closed enum lacks"
            yield Reason(path, reason, "keep the enum's values")
    if reader.source.is_closed and not writer.source.is_closed:
        yield Reason(path, "can be any number, and the reader's enum is closed", "keep the enum open")


def _compare_oneofs(reader: Any, writer: Any, path: str) -> Iterator[Reason]:
    for oneof in reader.oneofs:
        # Of the fields that share a oneof, a reader keeps only the last that it meets.
        independent = defaultdict(list)
        for member in oneof.fields:
            if written := writer.fields_by_number.get(member.number):
                independent[written.containing_oneof or written].append(member.name)
        if len(independent) > 1:
            first, second, *_ = (names[0] for names in independent.values())
            reason = (
                f"can be set together with `{first}`, and the reader's oneof `{oneof.name}` keeps only one"
            )
            yield Reason(below(path, second), reason, "keep existing fields out of a shared oneof")
    for oneof in writer.oneofs:
        lost = [member for member in oneof.fields if member.number not in reader.fields_by_number]
        kept = [reader.fields_by_number.get(member.number) for member in oneof.fields]
        if any(member and member.containing_oneof for member in kept):
            for member in lost:
                reason = f"is missing from the reader's oneof `{oneof.name}`, which then looks unset"
                yield Reason(below(path, member.name), reason, "keep the oneof's members")


def _same_shape(reader: Node, writer: Node) -> bool:
    if reader.values or writer.values:
        return False
    # One value reads as a list of one, unless it is a number: those are packed when they are repeated.
    return bool(reader.items) == bool(writer.items) or writer.kind in ("string", "bytes", "record")


def _holds(reader: Any, writer: Any) -> bool:
    return reader.type == writer.type or TYPE_NAMES[reader.type] in _WIDENINGS.get(
        TYPE_NAMES[writer.type], ()
    )


def _default(member: Any) -> Any:
    """In a form that is equal across a widening."""
    value = None if member.message_type else member.default_value
    if isinstance(value, str):
        return value.encode()
    return repr(value) if isinstance(value, float) else value  # NaN is not equal to itself


def _described(member: Field) -> str:
    def name(described: Any) -> str:
        named = described.message_type or described.enum_type
        return f"{TYPE_NAMES[described.type]} {named.name if named else ''}".strip()

    if member.type.values:
        return f"map<{', '.join(map(name, member.source.message_type.fields))}>"
    return f"repeated {name(member.source)}" if member.type.items else name(member.source)
