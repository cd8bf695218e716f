"""A version's schema and the files that it imports, as a person reads and saves them."""

from posixpath import basename

import msgspec
from msgspec import Struct

from trueup.contracts.merging import KEEP_EVERY_VERSION
from trueup.contracts.model import Contract, Version
from trueup.services.errors import NotFound

_SUFFIXES = {"AVRO": ".avsc", "PROTOBUF": ".proto", "ODCS": ".odcs.json"}


class SchemaFile(Struct):
    path: str  # empty for the schema's own
    name: str  # to save it under
    text: str


def file_of(contract: Contract, version: Version, path: str = "") -> SchemaFile:
    """As it was written. A document that is stored as data is laid out as JSON."""
    if path:
        if path not in version.files:
            raise NotFound("file_not_found", f"version {version.version} imports no such file")
        return SchemaFile(path, basename(path), version.files[path])
    suffix = _SUFFIXES.get(contract.artifact_type, ".json")
    text = laid_out(version.content) if contract.artifact_type in KEEP_EVERY_VERSION else version.content
    return SchemaFile("", f"{contract.artifact_id}-{version.version}{suffix}", text)


def laid_out(text: str) -> str:
    """JSON on one line can be neither read nor compared."""
    try:
        return text if "\n" in text.strip() else msgspec.json.format(text, indent=2)
    except msgspec.DecodeError:
        return text
