"""One thread that keeps the leases, and tells the others what has happened in the workspace."""

import contextlib
import threading

import structlog

from trueup.daemon.leases import Leader
from trueup.daemon.metrics import Metrics
from trueup.daemon.roster import Roster
from trueup.errors import CannotRun
from trueup.workspace import audit, pass_requests, sink_cursors
from trueup.workspace.database import Workspace

# Polling, because LISTEN does not work through PgBouncer, nor on SQLite.
_POLL_SECONDS = 0.2

log = structlog.get_logger()


class Coordinator:
    def __init__(self, workspace: Workspace, leader: Leader, roster: Roster, metrics: Metrics) -> None:
        self.thread = threading.Thread(target=self._loop, name="coordinator", daemon=True)
        self._workspace, self._leader, self._roster, self._metrics = workspace, leader, roster, metrics
        self._sinks = set(roster.crew.couriers)  # those that have a metric
        for name in self._sinks:
            metrics.undelivered.labels(name)
        self._requests: dict[str, int] = {}
        self._last_seq = 0
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def look(self) -> None:
        moved = self._leader.keep_up()
        crew = self._roster.crew
        for worker in crew.workers:
            if worker.lease in moved:
                worker.wake()
        with self._workspace.reading() as db:
            requests = pass_requests.request_counts(db)
            last_seq = audit.last_seq(db) if crew.couriers or crew.publishers else 0
            cursors = sink_cursors.cursors(db) if crew.couriers else {}
            waiting = {
                name: courier.backlog.size(db, cursors.get(name, 0), last_seq)
                for name, courier in crew.couriers.items()
            }
        for name, _ in requests.items() - self._requests.items():
            if name in crew.runners:
                crew.runners[name].wake()
        for name in crew.couriers:
            self._metrics.undelivered.labels(name).set(waiting[name])
        for name in self._sinks - crew.couriers.keys():
            self._metrics.undelivered.remove(name)
        self._sinks = set(crew.couriers)
        if last_seq != self._last_seq:
            for worker in (*crew.couriers.values(), *crew.publishers.values()):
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
                for worker in self._roster.crew.workers:
                    worker.wake()
            failing = False
        with contextlib.suppress(CannotRun):  # then the leases run out
            self._leader.resign()
