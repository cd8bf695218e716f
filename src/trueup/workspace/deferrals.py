"""The resources that a source declares and leaves to a later env. A write to one is news to that source."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from trueup.planning.identity import Resource
from trueup.workspace.bulk import delete_each, delete_in
from trueup.workspace.database import Db
from trueup.workspace.tables import deferrals, resources

_TAKEN = -1  # no resource has this generation, so the row is outdated from the start

_row = deferrals.c
_OUTDATED = (
    sa.select(_row.path, _row.resource_id)
    .outerjoin(resources, resources.c.id == _row.resource_id)
    .where(_row.source == sa.bindparam("source"), resources.c.generation.is_distinct_from(_row.generation))
)
_WITH_NEWS = (
    sa.select(_row.source)
    .distinct()
    .outerjoin(resources, resources.c.id == _row.resource_id)
    .where(_row.source != sa.bindparam("source"), resources.c.generation.is_distinct_from(_row.generation))
    .order_by(_row.source)
)


def outdated(db: Db, source: str) -> list[tuple[str, str]]:
    """Each path, and the id of a resource of it that has been written since the source last planned it."""
    return [(path, id_) for path, id_ in db.execute(_OUTDATED, {"source": source})]


def sources_with_news(db: Db, besides: str) -> list[str]:
    """The other sources that have something `outdated`. Sorted, so that two passes cannot deadlock."""
    return list(db.scalars(_WITH_NEWS, {"source": besides}))


def replace(
    db: Db,
    source: str,
    planned: Collection[str],
    seen: Iterable[tuple[str, str]],
    deferred: Iterable[tuple[str, Resource]],
) -> None:
    """`seen` is what `outdated` gave the pass. A resource that was taken since stays news for the next."""
    delete_in(db, _row.path, planned, _row.source == source, _row.generation != _TAKEN)
    delete_each(db, (_row.source, _row.path, _row.resource_id), ((source, *key) for key in seen))
    _insert(db, [(source, path, resource.id, resource.generation) for path, resource in deferred])


def announce_takeovers(db: Db, taken: Iterable[Resource]) -> None:
    """Make the sources that owned these resources plan them again."""
    _insert(db, [(each.source, each.path, each.id, _TAKEN) for each in taken])


def announce_new_order(db: Db, owner: str) -> None:
    """The owner's envs have a new order, so a source that deferred to it may now be the later one."""
    owned = sa.select(resources.c.id).where(resources.c.source == owner)
    db.execute(deferrals.update().where(_row.resource_id.in_(owned)).values(generation=_TAKEN))


def _insert(db: Db, rows: list[tuple[str | None, str | None, str, int]]) -> None:
    keys = _row.source, _row.path, _row.resource_id
    delete_each(db, keys, (row[:3] for row in rows))
    if rows:
        db.execute(deferrals.insert(), [dict(zip(deferrals.c.keys(), row, strict=True)) for row in rows])
