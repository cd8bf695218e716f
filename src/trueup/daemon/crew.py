"""The workers that some settings ask for. Those whose own settings have not changed are carried over."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from trueup.config.settings import Settings, SourceSettings
from trueup.daemon.enrolling import enrol_source
from trueup.daemon.leases import Leader
from trueup.daemon.metrics import Metrics
from trueup.daemon.publisher import Publisher
from trueup.daemon.runner import Runner
from trueup.daemon.sinks.courier import Courier
from trueup.daemon.worker import Worker
from trueup.errors import CannotRun
from trueup.sources.opening import open_source
from trueup.sources.snapshot import Source
from trueup.workspace.database import Db, Workspace
from trueup.workspace.teams import assign_teams

W = TypeVar("W", bound=Worker)


@dataclass(frozen=True)
class Crew:
    """The workers, by name. It is replaced as a whole, so any thread may read it."""

    runners: Mapping[str, Runner] = field(default_factory=dict)
    couriers: Mapping[str, Courier] = field(default_factory=dict)
    publishers: Mapping[str, Publisher] = field(default_factory=dict)
    made_from: Mapping[str, object] = field(default_factory=dict)  # by lease: the settings of its worker

    @property
    def workers(self) -> list[Worker]:
        return [*self.couriers.values(), *self.publishers.values(), *self.runners.values()]


def hire(settings: Settings, earlier: Crew, workspace: Workspace, leader: Leader, metrics: Metrics) -> Crew:
    """It starts and changes nothing, so settings that raise `CannotRun` here leave no trace."""
    made_from: dict[str, object] = {}

    def kept(workers: Mapping[str, W], name: str, lease: str, *inputs: object) -> W | None:
        made_from[lease] = inputs
        return workers[name] if earlier.made_from.get(lease) == inputs else None

    runners, couriers, publishers = {}, {}, {}
    for source in settings.sources:
        runners[source.name] = kept(earlier.runners, source.name, source.lease, source) or Runner(
            workspace, source, source_of(settings, source), leader, metrics
        )
    for sink in settings.sinks:
        awaited = settings.published_to(sink.source)
        couriers[sink.name] = kept(earlier.couriers, sink.name, sink.lease, sink, awaited) or Courier(
            workspace, sink, leader, awaited
        )
    for it in settings.destinations:
        feeding = [source for source in settings.sources if source.name in it.sources]
        windows = {source.name: source.freeze_windows for source in feeding}
        publishers[it.name] = kept(earlier.publishers, it.name, it.lease, it, windows) or Publisher(
            workspace, it, feeding, leader
        )
    return Crew(runners, couriers, publishers, made_from)


def enrol(db: Db, crew: Crew, earlier: Crew) -> None:
    """Store the cursors of new sinks, and the guards of new or changed sources. Raises `WrongEnv`."""
    # In one order, because replicas do this at the same moment. Sinks come first, so that one which
    # comes with its team hears of the holds that the team is given.
    for name in sorted(crew.couriers.keys() - earlier.couriers.keys()):
        crew.couriers[name].enrol(db)
    for name, runner in sorted(crew.runners.items()):
        if runner is not earlier.runners.get(name) and enrol_source(
            db, runner.settings, runner.source.location
        ):
            assign_teams(db, name, runner.settings.policy.teams)


def source_of(settings: Settings, source: SourceSettings) -> Source:
    try:
        return open_source(source.address, settings.state_dir / "git" / source.name)
    except CannotRun as error:
        raise CannotRun(f"the source `{source.name}`: {error}") from None
