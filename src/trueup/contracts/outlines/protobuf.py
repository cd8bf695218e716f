"""The outline of a Protobuf schema."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from google.protobuf import descriptor_pb2, json_format, message_factory

from trueup.contracts.outlines.model import ALWAYS, Described, Part, facts_in, spelled
from trueup.contracts.outlines.walking import declared_fields
from trueup.contracts.schemas.model import Schema, below
from trueup.contracts.schemas.protobuf.parsing import MAIN, TYPE_NAMES, is_map_entry
from trueup.contracts.schemas.tags import inline_tags

# The lists of a descriptor whose entries have names, and what a `.proto` file calls one.
_KINDS = {
    "message_type": "message",
    "nested_type": "message",
    "field": "field",
    "extension": "extension",
    "oneof_decl": "oneof",
    "enum_type": "enum",
    "value": "enum value",
    "service": "service",
    "method": "rpc",
}
_IN_A_FIELDS_TYPE = ("type", "type_name", "label", "proto3_optional", "oneof_index")


def fields(schema: Schema) -> Iterator[Described]:
    for path, declarations in declared_fields(schema):
        for member, holder, _ in declarations:
            field = member.source
            if field.file.name.startswith("google/protobuf/"):
                continue  # a Timestamp is one value to a reader
            details = {"number": str(field.number)}
            oneof = field.containing_oneof
            is_optional = oneof is not None and oneof.name.lstrip("X") == f"_{field.name.removeprefix('_')}"
            if oneof and not is_optional:
                details["oneof"] = oneof.name
            if field.enum_type:
                details["values"] = spelled([value.name for value in field.enum_type.values])
            type_ = f"optional {_type(field)}" if is_optional else _type(field)
            yield Described(path, type_, ALWAYS if field.is_required else "", _local(holder.source), details)


def parts(schema: Schema) -> Iterator[Part]:
    pool = schema.native.file.pool
    for name in schema.native.sources:
        file = pool.FindFileByName(name)
        data = _as_data(file)
        yield Part("file", "" if name == MAIN else name, facts_in(data, but=("name", *_KINDS)))
        yield from _inside(data, "" if name == MAIN else file.package, file)
    # Tags are taken out of the text before it is compiled.
    yield from (Part("tags of", path, {"tags": list(tags)}) for path, tags in inline_tags(schema).items())


def _as_data(file: Any) -> dict[str, Any]:
    """Custom options can be read only through the schema's own copy of `descriptor.proto`."""
    shape: Any = descriptor_pb2.FileDescriptorProto
    with suppress(KeyError):
        shape = message_factory.GetMessageClass(file.pool.FindMessageTypeByName(shape.DESCRIPTOR.full_name))
    return json_format.MessageToDict(shape.FromString(file.serialized_pb), preserving_proto_field_name=True)


def _inside(holder: dict[str, Any], scope: str, file: Any, local: str = "") -> Iterator[Part]:
    # protoc makes up a message for each map, and a oneof for each `optional`.
    made_up = {each["oneof_index"] for each in holder.get("field", ()) if each.get("proto3_optional")}
    for key, kind in _KINDS.items():
        for position, each in enumerate(holder.get(key, ())):
            if each.get("options", {}).get("map_entry") or (kind == "oneof" and position in made_up):
                continue
            inner = below(local, each["name"])
            facts = facts_in(each, but=("name", *_KINDS, *_IN_A_FIELDS_TYPE))
            if kind in ("field", "extension"):
                find = file.pool.FindFieldByName if kind == "field" else file.pool.FindExtensionByName
                facts = _facts_of_field(find(below(file.package, inner)), each) | facts
            if kind == "message":
                facts["position"] = position  # by which Confluent's framing names it
            yield Part(kind, below(scope, inner), facts)
            yield from _inside(each, scope, file, inner)


def _facts_of_field(field: Any, data: dict[str, Any]) -> dict[str, Any]:
    if data.get("proto3_optional"):
        return {"type": f"optional {_type(field)}"}
    facts = {"type": f"required {_type(field)}" if field.is_required else _type(field)}
    return facts | ({"oneof": field.containing_oneof.name} if field.containing_oneof else {})


def _type(field: Any) -> str:
    if field.message_type and is_map_entry(field.message_type):
        return "map<{}, {}>".format(*map(_type, field.message_type.fields))
    named = field.message_type or field.enum_type
    if named is None:
        name = TYPE_NAMES[field.type]
    else:
        name = _local(named) if named.file.package == field.file.package else named.full_name
    name = f"group {name}" if TYPE_NAMES[field.type] == "group" else name
    return f"repeated {name}" if field.is_repeated else name


def _local(named: Any) -> str:
    name: str = named.full_name.removeprefix(f"{named.file.package}.")
    return name
