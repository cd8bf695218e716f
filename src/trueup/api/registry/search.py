"""Find artifacts, versions, rules and tags. Every filter that is given must hold."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec import Struct

from trueup.api.bodies import bounded_schema
from trueup.api.describing import returns
from trueup.api.errors import invalid_request
from trueup.api.registry.replies import (
    ENABLED,
    ArtifactSearchResults,
    VersionSearchResults,
    artifacts_reply,
    versions_reply,
)
from trueup.api.registry.requests import Count, Direction, Paged
from trueup.api.registry.versions import VersionsOrdered
from trueup.api.replies import reply
from trueup.api.requests import Authorized, OfTeam
from trueup.contracts.labels import FIELDS
from trueup.services import contracts
from trueup.services.contracts import TaggedRule
from trueup.services.registry import catalog
from trueup.services.registry.catalog import Paging
from trueup.workspace.contracts.search import Filters, Order
from trueup.workspace.contracts.versions import VersionFilters

router = APIRouter()

_ARTIFACTS, _VERSIONS = returns(ArtifactSearchResults), returns(VersionSearchResults)
_GLOBAL = "__GLOBAL__"
_MOST_LABELS = 50

_SortBy = Literal["groupId", "artifactId", "createdOn", "modifiedOn", "artifactType", "name"]
_ORDERS: dict[_SortBy, Order] = {
    "groupId": "name",
    "artifactId": "artifact",
    "createdOn": "created",
    "modifiedOn": "updated",
    "artifactType": "type",
    "name": "title",
}

GroupId = Annotated[str | None, Query(alias="groupId")]
ArtifactId = Annotated[str | None, Query(alias="artifactId")]
ArtifactType = Annotated[str | None, Query(alias="artifactType")]
Words = Annotated[str | None, Query(max_length=1024, description="Any part of it, in any letter case.")]
Tag = Annotated[str, Query(pattern=r"\S")]


class RuleSearchResult(Struct, rename="camel"):
    group_id: str
    artifact_id: str
    global_id: int | None
    rule_category: Literal["DOMAIN", "MIGRATION"]
    rule: dict[str, Any]


async def _schema_id(
    global_id: Annotated[int | None, Query(alias="globalId")] = None,
    content_id: Annotated[int | None, Query(alias="contentId")] = None,
) -> int | None:
    """A version's two ids are the same, so two that differ are the id of nothing."""
    given = {id_ for id_ in (global_id, content_id) if id_ is not None}
    return 0 if len(given) > 1 else next(iter(given), None)


async def _version_filters(
    request: Request,
    schema_id: Annotated[int | None, Depends(_schema_id)],
    group_id: GroupId = None,
    artifact_id: ArtifactId = None,
    artifact_type: ArtifactType = None,
    version: str | None = None,
    state: Literal["ENABLED", "DISABLED", "DEPRECATED", "DRAFT", "SUNSET"] = "ENABLED",
) -> VersionFilters:
    # Apicurio's other filters are refused: to ignore one would answer with versions that do not match.
    for name in ("name", "description", "labels", "content", "structure"):
        if name in request.query_params:
            raise invalid_request([("value_error", ["query", name], "versions cannot be searched by this")])
    return VersionFilters(group_id, artifact_id, artifact_type, version, schema_id if state == ENABLED else 0)


async def _schema_text(request: Request) -> str:
    if not (text := (await request.body()).decode("utf-8-sig")).strip():
        raise invalid_request([("missing", ["body"], "must be the schema to look for")])
    return bounded_schema(text)


VersionsWanted = Annotated[VersionFilters, Depends(_version_filters)]


@router.get("/groups/{group_id}/artifacts", **_ARTIFACTS)
def list_artifacts(
    session: Authorized, group_id: str, paging: Paged, orderby: _SortBy = "name", team: OfTeam = None
) -> Response:
    filters = Filters(group_id=group_id, team=team)
    return reply(
        artifacts_reply(
            *catalog.search_artifacts(session, filters=filters, order=_ORDERS[orderby], paging=paging)
        )
    )


