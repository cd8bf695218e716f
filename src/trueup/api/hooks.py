"""Push webhooks. A delivery only asks for a pass, so its body is never parsed."""

import hmac
import time

import structlog
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers

from trueup.api.basic import basic_password
from trueup.api.errors import Failure, error_format
from trueup.config.secret import Secret
from trueup.daemon.daemon import Daemon
from trueup.errors import CannotRun
from trueup.signing import signature

_TOLERANCE_SECONDS = 300

router = APIRouter(tags=["hooks"], default_response_class=PlainTextResponse)
log = structlog.get_logger()


@router.post("/hooks/{source}", status_code=202)
async def hook(source: str, request: Request) -> Response:
    """Ask for a pass, from GitHub, GitLab, Gitea, Bitbucket or Azure DevOps, with the source's secret."""
    daemon: Daemon = request.app.state.daemon
    secret = secret_of(daemon, source)
    body = await request.body()  # the guard has bounded it
    try:
        if not is_genuine(request.headers, body, secret.read()):
            log.warning("webhook refused: it does not prove the secret", source=source)
            return _reply(401, "the signature is missing or wrong")
        await run_in_threadpool(daemon.request_pass, source)
    except CannotRun as error:
        log.error("webhook failed", source=source, error=str(error))
        return _reply(503, "the delivery cannot be taken now; the daemon's log says why")
    return _reply(202, "a pass will follow")


def secret_of(daemon: Daemon, source: str) -> Secret:
    runner = daemon.runners.get(source)
    if runner is None or runner.settings.webhook_secret is None:
        raise Failure(404, "source_not_found", "no source of that name has a webhook secret")
    return runner.settings.webhook_secret


def is_genuine(headers: Headers, body: bytes, secret: str) -> bool:
    """The first proof that is there decides: GitHub and Gitea send SHA-1 in Bitbucket's header."""
    for header, prefix in (
        ("x-gitea-signature", ""),
        ("x-hub-signature-256", "sha256="),  # GitHub
        ("x-hub-signature", "sha256="),  # Bitbucket
    ):
        if header in headers:
            return _same(headers[header], prefix + hmac.digest(secret.encode(), body, "sha256").hex())
    if "webhook-signature" in headers and _is_signed(headers, body, secret):
        return True
    if "x-gitlab-token" in headers:
        return _same(headers["x-gitlab-token"], secret)
    scheme, _, credentials = headers.get("authorization", "").partition(" ")  # Azure DevOps
    return scheme.lower() == "basic" and hmac.compare_digest(basic_password(credentials), secret.encode())


def _is_signed(headers: Headers, body: bytes, secret: str) -> bool:
    """With GitLab's signing token. A hook can have a plain token as well, and ours may be either."""
    timestamp = headers.get("webhook-timestamp", "")
    if not timestamp.isdecimal() or abs(time.time() - float(timestamp)) > _TOLERANCE_SECONDS:
        return False
    expected = signature(secret, headers.get("webhook-id", ""), timestamp, body)
    return any(_same(given, expected) for given in headers["webhook-signature"].split())


def _same(given: str, expected: str) -> bool:
    """In constant time. `given` is a header: bytes, read as Latin-1."""
    return hmac.compare_digest(given.encode("latin-1"), expected.encode())


@error_format("/hooks/")
def _as_text(failure: Failure) -> Response:
    return _reply(failure.status, failure.message)


def _reply(status: int, message: str) -> Response:
    return PlainTextResponse(f"{message}\n", status)
