"""From one crew to the next. A worker starts only once the last one under its lease has ended."""

import threading
from functools import partial

from trueup.daemon.crew import Crew
from trueup.daemon.leases import Leader
from trueup.daemon.metrics import Metrics
from trueup.daemon.publisher import Publisher
from trueup.daemon.runner import Runner
from trueup.daemon.worker import Worker

_SECONDS_BETWEEN_FIRST_PASSES = 0.02


class Roster:
    def __init__(self, leader: Leader, metrics: Metrics) -> None:
        self.crew = Crew()
        self._leader, self._metrics = leader, metrics
        self._leaving: dict[str, Worker] = {}  # by lease: told to stop, and finishing what they have in hand
        self._lock = threading.Lock()
        self._is_closed = False

    @property
    def workers(self) -> list[Worker]:
        return [*self.crew.workers, *self._leaving.copy().values()]

    @property
    def is_settled(self) -> bool:
        return not self._leaving

    def change_to(self, crew: Crew) -> None:
        """It does not wait: `settle` does the rest."""
        with self._lock:
            for name, runner in crew.runners.items():
                runner.followers = [it for it in crew.publishers.values() if name in it.settings.sources]
                if name not in self.crew.runners:
                    self._metrics.add_source(name, partial(self._leader.leads, runner.lease))
            dismissed, self.crew = set(self.crew.workers) - set(crew.workers), crew
            for worker in dismissed:
                worker.stop()
                self._leaving.setdefault(worker.lease, worker)  # else it was still waiting for its turn
            self._offer()

    def settle(self) -> list[str]:
        """Start those whose turn has come. Returns the destinations that have now left for good."""
        with self._lock:
            ended = [it for it in self._leaving.values() if not it.thread.is_alive()]
            for worker in ended:
                del self._leaving[worker.lease]
            gone = [it for it in ended if it.lease not in self.crew.made_from]
            for worker in gone:
                if isinstance(worker, Runner):
                    self._metrics.forget_source(worker.settings.name)
            if gone:
                self._offer()
            due = (it for it in self.crew.workers if not it.thread.ident and it.lease not in self._leaving)
            for number, worker in enumerate(() if self._is_closed else due):
                worker.start(
                    after=number * _SECONDS_BETWEEN_FIRST_PASSES if isinstance(worker, Runner) else 0
                )
        return [it.settings.name for it in gone if isinstance(it, Publisher)]

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for worker in self.crew.workers:
                worker.stop()

    def _offer(self) -> None:
        # A sink keeps its lease until it has recorded the delivery in hand, or another would repeat it.
        self._leader.offer([*{worker.lease: None for worker in self.workers}])
