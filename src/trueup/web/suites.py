"""The list of suites, and one suite."""

from typing import Literal

from fastapi import Response

from trueup.services import activity, standings, suite_details, suite_search
from trueup.services.run_progress import why_it_cannot_run
from trueup.services.suite_search import Found
from trueup.web import check_words
from trueup.web.auth import Looking
from trueup.web.pages import page_router, render
from trueup.web.paging import fetched, paged
from trueup.workspace.runs.history import RUNS_KEPT
from trueup.workspace.suite_index import Filter, HealthFilter, Order

_RUNS_SHOWN = 5
_FILES_SHOWN = 10

router = page_router()


@router.get("/suites")
def suite_list(
    visit: Looking,
    q: str = "",
    source: str = "",
    team: str = "",
    env: str = "",
    health: Literal[HealthFilter, ""] = "",
    sort: Literal[Order, ""] = "",
) -> Response:
    session, only = visit.session, Filter(q.strip(), source, team, env, health or None)

    def fetch(offset: int, limit: int) -> tuple[list[Found], int]:
        return suite_search.search(session, only=only, order=sort or "name", offset=offset, limit=limit)

    found = fetched(visit.request, fetch)
    listed = [each.suite for each in found.items]
    teams = {team, *(each.name for each in session.teams), *(each.team for each in listed)}
    return render(
        visit.request,
        "suites.html",
        suites=found,
        standings=standings.of_resources(session, resources=listed),
        only=only,
        is_narrowed=only != Filter(),
        sort=sort,
        teams=sorted(teams - {""}),
        sources=sorted({source, *activity.source_locations(session)} - {""}),
        envs=sorted({env, *suite_search.envs(session)} - {""}),
    )


@router.get("/suites/{suite_id}")
def suite(visit: Looking, suite_id: str) -> Response:
    session, request = visit.session, visit.request
    detail = suite_details.of_suite(session, suite=suite_id)
    it = detail.suite
    revisions = {each.revision for each in detail.changed_by}
    commits = activity.commits(session, name=it.source, revisions=revisions) if it.source else {}
    return render(
        request,
        "suite.html",
        suite=it,
        detail=detail,
        standing=standings.of_resources(session, resources=[it])[it.id],
        commits=commits,
        checks=paged(request, detail.checks),
        runs=paged(request, detail.runs, "runs", _RUNS_SHOWN),
        runs_kept=RUNS_KEPT,
        files=paged(request, detail.files, "files", _FILES_SHOWN),
        cannot_run=why_it_cannot_run(it),
        words=check_words,
    )
