"""A source's buttons. Whatever could lose something is shown on a page of its own first."""

from typing import Annotated, Any

from fastapi import Form, Response

from trueup import clock
from trueup.durations import parse_duration
from trueup.errors import CannotRun
from trueup.services import activity, rollbacks, sources
from trueup.services.errors import Conflict, Invalid, NotFound
from trueup.services.suspensions import fingerprint, fingerprint_of_stops
from trueup.web.auth import Looking, Posting, Visit
from trueup.web.links import url
from trueup.web.pages import page_router, render, see_other
from trueup.web.paging import SHORT
from trueup.web.sources import report_context, status_of

Field = Annotated[str, Form(max_length=1024, pattern=r"^[^\x00]*$")]

router = page_router()


@router.post("/sources/{name}/sync")
def sync(visit: Posting, name: str) -> Response:
    visit.session.require_in(name, "member")
    asked_at = clock.now()
    visit.daemon.request_pass(name)
    return see_other(url("sources", name, done="sync", at=asked_at))


@router.get("/sources/{name}/suspend")
def suspend_form(visit: Looking, name: str) -> Response:
    visit.session.require_in(name, "admin")
    return _suspend_form(visit, name, 200, reason="", duration="1h")


@router.post("/sources/{name}/suspend")
def suspend(
    visit: Posting, name: str, reason: Field = "", duration: Field = "", seen: Field = ""
) -> Response:
    visit.session.require_in(name, "admin")  # before the form is judged
    if not reason.strip():
        raise Invalid("validation_error", "give a reason, for whoever finds the source suspended")
    try:
        seconds = parse_duration(duration) if duration else None
    except ValueError as error:
        raise Invalid("validation_error", f"`duration` {error}") from None
    try:
        sources.suspend(visit.session, name=name, reason=reason.strip(), seconds=seconds, seen=seen)
    except Conflict:
        return _suspend_form(visit, name, 409, reason=reason, duration=duration)
    return _back_to(name, "suspend")


@router.post("/sources/{name}/resume")
def resume(visit: Posting, name: str, seen: Field = "") -> Response:
    try:
        sources.resume(visit.session, name=name, seen=seen)
    except Conflict:
        source = status_of(visit, name)
        seen = fingerprint_of_stops(source.suspension, source.pinned_revision)
        return render(visit.request, "resume.html", 409, source=source, seen=seen)
    return _back_to(name, "resume")


@router.get("/sources/{name}/rollback")
def rollback_form(visit: Looking, name: str, revision: str = "") -> Response:
    visit.session.require_in(name, "admin")
    return _rollback_form(visit, name, revision.strip())


def _rollback_form(visit: Visit, name: str, revision: str, conflict: str | None = None) -> Response:
    request, status = visit.request, status_of(visit, name)
    seen = fingerprint_of_stops(status.suspension, status.pinned_revision)
    context: dict[str, Any] = {"report": None, "error": conflict, "seen": seen, "revision": revision}
    try:
        if revision:
            plan = rollbacks.plan_rollback(visit.session, name=name, revision=revision)
            context |= report_context(request, status, plan) | {"counts": rollbacks.changes_in(plan)}
    except (CannotRun, NotFound, Conflict) as error:
        context["error"] = str(error)
    history = activity.brief_history(visit.session, name=name, limit=SHORT + 1) if not revision else []
    commits = (past.commit for past in history[:SHORT])
    earlier = dict.fromkeys(commit for commit in commits if commit and commit != status.commit)
    context["older"] = history[SHORT - 1].id if history[SHORT:] else None
    return render(
        request, "rollback.html", 409 if conflict else 200, source=status, earlier=earlier, **context
    )


@router.post("/sources/{name}/rollback")
def rollback(
    visit: Posting, name: str, revision: Annotated[str, Form(pattern="^[0-9a-f]{40,64}$")], seen: Field = ""
) -> Response:
    try:
        rollbacks.rollback(visit.session, name=name, revision=revision, seen=seen)
    except Conflict as error:
        return _rollback_form(visit, name, revision, f"nothing was rolled back: {error}")
    return _back_to(name, "rollback")


def _suspend_form(visit: Visit, name: str, http_status: int, **typed: str) -> Response:
    source = status_of(visit, name)
    seen = fingerprint(source.suspension)
    return render(visit.request, "suspend.html", http_status, source=source, seen=seen, **typed)


def _back_to(name: str, done: str) -> Response:
    return see_other(url("sources", name, done=done))
