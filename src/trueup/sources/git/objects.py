"""Reading git objects through one `cat-file`, which starts on first use and ends with its owner."""

import io
import os
import select
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from trueup.errors import CannotRun
from trueup.sources.git.process import Git, GitFailed, Process, cause, end
from trueup.sources.snapshot import SourceChanged

# So many names always fit a pipe, so asking never waits for an answer to be read.
BATCH = 16
NO_LIMIT = 1 << 62


class GitObject(NamedTuple):
    id: str
    content: bytes | None  # None if it is past the size limit


class Damaged(SourceChanged):
    """An object that must be there is missing or corrupt."""


class Objects:
    def __init__(self, git: Git, damage_marker: Path | None = None) -> None:
        self.git = git
        self._damage_marker = damage_marker
        self._lock = threading.Lock()
        self._reader: _CatFile | None = None

    def __reduce__(self) -> tuple[type["Objects"], tuple[Git, Path | None]]:
        return Objects, (self.git, self._damage_marker)

    def find(self, name: str) -> GitObject | None:
        """The object that a revision names, if there is just one."""
        return self._ask([name], NO_LIMIT)[0]

    def content(self, object_id: str) -> bytes:
        return self.contents([object_id], NO_LIMIT)[0] or b""

    def contents(self, ids: Sequence[str], max_bytes: int) -> list[bytes | None]:
        """The content of up to `BATCH` objects that must exist; None for one past `max_bytes`."""
        contents = []
        for object_id, found in zip(ids, self._ask(ids, max_bytes), strict=True):
            if found is None:
                raise self.damaged(f"object {object_id} is missing")
            contents.append(found.content)
        return contents

    def query(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """The output of a command that reads objects, and so can only fail if they are damaged."""
        try:
            return self.git.run(*arguments, stdin=stdin)
        except GitFailed as failure:
            raise self.damaged(cause(failure.stderr)) from None

    def damaged(self, why: str) -> CannotRun:
        if self._damage_marker is None:
            return CannotRun(f"cannot read the repository {self.git.git_dir}: {why}")
        with suppress(OSError):
            self._damage_marker.touch()
        return Damaged(f"the git cache is damaged and will be fetched again: {why}")

    def close(self) -> None:
        if self._reader:
            self._reader.close()
            self._reader = None

    def _ask(self, names: Sequence[str], max_bytes: int) -> list[GitObject | None]:
        answers: list[GitObject | None] = []
        with self._lock:
            try:
                while len(answers) < len(names):
                    if self._reader is None or self._reader.owner != os.getpid():
                        self._reader = _CatFile(self.git)
                    answers += self._reader.ask(names[len(answers) :], max_bytes)
                    if answers[-1] and answers[-1].content is None:
                        self.close()  # quicker than draining a huge object that nobody wants
            except GitFailed as failure:
                self.close()
                raise self.damaged(cause(failure.stderr)) from None
            except BaseException:
                self.close()
                raise
        return answers


class _CatFile:
    def __init__(self, git: Git) -> None:
        self.owner = os.getpid()
        self._git = git
        # If the owner is killed, the end of its pipe ends this process too.
        self._process = git.start(["cat-file", "--batch"])
        self.close = weakref.finalize(self, _end_if_owner, self._process, self.owner)
        assert self._process.stdin and self._process.stdout
        self._questions = self._process.stdin.fileno()
        self._answers = io.BufferedReader(_PatientPipe(self._process.stdout.fileno(), git.timeout), 1 << 16)

    def ask(self, names: Sequence[str], max_bytes: int) -> list[GitObject | None]:
        """Answers up to and including the first object that is too large, which is left unread."""
        with suppress(BrokenPipeError):  # the missing answer will tell
            os.write(self._questions, os.fsencode("\n".join(names) + "\n"))
        answers: list[GitObject | None] = []
        for _ in names:
            header = self._answers.readline()
            if not header.endswith(b"\n"):
                raise self._failure()
            if header.endswith((b" missing\n", b" ambiguous\n")):
                answers.append(None)
                continue
            object_id, _kind, size = header.decode().split()
            if int(size) > max_bytes:
                return [*answers, GitObject(object_id, None)]
            content = self._answers.read(int(size))
            if self._answers.read(1) != b"\n":
                raise self._failure()
            answers.append(GitObject(object_id, content))
        return answers

    def _failure(self) -> CannotRun:
        self._git.finish(self._process)
        return GitFailed("git cat-file stopped early")


class _PatientPipe(io.RawIOBase):
    """A pipe on which a read waits only so long."""

    def __init__(self, descriptor: int, timeout: float) -> None:
        self._descriptor = descriptor
        self._timeout = timeout
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._poll.poll(self._timeout * 1000):
            raise CannotRun(f"git did not answer within the limit of {self._timeout:g} s")
        return os.readv(self._descriptor, [buffer])


def _end_if_owner(process: Process, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave its parent's process alone
        end(process)
