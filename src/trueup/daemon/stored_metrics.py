"""Metrics that each scrape reads from the workspace, so that all replicas give the same."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from trueup.errors import CannotRun
from trueup.workspace.database import Db, Workspace

_PATIENCE_SECONDS = 2


class StoredMetrics(Collector):
    def __init__(self, workspace: Workspace, is_open: Callable[[], bool]) -> None:
        self._workspace, self._is_open = workspace, is_open
        self._reading = threading.Lock()

    @abstractmethod
    def read(self, db: Db) -> list[Metric]:
        """It runs on a thread of its own, which a scrape does not wait long for."""

    def collect(self) -> Iterable[Metric]:
        """Empty while the workspace is away: the others must still be served, and a zero would be untrue."""
        found: list[Metric] = []
        if self._is_open() and self._reading.acquire(timeout=_PATIENCE_SECONDS):
            reader = threading.Thread(target=self._read_into, args=(found,), name="metrics", daemon=True)
            reader.start()
            reader.join(_PATIENCE_SECONDS)
        return found.copy()

    def _read_into(self, found: list[Metric]) -> None:
        try:
            with suppress(CannotRun), self._workspace.reading() as db:
                found.extend(self.read(db))
        finally:
            self._reading.release()
