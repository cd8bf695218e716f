"""A source's buttons. Whatever could lose something is shown on a page of its own first."""

from typing import Annotated, Any

from fastapi import Form, Response

from trueup.durations import parse_duration
from trueup.errors import CannotRun
from trueup.services import activity, rollbacks, sources
from trueup.services.errors import Conflict, Invalid, NotFound
from trueup.web.auth import Looking, Posting
from trueup.web.links import forge_of, url
from trueup.web.pages import page_router, render, see_other
from trueup.web.paging import SHORT, in_pieces, paged
from trueup.web.sources import report_context, status_of

Field = Annotated[str, Form(max_length=1024, pattern=r"^[^\x00]*$")]

router = page_router()


@router.post("/sources/{name}/sync")
def sync(visit: Posting, name: str) -> Response:
    visit.session.require_in(name, "member")
    visit.daemon.request_pass(name)
    return _back_to(name, "sync")


@router.get("/sources/{name}/holds/{hold_id}")
def hold(visit: Looking, name: str, hold_id: str) -> Response:
    status = status_of(visit, name)
    found = next((each for each in status.held if each.id == hold_id), None)
    if found is None:
        raise NotFound(
            "hold_not_found", "this is no longer held: it has gone through, or the plan has changed"
        )
    rows = paged(visit.request, in_pieces(found.resources, "changes"))
    forge = forge_of(status.location, status.revision)
    return render(visit.request, "hold.html", source=status, hold=found, rows=rows, forge=forge)


@router.post("/sources/{name}/holds/{hold_id}/approve")
def approve(visit: Posting, name: str, hold_id: str) -> Response:
    sources.approve(visit.session, name=name, hold_id=hold_id)
    return _back_to(name, "approve")


@router.get("/sources/{name}/suspend")
def suspend_form(visit: Looking, name: str) -> Response:
    visit.session.require_in(name, "admin")
    return render(visit.request, "suspend.html", source=status_of(visit, name))


@router.post("/sources/{name}/suspend")
def suspend(visit: Posting, name: str, reason: Field = "", duration: Field = "") -> Response:
    visit.session.require_in(name, "admin")  # before the form is judged
    if not reason.strip():
        raise Invalid("validation_error", "give a reason, for whoever finds the source suspended")
    try:
        seconds = parse_duration(duration) if duration else None
    except ValueError as error:
        raise Invalid("validation_error", f"`duration` {error}") from None
    sources.suspend(visit.session, name=name, reason=reason.strip(), seconds=seconds)
    return _back_to(name, "suspend")


@router.post("/sources/{name}/resume")
def resume(visit: Posting, name: str) -> Response:
    sources.resume(visit.session, name=name)
    return _back_to(name, "resume")


@router.get("/sources/{name}/rollback")
def rollback_form(visit: Looking, name: str, revision: str = "") -> Response:
    visit.session.require_in(name, "admin")
    request, status, revision = visit.request, status_of(visit, name), revision.strip()
    context: dict[str, Any] = {"report": None, "error": None}
    try:
        if revision:
            context |= report_context(
                request, status, rollbacks.plan_rollback(visit.session, name=name, revision=revision)
            )
    except (CannotRun, NotFound, Conflict) as error:
        context["error"] = str(error)
    history = activity.brief_history(visit.session, name=name, limit=SHORT) if not revision else []
    earlier = dict.fromkeys(past.commit for past in history if past.commit and past.commit != status.commit)
    return render(request, "rollback.html", source=status, revision=revision, earlier=earlier, **context)


@router.post("/sources/{name}/rollback")
def rollback(
    visit: Posting, name: str, revision: Annotated[str, Form(pattern="^[0-9a-f]{40,64}$")]
) -> Response:
    rollbacks.rollback(visit.session, name=name, revision=revision)
    return _back_to(name, "rollback")


def _back_to(name: str, done: str) -> Response:
    return see_other(url("sources", name, done=done))
