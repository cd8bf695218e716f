"""The outline of a platform contract."""

from collections.abc import Iterator
from typing import Any

from trueup.contracts.outlines.model import ALWAYS, Described, Part
from trueup.contracts.platform.model import Field, Platform


def fields(platform: Platform) -> Iterator[Described]:
    rows = platform.rows()
    for record in platform.records:
        for field in record.fields:
            key = {"primary key": ""} if field.name in record.primary_key else {}
            yield _described(record.name, field, "a record", key)
    for projection in platform.projections:
        name = projection.name
        for field in projection.parameters:
            yield _described(name, field, "parameters", {})
        for field, column in zip(rows[name].fields, projection.fields, strict=True):
            origin = {"from": f"{projection.source}.{column.origin}"}
            yield _described(name, field, "a projection", origin)


def parts(platform: Platform) -> Iterator[Part]:
    holds = [each.name for each in platform.records] + [each.name for each in platform.projections]
    yield Part("contract", "", _stated(description=platform.description), holds)
    for record in platform.records:
        facts = _stated(primaryKey=list(record.primary_key), description=record.description)
        yield Part("record", record.name, facts, [field.name for field in record.fields])
        for field in record.fields:
            yield Part("field", f"{record.name}.{field.name}", _facts(field, nullable=field.nullable))
    for projection in platform.projections:
        name = projection.name
        facts = _stated(
            source=projection.source, cardinality=projection.cardinality, description=projection.description
        )
        members = [each.name for each in projection.fields] + [each.name for each in projection.parameters]
        yield Part("projection", name, facts, members)
        for column in projection.fields:
            facts = {"from": column.origin} | _stated(description=column.description)
            yield Part("field", f"{name}.{column.name}", facts)
        for field in projection.parameters:
            yield Part("parameter", f"{name}.{field.name}", _facts(field, required=not field.nullable))


def _described(holder: str, field: Field, within: str, details: dict[str, str]) -> Described:
    details = details | _stated(semanticType=field.semantic_type)
    required = "" if field.nullable else ALWAYS
    return Described(f"{holder}.{field.name}", str(field.type), required, within, details, field.description)


def _facts(field: Field, **need: bool) -> dict[str, Any]:
    stated = _stated(semanticType=field.semantic_type, description=field.description)
    return {"type": str(field.type), **need, **stated}


def _stated(**facts: Any) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value}
