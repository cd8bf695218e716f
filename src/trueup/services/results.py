"""Record results, whether a pipeline or a run brings them, and show them."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from trueup.batches import batched
from trueup.documents.problems import Refused
from trueup.planning.model import Credit
from trueup.services.checks import find_check
from trueup.services.errors import refusal
from trueup.services.session import Session, command
from trueup.services.suites import find_suite, lock_suite, visible_suites
from trueup.suites.gx.results import read_result, result_reaches
from trueup.suites.model import Suite
from trueup.suites.results import BANDS, STATUSES, Band, CheckResult, Status
from trueup.workspace import resources, results
from trueup.workspace.check_history import newest_versions
from trueup.workspace.results import Result
from trueup.workspace.runs import health
from trueup.workspace.runs.digests import definition_of
from trueup.workspace.suites import load_live
from trueup.workspace.writer import Writer


class Run(Struct):
    run_id: str
    suite_id: str
    status: Band  # the worst; a check that raised an error counts as `fail`
    checks: list[CheckResult]
    unmatched: int  # results that belong to no check of the suite


class SuiteResults(Struct):
    id: str
    name: str
    env: str | None
    source: str | None
    status: Status  # of the whole suite, whichever checks were asked for
    checks: list[Result]
    types: dict[str, str]  # of its checks, by id: they give a metric its unit
    team: str


@command
def report(session: Session, *, suite: str, validation: Any) -> Run:
    """Band each check by its thresholds, and keep the outcome."""
    from trueup.suites.document import to_document  # it loads pydantic, which `status` has no need of

    with session.workspace.writing() as db:
        found = lock_suite(session, db, suite, "edit")
        live = load_live(db, [found.id])[found.id]

        def has_suite_named(name: str) -> bool:
            return bool(visible_suites(session, db, [r.id for r in resources.by_name(db, "suite", name)]))

        try:
            outcome = read_result(to_document(live, {}), validation, found.id, has_suite_named)
        except Refused as refused:
            raise refusal(refused.problems) from None
        writer = session.writer(db, found.source)
        run_id = record(writer, found.id, live, outcome.checks, found.revision)
        writer.finish()
    worst = next((band for band in reversed(BANDS) if result_reaches(outcome.checks, band)), BANDS[0])
    return Run(run_id, found.id, worst, outcome.checks, outcome.unmatched)


def record(
    writer: Writer,
    suite_id: str,
    suite: Suite,
    checks: Sequence[CheckResult | None],
    revision: str | None,
    run_id: str | None = None,
    seconds: float | None = None,
    times: Mapping[str, str] | None = None,
) -> str:
    """Keep each check's result, if it has one, and update the locked suite's health. Returns their batch.

    `times` says, by check id, when a result was found, if that was before now.
    """
    db = writer.db
    checks = health.without_blanks(db, suite_id, suite, checks)
    batch_id, versions = results.next_batch(db, suite_id), newest_versions(db, suite_id)
    rows = [
        Result(
            check.id,
            run_id or batch_id,
            check.name,
            *(result.status, result.reason, result.metric, result.element_count, result.unexpected_count),
            reported_by=writer.origin.actor,
            reported_at=(times or {}).get(check.id, writer.now),
            check_version=versions.get(check.id),
            revision=revision,
            seconds=seconds,
            detail=result.detail,
            definition=definition_of(suite, check),
        )
        for check, result in zip(suite.checks, checks, strict=True)
        if result
    ]
    results.add(db, suite_id, batch_id, rows, suite.settings.results_kept)
    health.refresh(writer, {suite_id: suite}, {suite_id: Credit("run", revision)})
    return batch_id


@command
def across_suites(
    session: Session, *, suite: str | None = None, statuses: tuple[Status, ...] = (), team: str | None = None
) -> list[SuiteResults]:
    """The latest results that the caller may see, the worst suites first."""
    wanted, found = statuses or STATUSES, []
    with session.workspace.reading() as db:
        if suite is None:
            listed = visible_suites(session, db, health.suites_with(db, wanted), team=team)
        else:
            listed = [it for it in [find_suite(session, db, suite, "view")] if team in (None, it.team)]
        for chunk in batched(listed):
            live = load_live(db, [each.id for each in chunk])
            latest = results.latest(db, live)
            for each in chunk:
                current = health.current_results(live[each.id], latest[each.id])
                if checks := [result for result in current if result.status in wanted]:
                    status = max((result.status for result in current), key=STATUSES.index)
                    types = {check.id: check.expectation_type for check in live[each.id].checks}
                    found.append(
                        SuiteResults(
                            each.id, each.name, each.env, each.source, status, checks, types, each.team
                        )
                    )
    return sorted(found, key=lambda each: (-STATUSES.index(each.status), each.name, each.id))


@command
def checks_by_source(session: Session, *, team: str | None = None) -> dict[str, dict[Status, int]]:
    """How many checks have each status. `/metrics` tells anybody as much."""
    with session.workspace.reading() as db:
        return {source: counts for source, counts in health.count_checks(db, team).items() if source}


def latest_results(session: Session, *, suite: str) -> list[Result]:
    """As they were recorded."""
    with session.workspace.reading() as db:
        suite_id = find_suite(session, db, suite, "view").id
        return results.latest(db, [suite_id])[suite_id]


def results_of_check(session: Session, *, suite: str, check_id: str) -> list[Result]:
    """The newest first."""
    with session.workspace.reading() as db:
        return results.of_check(db, find_check(session, db, suite, check_id).suite_id, check_id)
