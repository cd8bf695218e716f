"""The reading half of Confluent's Schema Registry API.

A subject may hold slashes, so each route comes before any whose `{subject}` would swallow it.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from trueup.api.bodies import MOST_REFERENCES, bounded_schema
from trueup.api.errors import Failure, error_format
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Labels
from trueup.contracts.schemas.model import SchemaType
from trueup.documents.problems import Refused
from trueup.services.errors import Invalid
from trueup.services.registry import confluent
from trueup.services.registry.confluent import Posted, Reference, Shown

T = TypeVar("T")

PREFIX = "/apis/ccompat/v7"

router = APIRouter(prefix=PREFIX, tags=["confluent"])

_SUBJECT = "/subjects/{subject:path}"
_ERROR_CODES = {
    "subject_not_found": 40401,
    "version_not_found": 40402,
    "schema_not_found": 40403,
    "schema_invalid": 42201,
    "validation_error": 42201,
    "version_invalid": 42202,
    "read_only": 42205,
    "encryption_required": 42205,
}


class SchemaMetadata(BaseModel):
    properties: Labels | None = None


class SchemaReference(BaseModel):
    name: str
    subject: str
    version: int


class PostedSchema(BaseModel):
    text: str = Field(alias="schema")
    schema_type: SchemaType | None = Field(None, alias="schemaType")
    references: list[SchemaReference] | None = Field(None, max_length=MOST_REFERENCES)
    metadata: SchemaMetadata | None = None

    @property
    def posted(self) -> Posted:
        references = [Reference(**dict(reference)) for reference in self.references or ()]
        properties = self.metadata.properties if self.metadata else None
        return Posted(bounded_schema(self.text), self.schema_type, references, properties or {})


class Window(NamedTuple):
    offset: int
    limit: int | None

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.offset : self.offset + self.limit if self.limit else None]


async def _window(
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(description="Below 1: no limit")] = -1,
) -> Window:
    return Window(offset, limit if 0 < limit < 2**31 else None)


async def _shown(deleted: bool = False, only: Annotated[bool, Query(alias="deletedOnly")] = False) -> Shown:
    return Shown(live=not only, deleted=deleted or only)


Page = Annotated[Window, Depends(_window)]
Showing = Annotated[Shown, Depends(_shown)]
Prefix = Annotated[str, Query(alias="subjectPrefix")]


@error_format(f"{PREFIX}/")
def _confluent_error(failure: Failure) -> Response:
    fallback = failure.status * 100 + 1 if failure.status in (401, 403, 429, 500) else failure.status
    return reply(
        {"error_code": _ERROR_CODES.get(failure.code, fallback), "message": failure.message}, failure.status
    )


@router.get("/associations/resources/{namespace}/{name}")
def list_associations(namespace: str, name: str) -> Response:
    """There are none, so a client falls back on the subject TOPIC-value."""
    return reply([])


@router.get("/contexts")
def list_contexts(page: Page, prefix: Annotated[str, Query(alias="contextPrefix")] = "") -> Response:
    """There is only the default one."""
    return reply(page.of(["."] if ".".startswith(prefix) else []))


@router.get("/schemas")
def list_schemas(
    session: Authorized,
    page: Page,
    prefix: Prefix = "",
    deleted: bool = False,
    latest_only: Annotated[bool, Query(alias="latestOnly")] = False,
    rule_type: Annotated[str, Query(alias="ruleType")] = "",
) -> Response:
    """At most 1,000 at a time."""
    return reply(
        confluent.list_schemas(
            session, prefix, deleted=deleted, latest_only=latest_only, rule_type=rule_type, **page._asdict()
        )
    )


@router.get("/schemas/types")
def list_schema_types() -> Response:
    return reply(get_args(SchemaType))


@router.get("/schemas/ids/{schema_id}")
def get_schema(session: Authorized, schema_id: int, format: str = "", subject: str = "") -> Response:
    return reply(confluent.by_id(session, schema_id, format == "serialized", subject))


@router.get("/schemas/ids/{schema_id}/schema")
def get_schema_text(session: Authorized, schema_id: int, format: str = "") -> Response:
    return _text(confluent.by_id(session, schema_id, format == "serialized"))


@router.get("/schemas/ids/{schema_id}/subjects")
def list_schema_subjects(session: Authorized, schema_id: int, page: Page, deleted: bool = False) -> Response:
    return reply(page.of([use["subject"] for use in confluent.uses_of(session, schema_id, deleted)]))


@router.get("/schemas/ids/{schema_id}/versions")
def list_schema_versions(session: Authorized, schema_id: int, page: Page, deleted: bool = False) -> Response:
    return reply(page.of(confluent.uses_of(session, schema_id, deleted)))


@router.get("/schemas/guids/{guid}")
def get_schema_by_guid(session: Authorized, guid: str, format: str = "") -> Response:
    return reply(confluent.by_id(session, confluent.id_of_guid(session, guid), format == "serialized"))


@router.get("/schemas/guids/{guid}/ids")
def list_guid_ids(session: Authorized, guid: str) -> Response:
    return reply([{"context": ".", "id": confluent.id_of_guid(session, guid)}])


@router.get("/subjects")
def list_subjects(session: Authorized, page: Page, shown: Showing, prefix: Prefix = "") -> Response:
    return reply(confluent.list_subjects(session, prefix, shown, page.offset, page.limit))


@router.get(f"{_SUBJECT}/versions")
def list_subject_versions(session: Authorized, subject: str, page: Page, shown: Showing) -> Response:
    return reply(page.of(confluent.list_numbers(session, subject, shown)))


@router.get(f"{_SUBJECT}/versions/{{version}}")
def get_subject_version(
    session: Authorized, subject: str, version: str, deleted: bool = False, format: str = ""
) -> Response:
    serialized = format == "serialized"
    return reply(confluent.by_number(session, subject, version, deleted=deleted, serialized=serialized))


@router.get(f"{_SUBJECT}/versions/{{version}}/schema")
def get_subject_text(
    session: Authorized, subject: str, version: str, deleted: bool = False, format: str = ""
) -> Response:
    serialized = format == "serialized"
    return _text(confluent.by_number(session, subject, version, deleted=deleted, serialized=serialized))


@router.get(f"{_SUBJECT}/versions/{{version}}/referencedby")
def list_referrers(
    session: Authorized, subject: str, version: str, page: Page, deleted: bool = False
) -> Response:
    return reply(page.of(confluent.referenced_by(session, subject, version, deleted)))


@router.get(f"{_SUBJECT}/metadata")
def find_by_properties(
    session: Authorized,
    subject: str,
    key: Annotated[list[str], Query()],
    value: Annotated[list[str], Query()],
    deleted: bool = False,
    format: str = "",
) -> Response:
    """The latest version with these properties: `trueup.version`, `trueup.compatibilityGroup`."""
    if len(key) != len(value):
        raise Invalid("validation_error", "each `key` needs one `value`")
    wanted, serialized = dict(zip(key, value, strict=True)), format == "serialized"
    return reply(confluent.by_properties(session, subject, wanted, deleted=deleted, serialized=serialized))


@router.post(f"{_SUBJECT}/versions")
def register_schema(session: Authorized, subject: str, body: PostedSchema, format: str = "") -> Response:
    """Gives the version that this schema already is. Nothing is stored."""
    return reply(confluent.register(session, subject, body.posted, format == "serialized"))


@router.post(_SUBJECT)
def look_up_schema(
    session: Authorized, subject: str, body: PostedSchema, deleted: bool = False, format: str = ""
) -> Response:
    serialized = format == "serialized"
    return reply(confluent.look_up(session, subject, body.posted, deleted=deleted, serialized=serialized))


@router.post(f"/compatibility{_SUBJECT}/versions")
@router.post(f"/compatibility{_SUBJECT}/versions/{{version}}")
def test_compatibility(
    session: Authorized, subject: str, body: PostedSchema, version: str | None = None, verbose: bool = False
) -> Response:
    """With `verbose`, a schema that does not parse is incompatible, not an error."""
    try:
        messages = confluent.objections(session, subject, body.posted, version)
    except Refused as refusal:
        if not verbose:
            raise
        messages = [str(problem) for problem in refusal.problems]
    return reply({"is_compatible": not messages, "messages": messages})


@router.get("/config")
def get_default_config() -> Response:
    return reply({"compatibilityLevel": "BACKWARD"})


@router.get("/config/{subject:path}")
def get_subject_config(session: Authorized, subject: str) -> Response:
    return reply(confluent.config_of(session, subject))


@router.get("/mode")
@router.get("/mode/{subject:path}")
def get_mode(subject: str = "") -> Response:
    """The same for every subject."""
    return reply({"mode": "READONLY"})


def _text(found: dict[str, Any]) -> Response:
    return Response(found["schema"], media_type="text/plain")
