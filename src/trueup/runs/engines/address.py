"""A server's URL in its parts, and messages without the secrets among them."""

from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from trueup.errors import CannotRun

_SECRET_WORDS = ("password", "passphrase", "secret", "token", "key")


@dataclass(frozen=True)
class Address:
    user: str
    password: str = field(repr=False)
    host: str
    port: int | None
    path: list[str]
    options: dict[str, str] = field(repr=False)

    def failure(self, error: BaseException) -> CannotRun:
        """The first line of a driver's complaint. Some quote what they were given."""
        message = str(error).strip().partition("\n")[0] or type(error).__name__
        secrets = [value for key, value in self.options.items() if key.lower().endswith(_SECRET_WORDS)]
        for secret in filter(None, (self.password, *secrets)):
            message = message.replace(secret, "***")
        return CannotRun(message)


def parse_address(url: str) -> Address:
    try:
        parts = urlsplit(url)
        port = parts.port
        # A slash in a password ends the host early, and what comes after it would be quoted as a name.
        if parts.fragment or "@" in parts.path + parts.query:
            raise ValueError
    except ValueError:
        raise CannotRun("its URL is malformed; percent-encode any of @ / ? # [ ] in a password") from None
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    path = [unquote(part) for part in parts.path.split("/") if part]
    return Address(user, password, unquote(parts.hostname or ""), port, path, dict(parse_qsl(parts.query)))
