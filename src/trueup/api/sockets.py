"""Hang up on clients that send too slowly, or do not read. uvicorn would wait for either for ever."""

import asyncio
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

PATIENCE_SECONDS = 30.0
SLOWEST_BYTES_A_SECOND = 32 * 1024
MOST_HEAD_BYTES = 64 * 1024
MOST_HEADERS = 200
MOST_PIPELINED = 32
MOST_UNREAD_BYTES = 64 * 1024 * 1024
MOST_CONNECTIONS = 2000

_LOOKS = 15  # how often a connection is looked at in `PATIENCE_SECONDS`
_ALWAYS_SENT = 3  # so many unread replies may be of any size, as one caller can have that many under way


class Impatient(HttpToolsProtocol):
    """A connection loses patience while the server waits for its client, and regains it as bytes move."""

    _unread: ClassVar[dict["Impatient", None]] = {}  # those with a reply in memory, the oldest first

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)
        self._patience, self._asked_at = PATIENCE_SECONDS, self.loop.time()
        self._moved = self._unsent = self._head_bytes = 0
        self._next_look = self.loop.call_later(PATIENCE_SECONDS / _LOOKS, self._look)
        if len(self.connections) > MOST_CONNECTIONS:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        self._unread.pop(self, None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._moved += len(data)
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MOST_HEAD_BYTES or len(self.headers or ()) > MOST_HEADERS:
            self.send_400_response("The request's headers are too many or too large.")

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= MOST_PIPELINED or len(self.headers) > MOST_HEADERS:
            raise ValueError  # the parser stops, and uvicorn answers 400
        self._head_bytes, self._patience, self._asked_at = 0, PATIENCE_SECONDS, self.loop.time()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unsent = self.transport.get_write_buffer_size()
        self._unread[self] = None
        while len(self._unread) > _ALWAYS_SENT and (
            sum(each.transport.get_write_buffer_size() for each in self._unread) > MOST_UNREAD_BYTES
        ):
            next(iter(self._unread))._hang_up()

    def resume_writing(self) -> None:
        self._moved, self._unsent = self._moved + self._unsent, 0
        self._unread.pop(self, None)
        super().resume_writing()

    def _waits_for_client(self) -> bool:
        cycle = self.cycle
        if cycle is None or cycle.response_started or self.flow.write_paused:
            return True
        return cycle.more_body and not (self.flow.read_paused or cycle.waiting_for_100_continue)

    def _look(self) -> None:
        seconds, unsent = PATIENCE_SECONDS / _LOOKS, self.transport.get_write_buffer_size()
        earned = (self._moved + max(0, self._unsent - unsent)) / SLOWEST_BYTES_A_SECOND
        spent = seconds if self._waits_for_client() else 0
        self._patience = min(PATIENCE_SECONDS, self._patience + earned - spent)
        self._moved, self._unsent = 0, unsent
        if self._patience > 0:
            self._next_look = self.loop.call_later(seconds, self._look)
        else:
            self._hang_up()

    def _make_room(self) -> None:
        """Hang up on the longest idle, a tenth of the limit at once, so that a flood costs few searches."""
        ours = (each for each in self.connections if isinstance(each, Impatient))
        waiting = [each for each in ours if each._waits_for_client()]
        waiting.sort(key=lambda each: each._asked_at)
        for each in waiting[: MOST_CONNECTIONS // 10]:
            if each is not self:
                each._hang_up()

    def _hang_up(self) -> None:
        self._unread.pop(self, None)
        self.connections.discard(self)
        self.transport.abort()
