"""Recognise a Protobuf schema that a client sends: as `.proto` text, or as a base64 descriptor."""

import base64
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError, Message

from trueup.contracts.schemas.protobuf.parsing import MAIN, Compiled
from trueup.contracts.schemas.protobuf.source import Source


def is_same_file(compiled: Compiled, text: str) -> bool:
    try:
        sent = FileDescriptorProto.FromString(base64.b64decode(text, validate=True))
    except (ValueError, DecodeError):
        return Source("", text).normalised == compiled.sources[MAIN].normalised
    return _types(sent) == _types(FileDescriptorProto.FromString(compiled.file.serialized_pb))


def _types(file: FileDescriptorProto) -> tuple[Any, ...]:
    """A client's descriptor has its own file name, tag options and imports for them; ours has not."""
    pending: list[Message] = [file]
    for message in pending:
        for member, value in message.ListFields():
            if member.name in ("options", "json_name"):
                message.ClearField(member.name)
            elif member.message_type and member.is_repeated:
                pending += value
    return file.package, file.syntax or "proto2", list(file.message_type), list(file.enum_type)
