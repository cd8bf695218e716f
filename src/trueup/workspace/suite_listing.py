"""Lists of live suites."""

from collections.abc import Sequence

import sqlalchemy as sa
from msgspec import Struct

from trueup.workspace.bulk import select_in
from trueup.workspace.database import Db
from trueup.workspace.tables import checks, connections, resources, suites


class Listed(Struct):
    id: str
    name: str
    description: str | None
    connection_id: str
    connection: str | None
    env: str | None
    source: str | None
    path: str | None
    orphaned: bool
    derived: bool  # from a contract
    created_by: str | None
    created_at: str
    check_count: int


_LISTED = (
    sa.select(
        suites,
        connections.c.name,
        connections.c.env,
        resources.c.source,
        resources.c.path,
        resources.c.orphaned,
        sa.func.coalesce(resources.c.slot, "") != "",
        resources.c.created_by,
        resources.c.created_at,
        sa.select(sa.func.count()).where(checks.c.suite_id == suites.c.id).scalar_subquery(),
    )
    .join(resources, resources.c.id == suites.c.id)
    .outerjoin(connections, connections.c.id == suites.c.connection_id)
    .order_by(suites.c.name, suites.c.id)
)


def list_suites(db: Db, ids: Sequence[str] | None = None) -> list[Listed]:
    """By name."""
    return [
        Listed(*row)
        for row in (db.execute(_LISTED) if ids is None else select_in(db, _LISTED, suites.c.id, ids))
    ]
