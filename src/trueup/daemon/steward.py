"""One thread that sees a change of crew through, and records what no daemon looks after any more."""

from collections.abc import Callable, Sequence

import structlog

from trueup import garbage
from trueup.config.settings import Team, teams_in
from trueup.daemon.enrolling import give_teams
from trueup.daemon.leases import Alone, Fence, Leader
from trueup.daemon.metrics import Metrics
from trueup.daemon.roster import Roster
from trueup.daemon.worker import Worker
from trueup.errors import CannotRun
from trueup.planning.teams import TeamPaths
from trueup.services.destinations import mark_as_stale
from trueup.workspace import migrating, sources
from trueup.workspace.database import Workspace

_IDLE_SECONDS = 2
_SECONDS_WHILE_SOME_LEAVE = 0.05


class Steward(Worker):
    """Not the coordinator's work, because its writes can wait for a large pass, and leases cannot."""

    retries_when_woken = True

    def __init__(
        self,
        workspace: Workspace,
        roster: Roster,
        leader: Leader,
        metrics: Metrics,
        teams: Callable[[], Sequence[Team]],
    ) -> None:
        super().__init__("steward", Alone(), idle_seconds=_IDLE_SECONDS, longest_retry=_IDLE_SECONDS)
        self._workspace, self._roster, self._leader, self._metrics = workspace, roster, leader, metrics
        self._left: set[str] = set()  # destinations
        self._teams = teams
        # By unconfigured source. Given once, or replicas whose files differ would take turns for ever.
        self._given: dict[str, tuple[TeamPaths, ...]] = {}

    def work(self, fence: Fence) -> float:
        were_leaving = not self._roster.is_settled
        self._left.update(self._roster.settle())
        if were_leaving and self._roster.is_settled:
            garbage.after_workers_end()
        mark_as_stale(self._workspace, self._left - self._roster.crew.publishers.keys())
        self._left.clear()
        self.mark_unconfigured_sources()
        return self.idle_seconds if self._roster.is_settled else _SECONDS_WHILE_SOME_LEAVE

    def mark_unconfigured_sources(self) -> None:
        """A source is unconfigured if a daemon has had it, and no living replica has it now."""
        with self._workspace.reading() as db:
            migrating.stored_revision(db)
            marked, offered = sources.of_daemons(db), self._leader.offered_by_others(db)
        ours = self._roster.crew.runners
        missing = {name: name not in ours and f"source {name}" not in offered for name in marked}
        for name, is_missing in missing.items() - marked.items():
            with self._workspace.writing() as db:
                sources.update_source(db, name, is_unconfigured=is_missing)
        self._metrics.unconfigured.set(sum(missing.values()))
        wanted = {name: teams_in(name, self._teams()) for name, is_missing in missing.items() if is_missing}
        for name, teams in wanted.items() - self._given.items():
            with self._workspace.writing() as db:
                sources.update_source(db, name, is_unconfigured=True)  # for the lock on its guards
                give_teams(db, name, teams)
        self._given = wanted

    def report(self, error: Exception) -> None:
        if not isinstance(error, CannotRun):  # the coordinator tells of a workspace that is away
            structlog.get_logger().error("cannot follow the configuration; trying again", exc_info=error)

    def step_down(self) -> None:
        """It has no lease to lose."""
