"""What `trueup login` keeps: one file for each server, which only its owner can read."""

import fcntl
import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import msgspec
from msgspec import Struct, json

from trueup.errors import CannotRun
from trueup.identities.logins import Login

_SECONDS_AHEAD = 60


class SavedLogin(Struct):
    url: str
    token: str
    refresh_token: str | None
    refresh_at: float
    expires_at: float

    def needs_refreshing(self) -> bool:
        return bool(self.refresh_token) and self.refresh_at <= time.time()


def load(url: str) -> SavedLogin | None:
    file = _file(url)
    try:
        return json.decode(file.read_bytes(), type=SavedLogin)
    except (FileNotFoundError, NotADirectoryError, PermissionError):  # a container's user may have no home
        return None
    except (msgspec.DecodeError, UnicodeError):
        raise CannotRun(f"{file} is damaged; run `trueup login --url {url}` again") from None


def save(url: str, login: Login, earlier: SavedLogin | None = None) -> SavedLogin:
    """A provider need not replace a refresh token when it is used."""
    expires_at = time.time() + login.seconds_left
    refresh_at = expires_at - min(_SECONDS_AHEAD, login.seconds_left / 2)
    refresh_token = login.refresh_token or (earlier.refresh_token if earlier else None)
    saved = SavedLogin(url, login.token, refresh_token, refresh_at, expires_at)
    with tempfile.NamedTemporaryFile(dir=_prepared_folder(), delete=False) as file:  # its mode is 0600
        file.write(json.encode(saved))
    os.replace(file.name, _file(url))
    return saved


def forget(url: str) -> None:
    _file(url).unlink(missing_ok=True)


@contextmanager
def locked(url: str) -> Iterator[None]:
    """A provider may end a sign-in whose refresh token is used twice, so commands take turns."""
    _prepared_folder()
    with _file(url).with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _prepared_folder() -> Path:
    (folder := _folder()).mkdir(0o700, parents=True, exist_ok=True)
    return folder


def _folder() -> Path:
    return Path(click.get_app_dir("trueup"), "logins")


def _file(url: str) -> Path:
    return _folder() / f"{hashlib.sha256(url.encode()).hexdigest()[:32]}.json"
