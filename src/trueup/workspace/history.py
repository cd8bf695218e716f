"""The recorded states of resources."""

from collections.abc import Sequence

import sqlalchemy as sa
from msgspec import Struct

from trueup.batches import batched
from trueup.workspace.database import Db
from trueup.workspace.tables import resource_versions


class Version(Struct):
    id: int
    resource_id: str
    state: str  # JSON, in the kind's own shape
    action: str
    actor: str
    cause: str
    revision: str
    created_at: str


def latest_states(db: Db, ids: Sequence[str]) -> dict[str, Version]:
    version = resource_versions.c
    latest = {}
    for chunk in batched(ids):
        newest = (
            sa.select(sa.func.max(version.id))
            .where(version.resource_id.in_(chunk))
            .group_by(version.resource_id)
        )
        for row in db.execute(sa.select(resource_versions).where(version.id.in_(newest))):
            latest[row.resource_id] = Version(*row)
    return latest


def versions_of(db: Db, resource_id: str, limit: int | None = None) -> list[Version]:
    """The newest first."""
    query = sa.select(resource_versions).where(resource_versions.c.resource_id == resource_id)
    return [Version(*row) for row in db.execute(query.order_by(resource_versions.c.id.desc()).limit(limit))]
