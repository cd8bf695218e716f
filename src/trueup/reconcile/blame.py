"""Which commit set each field of a resource: `git blame`, by meaning instead of by line."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from trueup.documents.problems import Refused
from trueup.planning.discovery import Discovery
from trueup.planning.files import File
from trueup.planning.model import Fields
from trueup.reconcile.reading import Reader, load_manifest
from trueup.sources.snapshot import Commit, Edit, Snapshot

# Past so many files read at earlier commits, a pass names nobody rather than take longer.
MOST_READINGS = 2_000

FieldKey = tuple[str, str]
FieldsAt = Callable[[str], Fields | None]  # at a commit; None if they cannot be made out there

_ABSENT = object()  # a field that is set to null is not that of a check which is not there


class FieldOrigin(NamedTuple):
    edit: Edit | None  # None if it cannot be told
    is_certain: bool = True  # if not, the edit mended a file that may have had the value already


def last_edit(snapshot: Snapshot, paths: Sequence[str], since: str) -> Commit | None:
    """The newest commit that changed any of `paths`, if they all have one author."""
    commits = (
        at.commit if (at := snapshot.at(edit.commit)) else None for edit in snapshot.edits(paths, since)
    )
    return by_one_author(commits)


def by_one_author(commits: Iterable[Commit | None]) -> Commit | None:
    """The first commit, unless one is unknown or they differ in their author."""
    first = None
    for commit in commits:
        first = first or commit
        if commit is None or first is None or commit.author != first.author:
            return None
    return first


def are_same(snapshot: Snapshot, paths: Sequence[str], one: str, other: str) -> bool:
    """Whether `paths` have the same content at two commits."""
    if one == other:
        return True
    snapshots = snapshot.at(one), snapshot.at(other)
    first, second = (each.fingerprints(paths) if each else {} for each in snapshots)
    return first == second


def only_edit(snapshot: Snapshot, paths: Sequence[str], since: str) -> Commit | None:
    """The commit that alone accounts for all that differs in `paths`, if there is one."""
    match snapshot.edits(paths, since):
        case [Edit(id_, [parent])] if (
            snapshot.commit
            and are_same(snapshot, paths, parent, since)
            and are_same(snapshot, paths, id_, snapshot.commit.id)
        ):
            return at.commit if (at := snapshot.at(id_)) else None
    return None


def origins(
    edits: Sequence[Edit], keys: Collection[FieldKey], final: Fields, fields_at: FieldsAt, *, stays: bool
) -> dict[FieldKey, FieldOrigin]:
    """For each key, the newest edit that gave it its final value. One that no edit accounts for is left out.

    `stays`: the resource is there before and after the edits. Where it is missing in between, it may have
    passed through a file that we do not know, and been changed there.
    """
    found: dict[FieldKey, FieldOrigin] = {}
    for edit in edits:
        if not (wanted := [key for key in keys if key not in found]):
            break
        after, *befores = map(fields_at, (edit.commit, *edit.parents))
        for key in wanted:
            value = final.get(key, _ABSENT)
            if after is None or (stays and {} in (after, *befores)):
                found[key] = FieldOrigin(None)
            elif after.get(key, _ABSENT) == value and all(
                before is None or before.get(key, _ABSENT) != value for before in befores
            ):
                found[key] = FieldOrigin(edit, is_certain=None not in befores)
    return found


class EarlierFiles:
    """Documents as they read at other commits, each with the manifest of its commit."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._files: dict[tuple[str, str], File] = {}
        self._readers: dict[str, Reader | None] = {}

    def read(self, commit: str, paths: Sequence[str]) -> list[File] | None:
        """The files at that commit, an absent one as empty. None if they cannot be read."""
        if unread := [path for path in paths if (commit, path) not in self._files]:
            if len(self._files) >= MOST_READINGS or (reader := self.reader_at(commit)) is None:
                return None
            present = reader.read_here(list(reader.snapshot.fingerprints(unread)))
            self._files |= {(commit, path): File(path) for path in unread}
            self._files |= {(commit, file.path): file for file in present}
        return [self._files[commit, path] for path in paths]

    def reader_at(self, commit: str) -> Reader | None:
        if commit not in self._readers:
            self._readers[commit] = self._new_reader(commit)
        return self._readers[commit]

    def _new_reader(self, commit: str) -> Reader | None:
        now = self._reader
        if (snapshot := now.snapshot.at(commit)) is None:
            return None
        try:
            manifest = load_manifest(snapshot, now.policy.env, now.discovery.manifest)
        except Refused:
            return None
        connections = {**now.connections, **{each.key: each for each in manifest.connections}}
        discovery = Discovery(manifest, snapshot.root_name)
        return replace(now, snapshot=snapshot, discovery=discovery, connections=connections)
