"""Audit events, by cursor."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AfterValidator, Field

from trueup import clock
from trueup.api.describing import returns
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Body
from trueup.documents.json_values import LARGEST
from trueup.services import audit
from trueup.workspace.audit import Filter

router = APIRouter(prefix="/api/v1/audit", tags=["audit"])


def _with_zone(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("must lie between the years 1970 and 9998")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_with_zone)]


class Wanted(Body):
    after: int = Field(0, ge=0, le=LARGEST, description="The `seq` of the last event that you have.")
    before: int | None = Field(None, ge=1, le=LARGEST)
    limit: int = Field(100, ge=1, le=audit.MAX_PAGE)
    newest_first: bool = False
    source: str | None = None
    resource_id: str | None = None
    actor: str | None = None
    cause: Literal["commit", "drift", "rollback", "api", "run", "config"] | None = None
    team: str | None = Field(None, description="Empty for the events of no team.")
    token: str | None = Field(None, description="A token's id, or an identity, as in `data.token`.")
    author: str | None = Field(None, description="A commit author's name or address, or a part of one.")
    since: Moment | None = None
    until: Moment | None = None


@router.get("", **returns(list[dict[str, Any]]))
def list_events(session: Authorized, wanted: Annotated[Wanted, Query()]) -> Response:
    """CloudEvents, in commit order. Fewer than `limit` means that there are no more for now."""
    since, until = (clock.stamp(moment) if moment else None for moment in (wanted.since, wanted.until))
    page = wanted.model_dump(include={"after", "before", "limit", "newest_first"})
    only = Filter(**wanted.model_dump(exclude={*page, "since", "until"}), since=since, until=until)
    return reply(audit.events(session, **page, only=only))
