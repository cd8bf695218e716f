"""A schema as a stock Confluent client takes it, and as one sends it back."""

import base64
import json
from typing import Any

from msgspec import Struct

from trueup.contracts.schemas.json_text import canonical, read_json
from trueup.contracts.schemas.loading import parse_schema
from trueup.contracts.schemas.model import Schema
from trueup.documents.problems import Refused


class Served(Struct, frozen=True):
    text: str
    references: dict[str, "Served"] = {}  # by import name

    def imported(self) -> dict[str, "Served"]:
        """Every file that it needs, at any depth."""
        found: dict[str, Served] = {}
        importers = [self]
        for importer in importers:
            importers += [other for name, other in importer.references.items() if name not in found]
            found |= importer.references
        return found


def served(schema: Schema, serialized: bool = False) -> Served:
    """Avro and JSON Schema as one text. Protobuf with references: `.proto` texts, or base64 descriptors."""
    if schema.type == "PROTOBUF":
        return _served_file(schema.native.file, schema.native.sources, serialized, {})
    if not schema.bundle.files:
        return Served(schema.bundle.text)
    return Served(json.dumps(schema.native if schema.type == "AVRO" else schema.native.document))


def is_same(schema: Schema, text: str) -> bool:
    """Whether `text`, which a client sent without its imports, is this schema."""
    try:
        if schema.type == "PROTOBUF":
            from trueup.contracts.schemas.protobuf.lookup import is_same_file

            return is_same_file(schema.native, text)
        if canonical(read_json("", text).data) == canonical(json.loads(schema.bundle.text)):
            return True
        return parse_schema(schema.type, "", text).normalised == schema.normalised
    except Refused:
        return False


def _served_file(file: Any, sources: dict[str, Any], serialized: bool, done: dict[str, Served]) -> Served:
    if file.name not in done:
        text = base64.b64encode(file.serialized_pb).decode() if serialized else sources[file.name].text
        needed = [other for other in file.dependencies if other.name in sources]
        references = {other.name: _served_file(other, sources, serialized, done) for other in needed}
        done[file.name] = Served(text, references)
    return done[file.name]
