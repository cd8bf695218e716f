"""The rules of every contract, of one, and of one version. Each level is read and replaced on its own."""

from typing import Any

from fastapi import APIRouter, Response

from trueup.api.describing import returns
from trueup.api.registry.requests import ARTIFACT, VERSION, RuleSetBody, VersionExpression
from trueup.api.replies import reply
from trueup.api.requests import Authorized
from trueup.contracts.rules.model import RuleSet
from trueup.contracts.rules.shapes import RuleSetShape
from trueup.services import contracts
from trueup.services.registry import editing

router = APIRouter()

_GLOBAL = "/admin/contracts/ruleset"
_OF_ARTIFACT = f"{ARTIFACT}/contract/ruleset"
_OF_VERSION = f"{VERSION}/contract/ruleset"
_RULES = returns(RuleSet)


@router.get(_GLOBAL, **_RULES)
def get_global_ruleset(session: Authorized) -> Response:
    return reply(contracts.global_rules(session).as_json())


@router.put(_GLOBAL, **_RULES)
def set_global_ruleset(session: Authorized, body: RuleSetBody) -> Response:
    editing.set_global_rules(session, body=body)
    return reply(_as_sent(body))


@router.delete(_GLOBAL, status_code=204)
def delete_global_ruleset(session: Authorized) -> Response:
    editing.set_global_rules(session, body={})
    return reply(None, 204)


@router.get(_OF_ARTIFACT, **_RULES)
def get_artifact_ruleset(session: Authorized, group_id: str, artifact_id: str) -> Response:
    return reply(
        contracts.get_definition(session, group_id=group_id, artifact_id=artifact_id).ruleset.as_json()
    )


@router.put(_OF_ARTIFACT, **_RULES)
def set_artifact_ruleset(session: Authorized, group_id: str, artifact_id: str, body: RuleSetBody) -> Response:
    saved = editing.set_ruleset(session, group_id=group_id, artifact_id=artifact_id, body=body)
    return reply(_as_sent(body), warnings=saved.warnings)


@router.delete(_OF_ARTIFACT, status_code=204)
def delete_artifact_ruleset(session: Authorized, group_id: str, artifact_id: str) -> Response:
    saved = editing.set_ruleset(session, group_id=group_id, artifact_id=artifact_id, body={})
    return reply(None, 204, warnings=saved.warnings)


@router.get(_OF_VERSION, **_RULES)
def get_version_ruleset(
    session: Authorized, group_id: str, artifact_id: str, version: VersionExpression
) -> Response:
    contract = contracts.get_definition(session, group_id=group_id, artifact_id=artifact_id)
    return reply(contracts.version_in(contract, version).ruleset.as_json())


@router.put(_OF_VERSION, **_RULES)
def set_version_ruleset(
    session: Authorized, group_id: str, artifact_id: str, version: VersionExpression, body: RuleSetBody
) -> Response:
    names = {"group_id": group_id, "artifact_id": artifact_id, "version": version}
    saved = editing.set_ruleset(session, **names, body=body)
    return reply(_as_sent(body), warnings=saved.warnings)


@router.delete(_OF_VERSION, status_code=204)
def delete_version_ruleset(
    session: Authorized, group_id: str, artifact_id: str, version: VersionExpression
) -> Response:
    names = {"group_id": group_id, "artifact_id": artifact_id, "version": version}
    return reply(None, 204, warnings=editing.set_ruleset(session, **names, body={}).warnings)


def _as_sent(body: dict[str, Any]) -> dict[str, Any]:
    """Apicurio answers a PUT with the request, less its nulls, and fills in no default."""
    return RuleSetShape.model_validate(body).model_dump(by_alias=True, exclude_none=True)
