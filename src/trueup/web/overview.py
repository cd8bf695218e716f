"""The front page: what needs a person, then the suites' health, and every source and destination."""

from fastapi import Response

from trueup.services import activity, overview
from trueup.web.activity_chart import chart_of
from trueup.web.auth import Looking
from trueup.web.pages import page_router, render
from trueup.web.paging import SHORT, paged

router = page_router()


@router.get("/signed-in")
def signed_in(_visit: Looking) -> Response:
    """An open page asks this, to learn that the daemon or the sign-in has gone."""
    return Response(status_code=204)


@router.get("/")
def front_page(visit: Looking, team: str = "", env: str = "") -> Response:
    session, request = visit.session, visit.request
    found = overview.overview(session, team=team, env=env)
    return render(
        request,
        "overview.html",
        it=found,
        team=team,
        env=env,
        concerns=paged(request, found.concerns, "concerns", 10),
        sources=paged(request, found.sources, size=SHORT),
        destinations=paged(request, found.destinations, "destinations", SHORT),
        unread=[] if team or env else sorted(visit.daemon.runners.keys() - {it.name for it in found.sources}),
        config_problem=visit.daemon.config_problem,
        chart=chart_of(activity.recent_days(session)),
    )
