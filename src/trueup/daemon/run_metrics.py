"""Metrics of checks and runs. Each scrape reads them from the workspace, so all replicas give the same."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from trueup import clock
from trueup.errors import CannotRun
from trueup.planning.teams import NO_TEAM
from trueup.suites.health import OVERDUE_SECONDS
from trueup.suites.results import STATUSES
from trueup.workspace.database import Db, Workspace
from trueup.workspace.runs import health, history, queue
from trueup.workspace.runs.history import BUCKETS, ENDINGS
from trueup.workspace.sources import source_names

_PATIENCE_SECONDS = 2


class RunMetrics(Collector):
    def __init__(self, workspace: Workspace, is_open: Callable[[], bool]) -> None:
        self._workspace, self._is_open = workspace, is_open
        self._reading = threading.Lock()

    def collect(self) -> Iterable[Metric]:
        """None while the workspace is away: the others must still be served, and a zero would be untrue."""
        found: list[Metric] = []
        if self._is_open() and self._reading.acquire(timeout=_PATIENCE_SECONDS):
            reader = threading.Thread(target=self._read, args=(found,), name="run metrics", daemon=True)
            reader.start()
            reader.join(_PATIENCE_SECONDS)
        return found.copy()

    def _read(self, found: list[Metric]) -> None:
        try:
            with suppress(CannotRun), self._workspace.reading() as db:
                found.extend([*_of_suites(db), *_of_runs(db)])
        finally:
            self._reading.release()


def _of_suites(db: Db) -> list[Metric]:
    now = queue.now(db)
    late = queue.count_overdue(db, clock.later(now, -OVERDUE_SECONDS))
    counts = health.count_checks_by_team(db)
    sources = dict.fromkeys([*source_names(db), *(source for source, _ in counts), *late])
    labels = ["source", "team", "status"]
    checks = GaugeMetricFamily("trueup_checks", "Checks by their latest status.", labels=labels)
    for source, team in dict.fromkeys([*((source, NO_TEAM) for source in sources), *counts]):
        for status in STATUSES:
            checks.add_metric([source or "", team, status], counts.get((source, team), {}).get(status, 0))
    overdue = GaugeMetricFamily("trueup_suites_overdue", "Suites whose schedule is late.", labels=["source"])
    for source in sources:
        overdue.add_metric([source or ""], late.get(source, 0))
    waiting = queue.count_queued(db, now)
    return [checks, overdue, GaugeMetricFamily("trueup_runs_queued", "Runs that wait for a worker.", waiting)]


def _of_runs(db: Db) -> list[Metric]:
    totals = history.totals(db)
    ended = CounterMetricFamily("trueup_runs", "Runs that have ended.", labels=["result"])
    for ending in ENDINGS:
        ended.add_metric([ending], sum(total.number for total in totals if total.status == ending))
    timed = [total for total in totals if total.status != "cancelled"]
    buckets = [(str(float(at)), sum(each.number for each in timed if each.within <= at)) for at in BUCKETS]
    duration = HistogramMetricFamily(
        "trueup_run_duration_seconds",
        "One run of one suite.",
        buckets=[*buckets, ("+Inf", sum(each.number for each in timed))],
        sum_value=sum(each.seconds for each in timed),
    )
    return [ended, duration]
