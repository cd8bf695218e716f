"""HTTP for sinks. An error quotes neither the request nor the reply: a URL can be a secret."""

from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version

import httpx

from trueup.errors import TemporaryError, without_errno
from trueup.outbound import checked_url
from trueup.outbound.proxies import http_client
from trueup.outbound.tls import trusting
from trueup.outbound.waits import wait_asked_for

_TIMEOUT_SECONDS = 10
_REPLY_BYTES = 2000
_LONGEST_RETRY_AFTER = 3660  # GitHub's limits are by the hour


class Rejected(TemporaryError):
    """Temporary whatever the status: a wrong URL or token can be mended, and no event may be lost."""

    def __init__(self, response: httpx.Response, reply: bytes) -> None:
        wait = min(wait_asked_for(response.headers), _LONGEST_RETRY_AFTER)
        super().__init__(f"the receiver answered {response.status_code}", wait)
        self.status, self.reply = response.status_code, reply
        self.redirect = response.next_request.url if response.next_request else None


class Poster:
    def __init__(self, ca_file: str | None) -> None:
        self._ca_file = ca_file

    def post(self, url: str, body: bytes, headers: Mapping[str, str] | None = None) -> None:
        """A redirect is a failure: following it blindly could hand a token to another host."""
        try:
            with self._client.stream("POST", checked_url(url), content=body, headers=headers) as response:
                reply = next(response.iter_raw(_REPLY_BYTES), b"")
        except httpx.ConnectError as error:
            # A TLS error quotes the host, which in a mistyped URL is part of the password.
            reason = without_errno(error).partition(", certificate is not valid for")[0]
            raise TemporaryError(f"cannot connect: {reason}") from None
        except httpx.TimeoutException:
            raise TemporaryError(f"no answer in {_TIMEOUT_SECONDS} s") from None
        except (httpx.HTTPError, UnicodeError) as error:
            raise TemporaryError(f"the request failed: {type(error).__name__}") from None
        if not response.is_success:
            raise Rejected(response, reply)

    @cached_property
    def _client(self) -> httpx.Client:
        headers = {
            "user-agent": f"trueup/{version('trueup')}",
            "content-type": "application/json",
            "accept-encoding": "identity",
        }
        return http_client(verify=trusting(self._ca_file), headers=headers, timeout=_TIMEOUT_SECONDS)
