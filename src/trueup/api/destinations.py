"""Look at destinations, and approve what they hold."""

from fastapi import APIRouter, Response

from trueup.api.describing import returns
from trueup.api.replies import reply
from trueup.api.requests import Authorized, OfTeam
from trueup.api.sources import Approve
from trueup.destinations.report import Standing
from trueup.planning.holds import Hold
from trueup.services import destinations
from trueup.services.destinations import DestinationStatus

router = APIRouter(prefix="/api/v1", tags=["destinations"])


@router.get("/destinations", **returns(list[DestinationStatus]))
def list_destinations(session: Authorized, team: OfTeam = None) -> Response:
    return reply(destinations.status(session, team=team))


@router.get("/destinations/{name}", **returns(DestinationStatus))
def get_destination(session: Authorized, name: str, team: OfTeam = None) -> Response:
    return reply(destinations.status(session, name=name, team=team)[0])


@router.post("/destinations/{name}/approve", **returns(Hold))
def approve_at_destination(session: Authorized, name: str, body: Approve) -> Response:
    """Let a held part through on the next round."""
    return reply(destinations.approve(session, name=name, hold_id=body.id))


@router.get("/published/{resource_id}", **returns(dict[str, list[Standing]]))
def published_as(session: Authorized, resource_id: str) -> Response:
    """A suite's or contract's remote objects, with the ids that they have there, by destination."""
    return reply(destinations.published_as(session, resource_id=resource_id))
