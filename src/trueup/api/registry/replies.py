"""Artifacts and versions as Apicurio spells them."""

from msgspec import Struct

from trueup import clock
from trueup.api.registry.labels import metadata_json, with_metadata
from trueup.contracts.model import Contract
from trueup.services.registry.catalog import Artifact
from trueup.workspace.contracts.versions import VersionSummary

ENABLED = "ENABLED"


class Reply(Struct, kw_only=True, rename="camel", omit_defaults=True):
    pass


class Stamped(Reply, kw_only=True):
    owner: str
    created_on: str
    modified_by: str
    modified_on: str


class GroupMetaData(Stamped, kw_only=True):
    group_id: str


class ArtifactMetaData(Stamped, kw_only=True):
    group_id: str
    artifact_id: str
    artifact_type: str
    name: str | None = None
    description: str | None = None
    labels: dict[str, str] | None = None
    contract_metadata: dict[str, str] | None = None


class VersionMetaData(Stamped, kw_only=True):
    group_id: str
    artifact_id: str
    artifact_type: str
    version: str
    global_id: int
    content_id: int
    state: str
    compatibility_group: str | None = None


class ArtifactSearchResults(Reply):
    artifacts: list[ArtifactMetaData]
    count: int


class VersionSearchResults(Reply):
    versions: list[VersionMetaData]
    count: int


def to_the_second(time: str) -> str:
    return f"{time[:19]}Z"


def stamps(owner: str, created_at: str, modified_by: str, modified_at: str) -> dict[str, str]:
    return {
        "owner": owner,
        "created_on": to_the_second(created_at),
        "modified_by": modified_by,
        "modified_on": to_the_second(modified_at),
    }


def artifact_reply(artifact: Artifact, in_search: bool = False) -> ArtifactMetaData:
    summary = artifact.summary
    metadata = metadata_json(summary.metadata, summary.compatibility_group)
    owner = summary.created_by or summary.source or ""
    return ArtifactMetaData(
        **stamps(owner, summary.created_at, artifact.modified_by, summary.updated_at),
        group_id=summary.group_id,
        artifact_id=summary.artifact_id,
        artifact_type=summary.artifact_type,
        name=summary.title,
        description=summary.description,
        labels=with_metadata(summary.labels, metadata) or None,
        contract_metadata=None if in_search else metadata or None,
    )


def unsaved_artifact_reply(contract: Contract, owner: str) -> ArtifactMetaData:
    metadata, now = metadata_json(contract.metadata, contract.compatibility_group), clock.now()
    return ArtifactMetaData(
        **stamps(owner, now, owner, now),
        group_id=contract.group_id,
        artifact_id=contract.artifact_id,
        artifact_type=contract.artifact_type,
        name=contract.name,
        description=contract.description,
        labels=with_metadata(contract.labels, metadata) or None,
        contract_metadata=metadata or None,
    )


def version_reply(version: VersionSummary) -> VersionMetaData:
    owner, created_at = version.created_by or "", version.created_at or clock.now()
    return VersionMetaData(
        **stamps(owner, created_at, owner, created_at),
        group_id=version.group_id,
        artifact_id=version.artifact_id,
        artifact_type=version.artifact_type,
        version=version.version,
        global_id=version.global_id,
        content_id=version.global_id,
        state=ENABLED,
        compatibility_group=version.compatibility_group,
    )


def artifacts_reply(found: list[Artifact], count: int) -> ArtifactSearchResults:
    return ArtifactSearchResults([artifact_reply(each, in_search=True) for each in found], count)


def versions_reply(found: list[VersionSummary], count: int) -> VersionSearchResults:
    return VersionSearchResults([version_reply(each) for each in found], count)
