"""Checks of URLs and tokens, for every HTTP client. No refusal quotes one: either can be a secret."""

import os
import re
from typing import TYPE_CHECKING

from trueup.errors import CannotRun

# Git's fetches use this module too, and should not pay for loading httpx.
if TYPE_CHECKING:
    import httpx

HOW_TO_ESCAPE = "in a password or a path, write @ as %40, / as %2F, ? as %3F and # as %23"

_AUTHORITY_AND_REST = re.compile(r"(?:[\w+.-]+://)?([^/?#]*)(.*)", re.DOTALL)
_PROXY = re.compile(r"((https?|socks\w*)://)?([^/?#\s]*@)?(\[[\w:.%]+\]|[\w.-]+)(:[0-9]+)?(/[^@]*)?", re.I)


def may_split_a_password(url: str) -> bool:
    """Whether an `@` after the host may be the real end of the credentials, as in https://me:12/ab@host.

    What passes for the host and the path would then be parts of a secret.
    """
    authority, rest = _AUTHORITY_AND_REST.findall(url)[0]
    return "@" in rest and (":" in authority or "." not in authority)


def check_proxies() -> None:
    """Libraries quote a proxy's URL when they cannot read it."""
    for name, value in os.environ.items():
        if (
            name.lower() in ("http_proxy", "https_proxy", "all_proxy")
            and value
            and not _PROXY.fullmatch(value)
        ):
            raise CannotRun(f"{name} must be a URL such as http://HOST:PORT; {HOW_TO_ESCAPE}")


def http_url(text: str) -> "httpx.URL | None":
    """For a client whose messages name the host. Raises `CannotRun` if its proxy's URL is malformed."""
    check_proxies()
    return None if may_split_a_password(text.strip()) else _parsed(text)


def bearer_header(token: str) -> dict[str, str] | None:
    token = token.strip()
    return {"Authorization": f"Bearer {token}"} if token and token.isascii() and token.isprintable() else None


def checked_url(url: str) -> "httpx.URL":
    """For a client whose messages show no part of it."""
    if not (parsed := _parsed(url)):
        raise CannotRun("the `url` must be an http or https URL")
    return parsed


def public_url(text: str) -> str:
    """For a client that shows and stores all of it."""
    url = http_url(text)
    if url and not (url.userinfo or url.query or url.fragment):
        return str(url)
    raise CannotRun("must be an http or https URL, with no user, password or query in it")


def is_private_channel(text: str) -> bool:
    """Whether nobody on the way can read or change what is sent: it is https, or stays on this machine."""
    from ipaddress import ip_address

    if not (url := _parsed(text)):
        return False
    try:
        return url.scheme == "https" or url.host == "localhost" or ip_address(url.host).is_loopback
    except ValueError:
        return False


def header_secret(secret: str) -> str:
    """A library that is given any other text quotes it in its error."""
    if not bearer_header(secret):
        raise CannotRun("a token must be one line of ASCII text")
    return secret.strip()


def _parsed(text: str) -> "httpx.URL | None":
    import httpx

    try:
        url = httpx.URL(text.strip())
    except (httpx.InvalidURL, UnicodeError):
        return None
    return url if url.scheme in ("http", "https") and url.host else None
