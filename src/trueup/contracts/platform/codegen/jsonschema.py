"""The wire form of each record and projection row, as JSON Schema 2020-12."""

import json
from collections.abc import Sequence
from typing import Any

from trueup.contracts.platform.codegen.text import origin
from trueup.contracts.platform.model import Field, Platform, Record
from trueup.contracts.platform.types import Type

Schema = dict[str, Any]


def generate(platform: Platform) -> str:
    return as_file(
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "$comment": origin(platform),
            "title": platform.name,
            **given(description=platform.description),
            "$defs": definitions(platform, "#/$defs/"),
        }
    )


def definitions(platform: Platform, prefix: str) -> dict[str, Schema]:
    return {name: _record(record, prefix) for name, record in platform.rows().items()}


def object_schema(fields: Sequence[Field], prefix: str) -> Schema:
    """It stays open to unknown properties, because a MINOR bump adds some."""
    return {
        "type": "object",
        "properties": {field.name: _field(field, prefix) for field in fields},
        **given(required=[field.name for field in fields if not field.nullable]),
    }


def type_schema(type_: Type, prefix: str) -> Schema:
    schema = {"$ref": prefix + type_.record} if type_.record else type_.leaf_schema()
    for container in reversed(type_.containers):
        is_array = container == "array"
        schema = (
            {"type": "array", "items": schema}
            if is_array
            else {"type": "object", "additionalProperties": schema}
        )
    return schema


def given(**keywords: Any) -> Schema:
    return {keyword.replace("_", "-"): value for keyword, value in keywords.items() if value}


def as_file(data: Schema) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def _record(record: Record, prefix: str) -> Schema:
    annotations = given(description=record.description, x_primary_key=record.primary_key)
    return {"title": record.name, **annotations, **object_schema(record.fields, prefix)}


def _field(field: Field, prefix: str) -> Schema:
    schema = type_schema(field.type, prefix)
    if field.nullable and "type" in schema:
        schema["type"] = [schema["type"], "null"]
    elif field.nullable and "$ref" in schema:
        schema = {"anyOf": [schema, {"type": "null"}]}
    return given(description=field.description, x_semantic_type=field.semantic_type) | schema
