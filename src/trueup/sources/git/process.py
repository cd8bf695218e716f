"""Running git: each command in its own process group, with a deadline, and with nothing left behind.

Killing git alone would leave ssh or the HTTP helper running.
"""

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from trueup.errors import CannotRun

Process = subprocess.Popen[bytes]

# A git hook inherits variables that would point our commands at the hook's repository.
_FOREIGN_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DEFAULT_HASH",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_PROTOCOL",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",  # only commands that are meant to reach a remote widen this
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "LANGUAGE": "C",  # we read its messages
    "LC_ALL": "C",
    "SSH_ASKPASS_REQUIRE": "never",
}

# Said before the real cause, when a local repository whose objects the cache borrows has gone.
_LENDER_IS_GONE = re.compile("alternate object path|objects/info/alternates")


class GitFailed(CannotRun):
    """Git ran and said no. `stderr` is all that it said, and may hold a secret."""

    def __init__(self, stderr: str) -> None:
        super().__init__("git failed")
        self.stderr = stderr


class Git:
    """Runs commands on one repository."""

    def __init__(self, git_dir: Path, timeout: float) -> None:
        self.git_dir = git_dir
        self.timeout = timeout
        self.interrupted = False
        self._running: set[Process] = set()

    def __reduce__(self) -> tuple[type["Git"], tuple[Path, float]]:
        return type(self), (self.git_dir, self.timeout)

    def start(self, arguments: Sequence[str], env: Mapping[str, str] | None = None) -> Process:
        return start_program(["git", f"--git-dir={self.git_dir}", *arguments], env or {})

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> bytes:
        return self.finish(self.start(arguments, env), stdin, timeout)

    def finish(self, process: Process, stdin: bytes = b"", timeout: float | None = None) -> bytes:
        """The output of a process that succeeds in time."""
        timeout = timeout or self.timeout
        self._running.add(process)
        try:
            self.stop_if_interrupted()
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            raise CannotRun(f"git did not finish within the limit of {timeout:g} s") from None
        finally:
            self._running.discard(process)
            end(process)
        self.stop_if_interrupted()
        if process.returncode:
            raise GitFailed(stderr.decode(errors="replace"))
        return stdout

    def interrupt(self) -> None:
        self.interrupted = True
        for process in self._running.copy():
            _kill_group(process)

    def stop_if_interrupted(self) -> None:
        if self.interrupted:
            raise CannotRun("git was interrupted")


def start_program(command: Sequence[str], env: Mapping[str, str]) -> Process:
    inherited = {name: value for name, value in os.environ.items() if name not in _FOREIGN_VARIABLES}
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**inherited, **_ENVIRONMENT, **env},
            start_new_session=True,  # which also takes away the terminal that ssh would prompt on
        )
    except FileNotFoundError:
        raise CannotRun(f"{command[0]} is not installed, or not on PATH") from None
    except OSError as error:
        raise CannotRun(f"cannot start {command[0]}: {error.strerror}") from None


def end(process: Process) -> None:
    """Kill a process with all that it started, and release what they held."""
    _kill_group(process)
    process.wait()
    # As PID 1 of a container we inherit its orphans, and nobody else will reap them.
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-process.pid, 0)
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            with suppress(OSError):
                pipe.close()


def cause(stderr: str) -> str:
    """The line that says why, out of the several that git and ssh print."""
    lines = [line.strip() for line in stderr.splitlines()]
    noise = ("warning:", "hint:", "@", "it is ", "someone could", "from ")
    lines = [line for line in lines if not _LENDER_IS_GONE.search(line)]
    telling = [line for line in lines if line and not line.lower().startswith(noise)]
    verdicts = [line for line in telling if line.startswith(("fatal:", "error:", "Host key verification"))]
    if not verdicts or "Could not read from remote" in verdicts[0]:
        # Then ssh or the server spoke just before git gave up.
        verdicts = (telling[: telling.index(verdicts[0])] if verdicts else telling)[-1:] or verdicts
    line = verdicts[0] if verdicts else "git failed and did not say why"
    return "".join(filter(str.isprintable, line.removeprefix("fatal: ").removeprefix("error: ")))[:400]


def _kill_group(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
