"""Claim due runs while the datasources have room, and make each on a thread of its own."""

import math
import threading
import time
from collections import Counter, defaultdict

import structlog

from trueup.config.datasources import Datasources
from trueup.daemon.held_runs import Call, HeldRuns
from trueup.daemon.leases import Alone, Fence
from trueup.daemon.worker import Worker
from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource
from trueup.runs.pool import Pool
from trueup.services import runners
from trueup.services.errors import Forbidden, ServiceError
from trueup.services.leasing import Claim
from trueup.services.runners import Room, Work
from trueup.suites.connections import Connection
from trueup.workspace.runs.queue import OFFER_SECONDS, Offer

_IDLE_SECONDS = 1
_LONGEST_RETRY_SECONDS = 10
_SECONDS_TO_FINISH = 3  # once it is told to stop; a longer run is given back

log = structlog.get_logger()


class RunWorker(Worker):
    """Each run has a lease of its own, so any number of these work at once."""

    def __init__(self, call: Call, datasources: Datasources, lease: float) -> None:
        super().__init__("runs", Alone(), idle_seconds=_IDLE_SECONDS, longest_retry=_LONGEST_RETRY_SECONDS)
        self._call, self._datasources, self._seconds = call, datasources, lease
        self._wanted_settings = datasources, lease
        self._pool = Pool()
        self._held = HeldRuns(call, self._pool, lease)
        self.refused: Forbidden | None = None  # what no waiting can mend
        self._known = ""
        self._served: dict[str, Datasource] = {}  # by connection id
        self._offers: dict[Datasource, list[Offer]] = {}
        self._announced_at = -math.inf
        self._running: dict[threading.Thread, set[Datasource]] = {}

    def change_to(self, datasources: Datasources, lease: float) -> None:
        """From any thread. A run in hand ends on the datasources that it was claimed for."""
        self._wanted_settings = datasources, lease
        self.wake()

    def work(self, fence: Fence) -> float:
        if (wanted := self._wanted_settings) != (self._datasources, self._seconds):
            self._datasources, self._seconds = wanted
            self._held.lease, self._known, self._offers = self._seconds, "", {}
        self._running = {thread: used for thread, used in self._running.items() if used}
        # By name, so that runs which began under other settings still count.
        busy = Counter((it.connection, it.env) for used in self._running.values() for it in used.copy())
        rooms = [
            Room(offers, max(0, it.concurrency - busy[it.connection, it.env]))
            for it, offers in self._offers.items()
        ]
        asked_at = time.monotonic()
        announce = asked_at > self._announced_at + OFFER_SECONDS / 10
        work: Work = self._call(
            runners.claim, rooms=rooms, known=self._known, seconds=self._seconds, announce=announce
        )
        if self.failures:
            log.info("claiming runs again")
        if work.connections is not None:
            self._learn(work.known, work.connections)
            return 0
        if announce:
            self._announced_at = asked_at
        for claim in work.claims:
            ids = (claim.task.connection.id, *claim.task.sources)
            used = {self._served[id_] for id_ in ids if id_ in self._served}
            thread = threading.Thread(
                target=self._make, args=(claim, self._datasources, asked_at, used), name="run", daemon=True
            )
            self._running[thread] = used
            thread.start()
        return 0 if work.claims else self.idle_seconds

    def report(self, error: Exception) -> None:
        if isinstance(error, Forbidden):
            self.refused = Forbidden(error.code, "a worker's TRUEUP_TOKEN needs the runner role")
            return
        is_ours = isinstance(error, CannotRun | ServiceError)
        log.error("cannot claim runs; trying again", error=str(error), exc_info=not is_ours)

    def step_down(self) -> None:
        """It has no lease to lose."""

    def _loop(self) -> None:
        with self._pool:
            super()._loop()
            deadline = time.monotonic() + _SECONDS_TO_FINISH
            for thread in self._running:
                thread.join(max(0, deadline - time.monotonic()))
            self._held.abandon()

    def _learn(self, known: str, connections: list[Connection]) -> None:
        served = {each: found for each in connections if (found := self._datasources.settings_for(each))}
        offers = defaultdict(list)
        for connection, found in served.items():
            offers[found].append(Offer(connection.id, found.on_change, found.unowned))
        if not self._known or offers != self._offers:
            log.info("serving", connections=sorted(f"{each.name} ({each.env})" for each in served))
            for name in self._datasources.unused_by(connections) if connections else ():
                log.warning("no connection of the workspace matches a datasource", datasource=name)
        self._served = {connection.id: found for connection, found in served.items()}
        self._known, self._offers, self._announced_at = known, offers, -math.inf

    def _make(self, claim: Claim, datasources: Datasources, asked_at: float, used: set[Datasource]) -> None:
        about = {"suite": claim.task.name, "env": claim.task.connection.env, "run": claim.run_id}
        try:
            outcome, is_recorded = self._held.run(claim, datasources, asked_at)
        except (CannotRun, ServiceError) as error:
            log.error("cannot record a run; it will be made again", error=str(error), **about)
        else:
            if not (outcome and is_recorded):
                log.info("run dropped: it was cancelled, or will be made again", **about)
            elif outcome.failure:
                log.error("run failed", error=outcome.failure, **about)
            else:
                log.info("run finished", status=outcome.status, seconds=round(outcome.seconds, 3), **about)
        finally:
            used.clear()
            self.wake()
