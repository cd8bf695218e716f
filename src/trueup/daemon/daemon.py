"""The daemon's threads, from start to stop."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial

import structlog

from trueup.config.freeze_windows import why_frozen
from trueup.config.guards import encode_guards
from trueup.config.settings import Settings, SourceSettings
from trueup.daemon.backoff import retry_delay
from trueup.daemon.coordinator import Coordinator
from trueup.daemon.destination_metrics import DestinationMetrics
from trueup.daemon.leases import Alone, Leader, Replica
from trueup.daemon.metrics import Metrics
from trueup.daemon.publisher import Publisher
from trueup.daemon.run_metrics import RunMetrics
from trueup.daemon.runner import Runner
from trueup.daemon.sinks.courier import Courier
from trueup.daemon.sole_daemon import SecondDaemon, lock_out_other_daemons
from trueup.daemon.stopping import Stopping, ending_at
from trueup.daemon.watching import watch
from trueup.daemon.worker import Worker
from trueup.daemon.write_limit import WriteLimited
from trueup.errors import CannotRun
from trueup.reconcile.job import Job
from trueup.reconcile.pass_state import WrongEnv
from trueup.services.destinations import mark_as_stale
from trueup.services.errors import NotFound
from trueup.services.session import Caller, Session
from trueup.services.tokens import authenticate
from trueup.sources.opening import open_source
from trueup.sources.snapshot import Source
from trueup.workspace import leases, migrating, pass_requests, sources
from trueup.workspace.database import Stale, connect, migrate
from trueup.workspace.sources import SourceRow
from trueup.workspace.teams import assign_teams

_SECONDS_TO_RESIGN = 1
_SECONDS_TO_END_A_CALL = 0.5
_SECONDS_BETWEEN_FIRST_PASSES = 0.02

log = structlog.get_logger()


class Daemon:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.workspace = connect(settings.database)
        # With a pool of its own, so that leases are renewed however busy passes and requests are.
        self._coordinating = connect(settings.database)
        self._leader = leader = self._choose_leader()
        self.metrics = metrics = Metrics()
        shared = WriteLimited(self.workspace)
        self.runners = {
            source.name: Runner(shared, source, self._open_source(source), leader, metrics)
            for source in settings.sources
        }
        for source in settings.sources:
            metrics.add_source(source.name, partial(leader.leads, source.lease))
        self._couriers = {
            sink.name: Courier(shared, sink, leader, settings.published_to(sink.source))
            for sink in settings.sinks
        }
        for name in self._couriers:
            metrics.undelivered.labels(name)
        self._publishers = [Publisher(shared, it, settings.sources, leader) for it in settings.destinations]
        for name, runner in self.runners.items():
            runner.followers += (each for each in self._publishers if name in each.settings.sources)
        self._coordinator = Coordinator(
            self._coordinating, leader, self.runners, self._couriers, self._publishers, metrics
        )
        self._workers: list[Worker] = [*self._couriers.values(), *self.runners.values()]
        self._run_worker = self._hire_run_worker()
        self._workers += filter(None, [self._run_worker])
        self.opened = threading.Event()
        metrics.registry.register(RunMetrics(self.workspace, self.opened.is_set))
        if self._publishers:
            metrics.registry.register(
                DestinationMetrics(self.workspace, self.opened.is_set, self._publishers)
            )
        self.config_problem = None
        self.fatal: CannotRun | None = None  # what no waiting can mend
        self._stopping = threading.Event()
        self._locks = ExitStack()
        self._in_requests: set[Source] = set()
        self._thread = threading.Thread(target=self._open_and_run, name="daemon", daemon=True)

    def start(self) -> None:
        """Returns at once: health and metrics are served even while the database is away."""
        self._thread.start()

    def stop(self, seconds: float) -> bool:
        """Returns whether all but rounds ended in time. The rest is rolled back when the process exits."""
        self._stopping.set()
        for source in self._in_requests.copy():
            source.interrupt()
        for worker in (*self._workers, *self._publishers):
            worker.stop()
        threads = [self._thread, *(worker.thread for worker in self._workers)]
        # A round may be cut off at any point, so a destination that is slow to answer is not waited for.
        _join([publisher.thread for publisher in self._publishers], _SECONDS_TO_END_A_CALL)
        finished = _join(threads, seconds - _SECONDS_TO_RESIGN - _SECONDS_TO_END_A_CALL)
        self._coordinator.stop()
        if not _join([self._coordinator.thread], _SECONDS_TO_RESIGN) or not finished:
            return False
        self.workspace.close()
        self._coordinating.close()
        self._locks.close()
        return True

    def is_alive(self) -> bool:
        workers = (*self._workers, *self._publishers)
        threads = (self._thread, self._coordinator.thread, *(worker.thread for worker in workers))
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
        runner = self._runner(name)
        if self._leader.leads(runner.lease):
            runner.wake()
            return
        with self.workspace.writing() as db:
            pass_requests.ask_for_pass(db, name)

    def session_for(self, token: str) -> Session:
        """Raises `Unauthenticated`."""
        try:
            caller = authenticate(self.workspace, token, self.settings.admin_token)
        except CannotRun as error:
            log.error("cannot check a token", error=str(error))
            raise CannotRun("the workspace cannot be read") from None  # a stranger is not told where it is
        return Session(
            self.workspace, caller, self.settings.governance, self._job_for_a_request, self.settings.teams
        )

    @contextmanager
    def _job_for_a_request(self, name: str) -> Iterator[Job | None]:
        if name not in self.runners:
            yield None
            return
        settings = self.runners[name].settings
        source = self._open_source(settings)  # the runner's own belongs to its thread
        frozen = why_frozen(settings.freeze_windows, datetime.now(UTC))
        self._in_requests.add(source)
        try:
            yield Job(name, source, settings.policy, frozen=frozen, progress=ending_at(self._stopping))
        except Stopping as stopping:
            raise CannotRun("the daemon is stopping") from stopping
        finally:
            self._in_requests.discard(source)

    def _runner(self, name: str) -> Runner:
        if name not in self.runners:
            raise NotFound("source_not_found", f"this daemon is not configured with a source `{name}`")
        return self.runners[name]

    def _open_source(self, source: SourceSettings) -> Source:
        try:
            return open_source(source.address, self.settings.state_dir / "git" / source.name)
        except CannotRun as error:
            raise CannotRun(f"the source `{source.name}`: {error}") from None

    def _hire_run_worker(self) -> Worker | None:
        if not self.settings.datasources:
            return None
        from trueup.daemon.run_worker import RunWorker

        session = Session(self.workspace, Caller("worker", "runner"))
        return RunWorker(
            lambda service, **arguments: service(session, **arguments),
            self.settings.datasources,
            self.settings.run_lease,
        )

    def _choose_leader(self) -> Leader:
        if self.workspace.is_sqlite:
            return Alone()
        settings = self.settings
        offers = [source.lease for source in settings.sources] + [sink.lease for sink in settings.sinks]
        offers += (destination.lease for destination in settings.destinations)
        replica = Replica(self._coordinating, offers, settings.lease, settings.state_dir)
        for workspace in (self.workspace, self._coordinating):
            leases.sign_connections(workspace, replica.id)
        return replica

    def _open_and_run(self) -> None:
        if not self._open_patiently():
            return
        self._coordinator.thread.start()
        for worker in (*self._couriers.values(), *self._publishers):
            worker.start()
        for number, runner in enumerate(self.runners.values()):
            runner.start(after=number * _SECONDS_BETWEEN_FIRST_PASSES)
        if self._run_worker:
            self._run_worker.start()
        self.opened.set()
        ours = (f"{self.settings.state_dir.resolve()}/", *map(os.path.realpath, self.workspace.files))
        watch({runner.source: runner.wake for runner in self.runners.values()}, self._stopping, ours)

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
        migrate(self.workspace)
        self._enrol_sources()
        mark_as_stale(self.workspace, self.runners, but=[each.name for each in self.settings.destinations])
        self._coordinator.look()
        for courier in self._couriers.values():
            courier.enrol()

    def _enrol_sources(self) -> None:
        """Store each source's guards. It can then be seen, and suspended, before its first pass has ended."""
        with self.workspace.reading() as db:
            stored = {row.name: row for row in sources.all_sources(db)}
        for name, runner in self.runners.items():
            fresh = SourceRow(name, runner.settings.policy.env, runner.source.location)
            row = stored.get(name)
            if row and row.generation and row.env != fresh.env:
                raise WrongEnv(
                    f"the source `{name}` feeds env `{row.env}`, and that never changes; "
                    f"pick another --name (`name`, in a configuration file) for env `{fresh.env}`"
                )
            if not (row and row.generation):
                with suppress(Stale), self.workspace.writing() as db:  # another replica came first
                    sources.claim_source(db, fresh)
                    sources.update_source(db, name, env=fresh.env, location=fresh.location)
            if (guards := encode_guards(runner.settings)) != (row and row.guards):
                with self.workspace.writing() as db:
                    sources.update_source(db, name, guards=guards)
                    assign_teams(db, name, runner.settings.policy.teams)


def _join(threads: Iterable[threading.Thread], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0, deadline - time.monotonic()))
    return not any(thread.is_alive() for thread in threads)
