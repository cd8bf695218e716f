"""A destination's hold, and its approval."""

from fastapi import Response

from trueup.services import destinations
from trueup.services.errors import NotFound
from trueup.web.auth import Looking, Posting
from trueup.web.pages import page_router, render, see_other
from trueup.web.paging import in_pieces, paged

router = page_router()


@router.get("/destinations/{name}/holds/{hold_id}")
def hold(visit: Looking, name: str, hold_id: str) -> Response:
    [status] = destinations.status(visit.session, name=name)
    for found in status.held:
        if found.id == hold_id and not found.approved_by:
            rows = paged(visit.request, in_pieces(found.resources, "changes"))
            return render(visit.request, "destination_hold.html", destination=status, hold=found, rows=rows)
    raise NotFound("hold_not_found", "this is no longer held: it was approved, or it has changed")


@router.post("/destinations/{name}/holds/{hold_id}/approve")
def approve(visit: Posting, name: str, hold_id: str) -> Response:
    destinations.approve(visit.session, name=name, hold_id=hold_id)
    return see_other("/#destinations")
