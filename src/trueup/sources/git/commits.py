"""A snapshot of one folder of one commit."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

from trueup.batches import batched
from trueup.sources.git.changes import LinkIndex, Steps, changed_files, with_linked_paths
from trueup.sources.git.edits import Edits
from trueup.sources.git.objects import BATCH, Objects
from trueup.sources.git.timeline import read_timeline
from trueup.sources.git.trees import GitTree, find_commit, find_subtree, parents_of
from trueup.sources.layout import Layout, as_bytes, as_text, join, too_large, unless_lfs_pointer
from trueup.sources.snapshot import Commit, Edit, Timeline, Unreadable

FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass
class CommitSnapshot:
    objects: Objects
    link_index: LinkIndex
    root_name: str
    path: bytes  # of the source's root in the repository, as it was asked for
    commit: Commit
    real_path: bytes
    tree: str

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _layout(self) -> Layout[bytes]:
        return Layout(GitTree(self.objects, self.tree))

    @cached_property
    def _walked(self) -> dict[str, bool]:
        # A full reading is the time to pay for the index, so that the next commit does not.
        self.link_index.links(self.objects, self.tree, self._layout, same_as=self.tree)
        return {as_text(path): opaque for path, opaque in self._layout.walk()}

    @cached_property
    def _steps_since(self) -> dict[str, Steps]:
        return {}

    @cached_property
    def _earlier(self) -> dict[str, "CommitSnapshot | None"]:
        return {}

    @cached_property
    def _timelines(self) -> dict[str | None, Timeline]:
        return {}

    @cached_property
    def _edits_since(self) -> dict[str, Edits | None]:
        return {}

    @cached_property
    def _parents(self) -> tuple[str, ...]:
        return parents_of(self.objects, self.commit.id)

    def paths(self) -> Iterable[str]:
        return self._walked.keys()

    def paths_under(self, folder: str) -> Iterable[str]:
        return (as_text(path) for path, _ in self._layout.walk(as_bytes(folder)))

    def opaque_paths(self) -> set[str]:
        return {path for path, opaque in self._walked.items() if opaque}

    def changed_since(self, commit: str) -> set[str] | None:
        old = self if commit == self.commit.id else self.at(commit)
        if old is None:
            return None
        if old.tree == self.tree:
            return set()
        changed = changed_files(self.objects, old.tree, self.tree)
        if changed is not None:
            links = self.link_index.links(self.objects, self.tree, self._layout, same_as=old.tree)
            changed = with_linked_paths(changed, links, old._layout, self._layout)
        return None if changed is None else set(map(as_text, changed))

    def fingerprints(self, paths: Iterable[str]) -> dict[str, str]:
        return {
            path: found.reason if isinstance(found, Unreadable) else found[1].hex()
            for path in paths
            if (found := self._layout.find_file(as_bytes(path))) is not None
        }

    def read(self, paths: Iterable[str], max_bytes: int) -> Iterator[tuple[str, bytes | Unreadable | None]]:
        for chunk in batched(paths, BATCH):
            if len(chunk) > 1:
                self._layout.look_ahead(map(as_bytes, chunk))
            batch = [(path, self._layout.find_file(as_bytes(path))) for path in chunk]
            ids = [found[1].hex() for _, found in batch if isinstance(found, tuple)]
            contents = iter(self.objects.contents(ids, max_bytes))
            for path, found in batch:
                if not isinstance(found, tuple):
                    yield path, found
                elif (content := next(contents)) is None:
                    yield path, too_large(max_bytes)
                else:
                    yield path, unless_lfs_pointer(content)

    def history(self, paths: Sequence[str], since: str) -> Iterator["CommitSnapshot"]:
        touching = {
            commit for path in paths for commit in self._commits_that_may_change(as_bytes(path), since)
        }
        if not touching:
            return
        candidates = [commit for commit in self._steps_since[since].commits if commit in touching]
        start = self.at(since)
        previous = start.fingerprints(paths) if start else {}
        for step in filter(None, map(self.at, candidates)):
            fingerprint = step.fingerprints(paths)
            if fingerprint != previous:
                yield step
            previous = fingerprint

    def timeline(self, since: str | None) -> Timeline:
        if self._parents == (since,) or since == self.commit.id:  # git need not be run
            return Timeline([] if since == self.commit.id else [self.commit.id])
        if since and not (FULL_ID.fullmatch(since) and find_commit(self.objects, since)):
            return Timeline()
        if since not in self._timelines:
            self._timelines[since] = read_timeline(self.objects, self.real_path, since, self.commit.id)
        return self._timelines[since]

    def real_name(self, path: str) -> str:
        return as_text(self._layout.real_name(as_bytes(path)))

    def edits(self, paths: Sequence[str], since: str) -> list[Edit]:
        if self._parents == (since,):  # as after most pushes, so git need not be run
            before = self.at(since)
            differs = self.fingerprints(paths) != (before.fingerprints(paths) if before else {})
            return [Edit(self.commit.id, self._parents)] if differs else []
        edits = self._edits(since)
        found = {edit for path in paths for edit in edits.by_path.get(self._real(path), ())} if edits else ()
        return [edit for _, edit in sorted(found, key=itemgetter(0))]

    def added_by(self, edit: Edit, since: str) -> list[str]:
        if edit.commit == self.commit.id or not (edits := self._edits(since)):
            return []
        root = join(self.real_path, b"") if self.real_path else b""
        again = (path for path in edits.added[edit.commit] if edits.by_path[path][0][1] != edit)
        return [as_text(path.removeprefix(root)) for path in again if path.startswith(root)]

    def _edits(self, since: str) -> Edits | None:
        if since not in self._edits_since:
            is_known = FULL_ID.fullmatch(since) and find_commit(self.objects, since)
            self._edits_since[since] = Edits(self.objects, since, self.commit.id) if is_known else None
        return self._edits_since[since]

    def _real(self, path: str) -> bytes:
        return join(self.real_path, self._layout.real_name(as_bytes(path)))

    def _commits_that_may_change(self, path: bytes, since: str) -> list[str]:
        if since not in self._steps_since:
            if since == self.commit.id or not (FULL_ID.fullmatch(since) and find_commit(self.objects, since)):
                return []
            self._steps_since[since] = Steps(self.objects, since, self.commit.id)
        steps = self._steps_since[since]
        found = self._layout.find_file(path)
        if steps.has_rerouting or not isinstance(found, tuple):
            return steps.commits
        return steps.commits_by_path.get(join(self.real_path, found[0]), [])

    def at(self, commit_id: str) -> "CommitSnapshot | None":
        """The same folder in another commit. A few are cached, as one file after another asks for them."""
        if commit_id not in self._earlier:
            if len(self._earlier) >= 32:
                self._earlier.clear()
            found = find_commit(self.objects, commit_id) if FULL_ID.fullmatch(commit_id) else None
            folder = found and find_subtree(self.objects, found[1], self.path)
            self._earlier[commit_id] = (
                replace(self, commit=found[0], real_path=folder[0], tree=folder[1])
                if found and folder
                else None
            )
        return self._earlier[commit_id]
