"""All that there is to tell of one suite, or of one of its checks, in one consistent view."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile

from msgspec import Struct

from trueup.cron import schedule_fault, timetable_of
from trueup.services import suite_files
from trueup.services.checks import live_check
from trueup.services.errors import NotFound
from trueup.services.run_progress import Progress, progress_of
from trueup.services.session import Session
from trueup.services.suites import find_suite
from trueup.suites.health import FAILING, Health
from trueup.suites.model import Check, Suite
from trueup.workspace import audit_credits, resources, results, sources
from trueup.workspace.audit_credits import Credited
from trueup.workspace.check_history import Recorded, numbered_versions, versions_of_check
from trueup.workspace.connections import connections_by_id
from trueup.workspace.database import Db
from trueup.workspace.results import Result
from trueup.workspace.runs import health, history, queue
from trueup.workspace.runs.digests import definition_of
from trueup.workspace.sources import Suspension
from trueup.workspace.suite_listing import Listed
from trueup.workspace.suites import load_live


class Judged(Struct):
    """A result, with the check as it was then: that gives the metric its unit and its limits."""

    result: Result
    check: Check | None  # the first release did not record the version
    is_outdated: bool  # the check, or the suite's target, has changed since


class Schedule(Struct):
    cron: str
    zone: str
    fault: str | None  # why it never fires


class SuiteDetail(Struct):
    suite: Listed
    health: Health
    checks: list[Check]
    latest: dict[str, Judged]  # of the checks that are switched on, by id
    connections: dict[str, str]  # names, by id
    schedules: list[Schedule]
    files: list[str]  # that it is made from, besides its own
    contract: tuple[str, str] | None  # the id and name of the ODCS contract that it is derived from
    suspension: Suspension | None
    runs: list[Progress]  # the newest first
    now: str
    changed_by: list[Credited]  # none if its last change was not traced to a commit


class CheckDetail(Struct):
    suite: Listed
    health: Health  # of the suite
    check: Check
    latest: Judged | None  # what counts towards the suite's health
    results: list[Judged]  # the newest first
    results_kept: int
    run_ids: set[str]  # of the runs that are still kept
    versions: list[Recorded]  # the newest first
    connections: dict[str, str]

    @property
    def failures(self) -> list[Judged]:
        """Its newest results, as far back as each one failed."""
        return list(takewhile(lambda it: it.result.status in FAILING, self.results)) if self.latest else []


class RunDetail(Struct):
    suite: Listed
    progress: Progress
    results: list[Judged]


def of_suite(session: Session, *, suite: str) -> SuiteDetail:
    with session.workspace.reading() as db:
        found = find_suite(session, db, suite, "view")
        live, now = load_live(db, [found.id])[found.id], queue.now(db)
        current = health.current_results(live, results.latest(db, [found.id])[found.id])
        # Counted from the very results that are shown: an edit in SQL reaches the sums only with a pass.
        summed = health.of_suites(db, [found.id], queue.late_by(db))[found.id]
        summed.counts = Counter(result.status for result in current)
        summed.without_result = sum(check.enabled for check in live.checks) - len(current)
        return SuiteDetail(
            found,
            summed,
            live.checks,
            {each.result.check_id: each for each in _judged(db, found.id, live, current)},
            _connection_names(db),
            [Schedule(*each, schedule_fault(*each)) for each in timetable_of(live.settings.schedules)],
            suite_files.behind(db, found),
            resources.contract_at(db, found.source, found.path) if found.derived else None,
            sources.active_suspensions(db).get(("suite", found.id)),
            [progress_of(db, found, run, now) for run in history.of_suite(db, found.id)],
            now,
            audit_credits.of_last_change(db, found.id),
        )


def of_check(session: Session, *, suite: str, check_id: str) -> CheckDetail:
    with session.workspace.reading() as db:
        found = find_suite(session, db, suite, "view")
        live = load_live(db, [found.id])[found.id]
        check = live_check(live, found.id, check_id)
        kept, versions = results.of_check(db, found.id, check_id), versions_of_check(db, found.id, check_id)
        earlier = {(check_id, each.check.version): each.check for each in versions}
        current = _with_checks(live, health.current_results(live, kept[:1]), earlier)
        return CheckDetail(
            found,
            health.of_suites(db, [found.id], queue.late_by(db))[found.id],
            check,
            next(iter(current), None),
            _with_checks(live, list(map(health.as_judged, kept)), earlier),
            live.settings.results_kept,
            {run.id for run in history.of_suite(db, found.id)},
            versions,
            _connection_names(db),
        )


def credits_of(session: Session, *, suite: Listed, versions: Sequence[Recorded]) -> dict[str, Credited]:
    """By revision, the commits that these versions of a check were traced to."""
    revisions = {each.revision for each in versions if each.cause == "commit" and each.revision}
    with session.workspace.reading() as db:
        return {each: it for each in revisions if (it := audit_credits.of_revision(db, suite.id, each))}


def of_run(session: Session, *, suite: str, run_id: str) -> RunDetail:
    with session.workspace.reading() as db:
        found = find_suite(session, db, suite, "view")
        run = history.find(db, run_id)
        if run is None or run.suite_id != found.id:
            message = f"the suite has no such run; it keeps its newest {history.RUNS_KEPT}"
            raise NotFound("run_not_found", message)
        kept = results.of_batch(db, found.id, run.batch_id) if run.batch_id else []
        judged = _judged(db, found.id, load_live(db, [found.id])[found.id], kept)
        return RunDetail(found, progress_of(db, found, run, queue.now(db)), judged)


def _judged(db: Db, suite_id: str, suite: Suite, found: Sequence[Result]) -> list[Judged]:
    outdated = [each.result for each in _with_checks(suite, found, {}) if each.is_outdated]
    wanted = [(result.check_id, result.check_version) for result in outdated if result.check_version]
    return _with_checks(suite, found, numbered_versions(db, suite_id, wanted))


def _with_checks(
    suite: Suite, found: Sequence[Result], versions: Mapping[tuple[str, int], Check]
) -> list[Judged]:
    checks = {check.id: check for check in suite.checks}
    definitions = {id_: definition_of(suite, checks[id_]) for id_ in {result.check_id for result in found}}
    return [
        Judged(result, checks[result.check_id], False)
        if result.definition in (None, definitions[result.check_id])
        else Judged(result, versions.get((result.check_id, result.check_version or 0)), True)
        for result in found
    ]


def _connection_names(db: Db) -> dict[str, str]:
    return {id_: connection.name for id_, connection in connections_by_id(db).items()}
