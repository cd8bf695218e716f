"""A platform contract once it has been read and found sound.

A version's fingerprint is a digest of these structs, so a field that is added to them needs a default.
"""

import graphlib

import msgspec
from msgspec import Struct

from trueup.contracts.platform.types import Type

GROUP = "platform"


class Field(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A field of a record or a projection, or a parameter; an optional parameter is nullable."""

    name: str
    type: Type
    nullable: bool = False
    semantic_type: str = ""
    description: str = ""


class Record(Struct, frozen=True, omit_defaults=True, rename="camel"):
    name: str
    fields: tuple[Field, ...]
    primary_key: tuple[str, ...] = ()
    description: str = ""


class Column(Struct, frozen=True, omit_defaults=True):
    """A field of a projection's source, under the name that the projection gives it."""

    name: str
    origin: str = msgspec.field(name="from")
    description: str = ""


class Projection(Struct, frozen=True, omit_defaults=True):
    name: str
    source: str
    cardinality: str  # "one" or "many"
    fields: tuple[Column, ...]
    parameters: tuple[Field, ...] = ()
    description: str = ""

    @property
    def path(self) -> str:
        return f"/projections/{self.name}"

    @property
    def reply(self) -> Type:
        """What a call returns, in terms of `Platform.rows`."""
        return Type("record", ("array",) if self.cardinality == "many" else (), self.name)


class Platform(Struct, frozen=True, omit_defaults=True):
    name: str
    version: str = msgspec.field(name="schemaVersion")
    records: tuple[Record, ...]
    projections: tuple[Projection, ...] = ()
    description: str = ""

    @property
    def major(self) -> int:
        return version_parts(self.version)[0]

    def rows(self) -> dict[str, Record]:
        """All that has a wire form, by name: each record after those it holds, then the projections."""
        records = {record.name: record for record in self.records}
        rows = {name: records[name] for name in holding_order(self.records)}
        sources = {record.name: {field.name: field for field in record.fields} for record in self.records}
        for projection in self.projections:
            source = sources[projection.source]
            fields = tuple(_as_field(column, source[column.origin]) for column in projection.fields)
            rows[projection.name] = Record(projection.name, fields, description=projection.description)
        return rows


def _as_field(column: Column, origin: Field) -> Field:
    description = column.description or origin.description
    return msgspec.structs.replace(origin, name=column.name, description=description)


def holding_order(records: tuple[Record, ...]) -> list[str]:
    """The records' names, each after those that it holds. Raises `graphlib.CycleError`."""
    held = {record.name: [f.type.record for f in record.fields if f.type.record] for record in records}
    return list(graphlib.TopologicalSorter(held).static_order())


def version_parts(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
