"""The daemon's threads, from start through each reload to stop."""

import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import structlog

from trueup.config.freeze_windows import why_frozen
from trueup.config.settings import Settings
from trueup.daemon.backoff import retry_delay
from trueup.daemon.config_file import POLL_SECONDS, ConfigFile, ConfigProblem, reload
from trueup.daemon.coordinator import Coordinator
from trueup.daemon.crew import Crew, enrol, hire, source_of
from trueup.daemon.destination_metrics import DestinationMetrics
from trueup.daemon.enrolling import record_reload
from trueup.daemon.leases import Alone, Leader, Replica
from trueup.daemon.metrics import Metrics
from trueup.daemon.publisher import Publisher
from trueup.daemon.roster import Roster
from trueup.daemon.run_metrics import RunMetrics
from trueup.daemon.runner import Runner
from trueup.daemon.sole_daemon import SecondDaemon, lock_out_other_daemons
from trueup.daemon.steward import Steward
from trueup.daemon.stopping import Stopping, ending_at
from trueup.daemon.watching import watch
from trueup.daemon.worker import Worker
from trueup.daemon.write_limit import WriteLimited
from trueup.errors import CannotRun
from trueup.identities import bearers, sessions
from trueup.reconcile.job import Job
from trueup.reconcile.pass_state import WrongEnv
from trueup.services.destinations import fed_by, mark_as_stale
from trueup.services.errors import NotFound
from trueup.services.session import Caller, Session
from trueup.sources.snapshot import Source
from trueup.workspace import leases, migrating, pass_requests
from trueup.workspace.database import connect, migrate

if TYPE_CHECKING:
    from trueup.daemon.run_worker import RunWorker

_SECONDS_TO_RESIGN = 1
_SECONDS_TO_END_A_CALL = 0.5

log = structlog.get_logger()


