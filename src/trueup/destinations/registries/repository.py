"""Lay out what was pulled from a registry as contracts that `sync` accepts and `publish` finds unchanged."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import DecodeError, json

from trueup.contracts.definition import read_contract
from trueup.contracts.governance import Governance
from trueup.contracts.labels import FIELDS
from trueup.contracts.model import DEFAULT_GROUP, MAX_SCHEMA_ID
from trueup.contracts.steps import judge_as_new
from trueup.destinations.model import Pulled
from trueup.destinations.registries.editions import can_be_stated
from trueup.destinations.registries.meanings import SCHEMA_TYPES, readable
from trueup.destinations.registries.names import import_paths, slug, unique
from trueup.documents.problems import Refused
from trueup.documents.reading import Document
from trueup.documents.writing import to_yaml

_SUFFIXES = {"AVRO": ".avsc", "JSON": ".json", "PROTOBUF": ".proto"}


@dataclass(frozen=True)
class FoundVersion:
    name: str
    id: int
    type: str
    text: str
    imports: Mapping[str, str] = field(default_factory=dict)  # at any depth, by the name of the reference


@dataclass(frozen=True)
class Found:
    """One subject or artifact."""

    name: str  # as the registry calls it
    group: str
    artifact: str
    versions: Sequence[FoundVersion]  # the oldest first
    compatibility: str
    labels: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, Any] = field(default_factory=dict)  # more keys for its document


def repository_of(contracts: Iterable[Found], warnings: Iterable[str] = ()) -> Pulled:
    pulled = Pulled(warnings=list(warnings))
    folders: set[str] = set()
    ids: set[int] = set()
    for found in contracts:
        group = "" if found.group == DEFAULT_GROUP else f"{slug(found.group)}."
        folder = unique(group + slug(found.artifact), folders)
        try:
            pulled.files |= _files_of(found, folder, ids, pulled.warnings)
            pulled.resources += 1
        except Refused as refusal:
            pulled.warnings.append(f"{found.name} is left out: {refusal.problems[0].message}")
    return pulled


def _files_of(found: Found, folder: str, ids: set[int], warnings: list[str]) -> dict[str, str]:
    """The files for as many of its newest versions as make a valid contract. The registry keeps the rest."""
    start, cause = 0, ""
    while True:
        versions = found.versions[start:]
        try:
            files, kept_ids = _valid_files(found, versions, folder, ids)
            break
        except Refused as refusal:
            if (start := _start_after(refusal, start)) >= len(found.versions):
                raise
            cause = refusal.problems[0].message
    if start:
        warnings.append(f"{found.name}: the versions before {versions[0].name} are left out: {cause}")
    if shared := [each.name for each in versions if kept_ids.get(each.name) is None]:
        warnings.append(
            f"{found.name}: version {', '.join(shared)} gets an id of trueup's own in the workspace, where "
            "two versions cannot share one; the registry's id stays as it is"
        )
    ids.update(kept_ids.values())
    return files


def _start_after(refusal: Refused, start: int) -> int:
    """Past the newest version that is itself at fault, or else past the oldest."""
    at_fault = (re.match(r"versions\[(\d+)\]", problem.location) for problem in refusal.problems)
    return start + max([1, *(int(found[1]) for found in at_fault if found)])


def _valid_files(
    found: Found, versions: Sequence[FoundVersion], folder: str, taken: set[int]
) -> tuple[dict[str, str], dict[str, int]]:
    path, kind = f"contracts/{folder}.yaml", versions[-1].type
    files: dict[str, str] = {}
    ids: dict[str, int] = {}
    entries, names = [], set[str]()
    for version in versions:
        entry = _entry(version, f"schemas/{folder}/{unique('v' + slug(version.name), names)}", files)
        if 0 < version.id <= MAX_SCHEMA_ID and version.id not in taken and version.id not in ids.values():
            entry["globalId"] = ids[version.name] = version.id
        entries.append(entry)
    data = {"kind": "Contract", "groupId": found.group, "artifactId": found.artifact, "artifactType": kind}
    data |= {**found.fields, "compatibility": found.compatibility, **_described(found.labels)}
    if kind not in SCHEMA_TYPES or any(version.type != kind for version in versions):
        message = "a contract's versions are all AVRO, all JSON or all PROTOBUF"
        raise Refused(Document(path, data).problem((), "schema_invalid", message))

    def judged(document: Document) -> str:
        contract, proven, _ = read_contract(
            document, lambda name: files[name].encode() if name in files else None
        )
        if faults := [each for each in judge_as_new(contract, Governance(), proven) if each.refuses]:
            positions = {version.name: at for at, version in enumerate(versions)}
            # In a chain of neighbours, every version before a break has to go.
            chained = not found.compatibility.endswith("_TRANSITIVE")
            at = [("versions", positions[each.version or versions[0].name] * chained) for each in faults]
            raise Refused(
                *(document.problem(where, f.code, f.message) for where, f in zip(at, faults, strict=True))
            )
        return to_yaml(document.data)

    try:
        text = judged(Document(path, {**data, "versions": entries}))
    except Refused:
        if kind != "JSON":
            raise
        text = judged(Document(path, {**data, "compatibilityPolicy": "LENIENT", "versions": entries}))
    return {path: text, **files}, ids


def _entry(version: FoundVersion, base: str, files: dict[str, str]) -> dict[str, Any]:
    """Adds its files. One that has imports gets a folder, since the next version's may differ."""
    kind, paths = version.type, import_paths(version.type, version.imports)
    stems = {posixpath.splitext(path)[0].lower() for path in paths.values()}
    main = (f"{base}/{unique('schema', stems)}" if paths else base) + _SUFFIXES.get(kind, "")
    imports = {f"{base}/{path}": _laid_out(kind, version.imports[name]) for name, path in paths.items()}
    files |= {main: _laid_out(kind, version.text), **imports}
    entry: dict[str, Any] = {"version": version.name, "content": f"../{main}"}
    return entry | {"imports": [f"../{path}" for path in imports]} if imports else entry


def _laid_out(schema_type: str, text: str) -> str:
    """Registries minify. Keys keep their order, which some clients' lookups depend on."""
    try:
        is_minified = schema_type != "PROTOBUF" and "\n" not in text.strip()
        return json.format(text) + "\n" if is_minified else readable(schema_type, text)
    except (DecodeError, RecursionError):
        return text


def _described(labels: Mapping[str, str]) -> dict[str, Any]:
    stated = {key: value for key, value in labels.items() if can_be_stated(key, value)}
    plain = {key: value for key, value in stated.items() if key not in FIELDS}
    metadata = {FIELDS[key]: value for key, value in stated.items() if key in FIELDS}
    return {key: value for key, value in (("labels", plain), ("metadata", metadata)) if value}
