"""A suite's checks, their versions and their results."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from msgspec import structs
from pydantic import Field

from trueup.api.describing import returns
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Body, Id
from trueup.documents.json_values import LARGEST
from trueup.services import checks, results
from trueup.services.checks import CheckVersion, CheckView, Saved
from trueup.services.results import Run
from trueup.suites.document import Threshold
from trueup.suites.model import MAX_CHECK_NAME, THRESHOLDS
from trueup.workspace.results import Result

router = APIRouter(prefix="/api/v1/suites/{suite_id}", tags=["checks"])

Name = Annotated[str, Field(min_length=1, max_length=MAX_CHECK_NAME)]


class _CheckFields(Body):
    dimension: str | None = None
    source_connection_id: Id | None = None
    warn_threshold: Threshold = None
    fail_threshold: Threshold = None
    critical_threshold: Threshold = None


class NewCheck(_CheckFields):
    """A null `dimension` is derived from the type."""

    name: Name
    expectation_type: Name
    kind: str = "expectation"
    engine: str = "gx"
    config: dict[str, Any] = Field(default_factory=dict)
    enabled: bool = True


class CheckPatch(_CheckFields):
    """Null keeps a field, except that it clears a threshold. `config` is replaced whole."""

    name: Name | None = None
    expectation_type: Name | None = None
    engine: str | None = None
    config: dict[str, Any] | None = None
    enabled: bool | None = None


_KEPT_BY_NULL = tuple(field for field in CheckPatch.model_fields if field not in THRESHOLDS)


@router.get("/checks", **returns(list[CheckView]))
def list_checks(session: Authorized, suite_id: Id) -> Response:
    return reply(checks.list_checks(session, suite=suite_id))


@router.post("/checks", **returns(CheckView, 201))
def create_check(session: Authorized, suite_id: Id, body: NewCheck) -> Response:
    return _saved(
        checks.create_check(session, suite=suite_id, fields=body.given(null_keeps=("dimension",))), 201
    )


@router.get("/checks/{check_id}", **returns(CheckView))
def get_check(session: Authorized, suite_id: Id, check_id: Id) -> Response:
    return reply(checks.get_check(session, suite=suite_id, check_id=check_id))


@router.patch("/checks/{check_id}", **returns(CheckView))
def update_check(session: Authorized, suite_id: Id, check_id: Id, body: CheckPatch) -> Response:
    fields = body.given(null_keeps=_KEPT_BY_NULL)
    return _saved(checks.update_check(session, suite=suite_id, check_id=check_id, fields=fields))


@router.delete("/checks/{check_id}", status_code=204)
def delete_check(session: Authorized, suite_id: Id, check_id: Id) -> Response:
    return reply(None, 204, warnings=checks.delete_check(session, suite=suite_id, check_id=check_id))


@router.get("/checks/{check_id}/versions", **returns(list[CheckVersion]))
def list_versions(session: Authorized, suite_id: Id, check_id: Id) -> Response:
    """The newest first."""
    return reply(checks.list_versions(session, suite=suite_id, check_id=check_id))


@router.post("/checks/{check_id}/versions/{version_no}/restore", **returns(CheckView))
def restore_version(
    session: Authorized, suite_id: Id, check_id: Id, version_no: Annotated[int, Path(ge=0, le=LARGEST)]
) -> Response:
    """As a new version. The check stays on or off as it is."""
    return _saved(checks.restore_version(session, suite=suite_id, check_id=check_id, version_no=version_no))


@router.post("/results", **returns(Run, 201))
def report(session: Authorized, suite_id: Id, validation: dict[str, Any]) -> Response:
    """The body is a Great Expectations validation result. Only verdicts and counts are kept."""
    return reply(results.report(session, suite=suite_id, validation=validation), 201)


@router.get("/results", **returns(list[Result]))
def latest_results(session: Authorized, suite_id: Id) -> Response:
    """The latest of each check that has one."""
    return reply(results.latest_results(session, suite=suite_id))


@router.get("/checks/{check_id}/results", **returns(list[Result]))
def results_of_check(session: Authorized, suite_id: Id, check_id: Id) -> Response:
    """The newest first."""
    return reply(results.results_of_check(session, suite=suite_id, check_id=check_id))


def _saved(saved: Saved, status: int = 200) -> Response:
    check, warnings = saved
    return reply(structs.asdict(check) | {"warnings": warnings}, status, warnings=warnings)
