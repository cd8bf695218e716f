"""Avro's binary encoding."""

from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader, schemaless_writer
from fastavro.validation import ValidationError, validate

from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.places import root_place
from trueup.contracts.schemas.model import Schema
from trueup.contracts.schemas.tags import tagged_root


class Codec:
    message = None

    def __init__(self, schema: Schema, tags: Mapping[str, Sequence[str]], message: str | None) -> None:
        self.root = root = root_place(tagged_root(schema, tags))
        self._schema = parse_schema(schema.native)
        defaults = root.defaults.items() if len(root.nodes) == 1 else ()
        self._defaults = {name: it for name, it in defaults if it is not None}

    def whole(self, record: Any) -> Any:
        return {**self._defaults, **record} if self._defaults and isinstance(record, Mapping) else record

    def encode(self, record: Any, plain: Callable[[Any], Any] | None = None) -> bytes:
        # Tuples are off because they could choose a union's branch behind the rules' back.
        try:
            # The writer alone would send 1.9 as the int 1, and "no" as true.
            validate(record, self._schema, disable_tuple_notation=True)  # type: ignore[call-arg]
            buffer = BytesIO()
            schemaless_writer(buffer, self._schema, record, disable_tuple_notation=True)
            return buffer.getvalue()
        except ValidationError as error:
            fields = dict.fromkeys(f"`{fault.field}`" for fault in error.errors if fault.field)
            reason = f"{', '.join(list(fields)[:5]) or 'the record'} is missing or has the wrong type"
        except Exception:
            reason = "a value is not valid for its field's logical type"
        raise Misfit(reason)

    def decode(self, payload: bytes) -> Any:
        try:
            return schemaless_reader(BytesIO(payload), self._schema)
        except Exception:
            reason = "the bytes are not Avro of this schema"
        raise Misfit(reason)

    def as_read(self, record: Any) -> Any:
        return self.decode(self.encode(record))
