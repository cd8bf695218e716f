"""A version's schema as a registry's client fetches it. Every role may.

Avro and JSON Schema are one text, with their imports written out. Protobuf has no such form, so each file
that a version imports is served as a version of its own, named `SCHEMA_ID~NUMBER`.
"""

import re

from msgspec import Struct

from trueup.contracts.definition import schema_of
from trueup.contracts.model import Contract, Version, group_named
from trueup.contracts.schemas.serving import Served, served
from trueup.services import contracts
from trueup.services.errors import NotFound
from trueup.services.session import Session

IMPORT = r"([0-9]{1,10})~([0-9]{1,6})"


class Reference(Struct, rename="camel"):
    """The version to fetch for the import `name`."""

    group_id: str
    artifact_id: str
    version: str
    name: str


class Content(Struct):
    artifact_type: str
    text: str
    references: list[Reference] = []
    imported: dict[str, str] = {}  # the text of every file that it needs, at any depth, by import name


def of_version(session: Session, *, group_id: str, artifact_id: str, version: str) -> Content:
    if not (imported := re.fullmatch(IMPORT, version)):
        contract = contracts.get_definition(session, group_id=group_id, artifact_id=artifact_id)
        return _content(contract, contracts.version_in(contract, version))
    contract = contracts.by_schema_id(session, schema_id=int(imported[1]))
    if (contract.group_id, contract.artifact_id) == (group_named(group_id), artifact_id):
        main = _served(contract, contract.versions[0])
        for number, (_, file) in enumerate(sorted(main.imported().items())):
            if number == int(imported[2]):
                return _of_file(contract, contract.versions[0], main, file)
    raise NotFound("version_not_found", "this contract has no such import")


def of_schema_id(session: Session, *, schema_id: int) -> Content:
    contract = contracts.by_schema_id(session, schema_id=schema_id)
    return _content(contract, contract.versions[0])


def of_hash(session: Session, *, sha256: str) -> Content:
    return of_schema_id(
        session, schema_id=contracts.by_content_hash(session, sha256=sha256.lower()).global_id
    )


def _content(contract: Contract, version: Version) -> Content:
    main = _served(contract, version)
    return _of_file(contract, version, main, main)


def _served(contract: Contract, version: Version) -> Served:
    return served(schema_of(contract, version)) if version.files else Served(version.content)


def _of_file(contract: Contract, version: Version, main: Served, file: Served) -> Content:
    numbers = {name: number for number, name in enumerate(sorted(main.imported()))}
    references = [
        Reference(contract.group_id, contract.artifact_id, f"{version.global_id}~{numbers[name]}", name)
        for name in file.references
    ]
    imported = {name: each.text for name, each in file.imported().items()}
    return Content(contract.artifact_type, file.text, references, imported)
