"""An artifact as a contract: its metadata, lifecycle, field tags, quality and audit trail."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Response
from msgspec import Struct, structs
from pydantic import Field

from trueup.api.describing import returns
from trueup.api.registry.labels import editable, metadata_json
from trueup.api.registry.replies import Reply, to_the_second
from trueup.api.registry.requests import ARTIFACT, Count, Payload, described_as
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Items
from trueup.contracts.document import EditableMetadataShape
from trueup.contracts.model import Contract, Version, group_named
from trueup.contracts.quality import Quality
from trueup.services import contracts
from trueup.services.registry import catalog, editing
from trueup.services.registry.catalog import MetadataChange, Paging
from trueup.services.registry.editing import Saved

router = APIRouter(prefix=f"{ARTIFACT}/contract")

MOST_AUDIT_ENTRIES = 500
_METADATA = returns(dict[str, str])

Source = Literal["INLINE", "EXTERNAL"]


class StatusTransition(Payload):
    status: Literal["DRAFT", "STABLE", "DEPRECATED"]


class _OfContract(Payload):
    contract_id: str | None = Field(None, description="Ignored: an artifact has one contract.")


class Promotion(_OfContract):
    target_stage: Literal["DEV", "STAGE", "PROD"]


class CompatibilityGroup(_OfContract):
    compatibility_group: str


class TaggedField(Payload):
    field_path: str
    tags: Items[str]
    source: Source | None = Field(None, description="INLINE entries are passed over: they are the schema's.")


class ExternalTags(Payload):
    tags: Items[TaggedField]


class FieldTags(Reply):
    field_path: str
    tags: list[str]
    source: Source


class AuditEntry(Struct, rename="camel"):
    audit_id: int
    group_id: str
    artifact_id: str
    version: None
    action: Literal["METADATA_UPDATED", "STATUS_CHANGED"]
    principal: str
    details: str | None
    created_on: str


@router.get("/metadata", **_METADATA)
def get_contract_metadata(session: Authorized, group_id: str, artifact_id: str) -> Response:
    summary = catalog.get_artifact(session, group_id=group_id, artifact_id=artifact_id).summary
    return reply(metadata_json(summary.metadata, summary.compatibility_group))


@router.put("/metadata", **_METADATA)
def set_contract_metadata(
    session: Authorized,
    group_id: str,
    artifact_id: str,
    body: Annotated[dict[str, Any], described_as(EditableMetadataShape), Body()],
) -> Response:
    """Replace it. The status and the stage stay when they are left out, and move only by legal steps."""
    given = editable(body)
    return _metadata(editing.set_metadata(session, group_id=group_id, artifact_id=artifact_id, body=given))


@router.post("/status", **_METADATA)
def set_contract_status(
    session: Authorized, group_id: str, artifact_id: str, body: StatusTransition
) -> Response:
    names = {"group_id": group_id, "artifact_id": artifact_id}
    return _metadata(editing.set_status(session, **names, status=body.status))


@router.post("/promote", **returns(dict[str, str]))
def promote_contract(session: Authorized, group_id: str, artifact_id: str, body: Promotion) -> Response:
    saved = editing.promote(session, group_id=group_id, artifact_id=artifact_id, stage=body.target_stage)
    return reply({"stage": saved.contract.metadata.stage}, warnings=saved.warnings)


@router.get("/compatibility-group", **returns(dict[str, str | None]))
def get_compatibility_group(session: Authorized, group_id: str, artifact_id: str) -> Response:
    summary = catalog.get_artifact(session, group_id=group_id, artifact_id=artifact_id).summary
    return reply({"compatibilityGroup": summary.compatibility_group})


@router.put("/compatibility-group", status_code=204)
def set_compatibility_group(
    session: Authorized, group_id: str, artifact_id: str, body: CompatibilityGroup
) -> Response:
    """Choose the group of the next version that is added."""
    names = {"group_id": group_id, "artifact_id": artifact_id}
    saved = editing.set_compatibility_group(session, **names, group=body.compatibility_group)
    return reply(None, 204, warnings=saved.warnings)


@router.get("/tags", **returns(dict[str, list[FieldTags]]))
def get_field_tags(
    session: Authorized, group_id: str, artifact_id: str, version: str | None = None
) -> Response:
    """Those in the schema of `version`, or else of the latest, and the external ones."""
    contract = contracts.get_definition(session, group_id=group_id, artifact_id=artifact_id)
    return reply(_tags(contract, contracts.version_in(contract, version) if version else contract.latest))


@router.put("/tags", **returns(dict[str, list[FieldTags]]))
def set_external_tags(session: Authorized, group_id: str, artifact_id: str, body: ExternalTags) -> Response:
    tags: dict[str, list[str]] = {}
    for entry in body.tags:
        if entry.source != "INLINE":
            tags.setdefault(entry.field_path, []).extend(entry.tags)
    saved = editing.set_tags(session, group_id=group_id, artifact_id=artifact_id, tags=tags)
    return reply(_tags(saved.contract, saved.contract.latest), warnings=saved.warnings)


@router.get("/quality", **returns(Quality))
def get_quality(session: Authorized, group_id: str, artifact_id: str) -> Response:
    return reply(contracts.get_contract(session, group_id=group_id, artifact_id=artifact_id).quality)


@router.get("/audit", **returns(list[AuditEntry]))
def get_contract_audit(
    session: Authorized, group_id: str, artifact_id: str, offset: Count = 0, limit: Count = 20
) -> Response:
    """Changes to the metadata, from git or from anyone, the newest first."""
    paging = Paging(offset, min(limit, MOST_AUDIT_ENTRIES))
    changes = catalog.metadata_changes(session, group_id=group_id, artifact_id=artifact_id, paging=paging)
    return reply([_audit_entry(group_named(group_id), artifact_id, change) for change in changes])


def _metadata(saved: Saved) -> Response:
    contract = saved.contract
    return reply(metadata_json(contract.metadata, contract.compatibility_group), warnings=saved.warnings)


def _tags(contract: Contract, version: Version | None) -> dict[str, list[FieldTags]]:
    inline = [FieldTags(*each, "INLINE") for each in (version.tags if version else {}).items()]
    external = [FieldTags(*each, "EXTERNAL") for each in contract.tags.items()]
    return {"tags": sorted(inline + external, key=lambda entry: entry.field_path)}


def _audit_entry(group_id: str, artifact_id: str, change: MetadataChange) -> AuditEntry:
    at = to_the_second(change.at)
    entry = AuditEntry(change.id, group_id, artifact_id, None, "METADATA_UPDATED", change.actor, None, at)
    before, after = change.before.status, change.after.status
    if before == after:
        return entry
    return structs.replace(entry, action="STATUS_CHANGED", details=f"{before or 'null'} -> {after or 'null'}")