@router.get("/search/artifacts", **_ARTIFACTS)
def search_artifacts(
    session: Authorized,
    paging: Paged,
    schema_id: Annotated[int | None, Depends(_schema_id)],
    labels: Annotated[
        list[str], Query(default_factory=list, max_length=_MOST_LABELS, description="`KEY:VALUE` or `KEY`.")
    ],
    name: Words = None,
    description: Words = None,
    group_id: GroupId = None,
    artifact_id: ArtifactId = None,
    artifact_type: ArtifactType = None,
    orderby: _SortBy = "name",
    team: OfTeam = None,
) -> Response:
    wanted = dict(map(_label, labels))
    filters = Filters(
        group_id=group_id,
        artifact_id=artifact_id,
        artifact_type=artifact_type,
        title=name and name.strip("*"),
        description=description and description.strip("*"),
        labels={key: value for key, value in wanted.items() if key not in FIELDS},
        metadata={FIELDS[key]: value for key, value in wanted.items() if key in FIELDS},
        team=team,
    )
    found = catalog.search_artifacts(
        session, filters=filters, schema_id=schema_id, order=_ORDERS[orderby], paging=paging
    )
    return reply(artifacts_reply(*found))


@router.get("/search/contracts", **_ARTIFACTS)
def search_contracts(
    session: Authorized,
    status: str | None = None,
    owner_team: Annotated[str | None, Query(alias="ownerTeam")] = None,
    compatibility_group: Annotated[str | None, Query(alias="compatibilityGroup")] = None,
    offset: Count = 0,
    limit: Count = 20,
    order: Direction = "desc",
    orderby: _SortBy = "createdOn",
    team: OfTeam = None,
) -> Response:
    filters = Filters(
        status=status or None,
        compatibility_group=compatibility_group or None,
        metadata={"ownerTeam": owner_team} if owner_team else {},
        team=team,
    )
    paging = Paging(offset, limit, order == "desc")
    return reply(
        artifacts_reply(
            *catalog.search_artifacts(session, filters=filters, order=_ORDERS[orderby], paging=paging)
        )
    )


@router.get("/search/tags", **_ARTIFACTS)
def search_by_field_tag(
    session: Authorized, tag: Tag, paging: Paged, orderby: _SortBy = "name", team: OfTeam = None
) -> Response:
    """The artifacts with this tag on a field of any version."""
    filters = Filters(tag=tag, team=team)
    found = catalog.search_artifacts(session, filters=filters, order=_ORDERS[orderby], paging=paging)
    return reply(artifacts_reply(*found))


@router.get("/tags", **returns(dict[str, list[str]]))
def list_field_tags(session: Authorized) -> Response:
    return reply({"tags": contracts.list_field_tags(session)})


@router.get("/search/contract/rules", **returns(list[RuleSearchResult]))
def search_rules(session: Authorized, tag: Tag) -> Response:
    """The rules of every level that have this tag, whole."""
    return reply([_rule_result(found) for found in contracts.rules_tagged(session, tag=tag)])


@router.get("/search/versions", **_VERSIONS)
def search_versions(
    session: Authorized, filters: VersionsWanted, paging: Paged, order: VersionsOrdered
) -> Response:
    return reply(
        versions_reply(*catalog.search_versions(session, filters=filters, order=order, paging=paging))
    )


@router.post(
    "/search/versions",
    **_VERSIONS,
    openapi_extra={
        "requestBody": {"required": True, "content": {"text/plain": {"schema": {"type": "string"}}}}
    },
)
def search_versions_by_content(
    session: Authorized,
    filters: VersionsWanted,
    paging: Paged,
    order: VersionsOrdered,
    content: Annotated[str, Depends(_schema_text)],
) -> Response:
    """The versions whose schema is the body, its layout aside. Every role may ask."""
    found = catalog.search_versions(session, filters=filters, content=content, order=order, paging=paging)
    return reply(versions_reply(*found))


def _label(text: str) -> tuple[str, str | None]:
    key, colon, value = text.rpartition(":")
    return (key, value or None) if colon else (text, None)


def _rule_result(found: TaggedRule) -> RuleSearchResult:
    names = found.group_id or _GLOBAL, found.artifact_id or _GLOBAL
    return RuleSearchResult(*names, found.global_id, found.category, found.rule.as_json())
