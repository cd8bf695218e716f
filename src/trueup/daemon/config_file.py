"""Notice that the configuration file has changed, and keep what is wrong with it in sight.

It is polled: that follows a rename, a swapped link and a network file system alike.
"""

import fcntl
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import structlog

from trueup import clock
from trueup.config.changes import changes, without_a_restart
from trueup.config.settings import Settings
from trueup.daemon.backoff import retry_delay
from trueup.daemon.logs import set_log_level
from trueup.errors import CannotRun

POLL_SECONDS = 0.25
QUIET_SECONDS = 1  # a writer that pauses for less is taken to be still at it
_LONGEST_RETRY_SECONDS = 10

log = structlog.get_logger()


@dataclass(frozen=True)
class ConfigProblem:
    """Why the file and the running configuration differ."""

    message: str
    since: str


class NeedsRestart(CannotRun):
    """A changed key needs a restart. The rest of the file has been taken up."""


class ConfigFile:
    def __init__(self, path: Path, load: Callable[[], Settings]) -> None:
        """Make it before the file is first read, so that no change falls between the two."""
        self.problem: ConfigProblem | None = None
        self._path, self._load = path, load
        self._seen = self._tried = _stamp(path)
        self._seen_at, self._retry_at = -math.inf, math.inf
        self._failures = 0
        self._is_asked = False

    def ask(self, *_signal: object) -> None:
        """Have it read now, changed or not. It takes no lock, so it can handle a signal."""
        self._is_asked = True

    def look(self, take_up: Callable[[Settings], None]) -> None:
        """To be called often. `take_up` raises `CannotRun` for settings that it refuses."""
        now, stamp = time.monotonic(), _stamp(self._path)
        if stamp != self._seen:
            self._seen, self._seen_at = stamp, now
        is_due = (stamp != self._tried or now >= self._retry_at) and now >= self._seen_at + QUIET_SECONDS
        if not (is_due or self._is_asked):
            return
        was_asked, self._is_asked, self._tried = self._is_asked, False, stamp
        try:
            if not was_asked and _is_being_written(self._path):
                raise CannotRun(f"{self._path} is still open for writing")
            settings = self._load()
            if _stamp(self._path) != stamp:
                return  # it is read again once it is quiet
            take_up(settings)
        except Exception as error:
            self._keep_in_sight(error, is_news=was_asked)
            return
        if self.problem:
            log.info("the configuration is good again")
        self.problem, self._failures, self._retry_at = None, 0, math.inf

    def _keep_in_sight(self, error: Exception, *, is_news: bool) -> None:
        # What it lacks may lie elsewhere: a Secret is mounted later than the ConfigMap that names it.
        self._failures += 1
        self._retry_at = time.monotonic() + retry_delay(self._failures, _LONGEST_RETRY_SECONDS)
        message, before = _in_words(error), self.problem
        if is_news or not before or before.message != message:
            is_partial = isinstance(error, NeedsRestart)
            event = (
                "a restart is needed" if is_partial else "configuration refused; keeping the last good one"
            )
            log.error(event, error=message, exc_info=not isinstance(error, CannotRun | OSError))
        self.problem = ConfigProblem(message, before.since if before else clock.now())


def following(path: Path | None, load: Callable[[], Settings]) -> ConfigFile | None:
    """Follow this file, and read it on SIGHUP too. None without one, or for a pipe, which reads only once."""
    if path is None or not path.is_file():
        return None
    file = ConfigFile(path, load)
    signal.signal(signal.SIGHUP, file.ask)
    return file


def reload(running: Settings, wanted: Settings, take_up: Callable[[Settings, list[str]], None]) -> None:
    """`take_up` gets the settings to go by, and what has changed. It is not called if nothing has."""
    settings, fixed = without_a_restart(running, wanted)
    if changed := changes(running, settings):
        take_up(settings, changed)
        set_log_level(settings.log_level)
        log.info("configuration reloaded", changes=changed)
    if fixed:
        keys = " and ".join(f"`{key}`" for key in fixed)
        raise NeedsRestart(f"the new {keys} cannot be taken up without a restart")


def _in_words(error: Exception) -> str:
    """Only our own errors are known to quote no secret."""
    if isinstance(error, OSError):
        return f"cannot use {error.filename}: {error.strerror}"
    return str(error) if isinstance(error, CannotRun) else f"{type(error).__name__}; the log has more"


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_being_written(path: Path) -> bool:
    """Half a file can be valid, and would retire the sources of the other half.

    Linux refuses a read lease on a file that is open for writing, and tells that to its owner and to root.
    """
    if sys.platform != "linux":
        return False
    with path.open("rb") as file:
        try:
            # A writer that comes while we hold the lease sends a signal, and the usual one would end us.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
