"""Protobuf, to and from dicts that use the schema's own field names.

Protobuf's JSON mapping is no use here: it turns 64-bit numbers into text, and accepts a second spelling of
each name, under which a field would slip past its rules.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.places import root_place
from trueup.contracts.rules.reshaping import declared_only
from trueup.contracts.schemas.model import Schema
from trueup.contracts.schemas.protobuf.parsing import is_map_entry
from trueup.contracts.schemas.tags import tagged_root

_TIMESTAMP = "google.protobuf.Timestamp"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_Convert = Callable[[Any], Any]


class _Moment(datetime):
    """A time that keeps the nanoseconds which `datetime` drops."""

    nanos: int | None = None


class Codec:
    def __init__(self, schema: Schema, tags: Mapping[str, Sequence[str]], message: str | None) -> None:
        native = schema.native
        self.descriptor = native.nodes[message].source if message in native.nodes else native.main
        if self.descriptor is None:
            raise Misfit("the schema defines no message")
        self.message = self.descriptor.full_name
        self.root = root_place(tagged_root(schema, tags, native.nodes[self.message]))
        self._class = GetMessageClass(self.descriptor)
        self._read = _reader(self.descriptor, {})
        self._build = _builder(self.descriptor, {})

    def whole(self, record: Any) -> Any:
        if isinstance(record, Message):
            if (given := record.DESCRIPTOR.full_name) != self.message:
                raise Misfit(f"it is a {given}, not a {self.message}")
            return self.decode(record.SerializeToString())
        return self._read(self._build(record))

    def encode(self, record: Any, plain: Callable[[Any], Any] | None = None) -> bytes:
        message = self._build(record)
        if not message.IsInitialized():
            raise Misfit("a required field is missing")
        payload: bytes = message.SerializeToString()
        return payload

    def decode(self, payload: bytes) -> Any:
        try:
            return self._read(self._class.FromString(payload))
        except (DecodeError, OverflowError):
            reason = f"the bytes are not a {self.message}"
        raise Misfit(reason)

    def as_read(self, record: Any) -> Any:
        return self.decode(self.encode(declared_only(record, self.root)))


def _for_field(field: Any, for_one: Callable[[Any], _Convert | None]) -> _Convert | None:
    """What converts a field's whole value, given what converts a single one; None if nothing has to."""
    if field.message_type and is_map_entry(field.message_type):
        if one := for_one(field.message_type.fields_by_name["value"]):
            return lambda entries: {key: one(value) for key, value in entries.items()}
        return dict
    each = for_one(field)
    if not field.is_repeated:
        return each
    return lambda items: [each(item) for item in items] if each else _listed(items)


def _listed(items: Any) -> list[Any]:
    if isinstance(items, str | bytes | Mapping):
        raise TypeError("not a list")
    return list(items)


def _reader(descriptor: Any, known: dict[str, _Convert]) -> _Convert:
    if descriptor.full_name == _TIMESTAMP:
        return _read_moment
    if descriptor.full_name in known:
        return known[descriptor.full_name]

    def for_one(field: Any) -> _Convert | None:
        if field.enum_type:
            names = {value.number: value.name for value in reversed(field.enum_type.values)}
            return lambda number: names.get(number, number)
        return _reader(field.message_type, known) if field.message_type else None

    def read(message: Any) -> dict[str, Any]:
        record = {}
        for name, optional, convert in fields:
            if not optional or message.HasField(name):
                value = getattr(message, name)
                record[name] = convert(value) if convert else value
        return record

    known[descriptor.full_name] = read
    fields = [(field.name, field.has_presence, _for_field(field, for_one)) for field in descriptor.fields]
    return read


def _read_moment(timestamp: Any) -> datetime:
    at = _EPOCH + timedelta(seconds=timestamp.seconds, microseconds=timestamp.nanos // 1000)
    if timestamp.nanos % 1000 == 0:
        return at
    moment = _Moment.combine(at.date(), at.timetz())
    moment.nanos = timestamp.nanos
    return moment


def _builder(descriptor: Any, known: dict[str, _Convert]) -> _Convert:
    if descriptor.full_name in known:
        return known[descriptor.full_name]
    create = GetMessageClass(descriptor)
    oneofs = [oneof for oneof in descriptor.oneofs if len(oneof.fields) > 1]

    def for_one(field: Any) -> _Convert | None:
        return _builder(field.message_type, known) if field.message_type else None

    def attempt(record: Mapping[str, Any]) -> Message | None:
        try:
            values = dict(record)
            for name, convert in converted.items():
                if values.get(name) is not None:
                    values[name] = convert(values[name])
            return create(**values)
        except (TypeError, ValueError, AttributeError):
            return None

    def build(record: Any) -> Message:
        if descriptor.full_name == _TIMESTAMP and isinstance(record, datetime):
            since = (record if record.tzinfo else record.replace(tzinfo=UTC)) - _EPOCH
            nanos = getattr(record, "nanos", None) or since.microseconds * 1000
            record = {"seconds": since // timedelta(seconds=1), "nanos": nanos}
        if type(record) is not dict and not isinstance(record, Mapping):
            raise Misfit(f"a {descriptor.full_name} must be a dict")
        for oneof in oneofs:
            if sum(record.get(field.name) is not None for field in oneof.fields) > 1:
                raise Misfit(f"more than one field of `{oneof.full_name}` is set")
        if (message := attempt(record)) is not None:
            return message
        name = next(name for name, value in record.items() if attempt({name: value}) is None)
        if name not in descriptor.fields_by_name:
            raise Misfit(f"it has a field that {descriptor.full_name} lacks")
        raise Misfit(f"`{descriptor.full_name}.{name}` has the wrong type or is out of range")

    known[descriptor.full_name] = build
    converted = {field.name: how for field in descriptor.fields if (how := _for_field(field, for_one))}
    return build
