"""An HTTP server that stands before another, counts the calls, and spoils those that a test picks."""

import contextlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx


class Call(NamedTuple):
    method: str
    target: str
    content: bytes
    at: float

    def __str__(self):
        return f"{self.method} {self.target}"


# A fault is given a function that makes the call. It returns (status, body[, headers]), or None to hang up.


def lost_reply(serve):
    serve()


def not_json(serve):
    serve()
    return 200, b"<html>Sign in</html>"


def half_a_reply(serve):
    status, body = serve()
    return status, body[: len(body) // 2], {"Content-Length": str(len(body))}


def empty_listing(serve):
    return 200, b"[]"


def throttled(serve):
    return (
        429,
        b'{"error": {"code": "rate_limited", "message": "Too many", "detail": {}}}',
        {"Retry-After": "1"},
    )


def answering(status, data):
    return lambda serve: (status, json.dumps(data).encode())


def rewritten(change):
    """`change` is given the reply's data, and returns what to send instead."""

    def fault(serve):
        status, body = serve()
        return status, json.dumps(change(json.loads(body))).encode()

    return fault


class Front:
    def __init__(self, backend):
        """`backend(method, target, headers, content)` returns a status and a body."""
        self.backend, self.url = backend, None
        self.calls = []
        self.pick_fault = self._planned  # given a `Call`
        self._plans = []

    def spoil(self, pattern, fault, times=1):
        """The next calls whose method and target match, such as `POST .*/import`."""
        self._plans.append([pattern, fault, times])

    def mend(self):
        self._plans, self.pick_fault = [], self._planned

    def _planned(self, call):
        for plan in self._plans:
            if plan[2] and re.fullmatch(plan[0], str(call)):
                plan[2] -= 1
                return plan[1]
        return None

    def answer(self, call, headers):
        self.calls.append(call)
        fault = self.pick_fault(call) or (lambda serve: serve())
        return fault(lambda: self.backend(call.method, call.target, headers, call.content))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # the caller was killed, or has given up
            super().handle()

    def _answer(self):
        length = int(self.headers.get("Content-Length", 0))
        content = self.rfile.read(length)
        reply = len(content) == length and self.server.front.answer(
            Call(self.command, self.path, content, time.time()), self.headers
        )
        if not reply:
            self.close_connection = True
            return
        status, body, *own = reply
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | dict(*own)
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = bool(own)

    do_GET = do_POST = do_PATCH = do_DELETE = _answer

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_front(backend):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.front = Front(backend)
        server.front.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.front
        finally:
            server.shutdown()


@contextlib.contextmanager
def forwarding_to(url):
    """A backend that is another server."""
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:

        def forward(method, target, headers, content):
            passed = {
                key: headers[key] for key in ("Authorization", "Content-Type", "X-Request-ID") if headers[key]
            }
            reply = http.request(method, target, headers=passed, content=content)
            return reply.status_code, reply.content

        yield forward
