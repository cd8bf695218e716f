"""The record of every resource, whatever its kind: who owns it, and whether it was edited."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from trueup.planning.identity import Key, Resource
from trueup.workspace.bulk import delete_in, insert_rows, lock_in, select_in, update_each
from trueup.workspace.columns import columns_for
from trueup.workspace.database import Db
from trueup.workspace.stores import store_for
from trueup.workspace.tables import marks, resources

_RESOURCES = sa.select(*columns_for(Resource, resources))
_GENERATIONS = sa.select(resources.c.id, resources.c.generation)


class Mark(Struct, frozen=True):
    """Somebody other than a pass has edited the resource."""

    id: int
    resource_id: str  # empty: the edit was to a table that is derived from resources, such as an index
    path: str | None


_MARKS = sa.select(*columns_for(Mark, marks, path=resources.c.path)).outerjoin(
    resources, resources.c.id == marks.c.resource_id
)
# As a subquery, so that no planner begins with the resources: there are seldom any marks.
_SOURCE_OF_MARK = sa.select(resources.c.source).where(resources.c.id == marks.c.resource_id).scalar_subquery()
_LAST_EDITS = (
    sa.select(_SOURCE_OF_MARK.label("source"), sa.func.max(marks.c.id)).select_from(marks).group_by("source")
)


def by_ids(db: Db, ids: Iterable[str]) -> list[Resource]:
    return _select(db, _RESOURCES, resources.c.id, ids)


def by_keys(db: Db, keys: Iterable[Key]) -> list[Resource]:
    """The resources with these identities, also any of another kind that happens to have one."""
    return _select(db, _RESOURCES, resources.c.identity, {identity for _, identity in keys})


def by_name(db: Db, kind: str, name: str) -> list[Resource]:
    query = _RESOURCES.where(
        resources.c.kind == kind, resources.c.deleted == sa.false(), resources.c.name == name
    )
    return [Resource(*row) for row in db.execute(query)]


def owned_by(db: Db, source: str, paths: Iterable[str] | None = None) -> list[Resource]:
    query = _RESOURCES.where(is_owned_by(source))
    if paths is None:
        return [Resource(*row) for row in db.execute(query)]
    return _select(db, query, resources.c.path, paths)


def contract_at(db: Db, source: str | None, path: str | None) -> tuple[str, str] | None:
    """The id and name of the live contract that this file declares."""
    column = resources.c
    there = column.source == source, column.path == path, column.kind == "contract"
    query = sa.select(column.id, column.name).where(*there, ~column.deleted).order_by(column.orphaned)
    row = db.execute(query).first() if source else None
    return (row.id, row.name) if row else None


def paths_owned_by(db: Db, source: str) -> set[str]:
    return set(filter(None, db.scalars(sa.select(resources.c.path).where(is_owned_by(source)))))


def marks_for(db: Db, source: str) -> list[Mark]:
    """The marks on the source's resources, and those that are no source's, which any pass sees to."""
    query = _MARKS.where((resources.c.source == source) | resources.c.source.is_(None))
    return [Mark(*row) for row in db.execute(query)]


def marks_on(db: Db, ids: Collection[str]) -> list[Mark]:
    return [Mark(*row) for row in db.execute(_MARKS) if row.resource_id in ids] if ids else []


def edited_in(db: Db, source: str) -> set[str]:
    """The ids of the source's resources that no pass has seen since they were edited."""
    return set(db.scalars(sa.select(marks.c.resource_id).where(_SOURCE_OF_MARK.in_([source]))))


def last_edits(db: Db) -> dict[str | None, int]:
    """By source: its newest mark."""
    return dict(db.execute(_LAST_EDITS).all())


def mark(db: Db, resource_id: str) -> None:
    insert_rows(db, marks, [(resource_id,)], columns=["resource_id"])


def delete_marks(db: Db, ids: Iterable[int]) -> None:
    delete_in(db, marks.c.id, ids)


def touch(db: Db, ids: Iterable[str]) -> None:
    """Make a pass that has already planned with these resources plan again."""
    update_each(db, resources.c.id, ((id_, {}) for id_ in ids), generation=resources.c.generation + 1)


def lock(db: Db, planned: Collection[Resource]) -> set[str]:
    """Keep every other writer away. Returns the ids that one of ours has written since they were read."""
    ids = [resource.id for resource in planned]
    lock_in(db, resources.c.id, ids)
    generations = dict(select_in(db, _GENERATIONS, resources.c.id, ids))
    _lock_live_rows(db, planned)
    return {resource.id for resource in planned if generations.get(resource.id) != resource.generation}


def lock_one(db: Db, resource_id: str) -> Resource | None:
    """The resource as it is once no other writer has it."""
    lock_in(db, resources.c.id, [resource_id])
    found = by_ids(db, [resource_id])
    _lock_live_rows(db, found)
    return found[0] if found else None


def is_owned_by(source: str) -> sa.ColumnElement[bool]:
    """The source's resources, without those that it has pruned."""
    return (resources.c.source == source) & ~(resources.c.deleted & resources.c.orphaned)


def _lock_live_rows(db: Db, locked: Iterable[Resource]) -> None:
    by_kind: dict[str, list[str]] = {}
    for resource in locked:
        by_kind.setdefault(resource.kind, []).append(resource.id)
    for kind, ids in sorted(by_kind.items()):
        store_for(kind).lock(db, ids)


def _select(
    db: Db, query: sa.Select[*tuple[Any, ...]], column: sa.Column[Any], values: Iterable[str]
) -> list[Resource]:
    return [Resource(*row) for row in select_in(db, query, column, values)]
