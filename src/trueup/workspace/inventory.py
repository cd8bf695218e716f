"""The files that each source was last seen to hold, and the other files that each of them needs."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

import sqlalchemy as sa
from msgspec import json

from trueup.planning.manifest import Manifest
from trueup.workspace.bulk import delete_in, insert_rows, select_in
from trueup.workspace.database import Db
from trueup.workspace.tables import files, manifests, needs


def fingerprints(db: Db, source: str, paths: Iterable[str] | None = None) -> dict[str, str]:
    """Of its documents: all, or those among `paths`."""
    query = sa.select(files.c.path, files.c.fingerprint).where(files.c.source == source)
    return dict(db.execute(query).all() if paths is None else select_in(db, query, files.c.path, paths))


def needing(db: Db, source: str, needed: Iterable[str] | None = None) -> list[tuple[str, str, str]]:
    """Each document, a file that it needs, and that file's fingerprint (empty if it was absent)."""
    query = sa.select(needs.c.path, needs.c.needed, needs.c.fingerprint).where(needs.c.source == source)
    return list(db.execute(query) if needed is None else select_in(db, query, needs.c.needed, needed))


def needed_by(db: Db, source: str, paths: Iterable[str]) -> set[str]:
    query = sa.select(needs.c.needed).where(needs.c.source == source)
    return {needed for (needed,) in select_in(db, query, needs.c.path, paths)}


def needs_of(db: Db, source: str, path: str) -> list[tuple[str, str]]:
    """Each with its fingerprint."""
    query = sa.select(needs.c.needed, needs.c.fingerprint)
    return list(db.execute(query.where(needs.c.source == source, needs.c.path == path)))


def manifest(db: Db, source: str) -> Manifest | None:
    stored = db.scalar(sa.select(manifests.c.manifest).where(manifests.c.source == source))
    return _decoded_manifest(stored) if stored else None


@lru_cache(maxsize=128)
def _decoded_manifest(stored: str) -> Manifest:
    return json.decode(stored, type=Manifest)


def replace_manifest(db: Db, source: str, encoded: str) -> None:
    delete_in(db, manifests.c.source, [source])
    db.execute(manifests.insert().values(source=source, manifest=encoded))


def replace(
    db: Db,
    source: str,
    old: Collection[str],
    new: Mapping[str, str],
    new_needs: Iterable[tuple[str, str, str]],
) -> None:
    delete_in(db, files.c.path, old, files.c.source == source)
    delete_in(db, needs.c.path, old, needs.c.source == source)
    file_rows = ((source, *entry) for entry in sorted(new.items()))
    insert_rows(db, files, file_rows, columns=("source", "path", "fingerprint"))
    need_rows = ((source, *entry) for entry in new_needs)
    insert_rows(db, needs, need_rows, columns=("source", "path", "needed", "fingerprint"))
