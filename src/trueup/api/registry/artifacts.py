"""Create, read and describe artifacts. Each is a contract."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from trueup.api.describing import returns
from trueup.api.errors import invalid_request
from trueup.api.registry import labels
from trueup.api.registry.replies import (
    ArtifactMetaData,
    Reply,
    VersionMetaData,
    artifact_reply,
    unsaved_artifact_reply,
    version_reply,
)
from trueup.api.registry.requests import ARTIFACT, CreateVersion, DryRun, Payload, not_kept
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Labels
from trueup.contracts.schemas.model import Mode
from trueup.services import contracts
from trueup.services.registry import catalog, editing, registering
from trueup.services.registry.registering import IfExists

router = APIRouter()

COMPATIBILITY = "COMPATIBILITY"


class _Described(Payload):
    name: str | None = None
    description: str | None = None
    labels: Labels | None = Field(None, description="Those under `contract.` set the metadata.")


class CreateArtifact(_Described):
    artifact_id: str | None = Field(None, description="Left out: a new UUID.")
    artifact_type: str | None = Field(None, description="AVRO, JSON or PROTOBUF. Left out: it is guessed.")
    first_version: CreateVersion | None = None


class EditableArtifactMetaData(_Described):
    owner: str | None = Field(None, description="Not kept.")


class CompatibilityRule(Payload):
    rule_type: Literal["COMPATIBILITY"] | None = None
    config: Mode


class CreateArtifactResponse(Reply):
    artifact: ArtifactMetaData
    version: VersionMetaData | None = None


class ArtifactRule(Reply):
    rule_type: str
    config: str


@router.post("/groups/{group_id}/artifacts", **returns(CreateArtifactResponse))
def create_artifact(
    session: Authorized,
    group_id: str,
    body: CreateArtifact,
    if_exists: Annotated[IfExists, Query(alias="ifExists")] = "FAIL",
    dry_run: DryRun = False,
) -> Response:
    plain, metadata = labels.split(body.labels or {})
    first, group = body.first_version, metadata.pop("compatibilityGroup", None)
    if group and not first:
        raise invalid_request(
            [("value_error", ["body", "labels"], "a compatibility group needs `firstVersion`")]
        )
    done = registering.register_artifact(
        session,
        body=body.model_dump(by_alias=True, exclude_none=True, exclude={"first_version"})
        | {"groupId": group_id, "labels": plain, "metadata": metadata},
        first_version=first.new_version(group) if first else None,
        if_exists=if_exists,
        dry_run=dry_run,
    )
    created = CreateArtifactResponse(
        artifact_reply(done.stored)
        if done.stored
        else unsaved_artifact_reply(done.contract, session.caller.name),
        version_reply(done.version) if done.version else None,
    )
    return reply(created, warnings=done.warnings + (first.warnings() if first else []))


@router.get(ARTIFACT, **returns(ArtifactMetaData))
def get_artifact(session: Authorized, group_id: str, artifact_id: str) -> Response:
    return reply(artifact_reply(catalog.get_artifact(session, group_id=group_id, artifact_id=artifact_id)))


@router.put(ARTIFACT, status_code=204)
def update_artifact(
    session: Authorized, group_id: str, artifact_id: str, body: EditableArtifactMetaData
) -> Response:
    """What is left out stays. So does the metadata, unless one of the labels is under `contract.`."""
    given = body.model_dump(exclude_none=True, exclude={"owner"})
    plain, metadata = labels.split(body.labels or {})
    saved = editing.update_contract(
        session,
        group_id=group_id,
        artifact_id=artifact_id,
        body=given if body.labels is None else given | {"labels": plain},
        metadata=labels.editable(metadata) if metadata else None,
    )
    return reply(None, 204, warnings=saved.warnings + not_kept(body, "an artifact", "owner"))


@router.get(f"{ARTIFACT}/rules", **returns(list[str]))
def list_artifact_rules(session: Authorized, group_id: str, artifact_id: str) -> Response:
    """Only compatibility can be chosen: validity and integrity are always checked."""
    catalog.get_artifact(session, group_id=group_id, artifact_id=artifact_id)
    return reply([COMPATIBILITY])


@router.post(f"{ARTIFACT}/rules", status_code=204)
def create_artifact_rule(
    session: Authorized, group_id: str, artifact_id: str, body: CompatibilityRule
) -> Response:
    saved = editing.update_contract(
        session, group_id=group_id, artifact_id=artifact_id, body={"compatibility": body.config}
    )
    return reply(None, 204, warnings=saved.warnings)


@router.get(f"{ARTIFACT}/rules/{COMPATIBILITY}", **returns(ArtifactRule))
def get_compatibility(session: Authorized, group_id: str, artifact_id: str) -> Response:
    contract = contracts.get_definition(session, group_id=group_id, artifact_id=artifact_id)
    return reply(ArtifactRule(COMPATIBILITY, contract.compatibility))


@router.put(f"{ARTIFACT}/rules/{COMPATIBILITY}", **returns(ArtifactRule))
def set_compatibility(
    session: Authorized, group_id: str, artifact_id: str, body: CompatibilityRule
) -> Response:
    saved = editing.update_contract(
        session, group_id=group_id, artifact_id=artifact_id, body={"compatibility": body.config}
    )
    return reply(ArtifactRule(COMPATIBILITY, saved.contract.compatibility), warnings=saved.warnings)
