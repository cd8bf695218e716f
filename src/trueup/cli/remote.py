"""`--url`: call a service on a server, and hand back what it would have returned or raised here."""

import os
from collections.abc import Callable
from typing import Any, get_type_hints

import httpx
import msgspec
from msgspec import Struct, json

from trueup.busy import when_not_busy
from trueup.documents.problems import Problem
from trueup.errors import CannotRun
from trueup.outbound import bearer_header, http_url
from trueup.outbound.proxies import http_client
from trueup.services.errors import Conflict, Forbidden, NotFound, refusal
from trueup.services.session import command_name

# A write may wait for a large pass to commit.
_SECONDS_TO_WAIT = 330
_TIMEOUT = httpx.Timeout(_SECONDS_TO_WAIT, connect=10)
_ERRORS = {403: Forbidden, 404: NotFound, 409: Conflict}


class _Detail(Struct):
    problems: list[Problem] = []


class _Error(Struct):
    code: str
    message: str
    detail: _Detail


class _Envelope(Struct):
    error: _Error


def open_client(url: str) -> httpx.Client:
    if not (root := http_url(url)) or root.userinfo or root.query or root.fragment:
        raise CannotRun("--url must be the server's address, such as https://trueup.example.com")
    if not (headers := bearer_header(os.environ.get("TRUEUP_TOKEN", ""))):
        raise CannotRun("--url needs a token in TRUEUP_TOKEN; `trueup token create` makes one")
    return http_client(
        base_url=root, headers=headers | {"Content-Type": "application/json"}, timeout=_TIMEOUT
    )


def call_remote(client: httpx.Client, service: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    try:
        path, content = f"api/v1/commands/{command_name(service)}", json.encode(arguments)
        response = when_not_busy(lambda: client.post(path, content=content), _SECONDS_TO_WAIT)
        if response.is_success:
            return json.decode(response.content, type=get_type_hints(service)["return"])
        error = json.decode(response.content, type=_Envelope).error
    except UnicodeEncodeError:
        raise CannotRun("an argument is not UTF-8 text") from None
    except httpx.HTTPError as failure:
        raise CannotRun(f"no answer from {client.base_url}: {failure or type(failure).__name__}") from None
    except msgspec.DecodeError:
        message = f"answered {response.status_code}, and not as a trueup server of this release does"
        raise CannotRun(f"{client.base_url} {message}") from None
    if error.detail.problems:
        raise refusal(error.detail.problems)
    if error.code == "http_error":
        raise CannotRun(f"{client.base_url} is not the root of a trueup server; leave out any /api/v1")
    if response.status_code == 401:
        raise CannotRun(f"TRUEUP_TOKEN: {error.message}")
    kind = _ERRORS.get(response.status_code)
    raise kind(error.code, error.message) if kind else CannotRun(error.message)
