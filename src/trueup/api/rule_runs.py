"""Run a contract's rules on one record, or fetch them to run elsewhere."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, StrictBool

from trueup.api.registry.errors import PREFIX
from trueup.api.registry.requests import ARTIFACT, VERSION
from trueup.api.replies import reply
from trueup.api.requests import Authorized
from trueup.contracts.model import DEFAULT_GROUP
from trueup.contracts.rules.published import ROUTE
from trueup.contracts.rules.trials import Result, encode_result
from trueup.documents.escaping import escaped_json
from trueup.services.errors import Invalid
from trueup.services.rules import running

router = APIRouter(tags=["rules"])


class _OnRecord(BaseModel):
    record: dict[str, Any]
    fail_fast: StrictBool = Field(True, alias="failFast")


class ExecuteRequest(_OnRecord):
    mode: str = Field(description="WRITE or READ")


class MigrateRequest(_OnRecord):
    from_version: str = Field(alias="fromVersion")
    to_version: str = Field(alias="toVersion")


@router.post(f"{PREFIX}{VERSION}/contract/execute")
def execute_rules(
    session: Authorized, group_id: str, artifact_id: str, version: str, body: ExecuteRequest
) -> Response:
    """Run the domain rules. The status is 200 even when one fails."""
    return _reply(
        running.execute(session, group_id=group_id, artifact_id=artifact_id, version=version, **dict(body))
    )


@router.post(f"{PREFIX}{ARTIFACT}/contract/migrate")
def migrate_record(session: Authorized, group_id: str, artifact_id: str, body: MigrateRequest) -> Response:
    """Run the migration rules between two versions. The status is 200 even when one fails."""
    return _reply(running.migrate(session, group_id=group_id, artifact_id=artifact_id, **dict(body)))


@router.get(ROUTE)
def get_rulebook(
    session: Authorized, group: str = DEFAULT_GROUP, artifact: str | None = None, id: int | None = None
) -> Response:
    """A contract with every version and the global rules, by its name or by a schema id."""
    if id is not None:
        return reply(running.published_with_id(session, schema_id=id))
    if artifact is None:
        raise Invalid("validation_error", "give `artifact` or `id`")
    return reply(running.published(session, group_id=group, artifact_id=artifact))


def _reply(result: Result) -> Response:
    return Response(escaped_json(encode_result(result)), media_type="application/json")
