"""Metrics of destinations. All but the calls are read from the workspace, so all replicas give the same."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from trueup import clock
from trueup.daemon.publisher import Publisher
from trueup.daemon.run_metrics import RunMetrics
from trueup.destinations.links import STATES
from trueup.errors import CannotRun
from trueup.services.destinations import condition_of, counts_of
from trueup.workspace.database import Db, Workspace
from trueup.workspace.destinations import store


class DestinationMetrics(RunMetrics):
    """It waits for the workspace no longer than the metrics of runs do."""

    def __init__(
        self,
        workspace: Workspace,
        is_open: Callable[[], bool],
        publishers: Callable[[], Mapping[str, Publisher]],
    ) -> None:
        super().__init__(workspace, is_open)
        self._publishers = publishers

    def collect(self) -> Iterable[Metric]:
        if not (publishers := self._publishers()):
            return []
        calls = CounterMetricFamily(
            "trueup_destination_requests",
            "Calls by this replica.",
            labels=["destination", "method", "status"],
        )
        for name, publisher in publishers.items():
            client = publisher.client
            for labels, count in ({("GET", "200"): 0, ("GET", "failed"): 0} | dict(client.calls)).items():
                calls.add_metric([name, *labels], count)
        return [calls, *super().collect()]

    def _read(self, found: list[Metric]) -> None:
        try:
            with suppress(CannotRun), self._workspace.reading() as db:
                found.extend(_of_destinations(db, self._publishers()))
        finally:
            self._reading.release()


def _of_destinations(db: Db, names: Iterable[str]) -> list[Metric]:
    def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
        return GaugeMetricFamily(f"trueup_destination_{name}", meaning, labels=["destination", *labels])

    resources = gauge("resources", "Remote objects by state.", "state")
    last_success = gauge("last_success_timestamp_seconds", "When a comparison last succeeded.")
    failing = gauge("failing", "1 from a round that ends early until a comparison succeeds.")
    counts = counts_of(db)
    for name in names:
        row = store.find_destination(db, name)
        by_state = condition_of(db, row, counts[name]).resources if row else {}
        for state in (*STATES, "unverified"):
            resources.add_metric([name, state], by_state.get(state, 0))
        at = row.last_success_at if row else None
        last_success.add_metric([name], clock.epoch_seconds(at) if at else 0)
        failing.add_metric([name], bool(row and row.error))
    return [resources, last_success, failing]
