"""Callers and registry replies, kept until the next write to contracts or tokens.

Every request first reads the workspace's change stamp, so a write through any replica, or in SQL, shows in
the very next request.
"""

import hashlib
import re
from asyncio import Semaphore
from collections.abc import Hashable
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueup.api.receiving import SMALL_BYTES, Incoming
from trueup.daemon.daemon import Daemon
from trueup.services.session import Session
from trueup.services.tokens import has_expired
from trueup.workspace.change_stamps import ChangeStamps

MOST_BYTES = 32 * 1024 * 1024
_LARGEST_REPLY = MOST_BYTES // 16
_BYTES_PER_ENTRY = 1000  # its key, headers and bookkeeping

# These give every role the same reply, and read only tables that the stamp covers.
_KEPT = re.compile(
    r"(GET|POST) /apis/ccompat/v7/.*|GET /api/v1/rulebook"
    r"|GET /apis/registry/v3/(ids/(global|content)Ids/.*|groups/[^/]+/artifacts/[^/]+/versions/[^/]+/content)"
)


@dataclass
class Known:
    """What was worked out after `stamp` was read. It holds for every request that reads the same stamp."""

    stamp: Hashable | None
    sessions: dict[bytes, Session] = field(default_factory=dict)
    replies: dict[bytes, tuple[list[tuple[bytes, bytes]], bytes]] = field(default_factory=dict)
    size: int = 0

    def keeps(self, scope: Scope) -> bool:
        return self.stamp is not None and bool(_KEPT.fullmatch(f"{scope['method']} {scope['path']}"))

    async def answer_at_once(self, scope: Scope, body: bytes, send: Send) -> bool:
        """Whether it could. A reply that is kept, and too small to pile up unread, needs no turn."""
        kept = self.replies.get(_key(scope, body))
        if kept is None or len(kept[1]) > SMALL_BYTES:
            return False
        await _send(*kept, send)
        return True

    async def answer(self, app: ASGIApp, body: Incoming, scope: Scope, receive: Receive, send: Send) -> None:
        """As `app` would."""
        key = _key(scope, body.content)
        if kept := self.replies.get(key):
            await _send(*kept, send)
            return
        sent: list[Message] = []

        async def send_and_note(message: Message) -> None:
            sent.append(dict(message))
            await send(message)

        await app(scope, receive, send_and_note)
        if len(sent) == 2 and sent[0]["status"] == 200:
            self._keep(key, sent[0]["headers"], sent[1]["body"])

    def _keep(self, key: bytes, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
        if len(body) <= _LARGEST_REPLY and key not in self.replies:
            self.replies[key] = headers, body
            self.size += len(body) + _BYTES_PER_ENTRY
        while self.size > MOST_BYTES:
            _, oldest = self.replies.pop(next(iter(self.replies)))
            self.size -= len(oldest) + _BYTES_PER_ENTRY


def _key(scope: Scope, body: bytes) -> bytes:
    content_type = [value for name, value in scope["headers"] if name == b"content-type"]
    request = repr((scope["method"], scope["path"], scope["query_string"], content_type))
    return hashlib.sha256(request.encode() + body).digest()


async def _send(headers: list[tuple[bytes, bytes]], body: bytes, send: Send) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class Cache:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self._stamps = ChangeStamps(daemon.workspace)
        self._known, self._settings = Known(None), daemon.settings
        self._looking_up = Semaphore(2)  # or wrong tokens could take every thread and connection

    async def current(self) -> Known:
        stamp = await self._stamps.read()
        # A session has the teams and governance of the settings that it was made under.
        if stamp is None or stamp != self._known.stamp or self._settings is not self.daemon.settings:
            self._known, self._settings = Known(stamp), self.daemon.settings
        return self._known

    async def session_for(self, secret: str, known: Known) -> Session:
        """Raises `Unauthenticated`."""
        key = hashlib.sha256(secret.encode(errors="replace")).digest()
        session = known.sessions.get(key)
        if session is None or has_expired(session.caller):
            known.sessions[key] = session = await self._look_up(secret, key, known)
        return session

    async def _look_up(self, secret: str, key: bytes, known: Known) -> Session:
        # A read of SQLite waits for nobody, and is quicker than the hand-over to a thread.
        if self.daemon.workspace.is_sqlite:
            return self.daemon.session_for(secret)
        async with self._looking_up:
            session = known.sessions.get(key)  # another request may have found it meanwhile
            if session is None or has_expired(session.caller):
                session = await run_in_threadpool(self.daemon.session_for, secret)
            return session
