"""Read many documents in worker processes.

Parsing on a thread would starve the daemon's other threads, and would leave the other cores idle.
"""

import atexit
import ctypes
import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any

from trueup import garbage
from trueup.child_processes import end_with_parent
from trueup.errors import CannotRun
from trueup.planning.files import File

Read = Callable[[Sequence[str]], list[File]]

_MAX_WORKERS = 4
_DIED = (
    "a process that was reading documents died; is there enough memory? "
    'A script that runs a pass must do so under `if __name__ == "__main__":`'
)

_read: Read  # these two are set in each worker
_paths: Sequence[str]


def read_in_workers(read: Read, paths: Sequence[str], per_task: int) -> Iterator[list[File]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    spawn = multiprocessing.get_context("spawn")  # forking a process with threads can deadlock
    # This goes through shared memory, because a write that fills a worker's pipe waits until the worker has
    # started, and for ever if it dies first.
    pickled = pickle.dumps((read, paths))
    shared = spawn.RawArray(ctypes.c_char, len(pickled))
    shared.raw = pickled
    pool = ProcessPoolExecutor(min(cores, _MAX_WORKERS), spawn, _start, (shared,))
    try:
        yield from pool.map(_read_part, (slice(at, at + per_task) for at in range(0, len(paths), per_task)))
    except BrokenProcessPool:
        raise CannotRun(_DIED) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(shared: Any) -> None:
    global _read, _paths
    garbage.collect_rarely()
    atexit.register(garbage.before_exit)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    _read, _paths = pickle.loads(shared)


def _read_part(part: slice) -> list[File]:
    return _read(_paths[part])
