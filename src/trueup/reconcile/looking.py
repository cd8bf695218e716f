"""Find what a pass has to judge, and read it.

That is the files that changed, those that need one that did, those whose resources were edited, and those
that the last pass left unsettled. Everything else is known to be in sync.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from trueup.planning.files import File
from trueup.reconcile.circumstances import Circumstances, digest
from trueup.reconcile.documents import check_document_count, list_documents, needed_by, sort_out_others
from trueup.reconcile.job import Job
from trueup.reconcile.reading import Reader
from trueup.reconcile.standing import Standing
from trueup.workspace import inventory, resources
from trueup.workspace.database import Db


@dataclass
class Judged:
    files: dict[str, File]
    gone: set[str]
    fingerprints: dict[str, str]  # of `files` and of what they need
    changed: set[str]  # those that are judged because of the source, not because of the workspace
    remembered: set[str]  # those that the inventory has
    documents: int  # in the whole source
    revision: str

    def has(self, path: str | None) -> bool:
        return path in self.files or path in self.gone

    def broken_since(self, path: str, now: Circumstances) -> int:
        """The pass at which a file last changed, if it is too broken to say what it declares; else 0."""
        if not self.files[path].too_broken:
            return 0
        note = now.before.notes.get(path)
        return (note and note.fingerprint == self.fingerprints[path] and note.broken_since) or now.number


@dataclass
class _Comparison:
    """The source as it is now, beside what the workspace remembers of it."""

    before: dict[str, str]  # fingerprints of documents: of all, or at least of those that changed
    now: dict[str, str]
    changed: set[str]  # documents that are new, different or gone, or that need a file which is
    needs: list[tuple[str, str, str]]  # all of them, if the source is a folder


def judge(db: Db, job: Job, reader: Reader, now: Circumstances) -> Judged | None:
    """None if the source is a folder in which nothing has changed, and there is nothing else to do."""
    before, commit = now.before, reader.snapshot.commit
    new_rules = (now.settings, reader.discovery.manifest.fingerprint) != (before.settings, before.manifest)
    full = job.full or new_rules
    seen = _compare(db, job.name, reader, None if full else before)
    if now.is_quiet and not (full or seen.changed or commit or before.problems):
        return None

    paths = seen.changed | before.unsettled_paths() | {mark.path for mark in now.marks if mark.path}
    if full:
        paths |= seen.now.keys() | resources.paths_owned_by(db, job.name)
    files = reader.read(_present(db, job.name, seen, paths), job.progress)
    # Whether a file among the contracts is a stray depends on who needs it.
    neighbours = needed_by(files.values()) | inventory.needed_by(db, job.name, paths & seen.before.keys())
    neighbours = set(filter(reader.discovery.is_document, neighbours - paths))
    files |= reader.read(_present(db, job.name, seen, neighbours))
    paths |= neighbours
    _sort_out_blank_files(db, job.name, reader, files, paths)

    remembered = paths & seen.before.keys()
    documents = before.documents + len(files) - len(remembered)
    check_document_count(documents, reader.policy)
    fingerprints = reader.snapshot.fingerprints(needed_by(files.values()))
    fingerprints |= {path: seen.now[path] for path in files}
    revision = commit.id if commit else _folder_revision(reader, seen, paths, fingerprints)
    changed = paths if new_rules else seen.changed
    return Judged(files, paths - files.keys(), fingerprints, changed, remembered, documents, revision)


def _compare(db: Db, source: str, reader: Reader, since: Standing | None) -> _Comparison:
    snapshot = reader.snapshot
    touched = snapshot.changed_since(since.commit.id) if since and since.commit else None
    if touched is None:
        documents = list_documents(snapshot, reader.discovery)
        check_document_count(len(documents), reader.policy)
        before, needs = inventory.fingerprints(db, source), inventory.needing(db, source)
        # One that is not listed may lie behind a submodule or a broken link: unreadable, but not gone.
        unlisted = filter(reader.discovery.is_document, before.keys() - documents)
        now = snapshot.fingerprints([*documents, *unlisted])
    else:
        documents = list(filter(reader.discovery.is_document, touched))
        before, needs = inventory.fingerprints(db, source, documents), inventory.needing(db, source, touched)
        now = snapshot.fingerprints(documents)
    needed = snapshot.fingerprints({path for _, path, _ in needs})
    changed = {path for path in before.keys() | now.keys() if before.get(path) != now.get(path)}
    changed |= {path for path, other, fingerprint in needs if needed.get(other, "") != fingerprint}
    return _Comparison(before, now, changed, needs)


def _present(db: Db, source: str, seen: _Comparison, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that are documents now. What `seen` has not looked at has not changed."""
    unseen = [path for path in paths if path not in seen.before and path not in seen.now]
    unchanged = inventory.fingerprints(db, source, unseen)
    seen.before |= unchanged
    seen.now |= unchanged
    return sorted(path for path in paths if path in seen.now)


def _sort_out_blank_files(
    db: Db, source: str, reader: Reader, files: dict[str, File], judged: set[str]
) -> None:
    blank = [path for path, file in files.items() if not file.declarations]
    used = {needed for path, needed, _ in inventory.needing(db, source, blank) if path not in judged}
    held = {each.path or "" for each in resources.owned_by(db, source, blank) if not each.orphaned}
    sort_out_others(files, reader.discovery, reader.policy, used | needed_by(files.values()), held)


def _folder_revision(
    reader: Reader, seen: _Comparison, judged: set[str], fingerprints: dict[str, str]
) -> str:
    """A digest of the documents, all that they need, and the manifest."""
    needed = {other: print_ for path, other, print_ in seen.needs if print_ and path not in judged}
    return digest(sorted((needed | seen.now | fingerprints).items()), reader.discovery.manifest.fingerprint)
