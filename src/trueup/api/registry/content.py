"""The text of a schema, and the references that it needs."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from trueup.api.describing import returns
from trueup.api.registry.requests import VERSION, VersionExpression
from trueup.api.replies import reply
from trueup.api.requests import Authorized
from trueup.services.registry import schemas
from trueup.services.registry.schemas import Content, Reference

router = APIRouter()

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_TEXT: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {_JSON: {}, _PROTOBUF: {}}}},
}
_REFERENCES = returns(list[Reference])

# References are copied in when a version is made, so none can be followed backwards.
Outbound = Annotated[Literal["OUTBOUND"], Query(alias="refType")]


@router.get(f"{VERSION}/content", **_TEXT)
def get_content(session: Authorized, group_id: str, artifact_id: str, version: VersionExpression) -> Response:
    return _text(schemas.of_version(session, group_id=group_id, artifact_id=artifact_id, version=version))


@router.get(f"{VERSION}/references", **_REFERENCES)
def get_references(
    session: Authorized, group_id: str, artifact_id: str, version: VersionExpression, _: Outbound = "OUTBOUND"
) -> Response:
    content = schemas.of_version(session, group_id=group_id, artifact_id=artifact_id, version=version)
    return reply(content.references)


@router.get("/ids/globalIds/{schema_id}", **_TEXT)
@router.get("/ids/contentIds/{schema_id}", **_TEXT)
def get_content_by_id(session: Authorized, schema_id: int) -> Response:
    """An id resolves for ever, also after its version is pruned."""
    return _text(schemas.of_schema_id(session, schema_id=schema_id))


@router.get("/ids/globalIds/{schema_id}/references", **_REFERENCES)
@router.get("/ids/contentIds/{schema_id}/references", **_REFERENCES)
def get_references_by_id(session: Authorized, schema_id: int, _: Outbound = "OUTBOUND") -> Response:
    return reply(schemas.of_schema_id(session, schema_id=schema_id).references)


@router.get("/ids/contentHashes/{sha256}", **_TEXT)
def get_content_by_hash(session: Authorized, sha256: str) -> Response:
    return _text(schemas.of_hash(session, sha256=sha256))


@router.get("/ids/contentHashes/{sha256}/references", **_REFERENCES)
def get_references_by_hash(session: Authorized, sha256: str) -> Response:
    return reply(schemas.of_hash(session, sha256=sha256).references)


def _text(content: Content) -> Response:
    """The text is a user's, so we choose its media type, and a browser may run none of it."""
    headers = {"Content-Security-Policy": "default-src 'none'; sandbox"}
    if content.artifact_type.isascii() and content.artifact_type.isalpha():  # SQL can put anything there
        headers["X-Registry-ArtifactType"] = content.artifact_type
    return Response(content.text, 200, headers, _PROTOBUF if content.artifact_type == "PROTOBUF" else _JSON)
