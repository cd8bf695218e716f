"""Metrics of checks and runs."""

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from trueup import clock
from trueup.daemon.stored_metrics import StoredMetrics
from trueup.planning.teams import NO_TEAM
from trueup.suites.health import OVERDUE_SECONDS
from trueup.suites.results import STATUSES
from trueup.workspace.database import Db
from trueup.workspace.runs import health, history, queue
from trueup.workspace.runs.history import BUCKETS, ENDINGS
from trueup.workspace.sources import source_names


class RunMetrics(StoredMetrics):
    def read(self, db: Db) -> list[Metric]:
        return [*_of_suites(db), *_of_runs(db)]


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
