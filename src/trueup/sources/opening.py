"""From what a user typed to a source. Git's modules load late, so that a folder does not pay for them."""

import os
import posixpath
import re
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from trueup.errors import CannotRun
from trueup.sources.address import SourceAddress
from trueup.sources.files import FolderSnapshot
from trueup.sources.folder import FolderSource
from trueup.sources.repositories import enclosing_repository, is_git_folder
from trueup.sources.snapshot import Snapshot, Source

__all__ = ["SourceAddress", "commit_named", "commit_snapshot", "folder_snapshot", "open_source"]

# Git's own rule: a colon before the first slash makes a URL, as in `https://host/x` and `host:x`.
_URL = re.compile(r"[^/]+:")


def open_source(address: SourceAddress, cache_dir: Path) -> Source:
    """Commits for a URL, a bare repository or a path with a ref; else the files on disk. Fetches nothing."""
    if not address.url.strip():
        raise CannotRun("the source is empty: give a URL or a folder")
    if address.ref and address.semver:
        raise CannotRun("a source takes a ref or a semver range, not both")
    address = replace(address, path=_inner_path(address.path))
    if _URL.match(address.url) and not os.path.isdir(address.url):
        return _git_source(address, cache_dir)

    folder = Path(os.path.abspath(os.path.expanduser(address.url)))
    if address.ref or address.semver or is_git_folder(folder):
        repository, inner = enclosing_repository(folder) or (folder, "")
        path = _inner_path(f"{inner}/{address.path}")
        return _git_source(replace(address, url=str(repository), path=path), cache_dir)
    if address.needs_signature:
        raise CannotRun(f"{folder} is read as files on disk, which have no signature: give a ref")
    return FolderSource(folder, address.path, address.timeout)


def commit_named(source: Source, revision: str) -> str:
    with source.snapshot(revision) as snapshot:
        assert snapshot.commit  # a folder refuses every revision
        return snapshot.commit.id


def folder_snapshot(folder: Path) -> Snapshot:
    """The files as they are now, with no wait for quiet."""
    return FolderSnapshot(Path(os.path.abspath(folder)))


def commit_snapshot(folder: Path, ref: str) -> AbstractContextManager[Snapshot | None]:
    """That folder of the local repository around it, at `ref`; None if it did not exist there."""
    from trueup.sources.git.local import folder_at

    return folder_at(Path(os.path.abspath(folder)), ref)


def _git_source(address: SourceAddress, cache_dir: Path) -> Source:
    from trueup.sources.git.source import GitSource

    return GitSource(address, cache_dir.absolute())


def _inner_path(path: str) -> str:
    inner = posixpath.normpath(path.strip("/"))
    if inner.split("/")[0] == "..":
        raise CannotRun(f"the path {path!r} leads outside the source")
    return "" if inner == "." else inner
