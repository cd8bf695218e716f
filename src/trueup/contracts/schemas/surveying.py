"""Sort a folder's files into schemas of whole messages, parts that those import, and everything else."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import Struct, json

from trueup.contracts.schemas.files import ListFolder
from trueup.contracts.schemas.guessing import guess_type
from trueup.contracts.schemas.loading import parse_schema
from trueup.contracts.schemas.model import Schema, SchemaType
from trueup.documents.problems import Problem, Refused
from trueup.documents.reading import read_document

_BY_SUFFIX: dict[str, SchemaType] = {"avsc": "AVRO", "proto": "PROTOBUF"}
_TYPE_NAMES = ("object", "array", "string", "number", "integer", "boolean")


class Found(Struct):
    path: str
    type: SchemaType
    is_open: bool  # a JSON object in it takes properties that it does not declare


class Survey(Struct):
    messages: list[Found] = []
    parts: list[str] = []  # that others import, or that only hold definitions
    problems: list[Problem] = []


def survey(paths: Iterable[str], read_file: Callable[[str], bytes | None], list_folder: ListFolder) -> Survey:
    result, found = Survey(), []
    importers: dict[str, set[str]] = defaultdict(set)
    for path in sorted(paths):
        try:
            if (schema := _parsed(path, read_file, list_folder)) is None:
                continue
        except Refused as refusal:
            result.problems += refusal.problems
            continue
        for imported in schema.bundle.files:
            importers[imported].add(path)
        data = json.decode(schema.normalised)
        if schema.type == "JSON" and _only_defines(data):
            result.parts.append(path)
        else:
            found.append(Found(path, schema.type, schema.type == "JSON" and any(_open_objects(data))))
    for each in found:
        # Of files that import one another, none is only a part.
        if any(each.path not in importers[other] for other in list(importers[each.path])):
            result.parts.append(each.path)
        else:
            result.messages.append(each)
    return result


def _parsed(path: str, read_file: Callable[[str], bytes | None], list_folder: ListFolder) -> Schema | None:
    suffix = path.rpartition(".")[2].lower()
    if suffix not in (*_BY_SUFFIX, "json", "yaml", "yml") or (content := read_file(path)) is None:
        return None
    kind = _BY_SUFFIX.get(suffix) or _type_of_data(path, content)
    return parse_schema(kind, path, content, read_file, (), list_folder) if kind else None


def _type_of_data(path: str, content: bytes) -> SchemaType | None:
    """Examples and settings are kept in JSON and YAML too."""
    try:
        data = read_document(path, content).data
    except Refused:  # the schema's own parser has other limits, and will say what is wrong
        return "JSON" if b"json-schema.org" in content or b'"properties"' in content else None
    if "json-schema.org" in str(data.get("$schema")):
        return "JSON"
    if data.keys() & {"fields", "symbols"} and guess_type(json.encode(data).decode()) == "AVRO":
        return "AVRO"
    if "type" in data:
        return "JSON" if data["type"] in _TYPE_NAMES else None
    return "JSON" if data.keys() & {"properties", "$ref", "allOf", "anyOf", "oneOf", "$defs"} else None


def _only_defines(data: Any) -> bool:
    rest = data.keys() - {"$schema", "$id", "id", "title", "description"}
    return bool(rest) and rest <= {"$defs", "definitions"}


def _open_objects(data: Any) -> Iterator[bool]:
    if isinstance(data, dict):
        closers = data.get("additionalProperties", True), data.get("unevaluatedProperties", True)
        is_object = isinstance(data.get("properties"), dict) or data.get("type") == "object"
        yield is_object and all(closer in (True, {}) for closer in closers)
    for child in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from _open_objects(child)
