"""Find which stored schema a client means. Clients parse a schema and print it again before they send it."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, TypeVar

from msgspec import structs

from trueup.contracts.schemas.json_text import canonical, read_json
from trueup.contracts.schemas.loading import load_bundle
from trueup.contracts.schemas.model import Bundle, Schema, SchemaType
from trueup.contracts.schemas.serving import served
from trueup.documents.problems import Refused

T = TypeVar("T")

# From the closest: the same but for layout; but for spelling; but for docs, tags and other annotations.
SAME_TEXT, SAME_MEANING, SAME_DATA, DIFFERENT = range(4)


class Sent:
    """A client's schema, and the texts that its references name. Other imports are the stored schema's."""

    def __init__(self, text: str, imports: Mapping[str, str] | None = None) -> None:
        self.text, self.imports = text, dict(imports or {})
        self._parsed: dict[tuple[object, ...], Schema | Refused] = {}
        self._meaning = cache(_meaning)

    def closest(self, candidates: Iterable[tuple[T, Schema]]) -> T | None:
        """The candidate whose schema is closest to this one; the first, in a tie. None if all differ."""
        best, found = DIFFERENT, None
        for candidate, schema in candidates:
            with suppress(Refused):
                if (distance := self._distance(schema)) < best:
                    best, found = distance, candidate
            if best == SAME_TEXT:
                break
        return found

    def parsed(self, schema_type: SchemaType, beside: Schema | None = None) -> Schema:
        """Raises `Refused`."""
        return self._load(self._bundle(schema_type, self.text, beside))

    @cached_property
    def descriptor(self) -> Any:
        """None unless the text is a Protobuf descriptor in base64."""
        from trueup.contracts.schemas.protobuf.lookup import as_descriptor

        return as_descriptor(self.text)

    @cached_property
    def _canonical(self) -> str:
        return canonical(read_json("", self.text).data)

    def _distance(self, stored: Schema) -> int:
        if stored.type == "PROTOBUF":
            return self._protobuf_distance(stored)
        as_written = self._canonical == canonical(json.loads(stored.bundle.text))
        if as_written and not self.imports:
            return SAME_TEXT
        sent = self.parsed(stored.type, stored)
        if sent.normalised == stored.normalised:
            return SAME_TEXT
        if stored.type == "JSON":
            # The written-out form holds the paths of the imported files, which a client does not know.
            same_files = _as_data(self.imports.values()) == _as_data(stored.bundle.files.values())
            return SAME_TEXT if as_written and same_files else DIFFERENT
        for distance, annotated in ((SAME_MEANING, True), (SAME_DATA, False)):
            if self._meaning(sent, annotated) == _meaning(stored, annotated):
                return distance
        return DIFFERENT

    def _protobuf_distance(self, stored: Schema) -> int:
        from trueup.contracts.schemas.protobuf import lookup

        descriptor = self.descriptor
        # A descriptor needs no compiling, but the files that it imports do.
        text = self.text if descriptor is None else stored.bundle.text
        sent = self._load(self._bundle("PROTOBUF", lookup.for_protoc(text), stored))
        theirs, ours = self._meaning(sent), _meaning(stored)
        if descriptor is not None:
            theirs = theirs | {"": lookup.meaning(descriptor)}
        if any(theirs[name] != ours[name] for name in theirs.keys() & ours.keys()):
            return DIFFERENT
        return SAME_TEXT if descriptor is not None or sent.normalised == stored.normalised else SAME_DATA

    def _bundle(self, schema_type: SchemaType, text: str, beside: Schema | None) -> Bundle:
        files = self.imports
        if beside and beside.type == schema_type == "PROTOBUF":
            files = {name: file.text for name, file in served(beside).imported().items()} | files
        elif beside and beside.type == schema_type and not files:
            return structs.replace(beside.bundle, text=text, path=beside.bundle.path or "schema")
        return Bundle(schema_type, text, "schema", files, tuple(files))

    def _load(self, bundle: Bundle) -> Schema:
        """Most versions of a contract import the same files, so the client's text is parsed once."""
        key = bundle.type, bundle.text, bundle.path, *bundle.files.items()
        if key not in self._parsed:
            try:
                self._parsed[key] = load_bundle(bundle)
            except Refused as refusal:
                self._parsed[key] = refusal
        if isinstance(parsed := self._parsed[key], Refused):
            raise parsed
        return parsed


def _meaning(schema: Schema, annotated: bool = False) -> Any:
    """Each format's libraries are slow to load, so they wait until a schema needs them."""
    if schema.type == "PROTOBUF":
        from trueup.contracts.schemas.protobuf.lookup import meanings

        return meanings(schema.native.file)
    from trueup.contracts.schemas.avro.lookup import meaning

    return meaning(schema.native, annotated=annotated)


def _as_data(texts: Iterable[str]) -> set[str]:
    return {canonical(read_json("", text).data) for text in texts}
