"""Take a pipeline's validation result, and show what was reported."""

from typing import Any

from msgspec import Struct, structs

from trueup import clock
from trueup.documents.problems import Refused
from trueup.services.checks import CheckView, checks_of, find_check
from trueup.services.errors import refusal
from trueup.services.session import Session, command
from trueup.services.suites import find_suite, lock_suite
from trueup.suites.document import to_document
from trueup.suites.gx.results import BANDS, Band, CheckResult, reaches, read_result
from trueup.workspace import results, sources
from trueup.workspace.ids import new_ids
from trueup.workspace.results import Result
from trueup.workspace.sources import Suspension
from trueup.workspace.suite_listing import Listed
from trueup.workspace.suites import load_live


class Run(Struct):
    run_id: str
    suite_id: str
    status: Band  # the worst; a check that raised an error counts as `fail`
    checks: list[CheckResult]
    unmatched: int  # results that belong to no check of the suite


class Overview(Struct):
    suite: Listed
    checks: list[CheckView]
    results: dict[str, Result]  # the latest, by the check's id
    suspension: Suspension | None


@command
def report(session: Session, *, suite: str, validation: Any) -> Run:
    """Band each check by its thresholds, and keep the outcome."""
    with session.workspace.writing() as db:
        suite_id = lock_suite(session, db, suite, "edit").id
        live = load_live(db, [suite_id])[suite_id]
        try:
            outcome = read_result(to_document(live, {}), validation)
        except Refused as refused:
            raise refusal(refused.problems) from None
        run_id, user, now = next(new_ids()), session.caller.name, clock.now()
        rows = [
            Result(check.id, run_id, **structs.asdict(result), reported_by=user, reported_at=now)
            for check, result in zip(live.checks, outcome.checks, strict=True)
        ]
        results.add(db, suite_id, rows, live.settings.results_kept)
    worst = next((band for band in reversed(BANDS) if reaches(outcome.checks, band)), BANDS[0])
    return Run(run_id, suite_id, worst, outcome.checks, outcome.unmatched)


def latest_results(session: Session, *, suite: str) -> list[Result]:
    with session.workspace.reading() as db:
        return results.latest(db, find_suite(session, db, suite, "view").id)


def results_of_check(session: Session, *, suite: str, check_id: str) -> list[Result]:
    """The newest first."""
    with session.workspace.reading() as db:
        return results.of_check(db, find_check(session, db, suite, check_id).suite_id, check_id)


def overview(session: Session, *, suite: str) -> Overview:
    """A suite and how it is doing, in one consistent view."""
    with session.workspace.reading() as db:
        found = find_suite(session, db, suite, "view")
        latest = {result.check_id: result for result in results.latest(db, found.id)}
        suspension = sources.active_suspensions(db).get(("suite", found.id))
        return Overview(found, checks_of(db, found.id), latest, suspension)
