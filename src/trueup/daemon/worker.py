"""The loop of every thread that works under a lease: when to work, and what a failure does to that.

Every wait is on the monotonic clock, so setting the wall clock back stalls nothing.
"""

import threading
from abc import ABC, abstractmethod

from trueup.daemon.backoff import retry_delay
from trueup.daemon.leases import Fence, Leader, LeaseLost
from trueup.errors import PermanentError, TemporaryError


class Worker(ABC):
    # Whether `wake` ends the wait after a failure. A new commit may mend a source; new events mend no sink.
    retries_when_woken = False

    def __init__(self, lease: str, leader: Leader, *, idle_seconds: float, longest_retry: float) -> None:
        self.lease, self.leader = lease, leader
        self.thread = threading.Thread(target=self._loop, name=lease, daemon=True)
        self.stopping = threading.Event()
        self.failures = 0  # in a row
        self.idle_seconds, self._longest_retry = idle_seconds, longest_retry
        self._wanted = threading.Event()
        self._first_wait = 0.0

    @abstractmethod
    def work(self, fence: Fence) -> float:
        """Do one piece of work. Returns the seconds until the next, unless somebody asks sooner."""

    @abstractmethod
    def report(self, error: Exception) -> None:
        """Say that `work` failed."""

    @abstractmethod
    def step_down(self) -> None:
        """The lease is not ours: forget whatever its holder may make untrue."""

    def start(self, after: float = 0) -> None:
        self._first_wait = after
        self.thread.start()

    def wake(self) -> None:
        """Ask for work. However many ask during one piece, a single one follows it."""
        self._wanted.set()

    def stop(self) -> None:
        self.stopping.set()
        self.wake()

    def _loop(self) -> None:
        self.stopping.wait(self._first_wait)
        while True:
            self._wanted.clear()
            if self.stopping.is_set():
                return
            pause = self._take_turn()
            is_backing_off = self.failures and not self.retries_when_woken
            (self.stopping if is_backing_off else self._wanted).wait(pause)

    def _take_turn(self) -> float:
        """Returns the seconds to wait. An error that is not known to be permanent is taken as temporary."""
        try:
            if (fence := self.leader.fence(self.lease)) is None:
                raise LeaseLost
            pause = self.work(fence)
        except LeaseLost:
            self.step_down()
            pause = self.idle_seconds
        except PermanentError as error:
            self.report(error)
            pause = self.idle_seconds
        except Exception as error:
            self.failures += 1
            self.report(error)
            asked_for = error.retry_after if isinstance(error, TemporaryError) else 0
            return max(asked_for, retry_delay(self.failures, self._longest_retry))
        self.failures = 0
        return pause
