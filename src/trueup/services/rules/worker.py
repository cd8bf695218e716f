"""Run rules in a process that can be killed.

Any member can store a rule. CEL bounds its loops but not the size of its values, and neither engine can be
interrupted inside one operation, so the daemon runs no expression in its own process.
"""

import os
import queue
import resource
import socket
import subprocess
import sys
from functools import lru_cache
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from msgspec import json

from trueup.contracts.model import Version
from trueup.contracts.rules.engine import Rulebook
from trueup.contracts.rules.errors import Misfit
from trueup.contracts.rules.keys import KEYS_DIR, Keyring
from trueup.contracts.rules.outcomes import Violation
from trueup.contracts.rules.published import Published
from trueup.contracts.rules.trials import Result, try_migration, try_rules
from trueup.errors import CannotRun
from trueup.services.errors import Invalid

WORKERS = 2
SECONDS = 5
MEMORY_BYTES = 512 * 2**20
_START_SECONDS = 60


class Trial(NamedTuple):
    published: Published
    version: Version
    goal: str | Version  # a mode, or the version to migrate to
    record: dict[str, Any]
    fail_fast: bool


class _Worker:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # -P: nothing in the working directory, which may be a checkout, is imported.
            command = [sys.executable, "-P", "-m", __name__]
            self.process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # a traceback could quote a record
                # JSONata's allocator would reserve a gigabyte, which counts against the limit.
                env=os.environ | {"MIMALLOC_ARENA_RESERVE": "0"},
                start_new_session=True,
            )
        self._pipe = Connection(ours.detach())
        try:
            self._answer(_START_SECONDS)
        except (OSError, EOFError):
            self.kill()
            raise CannotRun("the process that runs rules did not start") from None

    def ask(self, trial: Trial) -> Any:
        """Raises `OSError` or `EOFError` if it ran out of time or memory."""
        self._pipe.send((tuple(trial), os.environ.get(KEYS_DIR)))
        return self._answer(SECONDS)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._pipe.close()

    def _answer(self, seconds: float) -> Any:
        if not self._pipe.poll(seconds):
            raise TimeoutError
        return self._pipe.recv()


_idle: queue.LifoQueue[_Worker | None] = queue.LifoQueue()
for _ in range(WORKERS):
    _idle.put(None)


def run_isolated(trial: Trial) -> Result:
    worker = _idle.get()
    try:
        if worker is None or worker.process.poll() is not None:
            worker = _Worker()
        try:
            answer: Result | str | CannotRun = worker.ask(trial)
        except (OSError, EOFError):
            worker.kill()
            message = f"The rules were stopped at the limit of {SECONDS} s or {MEMORY_BYTES >> 20} MB"
            return Result(
                passed=False,
                violations=(Violation("limit", message, "ERROR"),),
                executed_rules=0,
                failed_rules=1,
            )
    finally:
        _idle.put(worker)
    if isinstance(answer, CannotRun):
        raise answer
    if isinstance(answer, str):
        raise Invalid("record_invalid", answer)
    return answer


@lru_cache(maxsize=32)
def _rulebook(encoded: bytes, keys_dir: str | None) -> Rulebook:
    published = json.decode(encoded, type=Published)
    return Rulebook(published.contract, published.global_rules, Keyring(keys_dir))


def _run(trial: Trial, keys_dir: str | None) -> Result | str | CannotRun:
    rulebook = _rulebook(json.encode(trial.published), keys_dir)
    try:
        edition = rulebook.edition(trial.version)
        if isinstance(trial.goal, str):
            return try_rules(edition, trial.goal, trial.record, trial.fail_fast)
        return try_migration(rulebook.migration(edition, trial.goal), trial.record, trial.fail_fast)
    except Misfit as misfit:
        return str(misfit)
    except Exception as error:
        return CannotRun(f"the rules could not be prepared ({type(error).__name__})")


def _serve() -> None:
    """Ends with an `EOFError` when the daemon does."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold keys and records
    pipe = Connection(os.dup(sys.stdin.fileno()))
    pipe.send(True)
    while True:
        trial, keys_dir = pipe.recv()
        pipe.send(_run(Trial(*trial), keys_dir))


if __name__ == "__main__":
    _serve()
