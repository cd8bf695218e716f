"""The recorded states of resources."""

from collections.abc import Sequence

import sqlalchemy as sa
from msgspec import Struct

from trueup.batches import batched
from trueup.workspace.columns import columns_for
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


_newest = (
    sa.select(sa.func.max(resource_versions.c.id))
    .where(resource_versions.c.resource_id.in_(sa.bindparam("ids")))
    .group_by(resource_versions.c.resource_id)
)
_LATEST = sa.select(*columns_for(Version, resource_versions)).where(resource_versions.c.id.in_(_newest))


def latest_states(db: Db, ids: Sequence[str]) -> dict[str, Version]:
    rows = (row for chunk in batched(ids) for row in db.execute(_LATEST, {"ids": chunk}))
    return {row.resource_id: Version(*row) for row in rows}


def all_states(db: Db, id_: str) -> list[str]:
    """In no particular order."""
    query = sa.select(resource_versions.c.state).where(resource_versions.c.resource_id == id_)
    return list(db.scalars(query))
