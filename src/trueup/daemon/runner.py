"""When to make a pass over one source. Each source has a thread, so a slow one delays no other."""

import random
import threading
import time
from dataclasses import replace

import structlog

from trueup import clock
from trueup.daemon.metrics import Metrics
from trueup.errors import CannotRun
from trueup.reconcile.job import Job, Result
from trueup.reconcile.passes import reconcile
from trueup.reconcile.report import Report
from trueup.reconcile.standing import decode_standing
from trueup.workspace import sources
from trueup.workspace.database import Workspace

FULL_PASS_SECONDS = 3600
_LOGGED_AT_MOST = 20


class Runner:
    def __init__(self, workspace: Workspace, job: Job, interval: float, metrics: Metrics) -> None:
        self.workspace, self.job, self.interval, self.metrics = workspace, job, interval, metrics
        self.thread = threading.Thread(target=self._loop, name=f"source {job.name}", daemon=True)
        self._log = structlog.get_logger().bind(source=job.name)
        self._wanted = threading.Event()
        self._stopping = False
        self._last_report: Report | None = None
        metrics.add_source(job.name)

    def wake(self) -> None:
        """Ask for a pass. However many ask during one, a single pass follows it."""
        self._wanted.set()

    def stop(self) -> None:
        self._stopping = True
        self.job.source.interrupt()
        self.wake()

    def _loop(self) -> None:
        # Every wait is on the monotonic clock: setting the wall clock back must not stall a source.
        failures, full_at = 0, time.monotonic() + FULL_PASS_SECONDS * random.uniform(0.9, 1)
        self.metrics.leader.labels(self.job.name).set(1)
        while not self._stopping:
            self._wanted.clear()
            full = time.monotonic() >= full_at
            failures = 0 if self._pass(full=full) else failures + 1
            if full and not failures:
                full_at = time.monotonic() + FULL_PASS_SECONDS
            if not self._stopping:
                self._wanted.wait(min(retry_delay(failures, self.interval), FULL_PASS_SECONDS))

    def _pass(self, *, full: bool) -> bool:
        """Returns False if it could not run, and is worth trying again soon."""
        name, started = self.job.name, time.monotonic()
        try:
            self._show_stored_state()
            result = reconcile(self.workspace, replace(self.job, full=full))
        except Exception as error:
            if not self._stopping:
                self.metrics.count_pass(name, "failed", time.monotonic() - started)
                self._log.error("pass failed", error=str(error), exc_info=not isinstance(error, CannotRun))
            return False
        if result.outcome != "failed":
            self.metrics.show_result(name, result)
        self.metrics.count_pass(name, result.outcome, time.monotonic() - started)
        self._tell(result)
        return True

    def _show_stored_state(self) -> None:
        """So that the gauges are right after a restart, even while git is down."""
        name = self.job.name
        with self.workspace.reading() as db:
            self.metrics.suspended.labels(name).set(("source", name) in sources.active_suspensions(db))
            row = None if self._last_report else sources.find_source(db, name)
        if row and row.last_success_at:
            self.metrics.last_success.labels(name).set(clock.epoch_seconds(row.last_success_at))
            self.metrics.show_standing(name, decode_standing(row.standing))

    def _tell(self, result: Result) -> None:
        """Log what is new. The status and the metrics are what keep on saying it."""
        report, last = result.report, self._last_report
        self._last_report = report
        summary = report.summary
        about = {
            "revision": report.revision,
            "seconds": round(result.seconds, 3),
            "read": result.documents_read,
        }
        counts = {"created": summary.create, "updated": summary.update, "deleted": summary.delete}
        notable = result.outcome == "applied" or last is None
        (self._log.info if notable else self._log.debug)(
            f"pass {result.outcome}", **about, **counts, unchanged=summary.unchanged
        )
        for event, problems, known in (
            ("document refused", report.problems, last.problems if last else ()),
            ("warning", report.warnings, last.warnings if last else ()),
        ):
            known_already = set(known)
            for problem in [each for each in problems if each not in known_already][:_LOGGED_AT_MOST]:
                self._log.warning(
                    event, path=problem.path, line=problem.line, code=problem.code, message=problem.message
                )
        for hold in report.held:
            if last is None or hold.id not in (earlier.id for earlier in last.held):
                self._log.warning(
                    "held for approval", hold=hold.id, reason=hold.reason, resources=len(hold.resources)
                )


def retry_delay(failures: int, interval: float) -> float:
    """1 s, 2 s, 4 s... but never longer than the interval, so that a mended source is found as soon as ever."""
    if not failures:
        return interval
    return min(2.0 ** min(failures - 1, 20), interval) * random.uniform(0.75, 1)
