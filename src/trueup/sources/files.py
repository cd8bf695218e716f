"""A snapshot of files on disk.

Nothing holds a disk still, so each folder is listed once, with a stamp for each file, and a file whose
stamp has changed by the time it is read ends the snapshot.
"""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from trueup.errors import CannotRun
from trueup.sources.layout import (
    FOLDER,
    LINK,
    SUBMODULE,
    Layout,
    as_bytes,
    as_text,
    join,
    too_large,
    unless_lfs_pointer,
)
from trueup.sources.repositories import unfetched_submodules
from trueup.sources.snapshot import Commit, Edit, Snapshot, SourceChanged, Timeline, Unreadable

FILE, SPECIAL = b"100644", b"special"
NOT_A_FILE = Unreadable("source_unreadable", "it is a pipe, socket or device, not a file")
NO_PERMISSION = Unreadable("source_unreadable", "permission to read it is denied")

# Far past the limit on any document or schema, so such a file is refused whatever it holds.
MAX_HASHED_BYTES = 32_000_000

Stamp = tuple[int, int, int, int]  # size, inode, and the times of the last write and of the last change
Listing = dict[bytes, tuple[bytes, Stamp]]
Hashes = dict[bytes, tuple[Stamp, str]]

_NO_STAMP = (0, 0, 0, 0)
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ESTALE)


