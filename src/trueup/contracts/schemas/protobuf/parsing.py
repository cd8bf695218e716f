"""Compile a `.proto` file with protoc, in this process, and build its type graph."""

import ast
import posixpath
import re
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_tools import _protoc_compiler  # type: ignore[import-untyped]

from trueup.contracts.schemas.files import Files, invalid
from trueup.contracts.schemas.json_text import canonical
from trueup.contracts.schemas.model import Field, Node, Schema
from trueup.contracts.schemas.protobuf.built_in import BUILT_IN, built_in_text
from trueup.contracts.schemas.protobuf.source import Source
from trueup.contracts.schemas.scratch import folder_with
from trueup.documents.problems import Refused

MAIN = "trueup-schema.proto"  # what protoc knows the schema's own file as, wherever it sits
TYPE_NAMES = {
    number: name.removeprefix("TYPE_").lower()
    for name in dir(FieldDescriptor)
    if name.startswith("TYPE_") and (number := getattr(FieldDescriptor, name))
}

_NO_TAGS = frozenset[str]()
_WELL_KNOWN = Path(str(package_files("grpc_tools") / "_proto"))
_PLAIN_PATH = re.compile(r"[\w+@ .-]{1,200}(/[\w+@ .-]{1,200}){0,15}")
_DESCRIPTOR = re.compile(rb"^ *DESCRIPTOR = \S+\.AddSerializedFile\((b'.*')\)$", re.MULTILINE)
_KINDS = {"bool": "boolean"} | {
    name: "int" if name.endswith("32") else "long" for name in TYPE_NAMES.values() if name[-1].isdigit()
}


@dataclass
class Compiled:
    file: Any  # a FileDescriptor, in a pool of its own
    entries: list[Any]  # the top-level messages that no other uses: those that a producer sends
    nodes: dict[str, Node]  # by the message's full name
    sources: dict[str, Source]  # by import name, without the built-in files

    @property
    def main(self) -> Any:
        return self.entries[0] if self.entries else None

    @property
    def enums(self) -> dict[str, Any]:
        """By full name: those of the main file, used or not, and the imported ones that a field has."""
        found = list(self.file.enum_types_by_name.values())
        for node in self.nodes.values():
            if node.source.file is self.file:
                found += node.source.enum_types
            types = (
                member.type.items or member.type.values or member.type for member in node.fields.values()
            )
            found += (each.source for each in types if each.kind == "enum")
        return {enum.full_name: enum for enum in found}


def parse(files: Files) -> Schema:
    sources = _with_imports(files)
    file = _compile(sources)
    messages = list(file.message_types_by_name.values())
    nodes = graph(messages, sources)
    entries = _unused(messages) or messages[:1]
    roots = [nodes[message.full_name] for message in entries]
    root = roots[0] if len(roots) == 1 else Node("union", branches=roots)
    normalised = canonical({"" if name == MAIN else name: item.normalised for name, item in sources.items()})
    return Schema(files.bundle("PROTOBUF"), normalised, root, Compiled(file, entries, nodes, sources))


def _with_imports(files: Files) -> dict[str, Source]:
    sources = {MAIN: Source(files.path, files.texts[files.path])}
    pending = [sources[MAIN]]
    for source in pending:
        for name, token in source.imports.items():
            if not _PLAIN_PATH.fullmatch(name) or posixpath.normpath(f"/{name}") != f"/{name}":
                message = "an import is a plain path, without `.` or `..`, from the schema's folder or above"
                raise invalid(source.path, source.line(token), message)
            if name in sources or (name.startswith("google/protobuf/") and (_WELL_KNOWN / name).is_file()):
                continue
            path = files.find([name], source.path)
            if path is None and name in BUILT_IN:  # a copy in the source comes first: it is part of the id
                continue
            if path is None:
                raise invalid(
                    source.path,
                    source.line(token),
                    f"`{name}` is not in the schema's folder or any folder above it; "
                    "add the file, or list its path under `imports`",
                )
            if path == files.path:
                raise invalid(source.path, source.line(token), f"`{name}` imports itself")
            sources[name] = Source(path, files.texts[path])
            pending.append(sources[name])
    return sources


