"""One check: its metric over time, its results and its versions."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from fastapi import Response

from trueup.services import activity, standings, suite_details
from trueup.web import check_words
from trueup.web.auth import Looking
from trueup.web.metric_chart import chart_of
from trueup.web.pages import page_router, render
from trueup.web.paging import SHORT, paged
from trueup.workspace.check_history import Recorded

_VERSIONS_SIDE_BY_SIDE = 3

router = page_router()


@router.get("/suites/{suite_id}/checks/{check_id}")
def check(visit: Looking, suite_id: str, check_id: str) -> Response:
    session, request = visit.session, visit.request
    detail = suite_details.of_check(session, suite=suite_id, check_id=check_id)
    suite, versions = detail.suite, detail.versions
    shown = paged(request, versions, size=_VERSIONS_SIDE_BY_SIDE)
    beside = range(shown.first - 1, shown.first - 1 + len(shown.items))
    # A link's `#version-N` never reaches the server, so every page has a place for every version.
    others = [
        (version, 1 + at // _VERSIONS_SIDE_BY_SIDE, _changes(versions[at : at + 2], detail.connections))
        for at, version in enumerate(versions)
        if at not in beside
    ]
    revisions = {version.revision for version in shown.items}
    return render(
        request,
        "check.html",
        suite=suite,
        check=detail.check,
        detail=detail,
        standing=standings.of_resources(session, resources=[suite])[suite.id],
        chart=chart_of(detail.check, detail.results),
        results=paged(request, detail.results, "results", SHORT),
        versions=shown,
        rows=_side_by_side(versions[beside.start : beside.stop + 1], len(beside), detail.connections),
        others=others,
        commits=activity.commits(session, name=suite.source, revisions=revisions) if suite.source else {},
        credits=suite_details.credits_of(session, suite=suite, versions=shown.items),
        words=check_words,
    )


def _side_by_side(
    versions: Sequence[Recorded], count: int, connections: Mapping[str, str]
) -> dict[str, list[tuple[str | None, bool]]]:
    """For each property, its value in the first `count` versions, and whether that version changed it."""
    values = [check_words.properties(version.check, connections) for version in versions]
    pairs = list(pairwise(values + values[-1:]))[:count]  # the first version of all changed nothing
    names = dict.fromkeys(name for each in values for name in each)
    return {
        name: [(now.get(name), now.get(name) != before.get(name)) for now, before in pairs]
        for name in sorted(names, key=lambda name: name.startswith("config"))
        if any(each.get(name) is not None for each in values)
    }


def _changes(versions: Sequence[Recorded], connections: Mapping[str, str]) -> list[str]:
    """The properties that the first of them changed."""
    return [name for name, [(_, changed)] in _side_by_side(versions, 1, connections).items() if changed]
