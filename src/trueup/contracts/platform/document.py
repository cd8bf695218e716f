"""Read a `PlatformContract`: resolve its types and references, and refuse what no target could hold."""

import graphlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from trueup.contracts.model import Contract, Metadata, Version, fingerprint, schema_id
from trueup.contracts.platform import shapes, types
from trueup.contracts.platform.model import GROUP, Column, Field, Platform, Projection, Record, holding_order
from trueup.contracts.schemas.model import SCHEMA_INVALID
from trueup.documents.problems import Location, Problem, Refused
from trueup.documents.reading import Document
from trueup.documents.shapes import parse_shape

ARTIFACT_TYPE = "PLATFORM"
# Projections that list no fields multiply what a short file describes.
MAX_PROJECTED_FIELDS = 100_000
MAX_PROBLEMS = 200  # each may search for a name to suggest


def read_platform(document: Document) -> Platform:
    """Raises `Refused`."""
    return _Resolver(document, _shape_of(document)).platform()


def read_contract(document: Document) -> tuple[Contract, list[Problem]]:
    """The document as the registry stores it, and warnings. Raises `Refused`."""
    shape = _shape_of(document)
    resolver = _Resolver(document, shape)
    platform = resolver.platform()
    meaning = fingerprint(replace(platform, version=""))
    # Without `metadata`, which belongs to the contract and changes between versions.
    content = {key: value for key, value in document.data.items() if key != "metadata"}
    version = Version(
        platform.version,
        content=msgspec.json.encode(content).decode(),
        fingerprint=meaning,
        global_id=schema_id(GROUP, platform.name, platform.version, meaning),
    )
    contract = Contract(
        GROUP,
        platform.name,
        ARTIFACT_TYPE,
        description=shape.description,
        metadata=shape.metadata.stored() if shape.metadata else Metadata(),
        versions=(version,),
    )
    return contract, resolver.warnings


def platform_of(version: Version) -> Platform:
    return read_platform(Document("", msgspec.json.decode(version.content)))


def _shape_of(document: Document) -> shapes.PlatformShape:
    try:
        return parse_shape(shapes.PlatformShape, document)
    except Refused as refused:
        raise Refused(*map(_explained, refused.problems)) from None


def _explained(problem: Problem) -> Problem:
    """`{type: map<string,json>}` is valid YAML: a type `map<string` and a key `json>`."""
    if problem.location.endswith(">"):
        return replace(problem, message="inside { } a comma ends the value; put the type in quotes")
    return problem


