"""Errors that no document is to blame for, and the filter that keeps passwords out of messages."""

import os
import re

# One slash is enough: a URL that was taken for a path has lost the other. The lengths keep the search linear.
_SECRETS = re.compile(
    r"""
      (?P<user> \w:/{1,2} [^\s/:\[]{0,256} : ) (?: (?![0-9]+[/:\s]|\s|\*\*\*@) .{1,4096} | \S{1,4096} ) (?=@)
    | (?P<http> https?:/{1,2} ) [^\s/:]{1,4096} (?=@[^\s/:]{1,256}(?::[0-9]+)?(?![^\s/]))
    | (?P<key> (?: [?&;] \w{0,32} (?:password|secret|token|key) | \bpassword ) = ) .+
    """,
    re.VERBOSE | re.IGNORECASE,
)


def redacted(text: str) -> str:
    """Without the credentials of any URL in it: the last defence, for text that quotes what was typed."""
    return _SECRETS.sub(lambda found: f"{found['user'] or found['http'] or found['key']}***", text)


class CannotRun(Exception):
    """Usage, git, the database or the network stood in the way.

    The message is one line that names the cause and holds no secret: it is shown, logged and stored as is.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(redacted(message))


class TemporaryError(CannotRun):
    """The same work may succeed later, though not before `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class PermanentError(CannotRun):
    """The same work would fail again, so it is not retried."""


def without_errno(error: Exception) -> str:
    """The number that Python puts before the system's own words tells a person nothing."""
    return re.sub(r"^\[Errno -?\d+\] ", "", str(error))


def require_file(path: str, setting: str) -> None:
    """To be called before any message quotes the path: one that leads nowhere may be the secret itself."""
    try:
        os.stat(os.path.expanduser(path))
    except (OSError, ValueError) as error:
        raise CannotRun(
            f"cannot read the file that `{setting}` names: {getattr(error, 'strerror', error)} "
            "(the value is not shown, in case it is a secret and not a path)"
        ) from None
