"""Look at sources, and steer them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from trueup.api.describing import returns
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Body, OfTeam, Suspend
from trueup.documents.json_values import LARGEST
from trueup.planning.holds import Hold
from trueup.reconcile.preview import Preview
from trueup.reconcile.report import Report
from trueup.services import passes, rollbacks, sources
from trueup.services.sources import PastPass, Status
from trueup.workspace.sources import Suspension

router = APIRouter(prefix="/api/v1/sources", tags=["sources"])

Ref = Annotated[str, Field(min_length=1, max_length=255)]


class Plan(Body):
    ref: Ref | None = Field(None, description="A branch, tag or commit. Left out: the source's own.")
    show_values: bool = Field(False, description="Add `values`: the old and new value of each field.")


class PlanRollback(Body):
    revision: Ref


class Approve(Body):
    id: str = Field(description="Of an entry in `held`.")


class Rollback(PlanRollback):
    force: bool = False


@router.get("", **returns(list[Status]))
def list_sources(session: Authorized, team: OfTeam = None) -> Response:
    return reply(sources.status(session, team=team))


@router.get("/{name}", **returns(Status))
def get_source(session: Authorized, name: str, team: OfTeam = None) -> Response:
    return reply(sources.status(session, name=name, team=team)[0])


@router.get("/{name}/history", **returns(list[PastPass]))
def history(
    session: Authorized,
    name: str,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    before: Annotated[int | None, Query(ge=1, le=LARGEST, description="The id of a pass.")] = None,
) -> Response:
    """Past passes that changed something or failed, the newest first."""
    return reply(sources.history(session, name=name, limit=limit, before=before))


@router.post("/{name}/sync", **returns(dict[str, bool], 202))
def sync(session: Authorized, request: Request, name: str) -> Response:
    """Ask for a pass now. The reply does not wait for it."""
    session.require_in(name, "member")
    request.app.state.daemon.request_pass(name)
    return reply({"requested": True}, 202)


@router.post("/{name}/plan", **returns(Preview))
def plan(session: Authorized, name: str, body: Plan | None = None) -> Response:
    """What a pass over a ref would do. Nothing changes."""
    return reply(passes.plan(session, name=name, **(body.given() if body else {})))


@router.post("/{name}/approve", **returns(Hold))
def approve(session: Authorized, name: str, body: Approve) -> Response:
    """Let a held part through on the next pass."""
    return reply(sources.approve(session, hold_id=body.id, name=name))


@router.post("/{name}/suspend", **returns(Suspension))
def suspend_source(session: Authorized, name: str, body: Suspend) -> Response:
    """Stop applying anything. Drift is still reported."""
    return reply(sources.suspend(session, name=name, reason=body.reason, seconds=body.seconds))


@router.post("/{name}/resume", **returns(dict[str, bool]))
def resume_source(session: Authorized, name: str) -> Response:
    """End a suspension and a rollback."""
    return reply({"resumed": sources.resume(session, name=name)})


@router.post("/{name}/rollback", **returns(dict[str, str]))
def rollback(session: Authorized, name: str, body: Rollback) -> Response:
    """Hold the source at an earlier revision until it is resumed. This ends its suspension."""
    return reply({"pinned_revision": rollbacks.rollback(session, name=name, **body.given())})


@router.post("/{name}/rollback/plan", **returns(Report))
def plan_rollback(session: Authorized, name: str, body: PlanRollback) -> Response:
    """What a rollback would change, and what it would leave. Nothing changes."""
    return reply(rollbacks.plan_rollback(session, name=name, revision=body.revision))
