"""Wake a source when its local files are written. The interval stays as the safety net."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

import structlog
import watchfiles

from trueup.errors import CannotRun
from trueup.sources.snapshot import Source

_RETRY_SECONDS = 5
_CHECK_MILLISECONDS = 1000


def watch(
    source: Source, wake: Callable[[], None], stopping: threading.Event, ignored: tuple[str, ...]
) -> None:
    """Runs until `stopping`. `ignored`: our own files, which may lie inside the source."""
    complained = False
    while not stopping.is_set():
        try:
            if folders := source.watched_folders():
                _watch_until_replaced(folders, wake, stopping, ignored)
                continue
        except (OSError, CannotRun, RuntimeError) as error:
            if not complained:
                structlog.get_logger().warning("not watching; the interval still holds", error=str(error))
            complained = True
        stopping.wait(_RETRY_SECONDS)


def _watch_until_replaced(
    folders: list[str], wake: Callable[[], None], stopping: threading.Event, ignored: tuple[str, ...]
) -> None:
    """git-sync swaps the root for another folder, and a watch stays with the old one."""
    watched = _inodes(folders)
    changes = watchfiles.watch(
        *folders,
        watch_filter=lambda _change, path: not os.path.abspath(path).startswith(ignored),
        step=10,
        debounce=500,
        stop_event=stopping,
        rust_timeout=_CHECK_MILLISECONDS,
        yield_on_timeout=True,
    )
    # The first wake is for what was written between the first pass and the start of the watch.
    for number, changed in enumerate(changes):
        replaced = _inodes(folders) != watched
        if changed or replaced or number == 0:
            wake()
        if replaced:
            return


def _inodes(folders: list[str]) -> list[int]:
    return [Path(folder).stat().st_ino for folder in folders]
