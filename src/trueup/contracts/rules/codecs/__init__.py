"""Records to bytes and back, in each schema format. Every failure is a `Misfit`."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, Protocol

from trueup.contracts.rules.places import Place
from trueup.contracts.schemas.model import Schema


class Codec(Protocol):
    root: Place
    message: str | None  # Protobuf: the full name of the message that records are

    def whole(self, record: Any) -> Any:
        """The record as rules should see it: with the values that would be sent for what it leaves out."""

    def encode(self, record: Any, plain: Callable[[Any], Any] | None = None) -> bytes:
        """`plain` undoes encryption, for a format whose schema constrains the text of a field."""

    def decode(self, payload: bytes) -> Any: ...

    def as_read(self, record: Any) -> Any:
        """The record as a reader of this schema would get it."""


def codec_for(schema: Schema, tags: Mapping[str, Sequence[str]], message: str | None) -> Codec:
    codec: Codec = import_module(f"{__name__}.{schema.type.lower()}").Codec(schema, tags, message)
    return codec
