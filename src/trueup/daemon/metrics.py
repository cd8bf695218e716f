"""Prometheus metrics. No label holds a resource's name, and every series starts at 0."""

import itertools
import time
from collections.abc import Callable, Collection, Mapping

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from trueup.planning.kinds import KINDS, connection
from trueup.planning.teams import NO_TEAM
from trueup.reconcile.checkpoint import Checkpoint
from trueup.reconcile.job import Result
from trueup.services.source_findings import STATES, Findings, Group

_ACTIONS, _CAUSES = ("create", "update", "delete"), ("commit", "drift", "rollback")
_PASS_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
_LAG_SECONDS = (0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600, 14400)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"trueup_{name}", meaning, labels, registry=registry)

        self.passes = Counter("trueup_reconcile", "Passes.", ["source", "result"], registry=registry)
        self.changes = Counter(
            "trueup_changes", "Resources changed.", ["source", "kind", "action", "cause"], registry=registry
        )
        self.duration = Histogram(
            "trueup_reconcile_duration_seconds",
            "A whole pass, its fetch included.",
            ["source", "result"],
            registry=registry,
            buckets=_PASS_SECONDS,
        )
        self.lag = Histogram(
            "trueup_commit_to_apply_seconds",
            "From a commit's own time until it was applied.",
            ["source"],
            registry=registry,
            buckets=_LAG_SECONDS,
        )
        self.last_success = gauge("last_success_timestamp_seconds", "When a pass last succeeded.", "source")
        self.suspended = gauge("suspended", "1 while the source is suspended.", "source")
        self.leader = gauge("leader", "1 on the replica that reconciles the source.", "source")
        self.source_info = gauge("source_info", "The revision that was last read.", "source", "revision")
        self.resources = gauge("resources", "Resources by state.", "source", "team", "kind", "state")
        self.undelivered = gauge("audit_undelivered", "Audit events that a sink has yet to get.", "sink")
        self.unconfigured = gauge("sources_unconfigured", "Sources that have left the configuration.")
        self.config_problem = gauge("config_problem", "1 while the configuration file is not in force.")
        self._revisions: dict[str, str] = {}
        self._counts: dict[str, tuple[Collection[str], Mapping[Group, int]]] = {}  # by source, with its teams

    def forget_source(self, source: str) -> None:
        self.step_down(source)
        self._counts.pop(source, None)
        for metric in vars(self).values():
            if isinstance(metric, Counter | Gauge | Histogram) and "source" in metric._labelnames:
                metric.remove_by_labels({"source": source})

    def add_source(self, source: str, leads: Callable[[], bool]) -> None:
        for result in ("applied", "unchanged", "failed"):
            self.passes.labels(source, result)
            self.duration.labels(source, result)
        for labels in itertools.product((*KINDS, connection.KIND), _ACTIONS, _CAUSES):
            self.changes.labels(source, *labels)
        for metric in (self.lag, self.last_success):
            metric.labels(source)
        self.leader.labels(source).set_function(leads)
        self.step_down(source)

    def step_down(self, source: str) -> None:
        """Only a source's leader speaks for its state."""
        self.suspended.labels(source).set(0)
        self._show_counts(source, self._counts.get(source, ({NO_TEAM}, {}))[0], {})
        if revision := self._revisions.pop(source, None):
            self.source_info.remove(source, revision)

    def count_pass(self, source: str, outcome: str, seconds: float) -> None:
        self.duration.labels(source, outcome).observe(seconds)
        self.passes.labels(source, outcome).inc()

    def show_result(self, source: str, result: Result) -> None:
        checkpoint = result.checkpoint
        for labels, number in result.changes.items():
            self.changes.labels(source, *labels).inc(number)
        # The first revision that a workspace sees may be years old, and says nothing about our speed.
        is_next = self._revisions.get(source, checkpoint.revision) != checkpoint.revision
        if is_next and checkpoint.commit and any(cause == "commit" for _, _, cause in result.changes):
            self.lag.labels(source).observe(max(0, time.time() - checkpoint.commit.time))
        self.show_checkpoint(source, checkpoint)
        self.last_success.labels(source).set_to_current_time()

    def show_checkpoint(self, source: str, checkpoint: Checkpoint) -> None:
        earlier = self._revisions.get(source)
        if checkpoint.revision and checkpoint.revision != earlier:
            self.source_info.labels(source, checkpoint.revision).set(1)
            self._revisions[source] = checkpoint.revision
            if earlier:
                self.source_info.remove(source, earlier)

    def show_findings(self, found: Findings) -> None:
        teams = {NO_TEAM, *(each.team for each in found.teams), *(each.team for each in found.counts)}
        self._show_counts(found.row.name, teams, found.counts)

    def _show_counts(self, source: str, teams: Collection[str], counts: Mapping[Group, int]) -> None:
        had, shown = self._counts.get(source, ((), {}))
        self._counts[source] = teams, counts
        new = itertools.product({*teams} - {*had}, KINDS, STATES)
        for group in {*shown, *counts, *itertools.starmap(Group, new)}:
            self.resources.labels(source, *group).set(counts.get(group, 0))
        for gone in itertools.product({*had} - {*teams}, KINDS, STATES):
            self.resources.remove(source, *gone)
