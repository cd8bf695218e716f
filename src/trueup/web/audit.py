"""The audit log, newest first."""

from fastapi import Response

from trueup.services import activity, audit
from trueup.web.auth import Looking
from trueup.web.pages import page_router, render
from trueup.web.paging import SIZE, Cursor, paged
from trueup.workspace.audit import Filter

_FILTERS = ("source", "resource", "actor", "cause", "since", "until")

router = page_router()


@router.get("/audit")
def audit_log(visit: Looking, before: Cursor = None, after: Cursor = None) -> Response:
    session, request = visit.session, visit.request
    given = {name: request.query_params.get(name, "").strip() for name in _FILTERS}
    named = activity.resources_named(session, name=given["resource"]) if given["resource"] else []
    since, until = audit.period(given["since"], given["until"])
    only = Filter(
        source=given["source"],
        resource_id=named[0].id if named else given["resource"],
        actor=given["actor"],
        cause=given["cause"],
        since=since,
        until=until,
    )
    events = audit.events(
        session, after=after or 0, before=before, limit=SIZE + 1, newest_first=not after, only=only
    )
    more, events = len(events) > SIZE, events[:SIZE]
    return render(
        request,
        "audit.html",
        given=given,
        at_destination=activity.at_destination,
        namesakes=paged(request, named, "namesakes", 10),
        events=events[::-1] if after else events,
        has_newer=more if after else bool(before),
        has_older=bool(after) or more,
    )
