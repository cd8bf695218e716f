"""What holds for every request before a route sees it: an id, a caller, and a body that is safe to parse."""

import asyncio
import re
import secrets
from contextlib import nullcontext
from functools import partial

import structlog
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueup.api.basic import basic_password
from trueup.api.bodies import flaw_of
from trueup.api.cache import Cache
from trueup.api.errors import Failure, invalid_request, render_error
from trueup.daemon.daemon import Daemon
from trueup.services.errors import Forbidden, Unauthenticated

MAX_BODY_BYTES = 8 * 1024 * 1024
# Hooks and the dashboard have their own ways to know a caller.
NEEDS_TOKEN = ("/api/", "/apis/", "/docs", "/openapi.json")

# Writes wait for a large pass to commit. They must not take all 40 threads, or every connection, from reads.
_WRITES_AT_ONCE = 20
_FOR_RUNNERS = "/api/v1/commands/runners."
_READS = ("GET", "HEAD")
_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._writing = asyncio.Semaphore(_WRITES_AT_ONCE)
        self._cache: Cache | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        given_id = headers.get("x-request-id", "")
        request_id = given_id if _REQUEST_ID.fullmatch(given_id) else secrets.token_hex(16)
        started = False

        async def send_with_id(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                ours = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", ()), *ours]
            await send(message)

        try:
            if scope["path"].startswith(NEEDS_TOKEN):
                await self._serve_caller(scope, headers, receive, send_with_id)
            else:
                await self.app(scope, _checked(scope, headers, receive), send_with_id)
        except ClientDisconnect:
            pass
        except Exception as error:
            if started:
                raise
            with structlog.contextvars.bound_contextvars(request_id=request_id):
                response = render_error(scope["path"], error)
            await response(scope, receive, send_with_id)

    async def _serve_caller(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        secret = _secret(scope, headers)
        daemon: Daemon = scope["app"].state.daemon
        if self._cache is None or self._cache.daemon is not daemon:
            self._cache = Cache(daemon)
        cache = self._cache
        known = await cache.current()
        scope.setdefault("state", {})["session"] = session = await cache.session_for(secret, known)
        if not scope["path"].startswith(_FOR_RUNNERS):
            session.refuse_a_runner()
        receive = _checked(scope, headers, receive)
        body = await _read(receive)
        await known.answer(partial(self._route, headers, body), scope, body, receive, send)

    async def _route(self, headers: Headers, body: bytes, scope: Scope, receive: Receive, send: Send) -> None:
        content_type = headers.get("content-type", "json").lower()
        # A large body is parsed on a thread, so that other requests are not kept waiting.
        large = len(body) > 100_000
        flaw = await run_in_threadpool(flaw_of, body, content_type) if large else flaw_of(body, content_type)
        if flaw:
            raise invalid_request([("json_invalid", ["body"], flaw)])
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async with nullcontext() if scope["method"] in _READS else self._writing:
            await self.app(scope, replay, send)


def _checked(scope: Scope, headers: Headers, receive: Receive) -> Receive:
    """Returns where the body is read from."""
    if "\0" in scope["path"] or b"%00" in scope["query_string"]:
        raise invalid_request([("value_error", ["url"], "holds a NUL character")])
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise _too_large()
    return _limited(receive)


def _secret(scope: Scope, headers: Headers) -> str:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    scheme, secret = scheme.lower(), secret.strip()
    if scheme not in ("bearer", "basic") or not secret:
        message = "send a token as `Authorization: Bearer TOKEN`; `trueup token create` makes one"
        raise Unauthenticated("unauthenticated", message)
    if scheme == "basic":
        # A browser that was once given the password adds it to any page's form.
        if scope["method"] not in _READS and "origin" in headers:
            raise Forbidden("bearer_required", "a browser must send its token as Bearer to change anything")
        secret = basic_password(secret).decode(errors="replace")
    return secret


def _limited(receive: Receive) -> Receive:
    """For a chunked body, which does not say how long it is."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise _too_large()
        return message

    return counting


async def _read(receive: Receive) -> bytes:
    chunks = []
    while (message := await receive())["type"] == "http.request":
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(chunks)
    raise ClientDisconnect


def _too_large() -> Failure:
    return Failure(413, "limit_exceeded", "the body is larger than the limit of 8 MB")
