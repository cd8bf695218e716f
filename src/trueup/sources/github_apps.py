"""A GitHub App's installation tokens. They are kept in memory alone, and no error quotes one."""

import base64
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from msgspec import json

from trueup.errors import CannotRun, TemporaryError
from trueup.outbound import header_secret
from trueup.outbound.proxies import http_client
from trueup.outbound.tls import trusting
from trueup.outbound.waits import wait_asked_for
from trueup.sources.address import GitHubApp

# A token gets the one permission that its use needs, whatever else the app may do.
TO_FETCH, TO_SET_STATUSES = ("contents", "read"), ("statuses", "write")

_TIMEOUT_SECONDS = 10
_LONGEST_RETRY_AFTER = 3660
_EARLY = 0.8  # the share of its life, an hour, after which a token is replaced
# GitHub refuses a JWT from its future, or one that ends over ten minutes from now. Clocks differ.
_JWT_AGE_SECONDS, _JWT_SECONDS_LEFT = 60, 540
_CAUSES = {
    401: "check `id`, `key_file` and this machine's clock",
    403: "the installation is suspended, or over its rate limit",
    404: "check `installation_id` and `api_url`",
    422: "the installation lacks the permission `{}: {}`",
}


@dataclass
class InstallationToken:
    app: GitHubApp
    permission: tuple[str, str]
    _value: str = field(default="", repr=False)
    _good_until: float = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def read(self) -> str:
        """Raises `CannotRun`."""
        with self._lock:
            if (now := time.monotonic()) >= self._good_until:
                self._value, life = _exchange(self.app, self.permission)
                self._good_until = now + life * _EARLY
            return self._value

    def drop(self) -> None:
        """Forget the token after a 401: it has been revoked, or this machine has slept."""
        self._good_until = 0


@lru_cache(maxsize=1024)
def installation_token(app: GitHubApp, permission: tuple[str, str]) -> InstallationToken:
    """The one token that all sources and sinks of an installation share, for a permission."""
    return InstallationToken(app, permission)


def api_url_for(clone_url: str) -> str:
    url = urlsplit(clone_url)
    host = url.netloc.lower().removeprefix("www.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"{url.scheme}://{url.netloc}/api/v3"


def private_key(file: str) -> rsa.RSAPrivateKey:
    try:
        key = serialization.load_pem_private_key(Path(file).read_bytes(), password=None)
    except OSError as error:
        raise CannotRun(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, rsa.RSAPrivateKey):
        raise CannotRun(f"{file} must be the app's private key as GitHub gives it: RSA, PEM, no passphrase")
    return key


def _jwt(app: GitHubApp) -> str:
    def encoded(content: bytes) -> bytes:
        return base64.urlsafe_b64encode(content).rstrip(b"=")

    now = int(time.time())
    claims = {"iat": now - _JWT_AGE_SECONDS, "exp": now + _JWT_SECONDS_LEFT, "iss": app.id}
    signed = b".".join(encoded(json.encode(part)) for part in ({"alg": "RS256", "typ": "JWT"}, claims))
    signature = private_key(app.key_file).sign(signed, padding.PKCS1v15(), hashes.SHA256())
    return b".".join((signed, encoded(signature))).decode()


def _exchange(app: GitHubApp, permission: tuple[str, str]) -> tuple[str, float]:
    """A token, and the seconds that it lasts by the server's own clock."""
    failure = f"the GitHub App {app.id} got no token from {app.api_url}"
    try:
        with http_client(verify=trusting(app.ca_file), timeout=_TIMEOUT_SECONDS) as client:
            response = client.post(
                f"{app.api_url}/app/installations/{app.installation_id}/access_tokens",
                headers={"authorization": f"Bearer {_jwt(app)}", "accept": "application/vnd.github+json"},
                json={"permissions": dict([permission])},
            )
    except httpx.HTTPError as error:
        reason = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise TemporaryError(f"{failure}: {reason}") from None
    if not response.is_success:
        cause = _CAUSES.get(response.status_code, "").format(*permission)
        wait = min(wait_asked_for(response.headers), _LONGEST_RETRY_AFTER)
        raise TemporaryError(f"{failure}: it answered {response.status_code}{cause and '; '}{cause}", wait)
    try:
        reply, date = response.json(), response.headers.get("date")
        now = parsedate_to_datetime(date).timestamp() if date else time.time()
        return header_secret(reply["token"]), datetime.fromisoformat(reply["expires_at"]).timestamp() - now
    except (ValueError, LookupError, TypeError, AttributeError, CannotRun):
        raise TemporaryError(f"{failure}: the reply is not GitHub's; check `api_url`") from None
