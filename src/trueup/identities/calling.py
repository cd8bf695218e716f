"""One request to an issuer, held to a time and a size."""

import time
from typing import TypeVar

import httpx
import msgspec
from msgspec import Struct, json

from trueup.config.sign_in import IssuerSettings
from trueup.errors import CannotRun
from trueup.outbound.proxies import http_client
from trueup.outbound.tls import trusting

T = TypeVar("T")

SECONDS = 10
_MOST_BYTES = 1024 * 1024


class Declined(CannotRun):
    """An OAuth error. `code` is the provider's word for it."""

    def __init__(self, code: str, description: str) -> None:
        self.code = code[:64]
        super().__init__(f"{self.code}: {description[:500]}")


class _Error(Struct):
    error: str = ""
    error_description: str | None = None


def ask(
    issuer: IssuerSettings, url: str, reply_type: type[T], headers: dict[str, str], form: str | None = None
) -> T:
    """A GET, or a POST of `form`. Raises `CannotRun`, whose message is for the log and not for a stranger."""
    status, content = _fetch(issuer, url, headers, form)
    try:
        if status < 500 and (refusal := json.decode(content or b"{}", type=_Error)).error:
            raise Declined(refusal.error, refusal.error_description or "")
        if status == 200:
            return json.decode(content or b"{}", type=reply_type)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if status == 200:
            raise CannotRun(f"{url} did not answer as OpenID Connect asks: {error}") from None
    raise CannotRun(f"{url} answered {status}")


def _fetch(issuer: IssuerSettings, url: str, headers: dict[str, str], form: str | None) -> tuple[int, bytes]:
    deadline, content = time.monotonic() + SECONDS, b""
    headers = headers | {"Accept": "application/json, application/jwk-set+json"}
    if form:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
    try:
        with (
            http_client(verify=trusting(issuer.ca_file), timeout=SECONDS) as client,
            client.stream("POST" if form else "GET", url, headers=headers, content=form) as response,
        ):
            for piece in response.iter_bytes():
                content += piece
                if len(content) > _MOST_BYTES or time.monotonic() > deadline:
                    raise CannotRun(f"the answer of {url} takes over {SECONDS} s, or is over 1 MB")
            return response.status_code, content
    except httpx.HTTPError as error:
        raise CannotRun(f"no answer from {url}: {str(error) or type(error).__name__}") from None
