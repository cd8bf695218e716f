"""Build an Avro, JSON Schema or Protobuf contract from what was written."""

import posixpath
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count, pairwise
from typing import cast

from msgspec import structs

from trueup.contracts.document import (
    ArtifactShape,
    ExternalTags,
    NewVersionShape,
    VersionShape,
    contract_shape,
)
from trueup.contracts.faults import faults, unencryptable_fields
from trueup.contracts.model import Contract, Metadata, Proven, Tags, Version, fingerprint, schema_id
from trueup.contracts.rules.model import NO_RULES
from trueup.contracts.schemas.compatibility import incompatibilities
from trueup.contracts.schemas.files import ListFolder, no_listing
from trueup.contracts.schemas.loading import load_bundle, parse_schema
from trueup.contracts.schemas.model import SCHEMA_INVALID, Bundle, Mode, Policy, Schema, SchemaType
from trueup.contracts.schemas.tags import inline_tags
from trueup.documents.problems import SHAPE_INVALID, Location, Problem, Refused, spell
from trueup.documents.reading import Document

ReadFile = Callable[[str], bytes | None]


def read_contract(
    document: Document, read_file: ReadFile, list_folder: ListFolder = no_listing
) -> tuple[Contract, Proven, list[Problem]]:
    """Also returns warnings. Raises `Refused` with every problem."""
    shape = contract_shape(document)
    contract = artifact_from(shape)
    problems = list(_repeated_versions(shape.versions, document))
    versions, schemas, group = [], [], None
    for index, entry in enumerate(shape.versions):
        group = entry.compatibility_group or group
        ruleset = entry.ruleset.stored() if entry.ruleset else NO_RULES
        try:
            at = "versions", index, "content"
            schema = read_schema(shape.artifact_type, entry, at, document, read_file, list_folder)
            version = version_from(contract, entry.version, schema)
        except Refused as refusal:
            problems += refusal.problems
            schema, version = None, Version(entry.version, "", "", 0)
        global_id = entry.global_id or version.global_id
        versions.append(
            structs.replace(version, global_id=global_id, compatibility_group=group, ruleset=ruleset)
        )
        schemas.append(schema)
    contract = structs.replace(contract, versions=tuple(versions))
    problems += [document.problem(*fault) for fault in faults(contract, schemas.__getitem__)]
    if problems:
        raise Refused(*dict.fromkeys(problems))
    parsed = [schema for schema in schemas if schema]
    warnings = [document.problem(*doubt) for doubt in unencryptable_fields(contract, parsed)]
    return contract, _neighbours_that_fit(contract, parsed), warnings


def misfits(contract: Contract, older: Version, its_schema: Schema, new_schema: Schema) -> list[str]:
    mode, policy = cast(Mode, contract.compatibility), cast(Policy, contract.compatibility_policy)
    return incompatibilities(mode, new_schema, [(older.version, its_schema)], policy)


def posted_version(contract: Contract, shape: NewVersionShape) -> Version:
    """The version that a request would add to `contract`. Raises `Refused`."""
    taken = {version.version for version in contract.versions}
    name = shape.version or next(name for name in map(str, count(len(taken) + 1)) if name not in taken)
    files = {path: text.encode() for path, text in shape.references.items()}
    schema = parse_schema(
        cast(SchemaType, contract.artifact_type), "content", shape.content, files.get, [*files]
    )
    return structs.replace(
        version_from(contract, name, schema),
        compatibility_group=shape.compatibility_group or contract.compatibility_group,
        ruleset=shape.ruleset.stored() if shape.ruleset else NO_RULES,
    )


def check(contract: Contract) -> None:
    """Raises `Refused` if its tags or rules are wrong. For a contract that did not come from a file."""
    found = faults(contract, cache(lambda position: schema_of(contract, contract.versions[position])))
    if problems := [Problem(location=spell(at), code=code, message=why) for at, code, why in found]:
        raise Refused(*problems)


def artifact_from(shape: ArtifactShape) -> Contract:
    return Contract(
        shape.group_id,
        shape.artifact_id,
        shape.artifact_type,
        name=shape.name,
        description=shape.description,
        labels=shape.labels or {},
        subjects=tuple(sorted(set(shape.subjects or ()))),
        compatibility=shape.compatibility,
        compatibility_policy=shape.compatibility_policy,
        metadata=shape.metadata.stored() if shape.metadata else Metadata(),
        tags=tags_from(shape.tags or {}),
        ruleset=shape.ruleset.stored() if shape.ruleset else NO_RULES,
    )


def tags_from(written: ExternalTags) -> Tags:
    return {path: sorted(set(tags)) for path, tags in sorted(written.items()) if tags}


def fingerprint_of(schema: Schema) -> str:
    return fingerprint([schema.type, schema.normalised])


def version_from(contract: Contract, name: str, schema: Schema) -> Version:
    bundle, meaning = schema.bundle, fingerprint_of(schema)
    global_id = schema_id(contract.group_id, contract.artifact_id, name, meaning)
    tags = inline_tags(schema)
    return Version(
        name, bundle.text, meaning, global_id, bundle.path, bundle.files, bundle.imports, tags=tags
    )


def bundle_of(contract: Contract, version: Version) -> Bundle:
    kind = cast(SchemaType, contract.artifact_type)
    return Bundle(kind, version.content, version.path, version.files, version.imports)


def schema_of(contract: Contract, version: Version) -> Schema:
    """Raises `Refused` only if the stored text was damaged."""
    return load_bundle(bundle_of(contract, version))


def _neighbours_that_fit(contract: Contract, schemas: list[Schema]) -> Proven:
    """The pairs of neighbouring versions that are compatible, so that planning need not parse them again."""
    return frozenset(
        (older.fingerprint, newer.fingerprint)
        for (older, newer), parsed in zip(pairwise(contract.versions), pairwise(schemas), strict=True)
        if older.compatibility_group == newer.compatibility_group and not misfits(contract, older, *parsed)
    )


def _repeated_versions(entries: list[VersionShape], document: Document) -> Iterator[Problem]:
    first_use: dict[str, int] = {}
    for index, entry in enumerate(entries):
        if first_use.setdefault(entry.version, index) != index:
            message = f"the version {entry.version} is listed twice"
            yield document.problem(("versions", index, "version"), SHAPE_INVALID, message)


def read_schema(
    kind: SchemaType,
    entry: VersionShape,
    where: Location,
    document: Document,
    read_file: ReadFile,
    list_folder: ListFolder,
) -> Schema:
    """`where` is the key that names the file, and `imports` stands beside it."""

    def find(name: str, *at: str | int) -> tuple[str, bytes]:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(document.path), name))
        outside = name.startswith("/") or path.partition("/")[0] == ".."
        content = None if outside else read_file(path)
        if content is None:
            cause = "this path leads outside the source" if outside else _missing(name, path)
            message = f"{cause}; name the schema's file, relative to this one"
            raise Refused(document.problem(at, SCHEMA_INVALID, message))
        return path, content

    path, content = find(entry.content, *where)
    imports = [find(name, *where[:-1], "imports", at)[0] for at, name in enumerate(entry.imports or ())]
    try:
        return parse_schema(kind, path, content, read_file, imports, list_folder)
    except Refused as refusal:
        user = f" (used by {document.path})"
        raise Refused(*(structs.replace(p, message=p.message + user) for p in refusal.problems)) from None


def _missing(name: str, path: str) -> str:
    is_schema = name.lstrip().startswith("{") or "\n" in name
    return "a schema cannot be written here" if is_schema else f"there is no file {path}"
