"""One thread for each destination: a round after each pass, and a comparison at each interval."""

import time
from collections.abc import Iterable, Mapping

import structlog

from trueup.config.destinations import DestinationSettings
from trueup.config.settings import SourceSettings
from trueup.daemon.backoff import jittered, retry_delay
from trueup.daemon.leases import Fence, Leader
from trueup.daemon.worker import Worker
from trueup.destinations.client import Client
from trueup.destinations.job import Job
from trueup.destinations.links import NEEDS_A_PERSON
from trueup.destinations.report import Report
from trueup.destinations.rounds import publish
from trueup.errors import CannotRun
from trueup.services import reading_ahead
from trueup.workspace.database import Workspace
from trueup.workspace.destinations import store

# Our own passes and all audit events wake a publisher. This finds another's pass that left no event.
_POLL_SECONDS = 2
_LONGEST_RETRY_SECONDS = 300
_LOGGED_AT_MOST = 20


class Publisher(Worker):
    def __init__(
        self,
        workspace: Workspace,
        settings: DestinationSettings,
        sources: Iterable[SourceSettings],
        leader: Leader,
    ) -> None:
        longest_retry = min(settings.interval, _LONGEST_RETRY_SECONDS)
        super().__init__(settings.lease, leader, idle_seconds=_POLL_SECONDS, longest_retry=longest_retry)
        self.settings = settings
        self.client = Client(settings.server, self.stopping)
        self._workspace = workspace
        self._windows = {source.name: source.freeze_windows for source in sources}
        self._log = structlog.get_logger().bind(destination=settings.name)
        self._seen: Mapping[str, int] | None = None  # the signs of work when the last round began
        self._compare_at = self._retry_at = 0.0
        self._failed_rounds = 0  # in a row
        self._stuck: set[tuple[str, str]] = set()

    def work(self, fence: Fence) -> float:
        signs, now = self._signs(), time.monotonic()
        is_retry = self._failed_rounds > 0 and now >= self._retry_at
        if signs != self._seen and self._seen is not None:
            self._round(fence, signs, compares=False)  # a commit does not wait for a listing
        elif signs and (is_retry or (now >= self._compare_at and not self._failed_rounds)):
            self._round(fence, signs, compares=now >= self._compare_at)
        due_at = self._retry_at if self._failed_rounds else self._compare_at
        return min(_POLL_SECONDS, max(0, due_at - time.monotonic())) if signs else _POLL_SECONDS

    def report(self, error: Exception) -> None:
        # Only our own errors are known to quote no credential.
        reason = str(error) if isinstance(error, CannotRun) else type(error).__name__
        if not self.stopping.is_set():
            self._log.error("publishing failed; trying again", error=reason)

    def step_down(self) -> None:
        self._seen, self._compare_at, self._failed_rounds = None, 0, 0

    def _signs(self) -> Mapping[str, int]:
        with self._workspace.reading() as db:
            return store.signs_of_work(db, self.settings.name, self.settings.sources)

    def _round(self, fence: Fence, signs: Mapping[str, int], *, compares: bool) -> None:
        job = Job(
            self.settings,
            self.client,
            compares=compares,
            freeze_windows=self._windows,
            fence=fence,
            is_hurried=lambda: self._signs() != signs,
        )
        report = publish(self._workspace, job)
        self._seen = signs
        if compares or report.error:
            self._compare_at = 0 if report.error else time.monotonic() + jittered(self.settings.interval)
        self._failed_rounds = self._failed_rounds + 1 if report.has_failed else 0
        pause = retry_delay(self._failed_rounds, self._longest_retry)
        self._retry_at = time.monotonic() + max(pause, report.retry_after)
        self._tell(report)
        reading_ahead.after_round(self._workspace, self.settings.name)

    def _tell(self, report: Report) -> None:
        if report.has_failed:
            causes = (f"{each.name}: {each.message}" for each in report.unsettled if each.state == "failed")
            self._log.error("publishing failed; trying again", error=report.error or next(causes))
        # Log what is new. The status and the metrics are what keep on saying it.
        stuck = {(it.name, it.state): it for it in report.unsettled if it.state in NEEDS_A_PERSON}
        for key in sorted(stuck.keys() - self._stuck)[:_LOGGED_AT_MOST]:
            it = stuck[key]
            self._log.warning("not published", name=it.name, state=it.state, path=it.path, message=it.message)
        self._stuck = set(stuck)
        states = {state: count for state, count in report.resources.items() if count}
        log = self._log.info if report.changes else self._log.debug
        log(
            "observed" if self.settings.mode == "observe" else "published",
            changes=len(report.changes),
            calls=report.calls,
            **states,
        )
