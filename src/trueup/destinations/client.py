"""HTTP and JSON for adapters: signed in, paced, bounded, and with no credential in any error.

A read is tried again after a failure. A write never is, since it may have landed; only a 429 says that it has
not. No redirect is followed: it could hand a credential to another host.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from trueup.config.destinations import RATES, Server
from trueup.destinations.credentials import Credentials
from trueup.destinations.model import Refusal
from trueup.errors import CannotRun, TemporaryError, without_errno
from trueup.outbound.proxies import http_client
from trueup.outbound.tls import trusting
from trueup.outbound.waits import wait_asked_for

T = TypeVar("T")
Params = Mapping[str, str | int | bool]

MAX_REPLY_BYTES = 256 << 20
_TRIES = 3
_THROTTLED_TRIES = 5
_FIRST_PAUSE = 0.1  # seconds; it doubles with each try
_LONGEST_WAIT = 90  # a longer `Retry-After` ends the round
_LONGEST_RETRY_AFTER = 86_400
_BURST = 10  # calls that may go at once after a rest, so that a commit is not slowed
_QUOTED = 500  # characters of a server's message


class Rejected(Refusal):
    """A 4xx reply: nothing was written."""

    def __init__(self, message: str, status: int, body: Any) -> None:
        super().__init__(message)
        self.status = status
        self.body = body  # as JSON data, or None. Never show it: it may quote a credential


class CallFailed(TemporaryError):
    """A timeout, a 5xx, or a reply that was lost or makes no sense. A write may have landed."""


class OddReply(CallFailed):
    """It is not JSON, or not in the form that this type of server gives."""


class Unreachable(TemporaryError):
    """No other call would fare better, so the round ends: no connection, a 401, a redirect, a long wait."""


class NotLetIn(Unreachable):
    def __init__(self, answer: str) -> None:
        super().__init__(f"{answer}; are the credentials right?")
        self.answer = answer


class Stopping(CannotRun):
    """trueup is shutting down, which is no failure of the destination."""


class _Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


def segment(name: str) -> str:
    """A name as one segment of a path."""
    return quote(name, safe="") if name.strip(".") else name.replace(".", "%2E")


def shaped(data: Any, shape: type[T]) -> T:
    """A reply as a msgspec type. Use it on every reply: a proxy may answer in a server's place."""
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        where = str(error).partition(" - at ")[2]  # the rest may quote a value
        raise OddReply(f"a reply is not in the form that this type of server gives {where}".strip()) from None


