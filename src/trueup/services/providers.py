"""Call a running provider with a pin's examples, and hold its replies to the contract."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import httpx
import msgspec

from trueup.contracts.platform import wire
from trueup.contracts.platform.model import Platform, Projection
from trueup.contracts.platform.pins import Pin, Verdict
from trueup.documents.problems import Location, spell
from trueup.documents.reading import Document
from trueup.errors import CannotRun
from trueup.outbound import bearer_header, http_url
from trueup.outbound.proxies import http_client

MAX_REPLY_BYTES = 64_000_000
MISFITS_SHOWN = 10  # of one reply, in which every row tends to have the same fault


class _BadReply(Exception):
    pass


def verify(
    pin: Pin, document: Document, published: Platform, verdict: Verdict, provider: httpx.Client
) -> None:
    """Adds what the calls show to `verdict`. Raises `CannotRun` if there is none to make, or no answer."""
    projections = {projection.name: projection for projection in published.projections}
    rows = published.rows()
    for name in pin.used:
        projection = projections[name]
        calls: list[tuple[Location, dict[str, Any]]] = [
            (("examples", name, n), example) for n, example in enumerate(pin.examples.get(name, ()))
        ]
        if not calls and all(parameter.nullable for parameter in projection.parameters):
            calls = [(pin.place_of(name), {})]
        if not calls:
            message = (
                f"`{name}` was not called: it has required parameters, and the pin has no example of them"
            )
            verdict.warnings.append(document.problem(pin.place_of(name), "example_missing", message))
        for at, parameters in calls:
            verdict.calls += 1
            try:
                reply = _call(provider, projection, parameters)
                causes = list(_in_words(wire.misfits(reply, projection.reply, rows, ("reply",))))
            except _BadReply as error:
                reply, causes = None, [str(error)]
            verdict.problems += [document.problem(at, "reply_invalid", cause) for cause in causes]
            if reply == [] and not causes:
                verdict.warnings.append(
                    document.problem(at, "reply_empty", "the reply has no row to validate")
                )
    if not verdict.calls:
        raise CannotRun(f"{document.path} has nothing to call the provider with; give it `examples`")


def connect(url: str, token: str | None, seconds: float) -> httpx.Client:
    if (headers := bearer_header(token) if token else {}) is None:
        raise CannotRun("the provider's token holds a character that an HTTP header cannot")
    if not (base := http_url(url)) or base.query:
        raise CannotRun("--provider must be an http:// or https:// URL with no query")
    return http_client(base_url=base, headers=headers | {"Accept": "application/json"}, timeout=seconds)


def _call(provider: httpx.Client, projection: Projection, parameters: dict[str, Any]) -> Any:
    deadline = time.monotonic() + (provider.timeout.read or 0)
    body = bytearray()
    try:
        with provider.stream("POST", projection.path, json=parameters) as response:
            if response.status_code != 200:
                raise _BadReply(f"POST {projection.path} answered {response.status_code}, not 200")
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise _BadReply(f"the reply is longer than the limit of {MAX_REPLY_BYTES:,} bytes")
                if time.monotonic() > deadline:  # httpx's own limit starts again with every byte
                    raise httpx.ReadTimeout("timed out")
    except httpx.HTTPError as error:
        where = provider.base_url.netloc.decode()
        raise CannotRun(f"cannot call the provider at {where}: {error or type(error).__name__}") from None
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError):
        raise _BadReply("the reply is not valid JSON") from None


def _in_words(misfits: Iterator[wire.Misfit]) -> Iterator[str]:
    for at, cause in islice(misfits, MISFITS_SHOWN):
        yield f"`{spell(at)}` {cause}"
    if more := sum(1 for _ in misfits):
        yield f"the reply has {more:,} more faults"
