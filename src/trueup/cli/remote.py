"""`--url`: call a service on a server, and hand back what it would have returned or raised here."""

import os
import time
from collections.abc import Callable
from typing import Any, get_type_hints

import httpx
import msgspec
from msgspec import Struct, json

from trueup.busy import when_not_busy
from trueup.cli import saved_logins
from trueup.config.secret import Secret
from trueup.documents.problems import Problem
from trueup.errors import CannotRun, require_file
from trueup.identities.logins import DEVICE_PATH, Login
from trueup.outbound import bearer_header, http_url
from trueup.outbound.proxies import http_client
from trueup.services.errors import Conflict, Forbidden, NotFound, Unauthenticated, refusal
from trueup.services.session import command_name

# A write may wait for a large pass to commit.
_SECONDS_TO_WAIT = 330
_TIMEOUT = httpx.Timeout(_SECONDS_TO_WAIT, connect=10)
_TOKEN, _TOKEN_FILE = "TRUEUP_TOKEN", "TRUEUP_TOKEN_FILE"
_ERRORS = {401: Unauthenticated, 403: Forbidden, 404: NotFound, 409: Conflict}


class _Detail(Struct):
    problems: list[Problem] = []


class _Error(Struct):
    code: str
    message: str
    detail: _Detail


class _Envelope(Struct):
    error: _Error


def server_address(url: str) -> str:
    """One spelling for each server, by which its saved sign-in is found."""
    if not (root := http_url(url)) or root.userinfo or root.query or root.fragment:
        raise CannotRun("--url must be the server's address, such as https://trueup.example.com")
    return str(root).rstrip("/")


def variable_with_a_token() -> str | None:
    return next((name for name in (_TOKEN, _TOKEN_FILE) if os.environ.get(name, "").strip()), None)


def open_client(url: str) -> httpx.Client:
    server = server_address(url)

    def authorize(request: httpx.Request) -> httpx.Request:
        """At each request, because a worker outlives a JWT."""
        request.headers.update(_authorization(server))
        return request

    _authorization(server)
    headers = {"Content-Type": "application/json"}
    return http_client(base_url=server, headers=headers, auth=authorize, timeout=_TIMEOUT)


def call_remote(client: httpx.Client, service: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    try:
        path, content = f"api/v1/commands/{command_name(service)}", json.encode(arguments)
        return _post(client, path, get_type_hints(service)["return"], content=content)
    except UnicodeEncodeError:
        raise CannotRun("an argument is not UTF-8 text") from None
    except Unauthenticated as error:
        if variable := variable_with_a_token():
            is_jwt = _authorization(server_address(str(client.base_url)))["Authorization"].count(".") == 2
            hint = "; or this JWT matches no identity: the daemon's debug log has the cause" if is_jwt else ""
            raise CannotRun(f"{variable}: {error.message}{hint}") from None
        raise _log_in_again(server_address(str(client.base_url))) from None


def ask_for_login(server: str, step: str, reply_type: Any, **form: str) -> Any:
    with http_client(base_url=server, timeout=_TIMEOUT) as client:
        return _post(client, f"{DEVICE_PATH}/{step}", reply_type, data=form)


def _authorization(server: str) -> dict[str, str]:
    variable = variable_with_a_token()
    if variable == _TOKEN_FILE:
        require_file(os.environ[variable], variable)
        token = Secret(file=os.environ[variable]).read()
    else:
        token = os.environ[variable] if variable else _saved_token(server)
    if not (header := bearer_header(token)):
        how = "`trueup token create` makes one; or sign in with `trueup login`"
        raise CannotRun(f"--url needs a token in {variable or _TOKEN}; {how}")
    return header


def _saved_token(server: str) -> str:
    if (saved := saved_logins.load(server)) and saved.needs_refreshing():
        with saved_logins.locked(server):
            # Another command may have refreshed it meanwhile.
            if (saved := saved_logins.load(server)) and saved.needs_refreshing():
                saved = _refreshed(saved)
    if saved and saved.expires_at <= time.time():
        raise _log_in_again(server)
    return saved.token if saved else ""


def _refreshed(saved: saved_logins.SavedLogin) -> saved_logins.SavedLogin:
    try:
        login = ask_for_login(saved.url, "refresh", Login, refresh_token=saved.refresh_token or "")
    except Unauthenticated:
        raise _log_in_again(saved.url) from None
    return saved_logins.save(saved.url, login, saved)


def _log_in_again(server: str) -> CannotRun:
    return CannotRun(f"your sign-in has ended; run `trueup login --url {server}` again")


def _post(client: httpx.Client, path: str, reply_type: Any, **body: Any) -> Any:
    try:
        response = when_not_busy(lambda: client.post(path, **body), _SECONDS_TO_WAIT)
        if response.is_success:
            return json.decode(response.content, type=reply_type)
        error = json.decode(response.content, type=_Envelope).error
    except httpx.HTTPError as failure:
        raise CannotRun(f"no answer from {client.base_url}: {failure or type(failure).__name__}") from None
    except msgspec.DecodeError:
        message = f"answered {response.status_code}, and not as a trueup server of this release does"
        raise CannotRun(f"{client.base_url} {message}") from None
    if error.detail.problems:
        raise refusal(error.detail.problems)
    if error.code == "http_error":
        raise CannotRun(f"{client.base_url} is not the root of a trueup server; leave out any /api/v1")
    kind = _ERRORS.get(response.status_code)
    raise kind(error.code, error.message) if kind else CannotRun(error.message)
