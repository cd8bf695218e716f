"""The daemon as the provider's client: the code flow for browsers, and the device flow for terminals.

Authlib spells the requests and judges an ID token. They travel by our own client, which obeys the proxy
variables and `ca_file` as every other call does. All of this waits for the provider.
"""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlencode

import structlog
from authlib.oauth2.auth import ClientAuth
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri, prepare_token_request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc.errors import JoseError
from msgspec import Struct

from trueup import clock
from trueup.config.sign_in import OidcSettings
from trueup.errors import CannotRun
from trueup.identities.callers import Person, caller_of_person, person_of
from trueup.identities.calling import Declined, ask
from trueup.identities.issuers import Discovery, issuer_for, unavailable
from trueup.identities.jwts import LEEWAY_SECONDS, BadJwt, Jwt, read_jwt
from trueup.identities.logins import DeviceCode, Login, NotYet
from trueup.services.errors import Conflict, Unauthenticated

T = TypeVar("T")

_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_ENDED = {
    "access_denied": "the sign-in was turned down",
    "expired_token": "the code has expired",
    "invalid_grant": "the provider says that this sign-in has ended",
}

log = structlog.get_logger()


@dataclass(frozen=True)
class Attempt:
    """One browser's sign-in. All follows from a secret in its cookie, so any replica can finish it."""

    secret: str
    redirect_url: str

    def derived(self, purpose: str) -> str:
        return hmac.new(self.secret.encode(errors="replace"), purpose.encode(), "sha256").hexdigest()


class _Tokens(Struct):
    id_token: str | None = None
    refresh_token: str | None = None


def authorization_url(oidc: OidcSettings, attempt: Attempt) -> str:
    return prepare_grant_uri(
        _endpoint(oidc, "authorization"),
        oidc.client_id,
        "code",
        attempt.redirect_url,
        _scope(oidc),
        attempt.derived("state"),
        nonce=attempt.derived("nonce"),
        code_challenge=create_s256_code_challenge(attempt.derived("verifier")),
        code_challenge_method="S256",
    )


def redeem_code(oidc: OidcSettings, attempt: Attempt, code: str) -> Person:
    """The caller has checked the state."""
    form = prepare_token_request(
        "authorization_code", "", attempt.redirect_url, code=code, code_verifier=attempt.derived("verifier")
    )
    url = _endpoint(oidc, "token")
    with _hiding_the_providers_words():
        tokens = _post(oidc, oidc.client_id, url, form, _Tokens)
        return person_of(oidc, _id_token(oidc, oidc.client_id, tokens, attempt.derived("nonce")).claims)


def begin_device_flow(oidc: OidcSettings) -> DeviceCode:
    url, form = _endpoint(oidc, "device_authorization"), urlencode({"scope": _scope(oidc, "offline_access")})
    with _hiding_the_providers_words():
        return _post(oidc, _cli_client(oidc), url, form, DeviceCode)


def redeem_device_code(oidc: OidcSettings, device_code: str) -> Login | NotYet:
    return _log_in(oidc, prepare_token_request(_DEVICE_GRANT, device_code=device_code))


def refresh(oidc: OidcSettings, refresh_token: str) -> Login | NotYet:
    return _log_in(oidc, prepare_token_request("refresh_token", refresh_token=refresh_token))


def revoke(oidc: OidcSettings, refresh_token: str) -> None:
    url = _endpoint(oidc, "revocation")
    form = urlencode({"token": refresh_token, "token_type_hint": "refresh_token"})
    with _hiding_the_providers_words():
        _post(oidc, _cli_client(oidc), url, form, _Tokens)


def _log_in(oidc: OidcSettings, form: str) -> Login | NotYet:
    """A login uses the ID token: many providers' access tokens are opaque, or for another audience."""
    url, client_id = _endpoint(oidc, "token"), _cli_client(oidc)
    with _hiding_the_providers_words():
        try:
            tokens = _post(oidc, client_id, url, form, _Tokens)
        except Declined as declined:
            if declined.code not in ("authorization_pending", "slow_down"):
                raise
            return NotYet(slow_down=declined.code == "slow_down")
        jwt = _id_token(oidc, client_id, tokens)
    caller = caller_of_person(oidc, person_of(oidc, jwt.claims), clock.now())
    return Login(caller.name, caller.role, tokens.id_token or "", jwt.seconds_left, tokens.refresh_token)


def _id_token(oidc: OidcSettings, client_id: str, tokens: _Tokens, nonce: str | None = None) -> Jwt:
    if not tokens.id_token:
        raise BadJwt("the provider sent none")
    jwt = read_jwt(tokens.id_token)
    jwt.check_signature(issuer_for(oidc.issuer).wait_for(jwt.kid))
    CodeIDToken(
        dict(jwt.claims),
        jwt.signed.headers(),
        {"iss": {"value": oidc.issuer.url}},
        {"client_id": client_id, "nonce": nonce},
    ).validate(leeway=LEEWAY_SECONDS)
    return jwt


@contextmanager
def _hiding_the_providers_words() -> Iterator[None]:
    """The caller has not signed in, so the details of a failure go only to the log."""
    try:
        yield
    except Declined as declined:
        if declined.code in _ENDED:
            raise Unauthenticated("sign_in_failed", _ENDED[declined.code]) from None
        log.warning("the identity provider refuses this client", error=str(declined))
        message = f"the provider answered `{declined.code}`; an admin must check its client and `oidc`"
        raise Conflict("sign_in_failed", message) from None
    except (BadJwt, JoseError) as error:
        log.warning("refused an ID token", why=str(error))
        raise Unauthenticated("sign_in_failed", "the provider gave no valid ID token") from None
    except CannotRun as error:
        log.warning("cannot use the identity provider", error=str(error))
        raise unavailable() from None


def _post(oidc: OidcSettings, client_id: str, url: str, form: str, reply_type: type[T]) -> T:
    secret = oidc.client_secret.read() if oidc.client_secret and client_id == oidc.client_id else None
    methods = _discovery(oidc).token_endpoint_auth_methods_supported or ()
    in_the_form = "client_secret_post" in methods and "client_secret_basic" not in methods
    method = "client_secret_post" if in_the_form else "client_secret_basic"
    auth = ClientAuth(client_id, secret, method if secret else "none")
    _, headers, form = auth.prepare("POST", url, {}, form)
    return ask(oidc.issuer, url, reply_type, dict(headers), form)


def _cli_client(oidc: OidcSettings) -> str:
    return oidc.cli_client_id or oidc.client_id


def _discovery(oidc: OidcSettings) -> Discovery:
    return issuer_for(oidc.issuer).wait_for().discovery


def _endpoint(oidc: OidcSettings, name: str) -> str:
    url: str | None = getattr(_discovery(oidc), f"{name}_endpoint")
    if not url:
        raise Conflict("sign_in_failed", f"the identity provider has no {name.replace('_', ' ')} endpoint")
    return url


def _scope(oidc: OidcSettings, *if_offered: str) -> str:
    """A provider may refuse a whole request for one scope that it does not know."""
    offered = _discovery(oidc).scopes_supported or ("email", "profile")
    usual = ("email", "profile", "groups") if oidc.scopes is None else ()
    scopes = ("openid", *(oidc.scopes or ()), *(each for each in (*usual, *if_offered) if each in offered))
    return " ".join(dict.fromkeys(scopes))
