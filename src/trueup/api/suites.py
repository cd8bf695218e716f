"""Suites themselves: their settings, shares and suspension."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from msgspec import structs
from pydantic import Field

from trueup.api.describing import returns
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Body, Id, Items, OfTeam, Suspend
from trueup.documents.problems import Problem
from trueup.services import shares, suites, suites_editing
from trueup.suites.model import MAX_DESCRIPTION, MAX_NAME, MAX_TAG, MAX_TAGS, Settings
from trueup.workspace.shares import Share
from trueup.workspace.sources import Suspension
from trueup.workspace.suite_listing import Listed

router = APIRouter(prefix="/api/v1/suites", tags=["suites"])

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Description = Annotated[str, Field(max_length=MAX_DESCRIPTION)]
Tags = Annotated[list[Annotated[str, Field(min_length=1, max_length=MAX_TAG)]], Field(max_length=MAX_TAGS)]


class NewSuite(Body):
    name: Name
    connection_id: Id
    description: Description | None = None
    target: dict[str, Any] | None = None
    tags: Tags | None = None


class SuitePatch(Body):
    """Null keeps a field, except that it clears `contract`."""

    name: Name | None = None
    description: Description | None = None
    target: dict[str, Any] | None = None
    tags: Tags | None = None
    contract: dict[str, Any] | None = None


class SettingsPatch(Body):
    """Each field is replaced whole, and null clears it."""

    target: dict[str, Any] | None = None
    schedules: Items[dict[str, Any]] | None = None
    triggers: Items[dict[str, Any]] | None = None
    notifications: dict[str, Any] | None = None
    results_kept: int | None = Field(None, ge=1, le=10_000, description="For each check.")


class NewShare(Body):
    user: str
    permission: shares.Shared


@router.get("", **returns(list[Listed]))
def list_suites(
    session: Authorized,
    connection_id: Id | None = None,
    tag: Annotated[tuple[str, ...], Query()] = (),
    team: OfTeam = None,
) -> Response:
    """Those that you may see, the newest first."""
    listed = suites.list_suites(session, connection_id=connection_id, tags=tag, team=team)
    return reply(sorted(listed, key=lambda suite: (suite.created_at, suite.id), reverse=True))


@router.post("", **returns(Listed, 201))
def create_suite(session: Authorized, body: NewSuite) -> Response:
    fields = body.given()
    return reply(
        suites_editing.create_suite(session, connection_id=fields.pop("connection_id"), fields=fields), 201
    )


@router.get("/{suite_id}", **returns(Listed))
def get_suite(session: Authorized, suite_id: Id) -> Response:
    return reply(suites.get_suite(session, suite=suite_id))


@router.patch("/{suite_id}", **returns(Listed))
def update_suite(session: Authorized, suite_id: Id, body: SuitePatch) -> Response:
    fields = body.given(null_keeps=("name", "description", "target", "tags"))
    suite, warnings = suites_editing.update_suite(session, suite=suite_id, fields=fields)
    return reply(structs.asdict(suite) | {"warnings": warnings}, warnings=warnings)


@router.delete("/{suite_id}", status_code=204)
def delete_suite(session: Authorized, suite_id: Id) -> Response:
    return reply(None, 204, warnings=suites_editing.delete_suite(session, suite=suite_id))


@router.get("/{suite_id}/settings", **returns(Settings))
def get_settings(session: Authorized, suite_id: Id) -> Response:
    """What is stored for whatever runs the suite. It needs edit access."""
    return _settings(suites_editing.get_settings(session, suite=suite_id))


@router.patch("/{suite_id}/settings", **returns(Settings))
def update_settings(session: Authorized, suite_id: Id, body: SettingsPatch) -> Response:
    settings = suites_editing.update_settings(session, suite=suite_id, fields=body.given())
    return _settings(settings, suites_editing.schedules_that_never_fire(body.schedules or []))


@router.get("/{suite_id}/shares", **returns(list[Share]))
def list_shares(session: Authorized, suite_id: Id) -> Response:
    return reply(shares.list_shares(session, suite=suite_id))


@router.post("/{suite_id}/shares", **returns(Share, 201))
def share(session: Authorized, suite_id: Id, body: NewShare) -> Response:
    """It replaces any share that the user has."""
    return reply(shares.share(session, suite=suite_id, user=body.user, permission=body.permission), 201)


@router.delete("/{suite_id}/shares/{user:path}", status_code=204)  # an identity may hold slashes
def unshare(session: Authorized, suite_id: Id, user: str) -> Response:
    shares.unshare(session, suite=suite_id, user=user)
    return reply(None, 204)


@router.post("/{suite_id}/suspend", **returns(Suspension))
def suspend_suite(session: Authorized, suite_id: Id, body: Suspend) -> Response:
    """Have passes leave this suite alone, so that an emergency edit stays."""
    return reply(suites.suspend(session, suite=suite_id, reason=body.reason, seconds=body.seconds))


@router.post("/{suite_id}/resume", **returns(dict[str, bool]))
def resume_suite(session: Authorized, suite_id: Id) -> Response:
    return reply({"resumed": suites.resume(session, suite=suite_id)})


def _settings(settings: Settings, warnings: Sequence[Problem] = ()) -> Response:
    shown = {field: getattr(settings, field) for field in (*SettingsPatch.model_fields, "editors")}
    return reply(shown, warnings=warnings)
