"""The daemon's threads, from start to stop."""

import threading
import time

import structlog

from trueup.daemon.metrics import Metrics
from trueup.daemon.runner import Runner, retry_delay
from trueup.daemon.settings import Settings
from trueup.daemon.watching import watch
from trueup.errors import CannotRun
from trueup.reconcile.job import Job
from trueup.sources.opening import open_source
from trueup.workspace import migrating
from trueup.workspace.database import connect, migrate

log = structlog.get_logger()


class Daemon:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.workspace = connect(settings.database)
        self.metrics = Metrics()
        self.runners: dict[str, Runner] = {}
        for source in settings.sources:
            job = Job(
                source.name,
                open_source(source.address, settings.state_dir / "git" / source.name),
                source.policy,
            )
            self.runners[source.name] = Runner(self.workspace, job, source.interval, self.metrics)
        self.opened = threading.Event()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        """Returns at once: health and metrics are served even while the database is away."""
        self._spawn(threading.Thread(target=self._open_and_run, name="start", daemon=True))

    def stop(self, seconds: float) -> bool:
        """Returns whether every thread ended in time. What has not is rolled back when the process exits."""
        deadline = time.monotonic() + seconds
        self._stopping.set()
        for runner in self.runners.values():
            runner.stop()
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self.workspace.close()
        return not any(thread.is_alive() for thread in self._threads)

    def is_alive(self) -> bool:
        return not self.opened.is_set() or all(runner.thread.is_alive() for runner in self.runners.values())

    def why_not_ready(self) -> str | None:
        """Only the workspace counts: during a git outage it can still be served."""
        if not self.opened.is_set():
            return "the workspace is not open yet"
        try:
            with self.workspace.reading() as db:
                migrating.stored_revision(db)
        except CannotRun:
            return "the workspace cannot be read"
        return None

    def _open_and_run(self) -> None:
        if not self._open():
            return
        ours = (str(self.settings.state_dir), *self.workspace.files)
        for runner in self.runners.values():
            self._spawn(runner.thread)
            arguments = (runner.job.source, runner.wake, self._stopping, ours)
            self._spawn(
                threading.Thread(target=watch, args=arguments, name=f"watch {runner.job.name}", daemon=True)
            )
        self.opened.set()

    def _open(self) -> bool:
        failures = 0
        while not self._stopping.is_set():
            try:
                migrate(self.workspace)
            except CannotRun as error:
                failures += 1
                log.error("cannot open the workspace; trying again", error=str(error))
                for name in self.runners:
                    self.metrics.count_pass(name, "failed", 0)
                self._stopping.wait(retry_delay(failures, 10))
            else:
                return True
        return False

    def _spawn(self, thread: threading.Thread) -> None:
        thread.start()
        self._threads.append(thread)
