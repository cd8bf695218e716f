"""Fetch contracts from the server, and keep them through its outages."""

import logging
import time
from dataclasses import dataclass
from functools import partial

import httpx
import msgspec

from trueup.busy import when_not_busy
from trueup.contracts.rules.engine import Rulebook
from trueup.contracts.rules.keys import Keyring
from trueup.contracts.rules.published import ROUTE, Published
from trueup.outbound import bearer_header, http_url
from trueup.outbound.proxies import http_client
from trueup.outbound.waits import retry_after
from trueup.serdes.errors import RegistryError, SerdeError

FIRST_FETCH_SECONDS = 10
REFRESH_SECONDS = 2  # a record is waiting, and there is a copy to fall back on
RETRY_SECONDS = 30
BUSY_SECONDS = 60  # how long a first fetch goes on asking a server that says to come back
LONGEST_PAUSE_SECONDS = 300

log = logging.getLogger("trueup.serdes")
_Query = tuple[tuple[str, str | int], ...]


@dataclass
class Copy:
    published: Published
    rulebook: Rulebook
    fresh_until: float = 0


class Registry:
    def __init__(self, url: str, token: str, cache_ttl: float, keys: Keyring) -> None:
        if not (root := http_url(url)):
            raise ValueError("the url must be the server's address, such as https://trueup.example.com")
        if not (headers := bearer_header(token)):
            raise ValueError("the token is empty or holds characters that no token has")
        # Fetches are minutes apart, and a Kafka client never closes its serializers: hold no connection.
        self._http = http_client(base_url=root, headers=headers | {"Connection": "close"})
        self._ttl = cache_ttl
        self._keys = keys
        self._busy_until = 0.0
        self._copies: dict[_Query, Copy] = {}

    def named(self, group_id: str, artifact_id: str) -> Copy:
        return self._current((("group", group_id), ("artifact", artifact_id)))

    def with_id(self, schema_id: int) -> Copy:
        query = (("id", schema_id),)
        if query not in self._copies:
            # Each copy holds every version, so a new id rarely needs the server.
            for copy in list(self._copies.values()):
                if copy.published.with_id(schema_id):
                    self._copies[query] = copy
        return self._current(query)

    def _current(self, query: _Query) -> Copy:
        copy = self._copies.get(query)
        started = time.monotonic()
        if copy and started < copy.fresh_until:
            return copy
        try:
            published = self._fetch(query, has_copy=copy is not None)
        except SerdeError as error:
            if copy is None:
                raise
            log.warning("using the cached %s: %s", copy.published.contract.identity, error)
            # However short the cache's life, a server that hangs gets a tenth of the time at most.
            now = time.monotonic()
            pause = max(min(self._ttl, RETRY_SECONDS), 10 * (now - started))
            copy.fresh_until = max(now + pause, self._busy_until)
            return copy
        if copy is None or copy.published != published:
            copy = Copy(
                published, Rulebook(published.contract, published.global_rules, self._keys, published.later)
            )
        copy.fresh_until = time.monotonic() + self._ttl
        self._copies[query] = copy
        return copy

    def _fetch(self, query: _Query, *, has_copy: bool) -> Published:
        wanted = "/".join(str(value) for _, value in query)
        wanted = f"the schema id {wanted}" if len(query) == 1 else f"the contract {wanted}"
        timeout = REFRESH_SECONDS if has_copy else FIRST_FETCH_SECONDS
        get = partial(self._http.get, ROUTE, params=dict(query), timeout=timeout)
        try:
            reply = get() if has_copy else when_not_busy(get, BUSY_SECONDS)
            if reply.status_code == 429:
                asked_for = retry_after(reply.headers.get("retry-after", ""))
                self._busy_until = time.monotonic() + min(asked_for, LONGEST_PAUSE_SECONDS)
            if reply.is_success:
                return msgspec.json.decode(reply.content, type=Published)
            cause = {
                401: "the server refused the token",
                404: "the server does not know it, or the URL is not that of trueup's root",
                429: "the server is too busy",
            }.get(reply.status_code, f"the server answered {reply.status_code}")
        except httpx.HTTPError as error:
            cause = f"the server cannot be reached ({type(error).__name__}: {error})"
        except msgspec.DecodeError:
            cause = "the reply is not from a trueup server"
        raise RegistryError(f"cannot fetch {wanted}: {cause}")
