"""What an issuer publishes: its endpoints and its keys. A thread of its own fetches them, and seldom."""

import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from time import monotonic
from typing import Any

import structlog
from joserfc.errors import JoseError
from joserfc.jwk import Key, import_key
from msgspec import Struct

from trueup.config.sign_in import IssuerSettings
from trueup.errors import CannotRun
from trueup.identities.calling import SECONDS, ask
from trueup.outbound import bearer_header, is_private_channel

SECONDS_BETWEEN_FETCHES = 10
SECONDS_FRESH = 300
SECONDS_USABLE = 24 * 3600  # while the issuer cannot be reached

log = structlog.get_logger()


class Discovery(Struct):
    issuer: str
    jwks_uri: str
    authorization_endpoint: str | None = None
    token_endpoint: str | None = None
    device_authorization_endpoint: str | None = None
    revocation_endpoint: str | None = None
    scopes_supported: list[str] | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None


class _KeySet(Struct):
    keys: list[dict[str, Any]]


@dataclass(frozen=True)
class Published:
    discovery: Discovery
    keys: list[Key]
    fetched_at: float

    def keys_called(self, kid: str | None) -> list[Key]:
        return [key for key in self.keys if kid in (None, key.kid)]


def unavailable() -> CannotRun:
    return CannotRun("the identity provider cannot be used just now; the server's log has the cause")


class Issuer:
    def __init__(self, settings: IssuerSettings) -> None:
        self._settings = settings
        self._published: Published | None = None
        self._lock = threading.Lock()
        self._fetching: Future[None] | None = None
        self._next_fetch = 0.0

    def published(self) -> Published:
        """What is at hand. It never waits, and raises `CannotRun` if there is nothing."""
        if not (published := self._within(SECONDS_USABLE)):
            raise unavailable()
        return published

    def refresh(self, kid: str | None = None) -> Future[None] | None:
        """Starts a fetch if one is due. Returns it if it is worth waiting for, because the key is unknown."""
        usable = self._within(SECONDS_USABLE)
        has_key = bool(usable and usable.keys_called(kid))
        if has_key and self._within(SECONDS_FRESH):
            return None
        with self._lock:
            if not self._fetching and monotonic() >= self._next_fetch:
                self._fetching = fetching = Future[None]()
                fetching.set_running_or_notify_cancel()  # so that no waiter that gives up can cancel it
                threading.Thread(target=self._fetch, args=(fetching,), name="issuer", daemon=True).start()
            return None if has_key else self._fetching

    def wait_for(self, kid: str | None = None) -> Published:
        """Waits for a fetch if the key is unknown, so it is not for the event loop."""
        if fetching := self.refresh(kid):
            wait([fetching], SECONDS)
        return self.published()

    def _within(self, seconds: float) -> Published | None:
        published = self._published
        return published if published and monotonic() - published.fetched_at < seconds else None

    def _fetch(self, fetching: Future[None]) -> None:
        try:
            self._published = _published_by(self._settings)
        except CannotRun as error:
            log.warning("cannot fetch an issuer's keys", issuer=self._settings.url, error=str(error))
        finally:
            with self._lock:
                self._fetching, self._next_fetch = None, monotonic() + SECONDS_BETWEEN_FETCHES
            fetching.set_result(None)


@cache
def issuer_for(settings: IssuerSettings) -> Issuer:
    """Changed settings start afresh. Equal ones keep their keys, so a reload in an outage loses nothing."""
    return Issuer(settings)


def _published_by(settings: IssuerSettings) -> Published:
    headers = (settings.token and bearer_header(settings.token.read())) or {}
    url = f"{settings.url.rstrip('/')}/.well-known/openid-configuration"
    found = ask(settings, url, Discovery, headers)
    if found.issuer != settings.url:
        raise CannotRun(f"it calls itself `{found.issuer[:200]}`, and `issuer` must be exactly that")
    for name in Discovery.__struct_fields__:
        place = getattr(found, name) if name.endswith(("_endpoint", "_uri")) else None
        if place is not None and not is_private_channel(place):
            raise CannotRun(f"its `{name}` is not an https URL")
    keys = []
    for listed in ask(settings, found.jwks_uri, _KeySet, headers).keys:
        with suppress(JoseError, ValueError, TypeError, KeyError):  # one odd key must not cost us the others
            if listed.get("kty") != "oct" and listed.get("use", "sig") == "sig":
                keys.append(import_key(listed))
    return Published(found, keys, monotonic())
