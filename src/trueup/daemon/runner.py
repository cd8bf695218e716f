"""When to make a pass over one source. Each source has a thread, so a slow one delays no other."""

import math
import time
from datetime import UTC, datetime

import structlog

from trueup import clock, garbage
from trueup.config.freeze_windows import next_turn, why_frozen
from trueup.config.settings import SourceSettings
from trueup.daemon.backoff import jittered
from trueup.daemon.enrolling import enrol_source
from trueup.daemon.leases import Fence, Leader, LeaseLost
from trueup.daemon.metrics import Metrics
from trueup.daemon.stopping import ending_at, unless_stopping
from trueup.daemon.worker import Worker
from trueup.errors import CannotRun
from trueup.reconcile.checkpoint import decode_checkpoint
from trueup.reconcile.job import Job, Result
from trueup.reconcile.passes import reconcile
from trueup.reconcile.report import Report
from trueup.services import reading_ahead
from trueup.sources.snapshot import Source
from trueup.workspace import migrating, sources
from trueup.workspace.database import Workspace
from trueup.workspace.teams import assign_teams

FULL_PASS_SECONDS = 3600
_LOGGED_AT_MOST = 20


class Runner(Worker):
    retries_when_woken = True

    def __init__(
        self, workspace: Workspace, settings: SourceSettings, source: Source, leader: Leader, metrics: Metrics
    ) -> None:
        # No wait is longer than the interval, so that a mended source is found as soon as ever.
        interval = min(settings.interval, FULL_PASS_SECONDS)
        super().__init__(settings.lease, leader, idle_seconds=interval, longest_retry=interval)
        self.settings, self.source = settings, source
        self.followers: list[Worker] = []  # woken after each pass
        self._workspace, self._metrics = workspace, metrics
        self._log = structlog.get_logger().bind(source=settings.name)
        self._started = time.monotonic()
        self._full_at = self._started + jittered(FULL_PASS_SECONDS)
        self._last_report: Report | None = None
        self._suspended_until = math.inf
        self._is_in_charge = False

    def stop(self) -> None:
        super().stop()
        self.source.interrupt()

    def work(self, fence: Fence) -> float:
        self._started, now = time.monotonic(), datetime.now(UTC)
        full = self._started >= self._full_at
        try:
            self._pass(unless_stopping(fence, self.stopping), now, full=full)
        except LeaseLost:
            self._log.info("pass dropped: another replica has taken over")
            raise
        finally:
            garbage.after_a_pass()
        if full:
            self._full_at = time.monotonic() + jittered(FULL_PASS_SECONDS)
        turn = min(next_turn(self.settings.freeze_windows, now), self._suspended_until)
        return min(jittered(self.idle_seconds), turn - time.time())

    def report(self, error: Exception) -> None:
        if not self.stopping.is_set():
            self._metrics.count_pass(self.settings.name, "failed", time.monotonic() - self._started)
            self._log.error("pass failed", error=str(error), exc_info=not isinstance(error, CannotRun))

    def step_down(self) -> None:
        self._metrics.step_down(self.settings.name)
        self._last_report, self._is_in_charge = None, False

    def _pass(self, fence: Fence, now: datetime, *, full: bool) -> None:
        name = self.settings.name
        self._show_stored_state()
        if not self._is_in_charge:
            self._take_charge(fence)
        job = Job(
            name,
            self.source,
            self.settings.policy,
            full=full,
            frozen=why_frozen(self.settings.freeze_windows, now),
            fence=fence,
            progress=ending_at(self.stopping),
        )
        try:
            result = reconcile(self._workspace, job)
            for follower in self.followers:
                follower.wake()
            self._tell(result)
        finally:  # a failure changes the counts too: nothing is known to be in sync
            self._show_findings()
        if result.outcome != "failed":
            self._metrics.show_result(name, result)
        self._metrics.count_pass(name, result.outcome, time.monotonic() - self._started)

    def _show_findings(self) -> None:
        if source := reading_ahead.after_pass(self._workspace, self.settings.name):
            self._metrics.show_findings(source.findings)

    def _take_charge(self, fence: Fence) -> None:
        """The last leader may have had other settings, and may have placed resources by its own teams."""
        with self._workspace.writing() as db, fence(db):
            migrating.stored_revision(db)
            enrol_source(db, self.settings, self.source.location)
            assign_teams(db, self.settings.name, self.settings.policy.teams)
        self._is_in_charge = True

    def _show_stored_state(self) -> None:
        """So that the gauges are right after a restart or a takeover, even while git is down."""
        name = self.settings.name
        with self._workspace.reading() as db:
            suspension = sources.active_suspensions(db).get(("source", name))
            row = None if self._last_report else sources.find_source(db, name)
            self._is_in_charge &= sources.has_guards(db, name)  # `release` forgets them
        self._metrics.suspended.labels(name).set(suspension is not None)
        until = suspension.until if suspension else None
        self._suspended_until = clock.epoch_seconds(until) if until else math.inf
        if row and row.last_success_at:
            self._metrics.last_success.labels(name).set(clock.epoch_seconds(row.last_success_at))
            self._metrics.show_checkpoint(name, decode_checkpoint(row.checkpoint))
            self._show_findings()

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
        if report.paused != (last.paused if last else None) and result.outcome != "failed":
            self._log.info("paused" if report.paused else "no longer paused", reason=report.paused)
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
