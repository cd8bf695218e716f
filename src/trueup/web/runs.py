"""Run now, and one run."""

from typing import Annotated

from fastapi import Form, Response

from trueup.services import runs, standings, suite_details
from trueup.web import check_words
from trueup.web.auth import Looking, Posting
from trueup.web.links import url
from trueup.web.pages import page_router, render, see_other
from trueup.web.paging import paged

router = page_router()


@router.post("/suites/{suite_id}/run")
def run_now(visit: Posting, suite_id: str, since: Annotated[str, Form(max_length=40)] = "") -> Response:
    """`since` is when the form was shown. The suite's page tells of the run for as long as it is open."""
    run = runs.request(visit.session, suite=suite_id, since=since)
    return see_other(url("suites", run.suite_id))


@router.get("/suites/{suite_id}/runs/{run_id}")
def run(visit: Looking, suite_id: str, run_id: str) -> Response:
    detail = suite_details.of_run(visit.session, suite=suite_id, run_id=run_id)
    return render(
        visit.request,
        "run.html",
        suite=detail.suite,
        progress=detail.progress,
        standing=standings.of_resources(visit.session, resources=[detail.suite])[detail.suite.id],
        results=paged(visit.request, detail.results),
        words=check_words,
    )
