"""Make runs that were claimed, and keep their leases meanwhile. Workers and `trueup check` share this."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import structs

from trueup.config.datasources import Datasources
from trueup.daemon.backoff import retry_delay
from trueup.errors import CannotRun
from trueup.runs.model import Outcome
from trueup.runs.pool import Pool
from trueup.services import runners
from trueup.services.errors import Invalid, ServiceError
from trueup.services.leasing import Claim
from trueup.services.outcomes import accepted, failure_of

# Runs a service, here or on a server.
Call = Callable[..., Any]

_LONGEST_BETWEEN_RENEWALS = 2  # seconds; a renewal is also how a cancellation is heard of
_SECONDS_TO_GIVE_BACK = 3


class HeldRuns:
    def __init__(self, call: Call, pool: Pool, lease: float) -> None:
        self._call, self._pool, self.lease = call, pool, lease
        self._lock = threading.Condition()
        self._deadlines: dict[str, float] = {}  # by holder, on the monotonic clock
        self._keeper: threading.Thread | None = None
        self.abandoning = threading.Event()

    def run(
        self,
        claim: Claim,
        datasources: Datasources,
        asked_at: float,
        samples: int = 0,
        *,
        tells_of_outages: bool = True,
    ) -> tuple[Outcome | None, bool]:
        """Returns the outcome, unless the run was stopped, and whether the workspace recorded it.

        The lease is reckoned from before it was asked for, so a run stops before another can take it over.
        """
        with self._lock:
            self._deadlines[claim.holder] = asked_at + self.lease
            if self._keeper is None:
                self._keeper = threading.Thread(target=self._keep, name="run leases", daemon=True)
                self._keeper.start()
        try:
            outcome = self._execute(claim, datasources, samples)
            if outcome and outcome.is_unreachable and not tells_of_outages:
                return outcome, self._finish(claim, None)
            try:
                sent = outcome and accepted(outcome, claim.task.checks)
            except Invalid as error:
                sent = outcome = failure_of(claim.task.checks, str(error))
            return outcome, self._finish(claim, sent)
        finally:
            with self._lock:
                del self._deadlines[claim.holder]
                self._lock.notify_all()

    def abandon(self) -> None:
        """Stop every run, and give it back."""
        self.abandoning.set()
        with self._lock:
            self._lock.wait_for(lambda: not self._deadlines, _SECONDS_TO_GIVE_BACK)

    def _execute(self, claim: Claim, datasources: Datasources, samples: int) -> Outcome | None:
        task, stopped = structs.replace(claim.task, samples=samples), False

        def is_stopped() -> bool:
            nonlocal stopped
            stopped = stopped or self.abandoning.is_set() or time.monotonic() > self._deadlines[claim.holder]
            return stopped

        try:
            served = datasources.for_connections([task.connection, *task.sources.values()])
        except CannotRun as error:
            return failure_of(task.checks, str(error))
        outcome = self._pool.run(task, served, cancelled=is_stopped)
        return None if stopped else outcome

    def _finish(self, claim: Claim, outcome: Outcome | None) -> bool:
        """An outcome is worth a few tries: the workspace may only be restarting."""
        give_up_at, failures = time.monotonic() + self.lease, 0
        about = {"run_id": claim.run_id, "holder": claim.holder, "unowned": tuple(claim.unowned)}
        while True:
            try:
                return bool(self._call(runners.finish, outcome=outcome, **about))
            except CannotRun:
                failures += 1
                if time.monotonic() > give_up_at or self.abandoning.wait(retry_delay(failures, 5)):
                    raise

    def _keep(self) -> None:
        """Ends when nothing is held, so that an idle worker has no thread that wakes."""
        while True:
            time.sleep(min(self.lease / 4, _LONGEST_BETWEEN_RENEWALS))
            with self._lock:
                if not (holders := list(self._deadlines)):
                    self._keeper = None
                    return
            asked_at, lease = time.monotonic(), self.lease
            with suppress(CannotRun, ServiceError):  # then the deadlines pass
                kept = set(self._call(runners.renew, holders=holders, seconds=lease))
                with self._lock:
                    for holder in self._deadlines.keys() & holders:
                        self._deadlines[holder] = asked_at + lease if holder in kept else -math.inf
