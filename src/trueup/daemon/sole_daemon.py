"""One daemon to a SQLite file. It has no leases, so two would each send every event to every sink."""

import fcntl
import os
from typing import BinaryIO

from trueup.errors import CannotRun


class SecondDaemon(CannotRun):
    pass


def lock_out_other_daemons(database_file: str) -> BinaryIO:
    """Until the result is closed, or the process ends.

    It is a POSIX lock, which a forked child does not inherit: one that outlives a kill blocks no restart.
    It is on a file of its own, because closing one of the database's would drop SQLite's locks.
    """
    path = f"{os.path.realpath(database_file)}-daemon"
    try:
        lock = open(path, "ab")  # noqa: SIM115
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            lock.close()
            if isinstance(error, BlockingIOError | PermissionError):
                advice = "stop it first, or use PostgreSQL for replicas"
                raise SecondDaemon(f"another daemon is running on {database_file}; {advice}") from None
            raise
    except OSError as error:
        raise CannotRun(f"cannot lock {path}: {error.strerror}") from None
    return lock
