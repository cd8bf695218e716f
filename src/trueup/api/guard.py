"""What holds for every request before a route sees it: an id, a caller, a turn, and a body safe to parse."""

import re
import secrets
from contextlib import suppress
from functools import partial

import structlog
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueup.api.admission import Admission
from trueup.api.basic import basic_password
from trueup.api.bodies import flaw_of
from trueup.api.cache import Cache, Known
from trueup.api.calls import READS, call_of
from trueup.api.errors import Failure, invalid_request, render_error
from trueup.api.hooks import secret_of
from trueup.api.receiving import Incoming
from trueup.daemon.daemon import Daemon
from trueup.errors import CannotRun
from trueup.identities.logins import DEVICE_PATH
from trueup.services.errors import Forbidden, Unauthenticated
from trueup.services.session import Session
from trueup.web.auth import COOKIE, secret_of_visitor
from trueup.web.links import url
from trueup.web.pages import refusal_page, see_other

_DESCRIPTIONS = ("/docs", "/openapi.json")
# Hooks and the dashboard have their own ways to know a caller.
NEEDS_TOKEN = ("/api/", "/apis/", *_DESCRIPTIONS)

_HOOKS = "/hooks/"
_NOT_PAGES = (*NEEDS_TOKEN, _HOOKS, DEVICE_PATH, "/healthz", "/readyz", "/metrics")
_ASKS_THE_PROVIDER = "/sign-in/"
_FOR_RUNNERS = "/api/v1/commands/runners."
_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._admission = Admission()
        self._cache: Cache | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        given_id = headers.get("x-request-id", "")
        request_id = given_id if _REQUEST_ID.fullmatch(given_id) else secrets.token_hex(16)
        scope.setdefault("state", {})["request_id"] = request_id
        started = False

        async def send_with_id(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                ours = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", ()), *ours]
            await send(message)

        body, path = Incoming(scope, receive), scope["path"]
        try:
            if "\0" in path or b"%00" in scope["query_string"]:
                raise invalid_request([("value_error", ["url"], "holds a NUL character")])
            body.check_size()
            if path in _DESCRIPTIONS and scope["method"] == "GET" and "authorization" not in headers:
                await self._serve_description(scope, headers, body, send_with_id)
            elif path.startswith(NEEDS_TOKEN):
                await self._serve_api(scope, headers, body, send_with_id)
            elif path == "/healthz":  # it needs no thread
                await self.app(scope, receive, send_with_id)
            elif path.startswith(_ASKS_THE_PROVIDER):
                await _read_form(body)
                await self._admission.serve_sign_in(body, self.app, scope, send_with_id)
            elif path.startswith(_NOT_PAGES):
                await self._serve_probe_or_hook(scope, body, send_with_id)
            else:
                await self._serve_page(scope, body, send_with_id)
            return
        except ClientDisconnect:
            return
        except Exception as error:
            if started:
                raise
            refusal = _refusal(scope, error)
        await _refuse(refusal, headers, body, send_with_id)

    async def _serve_api(self, scope: Scope, headers: Headers, body: Incoming, send: Send) -> None:
        session, known = await self._session_for(scope, _secret(scope, headers))
        scope["state"]["session"] = session
        if not scope["path"].startswith(_FOR_RUNNERS):
            session.refuse_a_runner()
        if is_kept := known.keeps(scope):
            await body.read_if_small()
            if body.is_small and await known.answer_at_once(scope, body.content, send):
                return
        call = call_of(scope["method"], scope["path"])
        if session.caller.role != "runner":
            session.require(call.role)
        await body.read_if_small()
        if call.edits_a_suite and not body.is_small:
            session.require("member")

        route = partial(self._route, headers, body)
        app = partial(known.answer, route, body) if is_kept else route
        await self._admission.serve(session.caller, call.work, body, app, scope, send)

    async def _route(
        self, headers: Headers, body: Incoming, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """An error ends here, within the request's turn, because its traceback holds the parsed body."""
        check = partial(flaw_of, body.content, headers.get("content-type", "json").lower())
        try:
            if body.has_waited:  # its token may have been revoked meanwhile
                await self._session_for(scope, _secret(scope, headers))
            # A large body is parsed on a thread, so that other requests are not kept waiting.
            if flaw := check() if body.is_small else await run_in_threadpool(check):
                raise invalid_request([("json_invalid", ["body"], flaw)])
            await self.app(scope, receive, send)
        except Exception as error:
            await _refusal(scope, error)(scope, receive, send)

    async def _serve_description(self, scope: Scope, headers: Headers, body: Incoming, send: Send) -> None:
        """These only describe the API, so the dashboard's sign-in will do."""
        body.ignore()
        try:
            if not (cookie := Request(scope).cookies.get(COOKIE)):
                raise _no_token()
            session, _ = await self._session_for(scope, cookie, is_cookie=True)
        except Unauthenticated:
            if "text/html" not in headers.get("accept", ""):
                raise
            await see_other(url("sign-in", next=scope["path"]))(scope, body.replay, send)
            return
        await self._admission.serve(session.caller, "read", body, self.app, scope, send)

    async def _serve_probe_or_hook(self, scope: Scope, body: Incoming, send: Send) -> None:
        if scope["method"] == "POST" and scope["path"].startswith(_HOOKS):
            secret_of(scope["app"].state.daemon, scope["path"].removeprefix(_HOOKS).rstrip("/"))
            await body.read_if_small()
        else:
            body.ignore()
        await self._admission.serve_stranger(body, self.app, scope, send)

    async def _serve_page(self, scope: Scope, body: Incoming, send: Send) -> None:
        """The page itself asks a stranger to sign in, and tells of an outage."""
        session, call = None, call_of(scope["method"], scope["path"])
        secret, is_cookie = secret_of_visitor(Request(scope))
        if secret:
            with suppress(Unauthenticated, Forbidden, CannotRun):
                session, _ = await self._session_for(scope, secret, is_cookie=is_cookie)
        is_allowed = session is not None and session.caller.has(call.role)
        if scope["method"] == "POST" and (is_allowed or scope["path"] == "/sign-in"):
            await _read_form(body)
        else:
            if session and scope["method"] == "POST":
                session.require(call.role)
            body.ignore()
        if session:
            work = call.work if is_allowed else "read"
            await self._admission.serve(session.caller, work, body, self.app, scope, send)
        else:
            await self._admission.serve_stranger(body, self.app, scope, send)

    async def _session_for(
        self, scope: Scope, secret: str, *, is_cookie: bool = False
    ) -> tuple[Session, Known]:
        daemon: Daemon = scope["app"].state.daemon
        if self._cache is None or self._cache.daemon is not daemon:
            self._cache = Cache(daemon)
        cache = self._cache
        known = await cache.current()
        return await cache.session_for(secret, is_cookie, known), known


async def _read_form(body: Incoming) -> None:
    await body.read_if_small()
    if not body.is_small:
        raise Failure(413, "limit_exceeded", "the form is larger than the limit of 64 KB")


def _no_token() -> Unauthenticated:
    message = "send a token as `Authorization: Bearer TOKEN`; `trueup token create` makes one"
    return Unauthenticated("unauthenticated", message)


async def handle_http_error(request: Request, error: Exception) -> Response:
    """Such as an address that no route has: outside the API, that is a page too."""
    return _refusal(request.scope, error)


def _refusal(scope: Scope, error: Exception) -> Response:
    def as_page(failure: Failure) -> Response:
        return refusal_page(Request(scope), failure.status, failure.message)

    with structlog.contextvars.bound_contextvars(request_id=scope["state"]["request_id"]):
        return render_error(scope["path"], error, None if scope["path"].startswith(_NOT_PAGES) else as_page)


async def _refuse(refusal: Response, headers: Headers, body: Incoming, send: Send) -> None:
    await send({"type": "http.response.start", "status": refusal.status_code, "headers": refusal.raw_headers})
    await send({"type": "http.response.body", "body": refusal.body, "more_body": True})
    # Closing on a client that is still sending resets the connection, and it would never see the reply.
    if headers.get("connection", "").lower() == "close" and "expect" not in headers:
        with suppress(ClientDisconnect, Failure):
            await body.discard_rest()
    await send({"type": "http.response.body"})


def _secret(scope: Scope, headers: Headers) -> str:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    scheme, secret = scheme.lower(), secret.strip()
    if scheme not in ("bearer", "basic") or not secret:
        raise _no_token()
    if scheme == "basic":
        # A browser that was once given the password adds it to any page's form.
        if scope["method"] not in READS and "origin" in headers:
            raise Forbidden("bearer_required", "a browser must send its token as Bearer to change anything")
        secret = basic_password(secret).decode(errors="replace")
    return secret
