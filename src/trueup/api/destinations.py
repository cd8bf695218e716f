"""Look at destinations, and approve what they hold."""

from fastapi import APIRouter, Response

from trueup.api.describing import returns
from trueup.api.replies import Admin, Authorized, reply
from trueup.api.sources import Approve
from trueup.destinations.report import Standing
from trueup.planning.holds import Hold
from trueup.services import destinations
from trueup.services.destinations import DestinationStatus

router = APIRouter(prefix="/api/v1", tags=["destinations"])


@router.get("/destinations", **returns(list[DestinationStatus]))
def list_destinations(session: Authorized) -> Response:
    return reply(destinations.status(session))


@router.get("/destinations/{name}", **returns(DestinationStatus))
def get_destination(session: Authorized, name: str) -> Response:
    return reply(destinations.status(session, name=name)[0])


@router.post("/destinations/{name}/approve", **returns(Hold))
def approve_at_destination(session: Admin, name: str, body: Approve) -> Response:
    """Let a held part through on the next round."""
    return reply(destinations.approve(session, name=name, hold_id=body.id))


@router.get("/published/{resource_id}", **returns(dict[str, list[Standing]]))
def published_as(session: Authorized, resource_id: str) -> Response:
    """A suite's or contract's remote objects, with the ids that they have there, by destination."""
    return reply(destinations.published_as(session, resource_id=resource_id))
