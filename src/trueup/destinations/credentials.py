"""The `Authorization` header for a destination, and keeping what is in it out of every message."""

import base64
import math
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from trueup.config.destinations import OAuth, Server
from trueup.errors import CannotRun
from trueup.outbound import header_secret

_EARLY = 0.8  # the share of its life after which an access token is replaced

# Posts a form to a URL with an `Authorization` header, and returns the reply's JSON.
PostForm = Callable[[str, dict[str, str], str], Any]


class Credentials:
    """Secrets are read at each use, so that rotating one needs no restart."""

    def __init__(self, server: Server, post_form: PostForm) -> None:
        self._server, self._post_form = server, post_form
        self._access_token, self._expires_at = "", 0.0
        self._used: dict[str, None] = {}  # the oldest first

    def header(self) -> dict[str, str]:
        server = self._server
        if server.oauth:
            return {"Authorization": f"Bearer {self._current_access_token(server.oauth)}"}
        if not server.token:
            return {}
        token = self._secret(header_secret(server.token.read()))
        return {
            "Authorization": self._basic(server.username, token) if server.username else f"Bearer {token}"
        }

    def renew(self) -> bool:
        """After a 401. Returns whether another try could differ."""
        self._expires_at = 0
        return self._server.oauth is not None

    def hidden_in(self, text: str) -> str:
        """Servers and proxies quote the request in their errors."""
        for secret in sorted(self._used, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text

    def _current_access_token(self, oauth: OAuth) -> str:
        if time.monotonic() >= self._expires_at:
            form = {"grant_type": "client_credentials"} | ({"scope": oauth.scope} if oauth.scope else {})
            secret = self._secret(quote_plus(self._secret(oauth.client_secret.read())))
            reply = self._post_form(oauth.url, form, self._basic(quote_plus(oauth.client_id), secret))
            if not (isinstance(reply, dict) and isinstance(token := reply.get("access_token"), str)):
                raise CannotRun(f"{oauth.url} gave no access token")
            life = str(reply.get("expires_in"))
            self._access_token = header_secret(token)
            self._expires_at = time.monotonic() + (int(life) * _EARLY if life.isdecimal() else math.inf)
        return self._secret(self._access_token)

    def _basic(self, user: str, password: str) -> str:
        return "Basic " + self._secret(base64.b64encode(f"{user}:{password}".encode()).decode())

    def _secret(self, secret: str) -> str:
        self._used.pop(secret, None)
        self._used[secret] = None
        if len(self._used) > 16:
            del self._used[next(iter(self._used))]
        return secret