def _compile(sources: dict[str, Source]) -> Any:
    imported = {name for source in sources.values() for name in source.imports}
    texts = {name: built_in_text(name) for name in BUILT_IN & imported}
    texts |= {name: source.for_protoc() for name, source in sources.items()}
    for name in texts:
        if "/" in name and any(str(parent) in texts for parent in Path(name).parents):
            path = sources.get(name, sources[MAIN]).path
            raise invalid(path, None, f"`{name}` is imported, and so is a folder above it")
    with folder_with(texts) as folder:
        # protoc's command line reports errors only on the process's standard error. This entry raises
        # them, but gives each descriptor inside generated code, which is searched and never run.
        try:
            modules = _protoc_compiler.get_protos(MAIN.encode(), [bytes(folder), bytes(_WELL_KNOWN)])
        except _protoc_compiler.ProtocErrors as errors:
            raise _refusal(errors.errors(), sources) from None
    pool: Any = DescriptorPool()
    try:
        for _, code in modules:
            pool.AddSerializedFile(ast.literal_eval(_DESCRIPTOR.findall(code)[0].decode()))
    except TypeError as error:
        raise invalid(sources[MAIN].path, None, f"not valid Protobuf: {error}") from None
    return pool.FindFileByName(MAIN)


def _refusal(errors: list[Any], sources: dict[str, Source]) -> Refused:
    if not errors:
        return invalid(sources[MAIN].path, None, "not valid Protobuf")
    first = errors[0]  # the rest mostly follow from it
    source = sources.get(first.filename.decode(), sources[MAIN])
    cause = first.message.decode(errors="replace").replace(MAIN, sources[MAIN].path)
    return invalid(source.path, max(first.line, 0) + 1, f"not valid Protobuf: {' '.join(cause.split())}")


def _unused(messages: list[Any]) -> list[Any]:
    used = set()
    for top in messages:
        inside = [top]
        for message in inside:
            inside += message.nested_types
            for member in message.fields:
                if member.message_type and member.message_type.full_name != top.full_name:
                    used.add(member.message_type.full_name)
    return [message for message in messages if message.full_name not in used]


def graph(messages: list[Any], sources: dict[str, Source], extended: bool = False) -> dict[str, Node]:
    """If `extended`, the extensions of a message are among its fields, as `[full.name]`."""
    nodes: dict[str, Node] = {}
    pending: list[Any] = []

    def record(message: Any) -> Node:
        if message.full_name not in nodes:
            nodes[message.full_name] = Node("record", message.full_name, source=message)
            pending.append(message)
        return nodes[message.full_name]

    def one(member: Any) -> Node:
        if member.message_type:
            return record(member.message_type)
        if member.enum_type:
            return Node("enum", member.enum_type.full_name, source=member.enum_type)
        return Node(_KINDS.get(TYPE_NAMES[member.type], TYPE_NAMES[member.type]))

    def whole(member: Any) -> Node:
        if member.message_type and is_map_entry(member.message_type):
            entry = member.message_type.fields_by_name
            return Node("map", values=one(entry["value"]), key_kind=one(entry["key"]).kind)
        return Node("array", items=one(member)) if member.is_repeated else one(member)

    for message in messages:
        record(message)
    for message in pending:
        tags = sources[message.file.name].tags if message.file.name in sources else {}
        extensions = message.file.pool.FindAllExtensions(message) if extended else ()
        fields, package = nodes[message.full_name].fields, f"{message.file.package}."
        for member in (*message.fields, *sorted(extensions, key=lambda each: each.number)):
            full_name = member.full_name
            name = f"[{full_name}]" if member.is_extension else member.name
            own = tags.get(f".{full_name.removeprefix(package)}", _NO_TAGS)
            fields[name] = Field(name, whole(member), own, full_name, member)
        for nested in message.nested_types:
            if not is_map_entry(nested):
                record(nested)
    return nodes


def is_map_entry(message: Any) -> bool:
    return bool(message.has_options and message.GetOptions().map_entry)