class Disk:
    """A folder's tree, listed as it is asked for and then remembered."""

    def __init__(self, root: bytes) -> None:
        self.root = root
        self._first_look = time.time_ns()
        self.submodules = unfetched_submodules(Path(os.fsdecode(root)))
        self.listings: dict[bytes, Listing] = {}
        self.targets: dict[bytes, bytes] = {}
        self.last_entry_change = 0  # when a name last came or went in a listed folder, in nanoseconds

    def listing(self, folder: bytes) -> Listing:
        if folder not in self.listings:
            try:
                self.listings[folder] = self._list(join(self.root, folder))
            except OSError as error:
                raise self._failure(folder, error) from None
        return self.listings[folder]

    def list_ahead(self, folders: Iterable[bytes]) -> None:
        """Nothing to do: a disk lists many folders no faster than one by one."""

    def is_as_listed(self) -> bool:
        """Whether all that was listed is still so. If it is, this counts as a first look again."""
        now = time.time_ns()
        try:
            is_same = all(self._list(join(self.root, it)) == listing for it, listing in self.listings.items())
        except OSError:
            return False
        if is_same:
            self._first_look = now
        return is_same

    def link_target(self, link: bytes) -> bytes:
        if link not in self.targets:
            place = join(self.root, link)
            try:
                target = os.readlink(place)
            except OSError as error:
                raise self._failure(link, error) from None
            if target.startswith(b"/"):  # on a disk, an absolute link may well stay inside the source
                target = os.path.relpath(os.path.realpath(target), os.path.dirname(place))
            self.targets[link] = target
        return self.targets[link]

    def content(self, real: bytes, stamp: Stamp) -> bytes | Unreadable:
        folder, _, name = real.rpartition(b"/")
        if self.listings[folder][name][0] == SPECIAL:
            return NOT_A_FILE
        # A hidden folder is listed late, and apart in each worker: all must agree on what it held.
        if self._first_look < stamp[3] <= time.time_ns():
            raise self._changed(real)
        try:
            descriptor = os.open(join(self.root, real), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            with open(descriptor, "rb") as file:
                content = file.read(stamp[0])
                unchanged = _stamp(os.fstat(descriptor)) == stamp
        except PermissionError:
            return NO_PERMISSION
        except OSError as error:
            raise self._failure(real, error) from None
        if not unchanged:
            raise self._changed(real)
        return content

    def _list(self, place: bytes) -> Listing:
        listing: Listing = {}
        with os.scandir(place) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    listing[entry.name] = (SUBMODULE if entry.path in self.submodules else FOLDER, _NO_STAMP)
                    continue
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue  # the folder's own time, taken below, shows that it has just gone
                mode = FILE if stat.S_ISREG(status.st_mode) else LINK if entry.is_symlink() else SPECIAL
                listing[entry.name] = (mode, _stamp(status))
        self.last_entry_change = max(self.last_entry_change, os.stat(place).st_ctime_ns)
        return listing

    def _failure(self, real: bytes, error: OSError) -> CannotRun:
        if error.errno in _GONE:
            return self._changed(real)
        return CannotRun(f"cannot read {as_text(join(self.root, real))!r}: {error.strerror}")

    def _changed(self, real: bytes) -> SourceChanged:
        return SourceChanged(f"{as_text(join(self.root, real))!r} changed while it was being read")


class FolderSnapshot:
    commit: Commit | None = None

    def __init__(self, folder: Path, known_hashes: Hashes | None = None) -> None:
        try:
            root = os.path.realpath(os.fsencode(folder), strict=True)
            self.disk = Disk(root)
        except OSError as error:
            raise CannotRun(f"cannot read the folder {_shown(folder)}: {error.strerror}") from None
        if not os.path.isdir(root):
            raise CannotRun(f"{_shown(folder)} is not a folder")
        self.root_name = as_text(os.fsencode(folder.name))
        self._layout = Layout(self.disk)
        self._hashes = {} if known_hashes is None else known_hashes

    def __getstate__(self) -> dict[str, Any]:
        return {"root_name": self.root_name, "disk": self.disk, "_layout": self._layout, "_hashes": {}}

    @cached_property
    def has_exact_stamps(self) -> bool:
        """Whether a stamp shows every change. On a file system that counts whole seconds, it does not."""
        entries = (entry for listing in self.disk.listings.values() for entry in listing.values())
        return all(stamp[3] % 1_000_000_000 for mode, stamp in entries if mode == FILE)

    @cached_property
    def _walked(self) -> dict[str, bool]:
        return {as_text(path): opaque for path, opaque in self._layout.walk()}

    def paths(self) -> Iterable[str]:
        return self._walked.keys()

    def paths_under(self, folder: str) -> Iterable[str]:
        return (as_text(path) for path, _ in self._layout.walk(as_bytes(folder)))

    def opaque_paths(self) -> set[str]:
        return {path for path, opaque in self._walked.items() if opaque}

    def changed_since(self, commit: str) -> set[str] | None:
        return None

    def history(self, paths: Iterable[str], since: str) -> Iterator[Snapshot]:
        return iter(())

    def timeline(self, since: str | None) -> Timeline:
        return Timeline()

    def real_name(self, path: str) -> str:
        return as_text(self._layout.real_name(as_bytes(path)))

    def edits(self, paths: Iterable[str], since: str) -> list[Edit]:
        return []

    def added_by(self, edit: Edit, since: str) -> list[str]:
        return []

    def at(self, commit: str) -> None:
        return None

    def fingerprints(self, paths: Iterable[str]) -> dict[str, str]:
        return {
            path: found.reason if isinstance(found, Unreadable) else self._hash(*found)
            for path in paths
            if (found := self._layout.find_file(as_bytes(path))) is not None
        }

    def read(self, paths: Iterable[str], max_bytes: int) -> Iterator[tuple[str, bytes | Unreadable | None]]:
        for path in paths:
            found = self._layout.find_file(as_bytes(path))
            if not isinstance(found, tuple):
                yield path, found
            elif found[1][0] > max_bytes:
                yield path, too_large(max_bytes)
            else:
                content = self.disk.content(*found)
                yield path, unless_lfs_pointer(content) if isinstance(content, bytes) else content

    def _hash(self, real: bytes, stamp: Stamp) -> str:
        known = self._hashes.get(real)
        if known and known[0] == stamp:
            return known[1]
        size, _, written, changed = stamp
        if size > MAX_HASHED_BYTES:
            return f"{size} bytes at {written}"
        content = self.disk.content(real, stamp)
        if isinstance(content, Unreadable):
            return content.reason
        # As git names a blob, so that a working tree can be compared with a commit without reading that.
        digest = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
        if changed % 1_000_000_000:  # see `has_exact_stamps`
            self._hashes[real] = (stamp, digest)
        return digest


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _shown(folder: Path) -> str:
    return repr(as_text(os.fsencode(folder)))
