"""One source: what stands in its way, what waits, and what its passes did."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import Path, Request, Response
from msgspec import structs

from trueup.documents.json_values import LARGEST
from trueup.reconcile.history import may_be_cut
from trueup.reconcile.report import Entry, Report
from trueup.services import activity, standings
from trueup.services.sources import Status
from trueup.services.suspensions import fingerprint_of_stops
from trueup.web import holds
from trueup.web.activity_chart import chart_of
from trueup.web.auth import Looking, Visit
from trueup.web.links import forge_of
from trueup.web.pages import page_router, render
from trueup.web.paging import SHORT, Cursor, Paged, in_pieces, paged

_PASSES_SHOWN = 10

router = page_router()


@router.get("/sources/{name}")
def source(
    visit: Looking, name: str, before: Cursor = None, done: str = "", at: str = "", approved: str = ""
) -> Response:
    standing = standings.of_source(visit.session, name=name)
    request, status = visit.request, standing.status
    history = activity.brief_history(visit.session, name=name, limit=_PASSES_SHOWN + 1, before=before)
    return render(
        request,
        "source.html",
        source=status,
        forge=forge_of(status.location, status.revision),
        seen=fingerprint_of_stops(status.suspension, status.pinned_revision),
        runs_here=name in visit.daemon.runners,
        done=done if _still_holds(done, at, status) else "",
        approval=holds.approval(visit, holds.of_source(status), approved),
        may_approve=partial(visit.session.may_approve, name),
        pending=_entries(request, status.pending, "pending"),
        history=history[:_PASSES_SHOWN],
        before=before,
        older=history[_PASSES_SHOWN - 1].id if len(history) > _PASSES_SHOWN else None,
        chart=chart_of(activity.recent_days(visit.session, name=name)),
        orphans=paged(request, standing.orphans, "orphans", SHORT),
        **_findings(request, status),
    )


@router.get("/sources/{name}/passes/{pass_id}")
def past_pass(visit: Looking, name: str, pass_id: Annotated[int, Path(ge=1, lt=LARGEST)]) -> Response:
    status = status_of(visit, name)
    past, report = activity.past_pass(visit.session, name=name, pass_id=pass_id)
    context = report_context(visit.request, status, report)
    lists = [context[name].items for name in ("changes", "pending", "kept", "handovers", "orphans")]
    there = activity.still_there(visit.session, ids=(each.id for items in lists for each in items))
    for items in lists:  # what has gone since has no page to link to
        items[:] = (each if each.id in there else structs.replace(each, id=None) for each in items)
    return render(visit.request, "pass.html", source=status, past=past, is_cut=may_be_cut(report), **context)


def status_of(visit: Visit, name: str) -> Status:
    return standings.of_source(visit.session, name=name).status


def report_context(request: Request, status: Status, report: Report) -> dict[str, Any]:
    """What the template `report.html` needs."""
    waiting = [each for hold in report.held for each in hold.lets_through]
    held = {each.id for each in waiting}
    orphans = [each for each in report.orphans if each.id not in held and not each.refused_in]
    return {
        "report": report,
        "forge": forge_of(status.location, report.revision),
        "changes": _entries(
            request, [each for each in report.resources if each.action != "unchanged"], "changes"
        ),
        "pending": _entries(request, report.pending, "pending"),
        "once_approved": paged(request, in_pieces(waiting if report.dry_run else [], "changes"), "approved"),
        "kept": paged(request, report.kept, "kept", SHORT),
        "handovers": paged(request, report.ownership, "handovers", SHORT),
        "orphans": paged(request, orphans, "orphans", SHORT),
        "waived": paged(request, report.waivable, "waived", SHORT),
        **_findings(request, report),
    }


def _still_holds(done: str, at: str, status: Status) -> bool:
    """`?done=` stays in the address after a reload, so its banner is shown only while it is still true."""
    signs = {
        "sync": (status.last_attempt_at or "") < at,
        "suspend": status.suspension,
        "resume": not (status.suspension or status.pinned_revision),
        "rollback": status.pinned_revision and status.pinned_revision != status.revision,
    }
    return bool(signs.get(done))


def _findings(request: Request, found: Status | Report) -> dict[str, Paged[Any]]:
    lists: dict[str, Sequence[Any]] = {
        "held": found.held,
        "problems": found.refusals,
        "warnings": found.warnings,
    }
    return {name: paged(request, items, name, SHORT) for name, items in lists.items()}


def _entries(request: Request, entries: Sequence[Entry], name: str) -> Paged[Entry]:
    # Only an update lists its checks; of a whole suite that comes or goes, they are counted.
    return paged(request, in_pieces(entries, "checks", lambda entry: entry.action == "update"), name, SHORT)
