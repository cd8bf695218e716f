"""DataQ's calls for runs, as `dataq run` and `dataq wait` make them."""

from uuid import UUID, uuid5

from fastapi import APIRouter, Response
from msgspec import Struct, structs

from trueup.api.describing import returns
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Id
from trueup.services import runs
from trueup.suites.results import BANDS, STATUSES
from trueup.workspace.results import Result
from trueup.workspace.runs.history import StoredRun

router = APIRouter(prefix="/api/v1", tags=["runs"])


class SuiteRun(Struct):
    id: str
    suite_id: str
    status: str  # of the execution: a run that found bad data has `succeeded`
    triggered_by: str
    created_at: str
    started_at: str | None
    finished_at: str | None
    checks_total: int  # less skips and errors
    checks_passed: int
    worst_severity: str | None
    failure_reason: str | None


class RunResult(Struct):
    id: str
    check_id: str
    name: str
    status: str
    reason: str | None
    metric_value: float | None
    duration_ms: int | None = None  # checks share their statements
    observed_value: None = None  # these three would hold values from rows
    expected_value: None = None
    sample_failures: None = None


class RunWithResults(SuiteRun):
    results: list[RunResult]


class CheckProgress(Struct):
    check_id: str
    name: str
    status: str | None


class RunProgress(Struct):
    run_id: str
    suite_id: str
    status: str
    total_checks: int
    completed_checks: int
    counts: dict[str, int]
    checks: list[CheckProgress]
    started_at: str | None
    finished_at: str | None


@router.post("/suites/{suite_id}/run", **returns(SuiteRun, 202))
def request_run(session: Authorized, suite_id: Id) -> Response:
    """A worker makes it. If a run of the suite is waiting already, that one is returned."""
    return reply(_shown(runs.request(session, suite=suite_id)), 202)


@router.get("/runs/{run_id}", **returns(RunWithResults))
def get_run(session: Authorized, run_id: Id) -> Response:
    detail = runs.get_run(session, run_id=run_id)
    shown, results = _shown(detail.run), [_result(each) for each in _judged(detail.results)]
    # A client counts errors among the results, so one that is no longer kept must not read as a pass.
    if sum(each.status == "error" for each in results) < detail.run.counts.get("error", 0):
        shown.status = "failed"
        shown.failure_reason = shown.failure_reason or "a check raised an error; its result is no longer kept"
    return reply(RunWithResults(**structs.asdict(shown), results=results))


@router.get("/runs/{run_id}/progress", **returns(RunProgress))
def get_progress(session: Authorized, run_id: Id) -> Response:
    """All of a run's checks end together."""
    detail = runs.get_run(session, run_id=run_id)
    run, pending = detail.run, [CheckProgress(it.id, it.name, None) for it in detail.checks if it.enabled]
    ended = [CheckProgress(it.check_id, it.name, _status(it.status)) for it in _judged(detail.results)]
    checks = ended if run.batch_id else pending
    counts = {name: sum(each.status == name for each in ended) for name in map(_status, STATUSES)}
    times = run.started_at, run.finished_at
    return reply(
        RunProgress(run.id, run.suite_id, run.status, len(checks), len(ended), counts, checks, *times)
    )


@router.post("/runs/{run_id}/cancel", **returns(SuiteRun))
def cancel_run(session: Authorized, run_id: Id) -> Response:
    return reply(_shown(runs.cancel(session, run_id=run_id)))


@router.post("/suites/{suite_id}/checks/{check_id}/rebaseline", status_code=204)
def rebaseline(session: Authorized, suite_id: Id, check_id: Id) -> Response:
    """The monitor's next run starts a new baseline."""
    runs.rebaseline(session, suite=suite_id, check=check_id)
    return reply(None, 204)


def _shown(run: StoredRun) -> SuiteRun:
    return SuiteRun(
        run.id,
        run.suite_id,
        run.status,
        f"manual:{run.triggered_by}" if run.triggered_by else run.trigger,
        run.created_at,
        run.started_at,
        run.finished_at,
        checks_total=sum(run.counts.get(band, 0) for band in BANDS),
        checks_passed=run.counts.get("pass", 0),
        worst_severity=next((band for band in reversed(BANDS[1:]) if run.counts.get(band)), None),
        failure_reason=run.failure_reason,
    )


def _judged(results: list[Result]) -> list[Result]:
    return [result for result in results if result.reason != "disabled"]


def _result(result: Result) -> RunResult:
    id_ = str(uuid5(UUID(result.run_id), result.check_id))
    return RunResult(id_, result.check_id, result.name, _status(result.status), result.reason, result.metric)


def _status(status: str) -> str:
    return "skip" if status == "not_run" else status
