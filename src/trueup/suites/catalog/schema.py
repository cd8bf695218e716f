"""The JSON Schema of one check, for editors. It allows all that validation allows, and a little more."""

from typing import Any

from trueup.suites.catalog.model import CheckType
from trueup.suites.catalog.types import CHECK_TYPES, DIMENSIONS, ENGINES, KINDS
from trueup.suites.model import MAX_CHECK_NAME, THRESHOLDS


def check_json_schema() -> dict[str, Any]:
    """It holds no `$ref`, so it can be put anywhere inside another schema."""
    threshold = {"type": ["number", "string", "null"], "minimum": 0}
    return {
        "type": "object",
        "required": ["name", "expectation_type"],
        "additionalProperties": False,
        "properties": {
            "name": {"type": "string", "minLength": 1, "maxLength": MAX_CHECK_NAME},
            "expectation_type": {"enum": list(CHECK_TYPES)},
            "kind": {"enum": list(KINDS), "default": "expectation"},
            "engine": {"enum": list(ENGINES), "default": "gx"},
            "config": {"type": ["object", "null"]},
            **dict.fromkeys(THRESHOLDS, threshold),
            "dimension": {"enum": [*DIMENSIONS, None], "description": "Left out, it follows from the type."},
            "enabled": {"type": "boolean", "description": "Left out, the workspace's own switch stays."},
            "source_connection": {
                "type": ["object", "null"],
                "description": "Where a comparison reads its source.",
                "required": ["name"],
                "additionalProperties": False,
                "properties": {
                    "name": {"type": "string", "minLength": 1, "maxLength": 128},
                    "env": {"type": "string", "minLength": 1, "maxLength": 16},
                },
            },
        },
        "allOf": [
            {
                "if": {"properties": {"expectation_type": {"const": name}}, "required": ["expectation_type"]},
                "then": _demands(check_type),
            }
            for name, check_type in CHECK_TYPES.items()
        ],
    }


def _demands(check_type: CheckType) -> dict[str, Any]:
    keys = check_type.known_keys()
    config = {
        "description": check_type.summary,
        "type": "object" if check_type.required else ["object", "null"],
        "properties": {key: {**sort.schema, "description": sort.expected} for key, sort in keys.items()},
        "required": list(check_type.required),
        "additionalProperties": check_type.ignores_unknown_keys,
    }
    needed = {
        "config": bool(check_type.required),
        "kind": check_type.kind != "expectation",
        "engine": "gx" not in check_type.engines,
        "source_connection": check_type.kind == "comparison",
    }
    demands: dict[str, Any] = {
        "required": [field for field, is_needed in needed.items() if is_needed],
        "properties": {
            "kind": {"const": check_type.kind},
            "engine": {"enum": list(check_type.engines)},
            "config": config,
        },
    }
    if check_type.thresholds == "refused":
        demands["properties"] |= {field: {"type": "null"} for field in THRESHOLDS}
    elif check_type.thresholds == "required":
        demands["anyOf"] = [{"required": ["fail_threshold"]}, {"required": ["critical_threshold"]}]
    return demands
