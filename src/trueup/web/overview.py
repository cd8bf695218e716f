"""The front page: what needs a person, then every source and destination."""

from fastapi import Response

from trueup.reconcile.checkpoint import STATES
from trueup.services import activity, destinations, standings
from trueup.services.sources import Status
from trueup.web.auth import Looking
from trueup.web.chart import chart_of
from trueup.web.pages import page_router, render
from trueup.web.paging import SHORT, paged

_OF_A_DAEMON = ("failing", "held", "refused", "suspended", "rolled back", "drifted", "new", "synced")
_MOST_PRESSING_FIRST = ("unconfigured", *_OF_A_DAEMON)

router = page_router()


@router.get("/")
def overview(visit: Looking) -> Response:
    statuses = [source.status for source in standings.of_sources(visit.session).values()]
    statuses.sort(key=lambda status: _MOST_PRESSING_FIRST.index(status.state))
    concerns = [(concern, status) for status in statuses for concern in _concerns(status)]
    concerns.sort(key=lambda pair: _MOST_PRESSING_FIRST.index(pair[0]))
    published = destinations.status(visit.session)
    return render(
        visit.request,
        "overview.html",
        concerns=paged(visit.request, concerns, "concerns", 10),
        sources=paged(visit.request, statuses, size=SHORT),
        destinations=published,
        troubled=sum(each.state not in ("synced", "new", "pending", "waiting") for each in published),
        unread=sorted(visit.daemon.runners.keys() - {status.name for status in statuses}),
        totals={state: sum(status.resources[state] for status in statuses) for state in STATES},
        chart=chart_of(activity.recent_days(visit.session)),
    )


def _concerns(status: Status) -> list[str]:
    """All of them, where the source's state names only the most pressing."""
    signs = {
        "failing": status.error,
        "held": status.held,
        "refused": status.problems,
        "suspended": status.suspension,
        "rolled back": status.pinned_revision,
        "drifted": status.resources["drifted"] and not status.held,
    }
    return [concern for concern, sign in signs.items() if sign]
