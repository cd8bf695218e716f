"""From a JWT to a caller. Whatever is wrong with one, its sender is told the same."""

import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import structlog
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwt import JWTClaimsRegistry

from trueup import clock
from trueup.config.settings import Settings
from trueup.config.sign_in import OidcSettings, Workload
from trueup.identities.callers import Claims, caller_of_person, caller_of_workload, has_claims, person_of
from trueup.identities.issuers import Published, issuer_for
from trueup.services.errors import Unauthenticated
from trueup.services.session import Caller
from trueup.services.tokens import LONGEST_LIFE

# For an issuer whose clock is ahead of ours. An expiry gets none.
LEEWAY_SECONDS = 60

# No symmetric one is allowed: anybody could then sign, with a public key as the secret.
_ALGORITHMS = (
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    *("EdDSA", "Ed25519"),
)
_SIGNATURES = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_SIGNATURES.max_header_length = 16_384  # some hold a certificate
_ESSENTIAL: dict[str, Any] = {name: {"essential": True} for name in ("iss", "sub", "aud", "exp")}
_CLAIMS = JWTClaimsRegistry(leeway=LEEWAY_SECONDS, **_ESSENTIAL)

log = structlog.get_logger()


class BadJwt(Exception):
    """The message is for the log."""


@dataclass(frozen=True)
class Jwt:
    """Well formed and in date, but not yet believed."""

    signed: jws.CompactSignature
    claims: Claims

    @property
    def kid(self) -> str | None:
        return self.signed.headers().get("kid")

    @property
    def audiences(self) -> list[str]:
        audience = self.claims["aud"]
        return audience if isinstance(audience, list) else [audience]

    @property
    def seconds_left(self) -> float:
        now = time.time()
        return float(min(self.claims["exp"], now + LONGEST_LIFE) - now)

    def check_signature(self, published: Published) -> None:
        for key in published.keys_called(self.kid):
            with suppress(JoseError, ValueError, TypeError):
                if jws.validate_compact(self.signed, key, registry=_SIGNATURES):
                    return
        raise BadJwt("no key of its issuer has signed it")


def read_jwt(text: str) -> Jwt:
    """Raises `BadJwt`."""
    try:
        signed = jws.extract_compact(text.encode(), registry=_SIGNATURES)
        _SIGNATURES.check_header(signed.headers())
        claims = msgspec.json.decode(signed.payload, type=dict[str, Any])
        _CLAIMS.validate(claims)
    except (JoseError, msgspec.DecodeError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise BadJwt(str(error)[:200]) from None
    if signed.headers()["alg"] not in _ALGORITHMS:
        raise BadJwt("its algorithm is not allowed")
    if claims["exp"] <= time.time():
        raise BadJwt("it has expired")
    return Jwt(signed, claims)


def fetch_for(settings: Settings, text: str) -> Future[None] | None:
    """A fetch of keys to wait for before `authenticate`, if one is under way and could help."""
    with suppress(BadJwt):
        jwt = read_jwt(text)
        return issuer_for(_meant_for(settings, jwt).issuer).refresh(jwt.kid)
    return None


def authenticate(settings: Settings, text: str) -> Caller:
    """By the keys at hand, so it never waits. Raises `Unauthenticated`, `Forbidden` or `CannotRun`."""
    try:
        jwt = read_jwt(text)
        entry = _meant_for(settings, jwt)
        jwt.check_signature(issuer_for(entry.issuer).published())
    except BadJwt as error:
        log.debug("refused a JWT", why=str(error))
        raise Unauthenticated("invalid_api_key", "the token is unknown, expired or revoked") from None
    expires_at = clock.now(plus_seconds=jwt.seconds_left)
    if isinstance(entry, Workload):
        return caller_of_workload(entry, jwt.claims, expires_at)
    return caller_of_person(entry, person_of(entry, jwt.claims), expires_at)


def _meant_for(settings: Settings, jwt: Jwt) -> Workload | OidcSettings:
    issuer, audiences = jwt.claims["iss"], jwt.audiences
    for each in settings.workload_identities:
        if each.issuer.url == issuer and each.audience in audiences and has_claims(each, jwt.claims):
            return each
    if (oidc := settings.oidc) and oidc.issuer.url == issuer and not oidc.audiences.isdisjoint(audiences):
        return oidc
    seen = {name: jwt.claims[name] for name in ("iss", "aud", "sub")}
    raise BadJwt(f"no entry has its issuer, audience and claims: {seen}"[:500])
