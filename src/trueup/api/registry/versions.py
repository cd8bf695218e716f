"""Add and read the versions of an artifact."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from trueup.api.describing import returns
from trueup.api.registry.replies import (
    ENABLED,
    VersionMetaData,
    VersionSearchResults,
    version_reply,
    versions_reply,
)
from trueup.api.registry.requests import ARTIFACT, VERSION, CreateVersion, DryRun, Paged, VersionExpression
from trueup.api.replies import reply
from trueup.api.requests import Authorized
from trueup.services.registry import catalog, registering
from trueup.workspace.contracts.versions import VersionOrder

router = APIRouter()

_SortBy = Literal["groupId", "artifactId", "version", "name", "createdOn", "modifiedOn", "globalId"]
_ORDERS: dict[_SortBy, VersionOrder] = {
    "groupId": "position",
    "artifactId": "artifact",
    "version": "version",
    "name": "version",
    "createdOn": "created",
    "modifiedOn": "created",
    # Apicurio's ids count up, so its clients sort by them to find the newest. Ours are hashes.
    "globalId": "position",
}


async def _order(orderby: _SortBy = "globalId") -> VersionOrder:
    return _ORDERS[orderby]


VersionsOrdered = Annotated[VersionOrder, Depends(_order)]


@router.post(f"{ARTIFACT}/versions", **returns(VersionMetaData))
def create_version(
    session: Authorized, group_id: str, artifact_id: str, body: CreateVersion, dry_run: DryRun = False
) -> Response:
    done = registering.register_version(
        session, group_id=group_id, artifact_id=artifact_id, version=body.new_version(), dry_run=dry_run
    )
    assert done.version
    return reply(version_reply(done.version), warnings=done.warnings + body.warnings())


@router.get(f"{ARTIFACT}/versions", **returns(VersionSearchResults))
def list_versions(
    session: Authorized, group_id: str, artifact_id: str, paging: Paged, order: VersionsOrdered
) -> Response:
    found = catalog.list_versions(
        session, group_id=group_id, artifact_id=artifact_id, order=order, paging=paging
    )
    return reply(versions_reply(*found))


@router.get(VERSION, **returns(VersionMetaData))
def get_version(session: Authorized, group_id: str, artifact_id: str, version: VersionExpression) -> Response:
    found = catalog.get_version(session, group_id=group_id, artifact_id=artifact_id, version=version)
    return reply(version_reply(found))


@router.get(f"{VERSION}/state", **returns(dict[str, str]))
def get_version_state(
    session: Authorized, group_id: str, artifact_id: str, version: VersionExpression
) -> Response:
    """Always ENABLED. The lifecycle is the contract's."""
    catalog.get_version(session, group_id=group_id, artifact_id=artifact_id, version=version)
    return reply({"state": ENABLED})
