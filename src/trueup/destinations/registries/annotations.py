"""What a Protobuf schema says beyond its records. A registry keeps it, so a change to it is a new version."""

import re
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from trueup.contracts.schemas.protobuf.parsing import MAIN, Compiled

_CHILDREN = (
    *("message_type", "nested_type", "enum_type", "field", "extension", "oneof_decl"),
    *("value", "service", "method"),
)
_WORD = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\S+""")
_META_OPTION = re.compile(r"\( \.?(?:confluent|apicurio)\.\w+_meta \)")

_Facts = Iterator[tuple[str, str]]  # each with the name of what it is said of


def annotations(compiled: Compiled) -> list[tuple[str, str]]:
    """Of the schema's own file, and of each that goes out with it."""
    found = set()
    for name, source in compiled.sources.items():
        file = FileDescriptorProto.FromString(compiled.file.pool.FindFileByName(name).serialized_pb)
        scope = "" if name == MAIN else name
        found |= {*_within(file, scope), *_meta_options(source.normalised, scope)}
        found |= {(scope, f"import public {file.dependency[at]}") for at in file.public_dependency}
    return sorted(found)


def _within(parent: Any, scope: str) -> _Facts:
    if hasattr(parent.options, "map_entry"):  # a client's reprint has a list of entries for a map
        parent.options.ClearField("map_entry")
    if options := parent.options.SerializeToString(deterministic=True):
        yield scope, options.hex()
    yield from ((scope, fact) for fact in _beside_options(parent))
    for kind in _CHILDREN:
        for child in getattr(parent, kind, ()):
            yield from _within(child, f"{scope}.{child.name}")


def _beside_options(it: Any) -> Iterator[str]:
    if hasattr(it, "input_type"):
        yield f"{it.input_type} {it.output_type}"
        yield from (way for way in ("client_streaming", "server_streaming") if getattr(it, way))
    if hasattr(it, "method") and not it.method:
        yield "service"
    # A client's reprint spells out the JSON name that a field has anyway.
    if getattr(it, "json_name", "") not in ("", re.sub("_+(.?)", lambda at: at[1].upper(), it.name)):
        yield f"json_name {it.json_name}"
    if (values := getattr(it, "value", ())) and values[0].number != min(each.number for each in values):
        yield f"default {values[0].name}"
    yield from (f"reserved {name}" for name in getattr(it, "reserved_name", ()))
    for kind in ("reserved_range", "extension_range"):
        yield from (
            f"{kind} {each.SerializeToString(deterministic=True).hex()}" for each in getattr(it, kind, ())
        )


def _meta_options(statements: str, scope: str) -> _Facts:
    """protoc is never shown these, so they are read from the source, which has a statement on each line.

    A reprint may write `(x).tags = "A"` as `(x) = {tags: ["A"]}`, so only keys and their values count.
    """
    if not _META_OPTION.search(statements):
        return
    blocks = [scope]
    for line in statements.split("\n"):
        words = [word for word in _WORD.findall(line) if not word.startswith("@tag:")]
        is_named = "=" in words and words[0] != "option"
        name = words[words.index("=") - 1] if is_named else "".join(words[-2:-1])
        if option := _META_OPTION.search(line):
            owner, key = f"{blocks[-1]}.{name}" if is_named else blocks[-1], ""
            for word in _WORD.findall(line, option.start()):
                if word[0] in "\"'":
                    yield owner, f"{key} {word[1:-1]}"
                elif word[-1].isalpha():
                    key = word.rpartition(".")[2]
        if words[-1:] == ["{"]:
            blocks.append(f"{blocks[-1]}.{name}")
        elif words[-1:] == ["}"] and len(blocks) > 1:
            blocks.pop()
