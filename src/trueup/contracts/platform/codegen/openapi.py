"""The HTTP binding of the projections, as OpenAPI 3.1."""

from trueup.contracts.platform.codegen.jsonschema import (
    Schema,
    as_file,
    definitions,
    given,
    object_schema,
    type_schema,
)
from trueup.contracts.platform.codegen.text import origin
from trueup.contracts.platform.model import Platform, Projection

_PREFIX = "#/components/schemas/"


def generate(platform: Platform) -> str:
    return as_file(
        {
            "openapi": "3.1.0",
            "x-comment": origin(platform),
            "info": {
                "title": platform.name,
                "version": platform.version,
                **given(description=platform.description),
            },
            "paths": {
                projection.path: {"post": _operation(projection)} for projection in platform.projections
            },
            "components": {"schemas": definitions(platform, _PREFIX)},
        }
    )


def _operation(projection: Projection) -> Schema:
    found = "The rows" if projection.cardinality == "many" else "The row"
    responses: Schema = {"200": {"description": found, **_json(type_schema(projection.reply, _PREFIX))}}
    if projection.cardinality == "one":
        responses["404"] = {"description": "There is no such row"}
    return {
        "operationId": projection.name,
        **given(description=projection.description),
        "requestBody": {"required": True, **_json(object_schema(projection.parameters, _PREFIX))},
        "responses": responses,
    }


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
