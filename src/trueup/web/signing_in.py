"""Sign in with a token or through the OpenID Connect provider, and sign out."""

import hmac
import re
import secrets
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, Form, Request, Response

from trueup.config.sign_in import CALLBACK_PATH, OidcSettings
from trueup.daemon.daemon import Daemon
from trueup.errors import CannotRun
from trueup.identities import sessions
from trueup.outbound import is_private_channel
from trueup.services.errors import Forbidden, Invalid, NotFound, ServiceError, Unauthenticated
from trueup.web.auth import COOKIE, Posting, require_own_origin
from trueup.web.pages import page_router, see_other, sign_in_page

_ATTEMPT_COOKIE = "trueup_sign_in"
_SECONDS_AT_THE_PROVIDER = 1800
# Browsers read `//host` and `/\host` as another site, and drop tabs and line ends before they look.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_LONGEST_KEPT_PATH = 3000  # a browser drops a cookie of over 4 KB
_HOST = re.compile(r"([\w.-]{1,253}|\[[0-9a-fA-F:]{2,39}\])(:[0-9]{1,5})?", re.ASCII)

router = page_router()


@router.get("/sign-in")
async def sign_in_form(request: Request, next: str = "/", ended: str = "") -> Response:
    error = "your sign-in has ended, or its token has expired or was revoked" if ended else None
    return sign_in_page(request, 200, _own_path(next), error)


@router.post("/sign-in", dependencies=[Depends(require_own_origin)])
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    daemon: Daemon = request.app.state.daemon
    try:
        cookie = sessions.begin_with_token(daemon.workspace, daemon.settings, token.strip())
    except (Unauthenticated, Forbidden) as error:
        return sign_in_page(request, 401, _own_path(next), error.message)
    return _signed_in(request, cookie, next)


@router.get("/sign-in/oidc")
def go_to_the_provider(request: Request, next: str = "/") -> Response:
    """The attempt is kept in a cookie, so that somebody who is not signed in cannot fill the workspace."""
    oidc = _oidc(request)
    from trueup.identities import grants

    try:
        attempt = grants.Attempt(secrets.token_urlsafe(32), _redirect_url(request, oidc))
        response = see_other(grants.authorization_url(oidc, attempt))
    except (ServiceError, CannotRun) as error:
        return _failed(request, next, error)
    wanted = quote(_own_path(next), safe="")
    value = f"{attempt.secret}.{wanted if len(wanted) <= _LONGEST_KEPT_PATH else ''}"
    _set_cookie(request, response, _ATTEMPT_COOKIE, value, _SECONDS_AT_THE_PROVIDER, attempt.redirect_url)
    return response


@router.get(CALLBACK_PATH)
def come_back(request: Request, state: str = "", code: str = "") -> Response:
    daemon, oidc = request.app.state.daemon, _oidc(request)
    from trueup.identities import grants

    secret, _, wanted = unquote(request.cookies.get(_ATTEMPT_COOKIE, "")).partition(".")
    try:
        attempt = grants.Attempt(secret, _redirect_url(request, oidc))
        expected = attempt.derived("state").encode()
        if not secret or not hmac.compare_digest(state.encode(errors="replace"), expected):
            raise Unauthenticated(
                "sign_in_failed", "that sign-in began elsewhere, or too long ago; try again"
            )
        if not code:
            why = request.query_params.get("error", "no reason")[:64]
            raise Unauthenticated("sign_in_failed", f"the provider did not sign you in ({why})")
        person = grants.redeem_code(oidc, attempt, code)
        cookie = sessions.begin_as_person(daemon.workspace, oidc, person)
    except (ServiceError, CannotRun) as error:
        return _failed(request, wanted, error)
    response = _signed_in(request, cookie, wanted, attempt.redirect_url)
    _set_cookie(request, response, _ATTEMPT_COOKIE, "", 0, attempt.redirect_url)
    return response


@router.post("/sign-out")
def sign_out(visit: Posting) -> Response:
    if cookie := visit.request.cookies.get(COOKIE):
        sessions.end(visit.daemon.workspace, cookie)
    response = see_other("/sign-in")
    _set_cookie(visit.request, response, COOKIE, "", 0)
    return response


def _oidc(request: Request) -> OidcSettings:
    oidc: OidcSettings | None = request.app.state.daemon.settings.oidc
    if not oidc:
        raise NotFound("no_oidc", "this server has no `oidc` provider; sign in with a token")
    return oidc


def _redirect_url(request: Request, oidc: OidcSettings) -> str:
    """A forged host harms only its sender: a provider sends codes only to the URLs that it has on file."""
    if oidc.redirect_url:
        return oidc.redirect_url
    headers = request.headers
    host = (headers.get("x-forwarded-host") or headers.get("host", "")).partition(",")[0].strip()
    if not _HOST.fullmatch(host):
        raise Invalid("validation_error", "the request names no valid host")
    is_plain = is_private_channel(f"http://{host}") and not _over_tls(request)
    return f"{'http' if is_plain else 'https'}://{host}{CALLBACK_PATH}"


def _signed_in(request: Request, cookie: str, wanted: str, own_url: str = "") -> Response:
    if earlier := request.cookies.get(COOKIE):
        sessions.end(request.app.state.daemon.workspace, earlier)
    response = see_other(_own_path(wanted))
    _set_cookie(request, response, COOKIE, cookie, sessions.SECONDS_SIGNED_IN, own_url)
    return response


def _failed(request: Request, wanted: str, error: ServiceError | CannotRun) -> Response:
    status = 503 if isinstance(error, CannotRun) else 403 if isinstance(error, Forbidden) else 401
    return sign_in_page(request, status, _own_path(wanted), str(error))


def _set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int, own_url: str = ""
) -> None:
    """Lax, so that it comes along from the provider, and with a link in a chat message or an alert."""
    secure = own_url.startswith("https") or _over_tls(request)
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")


def _own_path(wanted: str) -> str:
    return wanted if _OWN_PATH.fullmatch(wanted) else "/"


def _over_tls(request: Request) -> bool:
    """Any sign is believed: a false one only makes the cookie stricter."""
    signs = (
        request.scope["scheme"],
        request.headers.get("x-forwarded-proto", ""),
        request.headers.get("origin", ""),
    )
    return any(sign.lower().startswith("https") for sign in signs)
