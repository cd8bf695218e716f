"""End a pass between its steps: reading a large source takes longer than SIGTERM allows."""

import threading
from contextlib import AbstractContextManager

from trueup.daemon.leases import Fence
from trueup.reconcile.reading import Progress
from trueup.workspace.database import Db


class Stopping(Exception):
    """Not the source's failure, so it is not recorded as one."""


def ending_at(stopping: threading.Event) -> Progress:
    def end_if_set(_stage: str, _done: int, _total: int) -> None:
        if stopping.is_set():
            raise Stopping

    return end_if_set


def unless_stopping(fence: Fence, stopping: threading.Event) -> Fence:
    """So that a fetch which we interrupted is not stored as the source's failure."""

    def guarded(db: Db) -> AbstractContextManager[object]:
        if stopping.is_set():
            raise Stopping
        return fence(db)

    return guarded
