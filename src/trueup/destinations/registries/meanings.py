"""A digest of what a schema means, which a registry's reprint of it leaves as it is.

Registries minify, sort keys, shorten names and drop comments, so neither texts nor fingerprints compare.
"""

from collections.abc import Mapping
from typing import Any, cast

from trueup.contracts.model import fingerprint
from trueup.contracts.schemas.matching import Sent
from trueup.contracts.schemas.model import Schema, SchemaType
from trueup.destinations.registries.names import import_paths
from trueup.documents.problems import Refused

SCHEMA_TYPES = ("AVRO", "JSON", "PROTOBUF")


def meaning_of(schema: Schema) -> str:
    if schema.type == "PROTOBUF":
        from trueup.contracts.schemas.protobuf.lookup import meanings
        from trueup.destinations.registries.annotations import annotations

        return _digest(repr(_in_order(meanings(schema.native.file))), *annotations(schema.native))
    if schema.type == "AVRO":
        from trueup.contracts.schemas.avro.lookup import meaning

        return _digest(schema.type, meaning(schema.native, annotated=True))
    return _digest(schema.type, schema.normalised)


def meaning_of_text(schema_type: str, text: str, imports: Mapping[str, str]) -> str:
    """The meaning of a registry's copy. One that trueup cannot read matches no schema of git's."""
    try:
        if schema_type in SCHEMA_TYPES:
            paths = import_paths(schema_type, imports)
            texts = {paths[name]: readable(schema_type, each) for name, each in imports.items()}
            return meaning_of(Sent(readable(schema_type, text), texts).parsed(cast(SchemaType, schema_type)))
    except Refused:
        pass
    return _digest("unreadable", text)


def readable(schema_type: str, text: str) -> str:
    if schema_type != "PROTOBUF":
        return text
    from trueup.contracts.schemas.protobuf.lookup import for_protoc

    return for_protoc(text)


def _digest(*parts: Any) -> str:
    return fingerprint(parts)[:20]


def _in_order(value: Any) -> Any:
    if isinstance(value, dict):
        return [(key, _in_order(value[key])) for key in sorted(value)]
    return [_in_order(each) for each in value] if isinstance(value, list | tuple) else str(value)
