"""JSON, checked against its JSON Schema."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import msgspec

from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.places import root_place
from trueup.contracts.schemas.model import Schema
from trueup.contracts.schemas.tags import tagged_root

_NOT_JSON = "it holds a value that JSON cannot"
_ENCODER = msgspec.json.Encoder(decimal_format="number")


class Codec:
    message = None

    def __init__(self, schema: Schema, tags: Mapping[str, Sequence[str]], message: str | None) -> None:
        self.root = root_place(tagged_root(schema, tags))
        self._validator = schema.native.validator

    def whole(self, record: Any) -> Any:
        try:
            return msgspec.to_builtins(record, str_keys=True, builtin_types=(Decimal,))
        except (TypeError, ValueError, RecursionError):
            raise Misfit(_NOT_JSON) from None

    def encode(self, record: Any, plain: Callable[[Any], Any] | None = None) -> bytes:
        payload = _encoded(record)
        # Ciphertext would fail a pattern or a length that the value meets.
        self.check(self.decode(_encoded(plain(record)) if plain else payload))
        return payload

    def decode(self, payload: bytes) -> Any:
        try:
            return msgspec.json.decode(payload)
        except (ValueError, RecursionError):
            reason = "the bytes are not JSON"
        raise Misfit(reason)

    def as_read(self, record: Any) -> Any:
        return self.check(self.decode(_encoded(record)))

    def check(self, data: Any) -> Any:
        if self._validator.is_valid(data):
            return data
        # The path in the schema: one in the data could hold a map's keys.
        error = next(self._validator.iter_errors(data))
        missing = getattr(error.kind, "property", None)
        where = "/".join(map(str, error.schema_path))
        raise Misfit(f"`{missing}` is missing (`{where}`)" if missing else f"it breaks `{where}`")


def _encoded(record: Any) -> bytes:
    try:
        return _ENCODER.encode(record)
    except (TypeError, ValueError, RecursionError):
        raise Misfit(_NOT_JSON) from None
