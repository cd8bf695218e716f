"""One thread for each sink, which moves its cursor only past what it has accepted."""

from collections.abc import Callable, Sequence
from functools import partial

import structlog

from trueup.config.settings import SinkSettings
from trueup.daemon.leases import Fence, Leader
from trueup.daemon.sinks.events import Log, Webhook
from trueup.daemon.sinks.model import Parcel, Sink
from trueup.daemon.sinks.slack import Slack
from trueup.daemon.sinks.statuses import Statuses
from trueup.daemon.worker import Worker
from trueup.errors import CannotRun
from trueup.planning.routes import Route
from trueup.workspace import audit, migrating, routes, sink_cursors
from trueup.workspace.database import Db, Workspace

# Every other type is a host of commit statuses.
_TYPES: dict[str, Callable[[SinkSettings], Sink]] = {
    "webhook": Webhook,
    "log": Log,
    "slack": Slack,
}
_IDLE_SECONDS = 2
_LONGEST_RETRY_SECONDS = 30


class Courier(Worker):
    def __init__(
        self, workspace: Workspace, settings: SinkSettings, leader: Leader, destinations: Sequence[str]
    ) -> None:
        """`destinations`: those that the sink's source is published to."""
        super().__init__(
            settings.lease, leader, idle_seconds=_IDLE_SECONDS, longest_retry=_LONGEST_RETRY_SECONDS
        )
        self._workspace = workspace
        self._name = settings.name
        self._sink = _TYPES.get(settings.type, partial(Statuses, destinations=destinations))(settings)
        self._log = structlog.get_logger().bind(sink=settings.name)
        # A commit status follows the whole log, and sorts out its teams' part itself.
        self.route = settings.route if settings.type in _TYPES else Route()
        self.backlog = routes.Backlog(self.route)
        self._cursor = 0
        self._parcel: Parcel | None = None

    def enrol(self, db: Db) -> None:
        """Before the first pass, so that a new sink hears of it."""
        if self._name not in sink_cursors.cursors(db):
            sink_cursors.start_cursor(db, self._name, 0 if self._sink.wants_history else audit.last_seq(db))

    def work(self, fence: Fence) -> float:
        if not self._deliver_next(fence):
            return self.idle_seconds
        if self.failures:
            self._log.info("delivering again")
        return 0

    def report(self, error: Exception) -> None:
        # Only our own errors are known to quote no URL or token.
        reason = str(error) if isinstance(error, CannotRun) else type(error).__name__
        parcel, first = self._parcel, self._cursor + 1
        events = (
            {"first_seq": first, "last_seq": parcel.last_seq} if parcel and parcel.last_seq >= first else {}
        )
        self._log.error("delivery failed; trying again", error=reason, **events)
        if parcel and not parcel.is_kept:
            self._parcel = None

    def step_down(self) -> None:
        self._parcel = None

    def _deliver_next(self, fence: Fence) -> bool:
        with self._workspace.reading() as db:
            migrating.stored_revision(db)
            cursor = sink_cursors.cursors(db).get(self._name)
            # A parcel is kept between tries: packing one can mean reading all of a first sync.
            if cursor is not None and (self._parcel is None or cursor != self._cursor):
                past = routes.passed_over(db, self.route, cursor)
                parcel = Parcel(past, None) if past > cursor else self._sink.pack(db, cursor)
                self._cursor, self._parcel = cursor, parcel
        if cursor is None:
            with self._workspace.writing() as db:
                self.enrol(db)
            return True
        parcel = self._parcel
        if parcel is None or not self.leader.leads(self.lease):
            return False
        if parcel.send:
            parcel.send()
        with self._workspace.writing() as db, fence(db):
            sink_cursors.advance_cursor(db, self._name, parcel.last_seq)
            if parcel.record:
                parcel.record(db)
        self._parcel = None
        return True
