"""A version's schema in its format's own words, for a person to read and to compare.

Each format's module has `fields`, by the path that data has, and `parts`, by where the schema declares them.
"""

from msgspec import DecodeError, json

from trueup.contracts.definition import schema_of
from trueup.contracts.model import Contract, Version
from trueup.contracts.odcs.stored import ARTIFACT_TYPE as ODCS
from trueup.contracts.outlines import avro, jsonschema, odcs, platform, protobuf
from trueup.contracts.outlines.model import Described, Part
from trueup.contracts.platform.document import ARTIFACT_TYPE as PLATFORM
from trueup.contracts.platform.document import platform_of
from trueup.contracts.schemas.tags import has_path
from trueup.documents.problems import Refused

_FIELDS = {"AVRO": avro.fields, "JSON": jsonschema.fields, "PROTOBUF": protobuf.fields}
_PARTS = {"AVRO": avro.parts, "JSON": jsonschema.parts, "PROTOBUF": protobuf.parts}


def classifications_of(contract: Contract, version: Version) -> dict[str, str]:
    """By path. Only ODCS classifies single fields."""
    if contract.artifact_type != ODCS or '"classification"' not in version.content:
        return {}
    fields = fields_of(contract, version)
    return {
        it.path: word
        for it in fields
        if (word := it.details.get("classification")) not in (None, "null", '""')
    }


def fields_of(contract: Contract, version: Version) -> list[Described]:
    """In the schema's order. There are none if an edit in SQL has damaged its text."""
    tags = contract.field_tags(version)
    try:
        if contract.artifact_type == ODCS:
            fields = list(odcs.fields(json.decode(version.content)))
        elif contract.artifact_type == PLATFORM:
            fields = list(platform.fields(platform_of(version)))
        else:
            schema = schema_of(contract, version)
            fields = list(_FIELDS[contract.artifact_type](schema))
            # A tag may sit on what is no field of its own, such as the items of a list.
            unlisted = sorted(tags.keys() - {field.path for field in fields})
            fields += (Described(path, "") for path in unlisted if has_path(schema, path))
    except (Refused, DecodeError):
        return []
    for field in fields:
        field.tags = tags.get(field.path, [])
    return fields


def parts_of(contract: Contract, version: Version) -> list[Part] | None:
    """None if an edit in SQL has damaged its text."""
    try:
        if contract.artifact_type == ODCS:
            return list(odcs.parts(json.decode(version.content)))
        if contract.artifact_type == PLATFORM:
            return list(platform.parts(platform_of(version)))
        return list(_PARTS[contract.artifact_type](schema_of(contract, version)))
    except (Refused, DecodeError):
        return None


def terms_of(contract: Contract, version: Version) -> odcs.Terms | None:
    """Its tables, servers and service levels. None unless it is an ODCS file."""
    try:
        return odcs.terms(json.decode(version.content)) if contract.artifact_type == ODCS else None
    except DecodeError:
        return None
