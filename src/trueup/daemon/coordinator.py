"""One thread that keeps the leases, and tells the others what has happened in the workspace."""

import contextlib
import threading
from collections.abc import Collection, Mapping

import structlog

from trueup.daemon.leases import Leader
from trueup.daemon.metrics import Metrics
from trueup.daemon.sinks.courier import Courier
from trueup.daemon.worker import Worker
from trueup.errors import CannotRun
from trueup.workspace import audit, pass_requests, sink_cursors
from trueup.workspace.database import Workspace

# Polling, because LISTEN does not work through PgBouncer, nor on SQLite.
_POLL_SECONDS = 0.2

log = structlog.get_logger()


class Coordinator:
    def __init__(
        self,
        workspace: Workspace,
        leader: Leader,
        runners: Mapping[str, Worker],
        couriers: Mapping[str, Courier],
        publishers: Collection[Worker],
        metrics: Metrics,
    ) -> None:
        self.thread = threading.Thread(target=self._loop, name="coordinator", daemon=True)
        self._workspace, self._leader, self._metrics = workspace, leader, metrics
        self._runners, self._couriers, self._publishers = runners, couriers, publishers
        self._workers = [*runners.values(), *couriers.values(), *publishers]
        self._requests: dict[str, int] = {}
        self._last_seq = 0
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def look(self) -> None:
        moved = self._leader.keep_up()
        for worker in self._workers:
            if worker.lease in moved:
                worker.wake()
        with self._workspace.reading() as db:
            requests = pass_requests.request_counts(db)
            last_seq = audit.last_seq(db) if self._couriers or self._publishers else 0
            cursors = sink_cursors.cursors(db) if self._couriers else {}
            waiting = {
                n: it.backlog.size(db, cursors.get(n, 0), last_seq) for n, it in self._couriers.items()
            }
        for name, _ in requests.items() - self._requests.items():
            if name in self._runners:
                self._runners[name].wake()
        for name in self._couriers:
            self._metrics.undelivered.labels(name).set(waiting[name])
        if last_seq != self._last_seq:
            for worker in (*self._couriers.values(), *self._publishers):
                worker.wake()
        self._requests, self._last_seq = requests, last_seq

    def _loop(self) -> None:
        failing = False
        while not self._stopping.wait(1 if failing else _POLL_SECONDS):
            try:
                self.look()
            except CannotRun as error:
                if not failing:
                    log.error("cannot reach the workspace; trying again", error=str(error))
                failing = True
                continue
            if failing:
                log.info("the workspace is back")
                for worker in self._workers:
                    worker.wake()
            failing = False
        with contextlib.suppress(CannotRun):  # then the leases run out
            self._leader.resign()
