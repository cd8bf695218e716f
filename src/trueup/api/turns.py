"""A queue in which no caller can crowd out another."""

from asyncio import Semaphore
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from trueup.api.errors import Failure

# Even a full queue takes this many from each caller, or a few callers could fill it for everybody.
_ALWAYS_TAKEN = 4


@dataclass
class _Line:
    turns: Semaphore
    length: int = 0


class Turns:
    """Each caller first waits in a line of their own, so only `each` of their requests contend for `shared`.

    Sending and receiving go at a client's pace, so they are done outside `shared`, and delay nobody else.
    """

    def __init__(self, at_once: int, *, each: int, longest_line: int) -> None:
        self.shared = Semaphore(at_once)
        self._each, self._longest_line = each, longest_line
        self._lines: dict[str, _Line] = {}
        self._length = 0

    @asynccontextmanager
    async def own(self, caller: str) -> AsyncIterator[None]:
        line = self._lines.get(caller) or _Line(Semaphore(self._each))
        if line.length >= self._longest_line:
            raise _busy(f"{caller} has {line.length} requests like this one under way")
        if self._length >= 2 * self._longest_line and line.length >= _ALWAYS_TAKEN:
            raise _busy("the server has too many requests like this one under way")
        self._lines[caller] = line
        line.length += 1
        self._length += 1
        try:
            async with line.turns:
                yield
        finally:
            line.length -= 1
            self._length -= 1
            if not line.length:
                del self._lines[caller]


def _busy(why: str) -> Failure:
    return Failure(429, "too_many_requests", f"{why}; nothing was done, so try again shortly")
