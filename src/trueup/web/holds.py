"""A hold of a source or a destination: what it would do, its approval, and what became of it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fastapi import Response

from trueup.errors import CannotRun
from trueup.planning.holds import Hold
from trueup.services import destination_standings, destinations, hold_reviews, sources, standings
from trueup.services.destination_standings import DestinationStanding
from trueup.services.errors import NotFound
from trueup.services.hold_reviews import Fate
from trueup.services.sources import Status
from trueup.web.auth import Looking, Posting, Visit
from trueup.web.links import forge_of, url
from trueup.web.pages import page_router, render, see_other
from trueup.web.paging import SHORT, in_pieces, paged
from trueup.workspace.destinations.store import holder_of

_VALUES_UNASKED = 50  # showing values plans each resource again, so a larger hold offers a link

router = page_router()


class Holder(NamedTuple):
    area: str  # "sources" or "destinations"
    name: str
    key: str  # under which its holds are stored
    held: Sequence[Hold]


def of_source(status: Status) -> Holder:
    return Holder("sources", status.name, status.name, status.held)


def of_destination(it: DestinationStanding) -> Holder:
    return Holder("destinations", it.name, holder_of(it.name), it.objects.held)


def approval(visit: Visit, holder: Holder, hold_id: str) -> Fate | None:
    """For the banner that follows an approval."""
    with suppress(NotFound):
        return _fate(visit, holder, hold_id) if hold_id else None
    return None


@router.get("/sources/{name}/holds/{hold_id}")
def source_hold(visit: Looking, name: str, hold_id: str, values: bool = False) -> Response:
    standing = standings.of_source(visit.session, name=name)
    status, holder = standing.status, of_source(standing.status)
    fate = _fate(visit, holder, hold_id)
    if (hold := fate.hold) is None:
        return _gone(visit, holder, fate)
    review = _review(visit, holder, hold)
    waived = [problem for problem, by in standing.findings.waivable.items() if by.id == hold.id]
    shown: dict[str, Any] = {"values": {}, "values_error": None, "offers_values": False}
    if fate.state == "waiting" and hold_reviews.have_values(review["rows"].items):
        try:
            if values or len(hold.lets_through) <= _VALUES_UNASKED:
                shown["values"] = hold_reviews.values_of(visit.session, source=status, hold=hold)
            else:
                shown["offers_values"] = True
        except CannotRun as error:
            shown["values_error"] = str(error)
    return render(
        visit.request,
        "hold.html",
        source=status,
        forge=forge_of(status.location, status.revision),
        behind=standing.findings.last.behind.get(hold.id),
        waived=paged(visit.request, waived, "waived", SHORT),
        **shown,
        **review,
    )


@router.get("/destinations/{name}/holds/{hold_id}")
def destination_hold(visit: Looking, name: str, hold_id: str) -> Response:
    found = destination_standings.of_destination(visit.session, name=name)
    holder = of_destination(found)
    fate = _fate(visit, holder, hold_id)
    if fate.hold is None:
        return _gone(visit, holder, fate)
    review = _review(visit, holder, fate.hold)
    return render(visit.request, "destination_hold.html", destination=found, **review)


@router.post("/sources/{name}/holds/{hold_id}/approve")
def approve_at_source(visit: Posting, name: str, hold_id: str) -> Response:
    return _approve(visit, sources.approve, "sources", name, hold_id)


@router.post("/destinations/{name}/holds/{hold_id}/approve")
def approve_at_destination(visit: Posting, name: str, hold_id: str) -> Response:
    return _approve(visit, destinations.approve, "destinations", name, hold_id)


def _approve(visit: Visit, approve: Callable[..., object], area: str, name: str, hold_id: str) -> Response:
    try:
        approve(visit.session, name=name, hold_id=hold_id)
    except NotFound:
        return see_other(url(area, name, "holds", hold_id))
    return see_other(url(area, name, done="approve", approved=hold_id))


def _fate(visit: Visit, holder: Holder, hold_id: str) -> Fate:
    return hold_reviews.fate_of(visit.session, holder=holder.key, hold_id=hold_id, held=holder.held)


def _review(visit: Visit, holder: Holder, hold: Hold) -> dict[str, Any]:
    return {
        "holder": holder,
        "hold": hold,
        "rows": paged(visit.request, in_pieces(hold.lets_through, "changes")),
        "may_approve": visit.session.may_approve(holder.key, hold.team),
        "approvers": hold_reviews.approvers_of(visit.session, hold=hold),
        "has_changed": "changed" in visit.request.query_params,
    }


def _gone(visit: Visit, holder: Holder, fate: Fate) -> Response:
    if fate.successor:
        return see_other(url(holder.area, holder.name, "holds", fate.successor.id, changed=1))
    return render(visit.request, "hold_gone.html", holder=holder, fate=fate)
