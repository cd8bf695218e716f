"""End a pass between its steps: reading a large source takes longer than SIGTERM allows."""

import threading

from trueup.reconcile.reading import Progress


class Stopping(Exception):
    """Not the source's failure, so it is not recorded as one."""


def ending_at(stopping: threading.Event) -> Progress:
    def end_if_set(_stage: str, _done: int, _total: int) -> None:
        if stopping.is_set():
            raise Stopping

    return end_if_set
