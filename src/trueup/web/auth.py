"""Who is looking at a page, and whether a form really came from one of ours.

The cookie is a random value that names a session in the workspace. It opens no API.
"""

import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Form, Request

from trueup.daemon.daemon import Daemon
from trueup.services.errors import Forbidden, Unauthenticated
from trueup.services.session import Session

COOKIE = "trueup_session"


@dataclass(frozen=True)
class Visit:
    request: Request
    daemon: Daemon
    session: Session
    by_cookie: bool
    form_key: str  # goes in every form; another site cannot know it


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def secret_of_visitor(request: Request) -> tuple[str, bool]:
    """The bearer token or else the cookie, empty if there is neither; and whether it is the cookie."""
    token = bearer_token(request)
    return token or request.cookies.get(COOKIE, ""), not token


async def require_own_origin(request: Request) -> None:
    """Browsers say where a form was sent from. A client that does not say is no browser."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):  # sent only over TLS and to localhost
        ours = site in ("same-origin", "none")
    elif origin := headers.get("origin"):
        ours = origin.partition("://")[2] in (headers.get("host"), headers.get("x-forwarded-host"))
    else:
        ours = True
    if not ours:
        raise Forbidden("cross_site_request", "this form was sent from another site, so nothing was done")


def _visit(request: Request) -> Visit:
    secret, by_cookie = secret_of_visitor(request)
    if not secret:
        raise Unauthenticated("unauthenticated", "sign in first")
    daemon = request.app.state.daemon
    form_key = hmac.new(secret.encode(errors="replace"), b"form", "sha256").hexdigest()
    session = daemon.session_for(secret, is_cookie=by_cookie)
    session.refuse_a_runner()
    request.state.visit = visit = Visit(request, daemon, session, by_cookie, form_key)
    return visit


Looking = Annotated[Visit, Depends(_visit)]


async def _posting(visit: Looking, form_key: Annotated[str, Form()] = "") -> Visit:
    await require_own_origin(visit.request)
    if visit.by_cookie and not hmac.compare_digest(
        form_key.encode(errors="replace"), visit.form_key.encode()
    ):
        message = (
            "this form is from another site or an earlier sign-in, so nothing was done; open the page again"
        )
        raise Forbidden("cross_site_request", message)
    return visit


Posting = Annotated[Visit, Depends(_posting)]
