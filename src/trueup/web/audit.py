"""The audit log, newest first."""

from functools import partial

from fastapi import Response

from trueup.services import activity, audit, audit_search, check_events
from trueup.services.audit_entries import entries
from trueup.services.errors import Invalid
from trueup.web.auth import Looking
from trueup.web.links import Forge, forge_of
from trueup.web.pages import page_router, render
from trueup.web.paging import SIZE, Cursor
from trueup.workspace.audit import Filter

_AS_GIVEN = ("source", "team", "author", "actor", "token", "cause")
_FILTERS = ("resource", "check", *_AS_GIVEN, "since", "until")

router = page_router()


@router.get("/audit")
def audit_log(visit: Looking, before: Cursor = None, after: Cursor = None) -> Response:
    session, request = visit.session, visit.request
    given = {name: request.query_params.get(name, "").strip() for name in _FILTERS}
    try:
        since, until = audit.period(given["since"], given["until"])
    except Invalid as error:
        return render(request, "audit.html", 422, given=given, mistake=error.message)
    if given["check"] and not given["resource"]:
        return render(request, "audit.html", given=given, lacks_suite=True)
    found = audit_search.search(session, text=given["resource"]) if given["resource"] else None
    as_given = {name: given[name] or None for name in _AS_GIVEN}
    only = Filter(**as_given, since=since, until=until, resource_ids=found.ids if found else ())
    read = partial(check_events.events, check=given["check"]) if given["check"] else audit.events
    events = read(session, after=after or 0, before=before, limit=SIZE + 1, newest_first=not after, only=only)
    more, events = len(events) > SIZE, events[:SIZE]
    return render(
        request,
        "audit.html",
        given=given,
        found=found,
        entries=entries(session, events=events[::-1] if after else events),
        forges={name: forge_of(place, None) for name, place in activity.source_locations(session).items()},
        no_forge=Forge(),
        has_newer=more if after else bool(before),
        has_older=bool(after) or more,
    )
