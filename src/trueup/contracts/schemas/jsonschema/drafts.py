"""The drafts of JSON Schema: where each keeps its subschemas, and which keywords it knows."""

import re
from collections.abc import Iterator
from typing import Any

from trueup.documents.problems import Location

URIS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2019: "https://json-schema.org/draft/2019-09/schema",
    2020: "https://json-schema.org/draft/2020-12/schema",
}
REFS = ("$ref", "$dynamicRef", "$recursiveRef")
# Keywords whose subschemas describe the same value as the schema that holds them.
IN_PLACE = {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}

_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
_HOLDERS = {
    *IN_PLACE,
    *_BY_NAME,
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
_SINCE = {
    **dict.fromkeys(("const", "contains", "propertyNames"), 6),
    **dict.fromkeys(("if", "then", "else"), 7),
    **dict.fromkeys(("dependentRequired", "dependentSchemas", "minContains", "maxContains"), 2019),
    **dict.fromkeys(("unevaluatedItems", "unevaluatedProperties"), 2019),
    "prefixItems": 2020,
}
_ALWAYS = {
    *("type", "enum", "multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "pattern", "format", "contentEncoding", "contentMediaType"),
    *("items", "additionalItems", "minItems", "maxItems", "uniqueItems"),
    *("properties", "patternProperties", "additionalProperties", "required", "dependencies"),
    *("minProperties", "maxProperties", "allOf", "anyOf", "oneOf", "not", "$ref"),
}
_DECLARED = re.compile(r"https?://json-schema\.org/draft(?:-0([467])|/(2019|2020)-\d\d)/")


def declared(schema: Any) -> int | None:
    found = _DECLARED.match(str(schema.get("$schema"))) if isinstance(schema, dict) else None
    return int(found[1] or found[2]) if found else None


def in_force(schema: dict[str, Any], draft: int) -> dict[str, Any]:
    """The keywords of `schema` that limit a value under `draft`."""
    if draft <= 7 and "$ref" in schema:
        return {"$ref": schema["$ref"]}
    return {key: value for key, value in schema.items() if key in _ALWAYS or _SINCE.get(key, 9999) <= draft}


def subschemas(schema: dict[str, Any]) -> Iterator[tuple[Location, dict[str, Any]]]:
    """The schemas directly inside `schema`, but for `true` and `false`."""
    for key, value in schema.items():
        if key not in _HOLDERS:
            continue
        if isinstance(value, list):
            yield from (((key, index), item) for index, item in enumerate(value) if isinstance(item, dict))
        elif isinstance(value, dict) and key in _BY_NAME:
            yield from (((key, name), item) for name, item in value.items() if isinstance(item, dict))
        elif isinstance(value, dict):
            yield (key,), value
