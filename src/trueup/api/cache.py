"""Callers and registry replies, kept until the next write to contracts, tokens or sessions, or new settings.

Every request first reads the workspace's change stamp, so a write through any replica, or in SQL, shows in
the very next request.
"""

import asyncio
import hashlib
import re
from asyncio import Semaphore
from collections.abc import Hashable
from dataclasses import dataclass, field
from time import monotonic

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueup.api.receiving import SMALL_BYTES, Incoming
from trueup.config.settings import Settings
from trueup.daemon.daemon import Daemon
from trueup.identities import bearers
from trueup.services.session import Session
from trueup.services.tokens import has_expired
from trueup.workspace.change_stamps import ChangeStamps

MOST_BYTES = 32 * 1024 * 1024
_LARGEST_REPLY = MOST_BYTES // 16
_BYTES_PER_ENTRY = 1000  # its key, headers and bookkeeping
MOST_SESSIONS = 1000
SECONDS_FOR_A_SESSION = 60  # no stamp tells that an issuer has withdrawn a key
_SECONDS_FOR_KEYS = 5

# These give every role the same reply, and read only tables that the stamp covers.
_KEPT = re.compile(
    r"(GET|POST) /apis/ccompat/v7/.*|GET /api/v1/rulebook"
    r"|GET /apis/registry/v3/(ids/(global|content)Ids/.*|groups/[^/]+/artifacts/[^/]+/versions/[^/]+/content)"
)


@dataclass
class Known:
    """What was worked out after `stamp` was read. It holds for every request that reads the same stamp."""

    stamp: Hashable | None
    settings: Settings
    sessions: dict[bytes, tuple[Session, float]] = field(default_factory=dict)
    replies: dict[bytes, tuple[list[tuple[bytes, bytes]], bytes]] = field(default_factory=dict)
    size: int = 0

    def session(self, key: bytes) -> Session | None:
        session, until = self.sessions.get(key, (None, 0))
        return session if session and monotonic() < until and not has_expired(session.caller) else None

    def keep_session(self, key: bytes, session: Session) -> None:
        self.sessions[key] = session, monotonic() + SECONDS_FOR_A_SESSION
        if len(self.sessions) > MOST_SESSIONS:
            del self.sessions[next(iter(self.sessions))]

    def keeps(self, scope: Scope) -> bool:
        return self.stamp is not None and bool(_KEPT.fullmatch(f"{scope['method']} {scope['path']}"))

    async def answer_at_once(self, scope: Scope, body: bytes, send: Send) -> bool:
        """Send the kept reply, if there is a small one, and say whether it did. That needs no turn."""
        kept = self.replies.get(_key(scope, body))
        if kept is None or len(kept[1]) > SMALL_BYTES:
            return False
        await _send(*kept, send)
        return True

    async def answer(self, app: ASGIApp, body: Incoming, scope: Scope, receive: Receive, send: Send) -> None:
        """Send the kept reply, or else have `app` answer, and keep what it sends."""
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
        self._known = Known(None, daemon.settings)
        self._looking_up = Semaphore(2)  # or wrong tokens could take every thread and connection

    async def current(self) -> Known:
        stamp, settings = await self._stamps.read(), self.daemon.settings
        if stamp is None or stamp != self._known.stamp or settings is not self._known.settings:
            self._known = Known(stamp, settings)
        return self._known

    async def session_for(self, secret: str, is_cookie: bool, known: Known) -> Session:
        """Raises `Unauthenticated` or `Forbidden`."""
        key = bytes([is_cookie]) + hashlib.sha256(secret.encode(errors="replace")).digest()
        if session := known.session(key):
            return session
        if not is_cookie and bearers.is_jwt(known.settings, secret):
            # The issuer's keys are awaited without a thread or a turn. Checking a JWT needs no database.
            if fetching := bearers.fetch_for(known.settings, secret):
                await asyncio.wait([asyncio.wrap_future(fetching)], timeout=_SECONDS_FOR_KEYS)
            session = self.daemon.session_for(secret)
        elif self.daemon.workspace.is_sqlite:
            # A read of SQLite waits for nobody, and is quicker than the hand-over to a thread.
            session = self.daemon.session_for(secret, is_cookie=is_cookie)
        else:
            async with self._looking_up:
                if session := known.session(key):  # another request has found it meanwhile
                    return session
                session = await run_in_threadpool(self.daemon.session_for, secret, is_cookie=is_cookie)
        known.keep_session(key, session)
        return session
