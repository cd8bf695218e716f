"""Find what a pass has to judge, and read it.

That is the files that changed, those that need one that did, those whose resources were edited, and those
that the last pass left unsettled. Everything else is known to be in sync.
"""

import hashlib
from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from msgspec import json

from trueup.planning.files import File
from trueup.reconcile.documents import check_document_count, list_documents, needed_by, sort_out_others
from trueup.reconcile.reading import Progress, Reader
from trueup.reconcile.standing import Standing
from trueup.workspace import inventory, resources
from trueup.workspace.database import Db


@dataclass
class Look:
    """The source as it is now, beside what the workspace remembers of it."""

    before: dict[str, str]  # fingerprints of documents: of all, or at least of those that changed
    now: dict[str, str]
    changed: set[str]  # documents that are new, different or gone, or that need a file which is
    needs: list[tuple[str, str, str]] = field(default_factory=list)  # all, when the whole source was listed


@dataclass
class Judged:
    files: dict[str, File]
    gone: set[str]
    fingerprints: dict[str, str]  # of `files` and of what they need
    changed: set[str]
    remembered: set[str]  # the paths that the inventory has
    documents: int  # in the whole source
    revision: str


def look(db: Db, source: str, reader: Reader, standing: Standing, *, full: bool) -> Look:
    snapshot = reader.snapshot
    touched = snapshot.changed_since(standing.commit.id) if standing.commit and not full else None
    if touched is None:
        documents = list_documents(snapshot, reader.discovery)
        check_document_count(len(documents), reader.policy)
        before, needs = inventory.fingerprints(db, source), inventory.needing(db, source)
        # One that is not listed may lie behind a submodule or a broken link: unreadable, but not gone.
        now = snapshot.fingerprints({*documents, *filter(reader.discovery.is_document, before)})
    else:
        documents = list(filter(reader.discovery.is_document, touched))
        before, needs = inventory.fingerprints(db, source, documents), inventory.needing(db, source, touched)
        now = snapshot.fingerprints(documents)
    needed = snapshot.fingerprints({path for _, path, _ in needs})
    changed = {path for path in before.keys() | now.keys() if before.get(path) != now.get(path)}
    changed |= {path for path, other, fingerprint in needs if needed.get(other, "") != fingerprint}
    return Look(before, now, changed, needs if touched is None else [])


def judge(
    db: Db, source: str, reader: Reader, seen: Look, also: Set[str], documents: int, progress: Progress
) -> Judged:
    """Read what changed and `also`. `documents` is how many the source had."""
    paths = seen.changed | also
    files = reader.read(_present(db, source, reader, seen, paths), progress)
    # Whether a file among the contracts is a stray depends on who needs it.
    neighbours = needed_by(files.values()) | inventory.needed_by(db, source, paths & seen.before.keys())
    neighbours = set(filter(reader.discovery.is_document, neighbours - paths))
    files |= reader.read(_present(db, source, reader, seen, neighbours))
    paths |= neighbours

    blank = [path for path, file in files.items() if not file.declarations]
    used = {needed for path, needed, _ in inventory.needing(db, source, blank) if path not in paths}
    held = {
        resource.path or "" for resource in resources.owned_by(db, source, blank) if not resource.orphaned
    }
    needed = needed_by(files.values())
    sort_out_others(files, reader.discovery, reader.policy, used | needed, held)

    remembered = paths & seen.before.keys()
    documents += len(files) - len(remembered)
    check_document_count(documents, reader.policy)
    fingerprints = reader.snapshot.fingerprints(needed) | {path: seen.now[path] for path in files}
    if commit := reader.snapshot.commit:
        revision = commit.id
    else:
        still_needed = {
            other: fingerprint for path, other, fingerprint in seen.needs if path not in paths and fingerprint
        }
        revision = digest(
            sorted((still_needed | seen.now | fingerprints).items()), reader.discovery.manifest.fingerprint
        )
    return Judged(files, paths - files.keys(), fingerprints, seen.changed, remembered, documents, revision)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.encode(parts)).hexdigest()[:40]


def _present(db: Db, source: str, reader: Reader, seen: Look, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that are documents now. What `seen` has not looked at has not changed."""
    unseen = inventory.fingerprints(
        db, source, [p for p in paths if p not in seen.before and p not in seen.now]
    )
    seen.before |= unseen
    seen.now |= unseen
    return sorted(path for path in paths if path in seen.now)