class Client:
    """Each method takes a path below the server's URL, and returns JSON data, or None for an empty reply."""

    def __init__(self, server: Server, stopping: threading.Event | None = None) -> None:
        self.server = server
        self.headers = dict(server.headers)  # for every call; an adapter may add to them
        self.calls: Counter[tuple[str, str]] = Counter()  # by method, and status or "failed"
        self.before_write: Callable[[], None] = lambda: None  # it raises if nothing may be written any more
        self._stopping = stopping or threading.Event()
        self._credentials = Credentials(server, self._post_form)
        self._gap = 1 / (server.rate or RATES[server.type])
        self._next_call = self._not_before = -math.inf  # the monotonic clock's 0 may be a moment ago

    def get(self, path: str, params: Params | None = None) -> Any:
        return self.call("GET", path, params=params, reads=True)

    def find(self, path: str, params: Params | None = None) -> Any:
        """None after a 404. Where a server has several kinds of 404, catch `Rejected` instead."""
        try:
            return self.get(path, params)
        except Rejected as error:
            if error.status == 404 and error.body is not None:
                return None
            raise

    def ask(self, path: str, body: Any, params: Params | None = None) -> Any:
        """A POST that writes nothing, such as a lookup or a dry run."""
        return self.call("POST", path, body, params, reads=True)

    def post(self, path: str, body: Any, params: Params | None = None) -> Any:
        return self.call("POST", path, body, params)

    def put(self, path: str, body: Any, params: Params | None = None) -> Any:
        return self.call("PUT", path, body, params)

    def patch(self, path: str, body: Any) -> Any:
        return self.call("PATCH", path, body)

    def delete(self, path: str) -> Any:
        return self.call("DELETE", path)

    def text(self, path: str) -> str:
        """A GET of something that need not be JSON."""
        try:
            return self._exchange("GET", path, None, None, {"Accept": "*/*"}, reads=True).decode()
        except UnicodeError:
            raise CallFailed(f"GET {path}: the reply is not UTF-8 text") from None

    def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        params: Params | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        reads: bool = False,
    ) -> Any:
        content = None if body is None else msgspec.json.encode(body)
        reply = self._exchange(method, path, content, params, headers or {}, reads=reads)
        if not reply and method != "GET":
            return None
        if (data := _json(reply)) is None:
            raise OddReply(f"{method} {path}: the reply is not JSON; is `url` the address of the API?")
        return data

    def quoted(self, said: Any) -> str:
        """A server's words, or the part of a reply that has them, fit for one line of a log or a terminal."""
        hidden = self._credentials.hidden_in(_said(said))[: _QUOTED * 2]
        return " ".join("".join(c if c.isprintable() else " " for c in hidden).split())[:_QUOTED]

    def close(self) -> None:
        """It opens again when it is next used, with the certificates as they then are."""
        if http := self.__dict__.pop("_http", None):
            http.close()

    def _exchange(
        self,
        method: str,
        path: str,
        content: bytes | None,
        params: Params | None,
        headers: Mapping[str, str],
        *,
        reads: bool,
    ) -> bytes:
        call, failures, throttles, renewed = f"{method} {path}", 0, 0, False
        own = {"Content-Type": "application/json"} if content else {}
        while True:
            self._wait_for_turn()
            if not reads:
                self.before_write()
            signed = {**own, **self.headers, **headers, **self._credentials.header()}
            try:
                reply = self._send(
                    call, method, self.server.url + path, signed, content=content, params=params
                )
                if reply.status == 429 and (throttles := throttles + 1) < _THROTTLED_TRIES:
                    self._hold_off(reply, _FIRST_PAUSE * 4**throttles)
                elif reply.status == 401 and not renewed and self._credentials.renew():
                    renewed = True
                else:
                    return self._body_of(call, reply)
            except CallFailed:
                if not reads or (failures := failures + 1) >= _TRIES:
                    raise
                self.sleep(_FIRST_PAUSE * 2 ** (failures - 1))

    def _send(self, call: str, method: str, url: str, headers: Mapping[str, str], **request: Any) -> _Reply:
        timeout, outcome = self.server.timeout, "failed"
        deadline = time.monotonic() + timeout * 4  # a reply that trickles in never times out by itself
        try:
            with self._http.stream(method, url, headers=headers, **request) as response:
                body = bytearray()
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise CallFailed(f"{call}: the reply is larger than {MAX_REPLY_BYTES >> 20} MB")
                    if time.monotonic() > deadline:
                        raise CallFailed(f"{call}: the reply took more than {timeout * 4:g} s")
            outcome = str(response.status_code)
            return _Reply(response.status_code, response.headers, bytes(body))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            place, why = httpx.URL(url).netloc.decode(), self.quoted(without_errno(error))
            raise Unreachable(f"cannot connect to {place}: {why}") from None
        except httpx.TimeoutException:
            raise CallFailed(f"{call}: no answer in {timeout:g} s") from None
        except httpx.InvalidURL:
            raise Refusal("its name is too long for a URL") from None
        except httpx.HTTPError as error:
            raise CallFailed(f"{call}: the reply was lost or cut ({type(error).__name__})") from None
        finally:
            self.calls[method, outcome] += 1

    def _body_of(self, call: str, reply: _Reply) -> bytes:
        status = reply.status
        if 200 <= status < 300:
            return reply.body
        if status < 400:
            raise Unreachable(f"{call}: the server redirects ({status}); give its final address as `url`")
        data = _json(reply.body)
        message = f"{call}: the server answered {status}" + (f": {self.quoted(data)}" if data else "")
        if status in (401, 407):
            raise NotLetIn(message)
        if status == 429:
            raise Unreachable(message, self._hold_off(reply, 0))
        if status == 408 or status >= 500:
            raise CallFailed(message, self._hold_off(reply, 0))
        raise Rejected(message, status, data)

    def _post_form(self, url: str, form: dict[str, str], authorization: str) -> Any:
        call = "signing in at `oauth_url`"
        try:
            reply = self._send(call, "POST", url, {"Authorization": authorization}, data=form)
            return _json(self._body_of(call, reply))
        except (Rejected, CallFailed) as error:
            raise Unreachable(str(error)) from None

    def _hold_off(self, reply: _Reply, otherwise: float) -> float:
        """No call is made before the time that the server asks for, in this round or a later one."""
        seconds = min(wait_asked_for(reply.headers), _LONGEST_RETRY_AFTER) or otherwise
        self._not_before = time.monotonic() + seconds
        return seconds

    def _wait_for_turn(self) -> None:
        now = time.monotonic()
        if (asked := self._not_before - now) > _LONGEST_WAIT:
            raise Unreachable(f"the server asks for no calls in the next {asked:.0f} s", asked)
        turn = max(self._next_call, self._not_before, now - (_BURST - 1) * self._gap)
        self._next_call = turn + self._gap
        self.sleep(turn - now)

    def sleep(self, seconds: float) -> None:
        if self._stopping.wait(seconds) if seconds > 0 else self._stopping.is_set():
            raise Stopping("trueup is stopping")

    @cached_property
    def _http(self) -> httpx.Client:
        server = self.server
        headers = {
            "User-Agent": f"trueup/{version('trueup')}",
            "Accept": "application/json",
            "Accept-Encoding": "identity",  # a small compressed reply can be a huge one
        }
        try:
            context = trusting(server.ca_file, server.cert_file, server.key_file)
            return http_client(verify=context, headers=headers, timeout=server.timeout)
        except CannotRun as error:
            raise Unreachable(str(error)) from None


def _json(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _said(data: Any, depth: int = 3) -> str:
    """The words of an error, wherever these servers put them."""
    if isinstance(data, list) and depth:
        return "; ".join(filter(None, (_said(each, depth - 1) for each in data[:5])))
    if isinstance(data, dict) and depth:
        keys = ("message", "msg", "error_description", "error", "detail", "title")
        return next(filter(None, (_said(data.get(key), depth - 1) for key in keys)), "")
    return data if isinstance(data, str) else ""
