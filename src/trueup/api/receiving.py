"""A request's body, read no further than there is room for."""

import time

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope

from trueup.api.errors import Failure

SMALL_BYTES = 64 * 1024  # the server buffers this much of any body unasked
MEDIUM_BYTES = 1024 * 1024
MAX_BODY_BYTES = 8 * 1024 * 1024

_SECONDS_OF_A_WAIT = 0.1


class Incoming:
    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._receive = receive
        self._chunks: list[bytes] = []
        self.size = 0
        self._came_at = time.monotonic()
        headers = dict(scope["headers"])
        self._length = int(headers.get(b"content-length", 0))
        self._is_chunked = b"transfer-encoding" in headers
        self._is_whole = not (self._length or self._is_chunked)

    @property
    def is_small(self) -> bool:
        """As far as is known: a chunked body does not say how long it is."""
        return self._length <= SMALL_BYTES and self.size <= SMALL_BYTES

    @property
    def most_bytes(self) -> int:
        return MAX_BODY_BYTES if self._is_chunked else self._length

    @property
    def content(self) -> bytes:
        self._chunks = [b"".join(self._chunks)]
        return self._chunks[0]

    def check_size(self) -> None:
        if self._length > MAX_BODY_BYTES or self.size > MAX_BODY_BYTES:
            raise Failure(413, "limit_exceeded", "the body is larger than the limit of 8 MB")

    def ignore(self) -> None:
        """Read none of it. The route gets an empty body."""
        self._length, self._is_whole = 0, True

    async def read_if_small(self) -> None:
        while not self._is_whole and self.is_small:
            self._chunks.append(await self._next())

    async def read_rest(self) -> None:
        while not self._is_whole:
            self._chunks.append(await self._next())

    async def discard_rest(self) -> None:
        self._chunks = []
        while not self._is_whole:
            await self._next()

    async def replay(self) -> Message:
        """Hand the body to the route, as ASGI's `receive`, and keep no copy."""
        content, self._chunks = self.content, []
        return {"type": "http.request", "body": content}

    @property
    def has_waited(self) -> bool:
        return time.monotonic() > self._came_at + _SECONDS_OF_A_WAIT

    async def is_abandoned(self) -> bool:
        return self.has_waited and await Request({"type": "http"}, self._receive).is_disconnected()

    async def _next(self) -> bytes:
        message = await self._receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunk: bytes = message.get("body", b"")
        self.size += len(chunk)
        self._is_whole = not message.get("more_body")
        self.check_size()
        return chunk
