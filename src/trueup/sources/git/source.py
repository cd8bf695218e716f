"""A git repository as a source."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from trueup.errors import CannotRun
from trueup.sources.address import SourceAddress, spell_location
from trueup.sources.git.cache import Cache
from trueup.sources.git.commits import CommitSnapshot
from trueup.sources.git.fetching import Fetcher
from trueup.sources.git.objects import Damaged, Objects
from trueup.sources.git.refs import SemverRange, checked_ref
from trueup.sources.git.remote import Remote
from trueup.sources.git.signatures import Verifier
from trueup.sources.git.trees import find_commit, find_subtree
from trueup.sources.layout import as_text
from trueup.sources.repositories import git_folder, shared_git_folder
from trueup.sources.snapshot import Snapshot


class GitSource:
    def __init__(self, address: SourceAddress, cache_dir: Path) -> None:
        self._path = address.path
        self._wanted = SemverRange(address.semver) if address.semver else checked_ref(address.ref or "HEAD")
        self._remote = Remote(address)
        self._cache = Cache(cache_dir, self._remote, address.timeout, address.first_fetch_timeout)
        self._fetcher = Fetcher(self._remote, self._cache, address.first_fetch_timeout)
        self._verifier = Verifier(address) if address.needs_signature else None
        self._last: tuple[str, CommitSnapshot] | None = None  # so that an idle pass reads no object
        self.location = as_text(os.fsencode(spell_location(self._remote.url, address.path)))

    @contextmanager
    def snapshot(self, revision: str | None = None) -> Iterator[Snapshot]:
        wanted = self._wanted if revision is None else checked_ref(revision)
        self._cache.git.stop_if_interrupted()
        with self._cache.reading(), closing(self._cache.objects()) as objects:
            try:
                snapshot = self._take(wanted, objects)
            except Damaged:
                objects.close()
                snapshot = self._take(wanted, objects)
            yield snapshot

    def watched_folders(self) -> list[str]:
        if self._remote.local_path is None:
            return []
        folder, shared = git_folder(self._remote.local_path), shared_git_folder(self._remote.local_path)
        # The logs show HEAD moving; watching the whole folder would take in every object too.
        return [
            str(place) for place in (shared / "refs", shared / "reftable", folder / "logs") if place.is_dir()
        ]

    def interrupt(self) -> None:
        self._cache.git.interrupt()

    def _take(self, wanted: str | SemverRange, objects: Objects) -> CommitSnapshot:
        try:
            with self._cache.fetching():
                object_id = self._fetcher.fetch(wanted)
        except OSError as error:
            raise self._cache.unusable(error) from None
        last = self._last
        if last is None or last[0] != object_id:
            last = self._last = (object_id, self._describe(object_id, objects))
        snapshot = replace(last[1], objects=objects)
        if self._verifier:
            self._verifier.verify(objects, snapshot.commit.id)
        return snapshot

    def _describe(self, object_id: str, objects: Objects) -> CommitSnapshot:
        found = find_commit(objects, object_id)
        if found is None:
            objects.content(object_id)  # raises if the cache is to blame
            raise CannotRun(f"the ref of {self.location} names a file or a folder, not a commit")
        commit, tree = found
        path = os.fsencode(self._path)
        subtree = find_subtree(objects, tree, path)
        if subtree is None:
            raise CannotRun(f"{self._remote.url} has no folder {self._path!r} at commit {commit.id[:12]}")
        return CommitSnapshot(objects, self._cache.link_index, self._root_name(), path, commit, *subtree)

    def _root_name(self) -> str:
        repository = re.sub(r"/?(\.git)?/*$", "", str(self._remote.local_path or self._remote.url))
        name = self._path.rpartition("/")[2] or re.split("[/:]", repository)[-1]
        return as_text(os.fsencode(name))