class _Resolver:
    def __init__(self, document: Document, shape: shapes.PlatformShape) -> None:
        self.document, self.shape = document, shape
        self.fields_of = {record.name: {f.name: f for f in record.fields} for record in shape.records}
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []

    def platform(self) -> Platform:
        shape = self.shape
        names = _places("records", shape.records) + _places("projections", shape.projections)
        self._refuse_repeats("record or projection", names)
        records = tuple(self._record(record, ("records", n)) for n, record in enumerate(shape.records))
        self._refuse_deep_records(records)
        projected = sum(len(p.fields or self.fields_of.get(p.source, ())) for p in shape.projections)
        if projected > MAX_PROJECTED_FIELDS:
            message = f"the projections have more fields than the limit of {MAX_PROJECTED_FIELDS:,}"
            raise Refused(self.document.problem(("projections",), "limit_exceeded", message))
        projections = tuple(self._projection(p, ("projections", n)) for n, p in enumerate(shape.projections))
        if self.problems:
            raise Refused(*sorted(self.problems, key=lambda problem: problem.line or 0))
        return Platform(shape.name, shape.schema_version, records, projections, shape.description or "")

    def _record(self, shape: shapes.RecordShape, at: Location) -> Record:
        self._refuse_repeats("field", _places("fields", shape.fields, at))
        fields = tuple(self._field(f, f.nullable, (*at, "fields", n)) for n, f in enumerate(shape.fields))
        by_name = {field.name: field for field in fields}
        keys = [(name, (*at, "primaryKey", n)) for n, name in enumerate(shape.primary_key)]
        self._refuse_repeats("key field", keys)
        for name, place in keys:
            if name not in by_name:
                self._refuse(place, types.unknown("field", name, by_name))
            elif by_name[name].nullable:
                self._refuse(place, f"`{name}` is part of the primary key, so it cannot be nullable")
        return Record(shape.name, fields, tuple(shape.primary_key), shape.description or "")

    def _projection(self, shape: shapes.ProjectionShape, at: Location) -> Projection:
        if not shape.read_only:
            self._refuse((*at, "readOnly"), "a projection never writes, so `readOnly` cannot be false")
        source = self.fields_of.get(shape.source, {})
        if not source:
            self._refuse((*at, "source"), types.unknown("record", shape.source, self.fields_of))
        columns = [Column(f.name, f.origin or f.name, f.description or "") for f in shape.fields]
        for n, column in enumerate(columns):
            if source and column.origin not in source:
                unknown = types.unknown(f"`{shape.source}` field", column.origin, source)
                self._refuse((*at, "fields", n), unknown)
        self._refuse_repeats("field", _places("fields", shape.fields, at))
        self._refuse_repeats("parameter", _places("parameters", shape.parameters, at))
        parameters = [
            self._field(parameter, not parameter.required, (*at, "parameters", n))
            for n, parameter in enumerate(shape.parameters)
        ]
        fields = tuple(columns or (Column(name, name) for name in source))
        description = shape.description or ""
        return Projection(shape.name, shape.source, shape.cardinality, fields, tuple(parameters), description)

    def _field(self, shape: shapes.TypedShape, nullable: bool, at: Location) -> Field:
        return Field(
            shape.name, self._type(shape, at), nullable, shape.semantic_type or "", shape.description or ""
        )

    def _type(self, shape: shapes.TypedShape, at: Location) -> types.Type:
        try:
            parsed = types.parse_type(shape.type, self.fields_of)
        except ValueError as error:
            self._refuse((*at, "type"), str(error))
            return types.Type("json")  # stands in, so that the rest of the file is still judged
        if parsed.leaf == "decimal":
            return self._decimal(parsed, shape, at)
        for key in ("precision", "scale"):
            if getattr(shape, key) is not None:
                self._refuse((*at, key), f"only a decimal has a `{key}`")
        return parsed

    def _decimal(self, parsed: types.Type, shape: shapes.TypedShape, at: Location) -> types.Type:
        precision = shape.precision or types.DEFAULT_PRECISION
        scale = types.DEFAULT_SCALE if shape.scale is None else shape.scale
        if scale > precision:
            left_out = ", as it is when left out" if shape.scale is None else ""
            self._refuse(
                (*at, "scale"), f"`scale` is {scale}{left_out}, and cannot exceed `precision`, {precision}"
            )
        if precision > types.DEFAULT_PRECISION:
            message = f"C# holds {types.DEFAULT_PRECISION} digits: a C# consumer will refuse a longer value"
            self.warnings.append(self.document.problem((*at, "precision"), "decimal_too_wide", message))
        return replace(parsed, precision=precision, scale=scale)

    def _refuse_deep_records(self, records: tuple[Record, ...]) -> None:
        index = {record.name: n for n, record in enumerate(records)}
        try:
            order = holding_order(records)
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            closing = [field.type.record for field in records[index[cycle[-2]]].fields].index(cycle[-1])
            message = (
                f"a record cannot hold itself, because Arrow has no recursive types: {' > '.join(cycle)}"
            )
            self._refuse(("records", index[cycle[-2]], "fields", closing, "type"), message)
            return
        depths = {"": 0}
        for name in order:
            nesting = [len(f.type.containers) + depths[f.type.record] for f in records[index[name]].fields]
            if max(nesting) > types.MAX_DEPTH:
                at = ("records", index[name], "fields", nesting.index(max(nesting)), "type")
                self._refuse(at, f"the type is nested deeper than the limit of {types.MAX_DEPTH} levels")
                return
            depths[name] = max(nesting) + 1

    def _refuse_repeats(self, what: str, names: list[tuple[str, Location]]) -> None:
        seen = set()
        for name, at in names:
            if name in seen:
                self._refuse(at, f"there is already a {what} named `{name}`")
            seen.add(name)

    def _refuse(self, at: Location, message: str) -> None:
        if len(self.problems) == MAX_PROBLEMS:
            more = self.document.problem(at, SCHEMA_INVALID, f"more problems follow the first {MAX_PROBLEMS}")
            raise Refused(*self.problems, more)
        self.problems.append(self.document.problem(at, SCHEMA_INVALID, message))


def _places(
    key: str,
    parts: Sequence[shapes.RecordShape | shapes.ProjectionShape | shapes.TypedShape | shapes.ColumnShape],
    at: Location = (),
) -> list[tuple[str, Location]]:
    return [(part.name, (*at, key, n)) for n, part in enumerate(parts)]
