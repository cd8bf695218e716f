"""Paths and links, with one set of rules for a commit and for a folder on disk.

Names are bytes in here, as git and the file system keep them. A *real* path has no link in it; the paths
that callers use may pass through links.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, Protocol, TypeVar

from trueup.errors import CannotRun
from trueup.sources.snapshot import Unreadable

# Git's modes. Any other is a file.
FOLDER, LINK, SUBMODULE = b"40000", b"120000", b"160000"

DOCUMENTS_AND_SCHEMAS = (b".yaml", b".yml", b".json", b".avsc", b".proto")

MAX_LINK_HOPS = 40
MAX_LINKED_PATHS = 1_000_000  # a few dozen links to folders can multiply into billions of paths

OUTSIDE = Unreadable("source_unreadable", "it leads outside the source")
BROKEN = Unreadable("source_unreadable", "it is, or is behind, a link to something that does not exist")
LOOP = Unreadable("source_unreadable", "it is, or is behind, a link that leads back to itself")
IN_SUBMODULE = Unreadable("source_unreadable", "it is, or is inside, a git submodule, which is not fetched")
LFS_POINTER = Unreadable("source_unreadable", "it is a Git LFS pointer; commit the file itself")

Content = TypeVar("Content", covariant=True)


class Tree(Protocol[Content]):
    def listing(self, folder: bytes) -> Mapping[bytes, tuple[bytes, Content]]:
        """Each name in a real folder, with its mode and what identifies its content."""

    def list_ahead(self, folders: Iterable[bytes]) -> None:
        """These real folders are about to be listed, which may be quicker for many at once."""

    def link_target(self, link: bytes) -> bytes: ...


def as_text(path: bytes) -> str:
    r"""Bytes that are not UTF-8 become `\xe9`. A literal `\x` is escaped, so two names never become one."""
    return path.replace(b"\\x", b"\\x5cx").decode(errors="backslashreplace")


def as_bytes(path: str) -> bytes:
    raw = path.encode(errors="surrogateescape")
    if "\\x" not in path:
        return raw
    return re.sub(rb"\\x([0-9a-f]{2})", lambda escape: bytes([int(escape[1], 16)]), raw)


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder else name


def too_large(max_bytes: int) -> Unreadable:
    return Unreadable("limit_exceeded", f"it is larger than the limit of {max_bytes:,} bytes")


def unless_lfs_pointer(content: bytes) -> bytes | Unreadable:
    return LFS_POINTER if content.startswith(b"version https://git-lfs.github.com/spec/") else content


# The real folders that a path has passed through, from the root to where it stands.
Trail = tuple[bytes, ...]


class Layout(Generic[Content]):
    def __init__(self, tree: Tree[Content]) -> None:
        self._tree = tree
        self._trails: dict[bytes, Trail | Unreadable | None] = {b"": (b"",)}

    def find_file(self, path: bytes) -> tuple[bytes, Content] | Unreadable | None:
        """The real path and content of the file that a path names."""
        folder, _, name = posixpath.normpath(path).rpartition(b"/")
        trail = OUTSIDE if path.startswith(b"/") else self._trail(folder)
        if not isinstance(trail, tuple):
            return trail
        found = self._step(trail, name)
        if not isinstance(found, tuple):
            return found
        real, (mode, content) = found
        return None if mode == FOLDER else (real, content)

    def real_name(self, path: bytes) -> bytes:
        found = self.find_file(path)
        return found[0] if isinstance(found, tuple) else path

    def find_folder(self, path: bytes) -> bytes | Unreadable | None:
        trail = self._trail(path)
        return trail[-1] if isinstance(trail, tuple) else trail

    def look_ahead(self, paths: Iterable[bytes]) -> None:
        """These files are about to be looked for."""
        trails = map(self._trail, {posixpath.normpath(path).rpartition(b"/")[0] for path in paths})
        self._tree.list_ahead(trail[-1] for trail in trails if isinstance(trail, tuple))

    def walk(self, under: bytes = b"") -> Iterator[tuple[bytes, bool]]:
        """Each path outside hidden folders, and whether it is a link or submodule that cannot be followed."""
        start = self._trail(under)
        pending: list[tuple[bytes, Trail]] = [(under, start)] if isinstance(start, tuple) else []
        linked = 0
        while pending:
            folder, trail = pending.pop()
            listing, already_pending = self._tree.listing(trail[-1]), len(pending)
            if folder != trail[-1] and (linked := linked + len(listing)) > MAX_LINKED_PATHS:
                raise CannotRun(f"links in the source lead to over {MAX_LINKED_PATHS:,} paths, the limit")
            for name, (mode, _) in listing.items():
                if mode not in (FOLDER, LINK, SUBMODULE):
                    yield join(folder, name), False
                    continue
                found = self._step(trail, name)
                if isinstance(found, tuple) and found[1][0] != FOLDER:
                    yield join(folder, name), False
                elif name.startswith(b"."):
                    continue  # a hidden folder, or a dangling link such as the lock file of Emacs
                elif isinstance(found, tuple):
                    pending.append((join(folder, name), (*trail, found[0])))
                else:
                    yield join(folder, name), True
            self._tree.list_ahead(trail[-1] for _, trail in pending[already_pending:])

    def entry(self, real: bytes) -> tuple[bytes, Content] | None:
        """The mode and content at a real path other than the root."""
        folder, found = b"", None
        for name in real.split(b"/"):
            if folder and (found is None or found[0] != FOLDER):
                return None
            found = self._tree.listing(folder).get(name)
            folder = join(folder, name)
        return found

    def follow(self, link: bytes) -> bytes | Unreadable:
        """The real path that a link names. It depends on links alone, so nothing need be there."""
        real, ahead, hops = b"", link.split(b"/")[::-1], 0
        while ahead:
            name = ahead.pop()
            if name == b"..":
                if not real:
                    return OUTSIDE
                real = posixpath.dirname(real)
            elif name not in (b"", b"."):
                found = self.entry(join(real, name))
                if found is None or found[0] != LINK:
                    real = join(real, name)
                    continue
                target = self._tree.link_target(join(real, name))
                if target.startswith(b"/"):
                    return OUTSIDE
                if (hops := hops + 1) > MAX_LINK_HOPS:
                    return LOOP
                ahead += target.split(b"/")[::-1]
        return real

    def _trail(self, folder: bytes) -> Trail | Unreadable | None:
        if folder not in self._trails:
            self._trails[folder] = self._descend(folder)
        return self._trails[folder]

    def _descend(self, folder: bytes) -> Trail | Unreadable | None:
        trail: Trail = (b"",)
        for name in folder.split(b"/"):
            found = self._step(trail, name)
            if not isinstance(found, tuple):
                return found
            if found[1][0] != FOLDER:
                return None
            trail = (*trail, found[0])
        return trail

    def _step(self, trail: Trail, name: bytes) -> tuple[bytes, tuple[bytes, Content]] | Unreadable | None:
        """The real path and entry of the file or folder that `name` is, at the end of a trail."""
        if name == b"..":
            return OUTSIDE
        found = self._tree.listing(trail[-1]).get(name)
        if found is None:
            return None
        real = join(trail[-1], name)
        if found[0] == LINK:
            target = self.follow(real)
            if isinstance(target, Unreadable):
                return target
            if not target or any((passed + b"/").startswith(target + b"/") for passed in trail):
                return LOOP
            real, found = target, self.entry(target)
            if found is None:
                return BROKEN
        return IN_SUBMODULE if found[0] == SUBMODULE else (real, found)
