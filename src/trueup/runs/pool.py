"""Runs happen in child processes, so that a crash or a runaway query ends one run and nothing else."""

import atexit
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

from trueup.child_processes import end_with_parent
from trueup.runs.datasources import Datasource
from trueup.runs.model import Outcome, Task
from trueup.runs.preparing import all_failed

_POLL_SECONDS = 0.2
_SECONDS_BETWEEN_HEARTBEATS = 0.2  # at least: each wakes the parent, and small tables take many quick steps
_SECONDS_A_SESSION_STAYS_OPEN = 2
# An idle child ends, to give its memory back. It waits longer than it is offered work, so that none is lost.
_IDLE_SECONDS = 90
# A child that is silent for this many timeouts, and the grace, is killed. An engine should end its own
# statement after one, but loading a file can take a few.
_TIMEOUTS_OF_SILENCE, _GRACE_SECONDS = 4, 20


class Pool:
    """Any number of threads may run tasks at once. Each gets a child that is idle, or else a new one."""

    def __init__(self, forked: int = 0) -> None:
        """Forked children start at once, with what this process has imported. It may have no threads yet."""
        self._idle = [_Child("fork") for _ in range(forked)]
        self._all = set(self._idle)
        self._lock = threading.Lock()
        self._is_closed = False
        atexit.register(self.__exit__)  # or multiprocessing would wait for the children for ever

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        atexit.unregister(self.__exit__)
        with self._lock:
            self._is_closed = True
            busy, idle, self._idle = self._all.difference(self._idle), self._idle, []
        for child in busy:
            child.process.kill()  # the thread that waits for it tidies up
        for child in idle:
            child.dismiss()
        for child in idle:
            child.end(patience=1)

    def run(
        self, task: Task, datasources: Sequence[Datasource], cancelled: Callable[[], bool] = lambda: False
    ) -> Outcome:
        started, child = time.monotonic(), self._take()
        used = (task.connection.name, *(source.name for source in task.sources.values()))
        datasources = [each for each in datasources if each.connection in used]
        patience = (
            max((each.timeout for each in datasources), default=0) * _TIMEOUTS_OF_SILENCE + _GRACE_SECONDS
        )
        answer: Outcome | str = "it was interrupted"
        try:
            answer = child.ask(task, datasources, patience, lambda: self._is_closed or cancelled())
        finally:
            self._give_back(child, is_sound=isinstance(answer, Outcome))
        if isinstance(answer, Outcome):
            return answer
        return Outcome(all_failed(task, answer), seconds=time.monotonic() - started, failure=answer)

    def _take(self) -> "_Child":
        with self._lock:
            while self._idle:
                child = self._idle.pop()
                if child.process.is_alive() and time.monotonic() < child.idle_since + _IDLE_SECONDS:
                    return child
                self._all.discard(child)
                child.end()
            self._all.add(child := _Child("spawn"))  # forking a process with threads can deadlock
            return child

    def _give_back(self, child: "_Child", *, is_sound: bool) -> None:
        with self._lock:
            if is_sound and not self._is_closed:
                child.idle_since = time.monotonic()
                self._idle.append(child)
                return
            self._all.discard(child)
        child.end()


class _Child:
    def __init__(self, how: str) -> None:
        context: Any = multiprocessing.get_context(how)
        self.scratch = tempfile.mkdtemp(prefix="trueup-run-")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(
            target=_serve, args=(theirs, self.scratch, 2 * _IDLE_SECONDS), daemon=True
        )
        self.idle_since = time.monotonic()
        self.process.start()
        theirs.close()

    def ask(
        self, task: Task, datasources: Sequence[Datasource], patience: float, cancelled: Callable[[], bool]
    ) -> Outcome | str:
        """The run's outcome, or in words why there is none."""
        try:
            self.pipe.send((task, datasources))
            heard = time.monotonic()
            while not cancelled():
                if self.pipe.poll(_POLL_SECONDS):
                    if isinstance(answer := self.pipe.recv(), Outcome):
                        return answer
                    heard = time.monotonic()
                elif time.monotonic() > heard + patience:
                    return "the run was ended, because a statement did not stop at its timeout"
        except (EOFError, OSError):
            return "the process that ran the suite died; is there enough memory?"
        return "the run was cancelled"

    def dismiss(self) -> None:
        with suppress(OSError):
            self.pipe.send(None)

    def end(self, patience: float = 0) -> None:
        self.process.join(patience)
        self.process.kill()
        self.process.join()
        self.pipe.close()
        shutil.rmtree(self.scratch, ignore_errors=True)  # what DuckDB spills there holds rows


def _serve(pipe: Connection, scratch: str, idle_seconds: float) -> None:
    from trueup.runs.executing import run_in
    from trueup.runs.sessions import Sessions

    # The parent decides when a run ends, also when a terminal or systemd signals the whole group.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    tempfile.tempdir = scratch
    end_with_parent(lambda: shutil.rmtree(scratch, ignore_errors=True))
    last_beat = time.monotonic()

    def heartbeat() -> None:
        nonlocal last_beat
        if (now := time.monotonic()) > last_beat + _SECONDS_BETWEEN_HEARTBEATS:
            pipe.send(None)
            last_beat = now

    sessions = Sessions(before_each_step=heartbeat)
    try:
        while pipe.poll(idle_seconds) and (asked := pipe.recv()):
            last_beat = time.monotonic()  # the parent counts the silence from when it asked
            pipe.send(run_in(sessions, *asked))
            if not pipe.poll(_SECONDS_A_SESSION_STAYS_OPEN):
                sessions.close()
        sessions.close()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)  # after an error too: a traceback could quote a row
