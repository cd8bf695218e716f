"""Find the files that a pass has to plan, and read them.

They are those that changed, those that need one that did or whose binding did, those whose resources were
edited, and those that the last pass left unsettled. Everything else is known to be in sync.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from trueup.documents.problems import Problem
from trueup.planning import bindings
from trueup.planning.discovery import Discovery
from trueup.planning.files import File
from trueup.planning.kinds import connection
from trueup.planning.manifest import MANIFEST_PATH, Manifest
from trueup.reconcile.blame import EarlierFiles
from trueup.reconcile.checkpoint import Checkpoint
from trueup.reconcile.documents import check_document_count, list_documents, needed_by, sort_out_others
from trueup.reconcile.metadata_edits import read_metadata_edits
from trueup.reconcile.pass_state import PassState, digest
from trueup.reconcile.reading import Reader, load_manifest
from trueup.sources.snapshot import Snapshot
from trueup.workspace import counts, inventory, resources
from trueup.workspace.database import Db

# A folder has no commit to compare, so this remembers the checkpoint that its snapshot was found to match.
_matched = WeakKeyDictionary[Snapshot, tuple[int, str | None]]()


@dataclass(frozen=True)
class ChangedFiles:
    reader: Reader
    earlier: EarlierFiles
    files: dict[str, File]
    gone: set[str]
    fingerprints: dict[str, str]  # of `files` and of what they need
    edited: set[str]  # those whose own content differs
    by_manifest: set[str]  # those that an edit to the manifest may have changed
    from_source: set[str]  # those that are planned because of the source, not because of the workspace
    remembered: set[str]  # those that the inventory has
    documents: int  # in the whole source
    revision: str
    manifest_is_new: bool  # it was parsed, and not taken from the workspace
    unused_bindings: list[Problem]
    owned: Counter[tuple[str, str]]  # the source's resources by stored team and kind, of the pass's kinds

    def has(self, path: str | None) -> bool:
        return path in self.files or path in self.gone


@dataclass
class _Comparison:
    """The source as it is now, beside what the workspace remembers of it."""

    before: dict[str, str]  # fingerprints of documents: of all, or at least of those that changed
    now: dict[str, str]
    changed: set[str]  # documents that are new, different or gone, or that need a file which is
    needs: list[tuple[str, str, str]]  # all of them, if the source is a folder
    is_complete: bool  # it has every document


def read_changed(db: Db, snapshot: Snapshot, state: PassState) -> ChangedFiles | None:
    """None if there is nothing to do. Raises `Refused` for a fault of the whole source, like its manifest."""
    job, last, commit = state.job, state.checkpoint, snapshot.commit
    is_same = commit == last.commit if commit else _matched.get(snapshot) == (state.number, last.revision)
    if state.is_quiet and not job.full and is_same:
        return None
    earlier = _last_manifest(db, state)
    manifest = load_manifest(snapshot, job.policy.env, None if job.full else earlier)
    usable = connection.usable(state.connections, manifest, job.name)
    reader = Reader(snapshot, Discovery(manifest, snapshot.root_name), usable, job.policy, last.documents)

    same_manifest = manifest.fingerprint == last.manifest
    same_rules = earlier is not None and (same_manifest or bindings.same_but_for_bindings(earlier, manifest))
    new_rules = state.has_new_types or not same_rules
    seen = _compare(db, job.name, reader, None if job.full or new_rules else last)
    if state.is_quiet and same_manifest and not (job.full or seen.changed or commit or last.problems):
        _matched[snapshot] = state.number, last.revision
        return None

    marked = {mark.path for mark in state.marks if mark.path}
    waiting = last.unsettled_paths() - {MANIFEST_PATH}
    shared = {path for path, _ in state.outdated_deferrals}
    paths = seen.changed | waiting | marked | shared
    if job.full or new_rules:
        paths |= seen.now.keys() | resources.paths_owned_by(db, job.name)
    if state.rollback_pending:  # it tells of all that stays, such as a check that somebody switched off
        paths |= last.paths.keys() - {MANIFEST_PATH}
    by_manifest: set[str] = set()
    if earlier and not new_rules and not same_manifest:
        by_manifest = bindings.rebound(earlier, manifest, _all_documents(db, job.name, seen))
    from_source = seen.changed | by_manifest | shared | (paths - marked - waiting if new_rules else set())
    files, paths = _read(db, state, reader, seen, paths | by_manifest)

    remembered = paths & seen.before.keys()
    documents = last.documents + len(files) - len(remembered)
    check_document_count(documents, job.policy)
    fingerprints = reader.fingerprints(needed_by(files.values())) | {path: seen.now[path] for path in files}
    same_documents = same_manifest and not new_rules and remembered == files.keys()
    return ChangedFiles(
        reader=reader,
        earlier=EarlierFiles(reader),
        files=files,
        gone=paths - files.keys(),
        fingerprints=fingerprints,
        edited={path for path in files if seen.before.get(path) != seen.now[path]},
        by_manifest=paths if new_rules and not same_manifest else by_manifest,
        from_source=from_source,
        remembered=remembered,
        documents=documents,
        revision=commit.id if commit else _folder_revision(reader, seen, paths, fingerprints),
        manifest_is_new=manifest is not earlier,
        unused_bindings=last.unused_bindings if same_documents else _unused_bindings(db, state, reader, seen),
        owned=counts.count_owned(db, job.name, job.policy.kinds),
    )


def _last_manifest(db: Db, state: PassState) -> Manifest | None:
    """The manifest that the last pass read. None if that pass had other settings, or another release."""
    if state.settings != state.checkpoint.settings:
        return None
    if not state.checkpoint.manifest:
        return Manifest()
    return inventory.manifest(db, state.job.name)


def _compare(db: Db, source: str, reader: Reader, since: Checkpoint | None) -> _Comparison:
    snapshot = reader.snapshot
    last = since.commit.id if since and since.commit else ""
    touched = snapshot.changed_since(last) if last else None
    if touched is None:
        documents = list_documents(snapshot, reader.discovery)
        check_document_count(len(documents), reader.policy)
        before, needs = inventory.fingerprints(db, source), inventory.needing(db, source)
        # One that is not listed may lie behind a submodule or a broken link: unreadable, but not gone.
        unlisted = filter(reader.discovery.is_document, before.keys() - documents)
        now = snapshot.fingerprints([*documents, *unlisted])
    else:
        documents = list(filter(reader.discovery.is_document, touched))
        touched |= reader.needs_reached_by(touched, last)
        before, needs = inventory.fingerprints(db, source, documents), inventory.needing(db, source, touched)
        now = snapshot.fingerprints(documents)
    needed = reader.fingerprints({path for _, path, _ in needs})
    changed = {path for path in before.keys() | now.keys() if before.get(path) != now.get(path)}
    changed |= {path for path, other, fingerprint in needs if needed.get(other, "") != fingerprint}
    return _Comparison(before, now, changed, needs, is_complete=touched is None)


def _read(
    db: Db, state: PassState, reader: Reader, seen: _Comparison, paths: set[str]
) -> tuple[dict[str, File], set[str]]:
    """The files at `paths` and the documents that they use as schemas; and the paths of both."""
    source = state.job.name
    present = _present(db, source, seen, paths)
    edited_alone = set() if seen.is_complete else seen.changed - {path for path, _, _ in seen.needs}
    files = {file.path: file for file in read_metadata_edits(db, state, reader.snapshot, edited_alone)}
    files |= reader.read([path for path in present if path not in files], state.job.progress)
    files = {path: files[path] for path in present}
    # Whether a file among the contracts is a stray depends on who needs it.
    neighbours = needed_by(files.values()) | inventory.needed_by(db, source, paths & seen.before.keys())
    neighbours = set(filter(reader.discovery.is_document, neighbours - paths))
    files |= reader.read(_present(db, source, seen, neighbours))
    paths = paths | neighbours

    blank = [path for path, file in files.items() if not file.declarations]
    used = {needed for path, needed, _ in inventory.needing(db, source, blank) if path not in paths}
    held = {each.path or "" for each in resources.owned_by(db, source, blank) if not each.orphaned}
    return sort_out_others(
        files, reader.discovery, reader.policy, used | needed_by(files.values()), held
    ), paths


def _present(db: Db, source: str, seen: _Comparison, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that are documents now. What `seen` has not looked at has not changed."""
    unseen = [path for path in paths if path not in seen.before and path not in seen.now]
    unchanged = inventory.fingerprints(db, source, unseen)
    seen.before |= unchanged
    seen.now |= unchanged
    return sorted(path for path in paths if path in seen.now)


def _all_documents(db: Db, source: str, seen: _Comparison) -> Collection[str]:
    if seen.is_complete:
        return seen.now.keys()
    return (inventory.fingerprints(db, source).keys() - seen.before.keys()) | seen.now.keys()


def _unused_bindings(db: Db, state: PassState, reader: Reader, seen: _Comparison) -> list[Problem]:
    manifest = reader.discovery.manifest
    if not manifest.bindings:
        return []
    return bindings.unused_bindings(manifest, _all_documents(db, state.job.name, seen))


def _folder_revision(reader: Reader, seen: _Comparison, read: set[str], fingerprints: dict[str, str]) -> str:
    """A digest of the documents, all that they need, and the manifest."""
    needed = {other: print_ for path, other, print_ in seen.needs if print_ and path not in read}
    return digest(sorted((needed | seen.now | fingerprints).items()), reader.discovery.manifest.fingerprint)
