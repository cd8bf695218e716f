"""One destination: what differs there, and why."""

from fastapi import Response

from trueup.services import destination_standings, standings
from trueup.web import holds
from trueup.web.auth import Looking
from trueup.web.links import forge_of
from trueup.web.pages import page_router, render
from trueup.web.paging import SHORT, paged

router = page_router()


@router.get("/destinations/{name}")
def destination(visit: Looking, name: str, team: str = "", state: str = "", approved: str = "") -> Response:
    session, request = visit.session, visit.request
    found = destination_standings.of_destination(session, name=name, team=team)
    objects = found.objects
    fed_by = {each: it.status for each, it in standings.of_sources(session, names={*found.revisions}).items()}
    unsettled = [each for each in objects.unsettled if each.state == state] if state else objects.unsettled
    return render(
        request,
        "destination.html",
        destination=found,
        team=team,
        state=state,
        sources=fed_by,
        forges={each: forge_of(it.location, found.revisions[each]) for each, it in fed_by.items()},
        approval=holds.approval(visit, holds.of_destination(found), approved),
        held=paged(request, objects.held, "held", SHORT),
        unsettled=paged(request, unsettled),
        unsupported=paged(request, objects.unsupported, "unsupported", SHORT),
    )