class Daemon:
    def __init__(self, settings: Settings, file: ConfigFile | None = None) -> None:
        self.settings = settings  # a reload replaces it as a whole
        self.workspace = connect(settings.database)
        # With a pool of its own, so that leases are renewed however busy passes and requests are.
        self._coordinating = connect(settings.database)
        self._shared = WriteLimited(self.workspace)
        self._leader = leader = self._choose_leader()
        self.metrics = metrics = Metrics()
        self._roster = roster = Roster(leader, metrics)
        roster.change_to(hire(settings, Crew(), self._shared, leader, metrics))
        self._coordinator = Coordinator(self._coordinating, leader, roster, metrics)
        self._steward = Steward(self._shared, roster, leader, metrics, lambda: self.settings.teams)
        self._run_worker: RunWorker | None = None
        self.opened = threading.Event()
        metrics.config_problem.set_function(lambda: self.config_problem is not None)
        metrics.registry.register(RunMetrics(self.workspace, self.opened.is_set))
        metrics.registry.register(
            DestinationMetrics(self.workspace, self.opened.is_set, lambda: roster.crew.publishers)
        )
        self.fatal: CannotRun | None = None  # what no waiting can mend
        self._file = file
        self._stopping = threading.Event()
        self._watch_ends = threading.Event()
        self._locks = ExitStack()
        self._in_requests: set[Source] = set()
        self._thread = threading.Thread(target=self._open_and_run, name="daemon", daemon=True)
        self._follower = threading.Thread(target=self._follow_the_file, name="configuration", daemon=True)

    @property
    def runners(self) -> Mapping[str, Runner]:
        return self._roster.crew.runners

    @property
    def config_problem(self) -> ConfigProblem | None:
        return self._file.problem if self._file else None

    def start(self) -> None:
        """Returns at once: health and metrics are served even while the database is away."""
        self._thread.start()

    def reload(self, wanted: Settings) -> None:
        """From one thread, once the workspace is open. Any error but `NeedsRestart` has changed nothing."""
        reload(self.settings, wanted, self._take_up)

    def stop(self, seconds: float) -> bool:
        """Returns whether all threads but publishers ended in time. The exit rolls back what did not."""
        self._stopping.set()
        self._watch_ends.set()
        for source in self._in_requests.copy():
            source.interrupt()
        self._roster.close()
        workers = self._workers()
        for worker in workers:
            worker.stop()
        # A round may be cut off at any point, so a destination that is slow to answer is not waited for.
        _join([it.thread for it in workers if isinstance(it, Publisher)], _SECONDS_TO_END_A_CALL)
        threads = [
            self._thread,
            self._follower,
            *(it.thread for it in workers if not isinstance(it, Publisher)),
        ]
        finished = _join(threads, seconds - _SECONDS_TO_RESIGN - _SECONDS_TO_END_A_CALL)
        self._coordinator.stop()
        if not _join([self._coordinator.thread], _SECONDS_TO_RESIGN) or not finished:
            return False
        self.workspace.close()
        self._coordinating.close()
        self._locks.close()
        return True

    def is_alive(self) -> bool:
        at_work = (worker.thread for worker in self._workers() if not worker.stopping.is_set())
        threads = (self._thread, self._follower, self._coordinator.thread, *at_work)
        return not any(thread.ident and not thread.is_alive() for thread in threads)

    def why_not_ready(self) -> str | None:
        """Only the workspace counts: during a git outage it can still be served."""
        if not self.opened.is_set():
            return "the workspace is not open yet"
        try:
            with self.workspace.reading() as db:
                migrating.stored_revision(db)
        except CannotRun:
            return "the workspace cannot be read"
        return None

    def request_pass(self, name: str) -> None:
        """Whichever replica leads the source makes it."""
        if (runner := self.runners.get(name)) is None:
            raise NotFound("source_not_found", f"this daemon is not configured with a source `{name}`")
        if self._leader.leads(runner.lease):
            runner.wake()
            return
        with self.workspace.writing() as db:
            pass_requests.ask_for_pass(db, name)

    def session_for(self, secret: str, *, is_cookie: bool = False) -> Session:
        """`secret` is a token, a JWT or the dashboard's cookie. Raises `Unauthenticated` or `Forbidden`."""
        settings = self.settings
        authenticate = sessions.authenticate if is_cookie else bearers.authenticate
        caller = authenticate(self.workspace, settings, secret)
        return Session(
            *(self.workspace, caller, settings.governance, self._job_for_a_request, settings.teams),
            sinks={name: courier.route for name, courier in self._roster.crew.couriers.items()},
            config_problem=lambda: (it.since, it.message) if (it := self.config_problem) else None,
        )

    @contextmanager
    def _job_for_a_request(self, name: str) -> Iterator[Job | None]:
        if (runner := self.runners.get(name)) is None:
            yield None
            return
        settings = runner.settings
        source = source_of(self.settings, settings)  # the runner's own belongs to its thread
        frozen = why_frozen(settings.freeze_windows, datetime.now(UTC))
        self._in_requests.add(source)
        try:
            yield Job(name, source, settings.policy, frozen=frozen, progress=ending_at(self._stopping))
        except Stopping as stopping:
            raise CannotRun("the daemon is stopping") from stopping
        finally:
            self._in_requests.discard(source)

    def _take_up(self, settings: Settings, changes: list[str]) -> None:
        earlier = self._roster.crew
        crew = hire(settings, earlier, self._shared, self._leader, self.metrics)
        with self.workspace.writing() as db:
            migrating.stored_revision(db)
            enrol(db, crew, earlier)
            record_reload(db, changes)
        # From here on nothing can be refused.
        self.settings = settings
        self._roster.change_to(crew)
        self._steward.wake()
        if crew.runners != earlier.runners:
            self._watch_ends.set()
        self._leader.last_for(settings.lease)
        self._serve_datasources()

    def _workers(self) -> list[Worker]:
        return [*self._roster.workers, self._steward, *filter(None, [self._run_worker])]

    def _serve_datasources(self) -> None:
        settings = self.settings
        if self._run_worker:
            self._run_worker.change_to(settings.datasources, settings.run_lease)
        elif settings.datasources and not self._stopping.is_set():
            from trueup.daemon.run_worker import RunWorker

            session = Session(self.workspace, Caller("worker", "runner"))
            self._run_worker = RunWorker(
                lambda service, **arguments: service(session, **arguments),
                settings.datasources,
                settings.run_lease,
            )
            self._run_worker.start()

    def _choose_leader(self) -> Leader:
        if self.workspace.is_sqlite:
            return Alone()
        replica = Replica(self._coordinating, [], self.settings.lease, self.settings.state_dir)
        for workspace in (self.workspace, self._coordinating):
            leases.sign_connections(workspace, replica.id)
        return replica

    def _open_and_run(self) -> None:
        if not self._open_patiently():
            return
        self._coordinator.thread.start()
        self._roster.settle()
        self._steward.start()
        self._serve_datasources()
        self.opened.set()
        if self._file:
            self._follower.start()
        ours = (f"{self.settings.state_dir.resolve()}/", *map(os.path.realpath, self.workspace.files))
        while True:
            self._watch_ends.clear()
            if self._stopping.is_set():
                return
            watch({runner.source: runner.wake for runner in self.runners.values()}, self._watch_ends, ours)

    def _follow_the_file(self) -> None:
        while self._file and not self._stopping.wait(POLL_SECONDS):
            self._file.look(self.reload)

    def _open_patiently(self) -> bool:
        failures = 0
        while not self._stopping.is_set():
            try:
                self._open()
            except (SecondDaemon, WrongEnv) as error:
                self.fatal = error
                break
            except CannotRun as error:
                failures += 1
                log.error("cannot open the workspace; trying again", error=str(error))
                for name in self.runners:
                    self.metrics.count_pass(name, "failed", 0)
                self._stopping.wait(retry_delay(failures, 10))
            else:
                return True
        return False

    def _open(self) -> None:
        self._locks.close()  # those of a try that failed
        for file in self.workspace.files:
            self._locks.enter_context(lock_out_other_daemons(file))
        migrate(self.workspace, log.warning)
        crew = self._roster.crew
        with self.workspace.writing() as db:
            enrol(db, crew, Crew())
        mark_as_stale(self.workspace, fed_by(self.workspace, crew.runners) - crew.publishers.keys())
        self._coordinator.look()
        self._steward.mark_unconfigured_sources()


def _join(threads: Iterable[threading.Thread], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in threads)
