"""A server's URL in its parts, and messages without the secrets among them."""

from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from trueup.errors import CannotRun, require_file

_SECRET_WORDS = ("password", "passphrase", "secret", "token", "key", "pwd", "base64")
_FILE_OPTIONS = frozenset(("private_key_file", "credentials_path"))
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Address:
    user: str
    password: str = field(repr=False)
    host: str
    port: int | None
    path: list[str]
    options: dict[str, str] = field(repr=False)

    @property
    def is_local(self) -> bool:
        """Nobody can listen in on loopback, so TLS is not the default there."""
        return self.host in ("localhost", "127.0.0.1", "::1")

    def allow_options(self, *names: str) -> None:
        """Refuses any other, since a misspelt option may have been meant as a guard.

        The message does not quote it: it may be part of a password. A missing key file is refused too.
        """
        if self.options.keys() - names:
            raise CannotRun(f"its URL has an option that is none of {', '.join(names)}")
        for name in sorted(self.options.keys() & _FILE_OPTIONS):
            require_file(self.options[name], name)

    def flag(self, name: str, *, default: bool) -> bool:
        value = _TRUTHS.get(self.options.get(name, str(default)).lower())
        if value is None:
            raise CannotRun(f"`{name}` in its URL must be true or false")
        return value

    def failure(self, error: BaseException) -> CannotRun:
        """The first line of a driver's complaint. Some quote what they were given."""
        message = str(error)
        secrets = [value for key, value in self.options.items() if key.lower().endswith(_SECRET_WORDS)]
        # Line by line, since a line break may be quoted as an escape.
        for secret in filter(None, "\n".join((self.password, *secrets)).splitlines()):
            message = message.replace(secret, "***")
        return CannotRun(message.strip().partition("\n")[0] or type(error).__name__)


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
