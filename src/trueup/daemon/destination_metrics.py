"""Metrics of destinations. All but the calls are read from the workspace, so all replicas give the same."""

from collections.abc import Callable, Iterable, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from trueup import clock
from trueup.daemon.publisher import Publisher
from trueup.daemon.stored_metrics import StoredMetrics
from trueup.destinations.links import STATES
from trueup.services.destinations import condition_of, counts_of
from trueup.workspace.database import Db, Workspace
from trueup.workspace.destinations import store


class DestinationMetrics(StoredMetrics):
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

    def read(self, db: Db) -> list[Metric]:
        return _of_destinations(db, self._publishers())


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
