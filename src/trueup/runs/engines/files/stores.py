"""Where files are kept. A key is a path with slashes, inside the datasource's folder or prefix."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from trueup.errors import CannotRun
from trueup.runs.engines.model import CheckError


class Entry(NamedTuple):
    key: str
    modified: datetime
    is_folder: bool = False

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]


class Store(Protocol):
    """Opening one raises `CannotRun`, and using it `CheckError`."""

    def entry(self, key: str) -> Entry | None: ...

    def entries(self, folder: str, *, recursive: bool) -> Iterator[Entry]:
        """Yields nothing if there is no such folder."""

    def fetch(self, key: str, path: str, check_time: Callable[[], object]) -> None:
        """Make the file readable at a path on this machine."""


def checked_key(key: str) -> str:
    parts = key.split("/")
    if key.startswith("/") or ".." in parts or "\0" in key:
        raise CheckError(f"`{key}` must be a path inside the datasource, with no `..` and no slash in front")
    return "/".join(part for part in parts if part not in ("", "."))


class Folder:
    def __init__(self, path: str) -> None:
        self._root = Path(os.path.realpath(os.path.expanduser(path)))
        if os.path.isfile(self._root):
            raise CannotRun(f"{self._root} is a file; give its folder, or duckdb:///FILE for a database")
        if not os.path.isdir(self._root):
            # A URL that lacks its scheme is taken for a path, and may hold a password.
            shown = "by that name" if "@" in path or "=" in path else self._root
            raise CannotRun(f"there is no folder {shown}")

    def entry(self, key: str) -> Entry | None:
        with _reading(key):
            path = self._inside(key)
            return Entry(key, _modified(path), path.is_dir()) if path.exists() else None

    def entries(self, folder: str, *, recursive: bool) -> Iterator[Entry]:
        """A link is listed, so that none is passed over in silence, but a link to a folder is not entered."""
        with _reading(folder or "."):
            path = self._inside(folder)
            for child in list(os.scandir(path)) if path.is_dir() else ():
                key = f"{folder}/{child.name}".removeprefix("/")
                if child.is_symlink():
                    real = Path(os.path.realpath(child))
                    is_sound = real.is_relative_to(self._root) and real.exists()
                    is_folder = is_sound and real.is_dir() and not recursive
                    yield Entry(key, _modified(real if is_sound else child), is_folder)
                    continue
                try:
                    yield Entry(key, _modified(child), child.is_dir())
                except FileNotFoundError:  # its writer has just renamed it
                    continue
                if recursive and child.is_dir():
                    yield from self.entries(key, recursive=True)

    def fetch(self, key: str, path: str, check_time: Callable[[], object]) -> None:
        with _reading(key):
            real = self._inside(key)
            if not real.is_file():
                raise CheckError(f"`{key}` is not a regular file")
            real.open("rb").close()  # to tell a lack of permission from a damaged file
            os.symlink(real, path)

    def _inside(self, key: str) -> Path:
        path = Path(os.path.realpath(self._root / checked_key(key)))
        if not path.is_relative_to(self._root):
            raise CheckError(f"`{key}` is a link that leads out of the datasource's folder")
        return path


def _modified(path: Path | os.DirEntry[str]) -> datetime:
    return datetime.fromtimestamp(path.stat(follow_symlinks=False).st_mtime, UTC)


@contextmanager
def _reading(key: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CheckError(f"cannot read `{key}`: {error.strerror}") from None
