"""Register schemas as a registry's clients do. Members may; `editing` does the writing."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal
from uuid import uuid4

from msgspec import Struct, structs

from trueup import clock
from trueup.contracts.model import Contract, Version
from trueup.contracts.schemas.guessing import guess_type
from trueup.documents.problems import Problem
from trueup.services.errors import Conflict, Invalid, NotFound
from trueup.services.registry import catalog, editing, schemas
from trueup.services.registry.editing import Body, Saved
from trueup.services.registry.schemas import Reference
from trueup.services.session import Session
from trueup.workspace.contracts.versions import VersionSummary

IfExists = Literal["FAIL", "CREATE_VERSION", "FIND_OR_CREATE_VERSION"]

# References are copied in, so a small request could otherwise store any amount.
MOST_IMPORTED_CHARACTERS = 8 * 1024 * 1024


class NewVersion(Struct):
    body: Body  # as `add_version` takes it, less `references`
    references: Sequence[Reference] = ()


class Registered(Struct):
    contract: Contract
    stored: catalog.Artifact | None  # None after the dry run of a creation
    version: VersionSummary | None
    warnings: list[Problem]


def register_artifact(
    session: Session, *, body: Body, first_version: NewVersion | None, if_exists: IfExists, dry_run: bool
) -> Registered:
    """A missing id is made up, and a missing type is guessed from the schema."""
    session.require("member")
    body = {**body, "artifactId": body.get("artifactId") or str(uuid4())}
    version = _with_references(session, first_version) if first_version else None

    def create() -> Registered:
        guessed = {"artifactType": guess_type(version["content"])} if version else {}
        saved = editing.create_contract(session, body=guessed | body, first_version=version, dry_run=dry_run)
        return _registered(session, saved)

    if version is None or if_exists == "FAIL":
        return create()
    with suppress(NotFound):
        return _in_existing(session, body, version, if_exists, dry_run)
    try:
        return create()
    except Conflict:  # another caller made it meanwhile, or its source is about to put it back
        with suppress(NotFound):
            return _in_existing(session, body, version, if_exists, dry_run)
        raise


def register_version(
    session: Session, *, group_id: str, artifact_id: str, version: NewVersion, dry_run: bool
) -> Registered:
    session.require("member")
    body = _with_references(session, version)
    names = {"group_id": group_id, "artifact_id": artifact_id}
    return _registered(session, editing.add_version(session, **names, body=body, dry_run=dry_run))


def _in_existing(
    session: Session, body: Body, version: Body, if_exists: IfExists, dry_run: bool
) -> Registered:
    names = {"group_id": body["groupId"], "artifact_id": body["artifactId"]}
    stored_type = catalog.get_artifact(session, **names).summary.artifact_type
    if body.get("artifactType", stored_type) != stored_type:
        raise Invalid("artifact_type_invalid", f"this contract exists, as {stored_type}")
    if if_exists == "CREATE_VERSION":
        return _registered(session, editing.add_version(session, **names, body=version, dry_run=dry_run))
    return _registered(session, *editing.find_or_add_version(session, **names, body=version, dry_run=dry_run))


def _with_references(session: Session, version: NewVersion) -> Body:
    """The texts are copied, so what happens later to a referenced version cannot change this one."""
    files: dict[str, str] = {}
    size = 0
    for index, reference in enumerate(version.references):
        names = {"group_id": reference.group_id, "artifact_id": reference.artifact_id}
        try:
            content = schemas.of_version(session, **names, version=reference.version)
        except NotFound:
            raise Invalid("reference_invalid", f"references[{index}] names no stored version") from None
        for name, text in [(posixpath.normpath(reference.name), content.text), *content.imported.items()]:
            size += 0 if name in files else len(text)
            if files.setdefault(name, text) != text:
                raise Invalid("reference_invalid", f"references[{index}] gives one name to a second schema")
        if size > MOST_IMPORTED_CHARACTERS:
            raise Invalid("limit_exceeded", "the references are larger than the limit of 8 MB together")
    return {**version.body, "references": files}


def _registered(session: Session, saved: Saved, found: Version | None = None) -> Registered:
    contract, stored = saved.contract, None
    with suppress(NotFound):
        stored = catalog.get_artifact(session, group_id=contract.group_id, artifact_id=contract.artifact_id)
    version = found or contract.latest
    return Registered(
        contract, stored, _summary(session, contract, version) if version else None, saved.warnings
    )


def _summary(session: Session, contract: Contract, version: Version) -> VersionSummary:
    summary = VersionSummary(
        *(contract.group_id, contract.artifact_id, contract.artifact_type),
        *(version.version, version.global_id, version.compatibility_group),
        *(session.caller.name, clock.now()),
    )
    with suppress(NotFound):  # after a dry run
        names = {"group_id": contract.group_id, "artifact_id": contract.artifact_id}
        known = catalog.get_version(session, **names, version=version.version)
        return structs.replace(summary, created_by=known.created_by, created_at=known.created_at)
    return summary
