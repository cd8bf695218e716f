"""A stand-in that passes calls to another server, keeps them, and spoils those that a test picks."""

import contextlib
import json
import re
import time
from typing import NamedTuple

import httpx

from tests.support.live_systems import LOSE_REQUEST, StandIn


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
    return status, body[: len(body) // 2], {"Content-Length": len(body), "Connection": "close"}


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


class Front(StandIn):
    def __init__(self, backend):
        """`backend(method, target, headers, content)` returns a status and a body."""
        super().__init__()
        self.backend, self.meddle = backend, self._answer
        self.received = []  # each `Call`
        self.mend()

    def spoil(self, pattern, fault, times=1):
        """The next calls whose method and target match, such as `POST .*/import`."""
        self._plans.append([pattern, fault, times])

    def mend(self):
        self._plans, self.pick_fault = [], self._planned  # a test may put its own there

    def _planned(self, call):
        for plan in self._plans:
            if plan[2] and re.fullmatch(plan[0], str(call)):
                plan[2] -= 1
                return plan[1]
        return None

    def _answer(self, method, target):
        call, headers = Call(method, target, self.content, time.time()), self.headers
        self.received.append(call)
        fault = self.pick_fault(call) or (lambda serve: serve())
        return fault(lambda: self.backend(method, target, headers, call.content)) or LOSE_REQUEST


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
