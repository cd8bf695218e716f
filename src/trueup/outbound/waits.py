"""How long a server asks its client to wait."""

import re
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx

_SECONDS = re.compile(r"\s*[0-9]{1,12}(\.[0-9]+)?\s*")


def wait_asked_for(headers: "httpx.Headers") -> float:
    """The seconds that a refusal asks us to wait, or 0. A time is read by the server's own clock."""
    now, reset = _http_date(headers.get("date", "")) or time.time(), headers.get("x-ratelimit-reset", "")
    # GitHub sends the time of the reset with every reply, whether or not any calls are left.
    is_spent = headers.get("x-ratelimit-remaining") == "0" and _SECONDS.fullmatch(reset)
    return retry_after(headers.get("retry-after", ""), now) or (max(0, float(reset) - now) if is_spent else 0)


def retry_after(header: str, now: float | None = None) -> float:
    """The seconds that a `Retry-After` header asks for, as a number or a date. 0 if it is neither."""
    return float(header) if _SECONDS.fullmatch(header) else max(0, _http_date(header) - (now or time.time()))


def _http_date(text: str) -> float:
    from email.utils import mktime_tz, parsedate_tz

    try:
        return mktime_tz(date) if (date := parsedate_tz(text)) else 0
    except (ValueError, OverflowError):
        return 0
