"""Readings of many resources at once, for counting them by team and env."""

import sqlalchemy as sa
from msgspec import Struct

from trueup.workspace.database import Db
from trueup.workspace.runs.tables import suite_health
from trueup.workspace.tables import resources


class Placed(Struct, gc=False):
    id: str
    source: str | None
    path: str | None
    revision: str | None
    orphaned: bool


def has_results(db: Db) -> bool:
    return db.scalar(sa.select(suite_health.c.suite_id).limit(1)) is not None


def of_team(db: Db, source: str, team: str) -> list[Placed]:
    """The live ones."""
    query = sa.select(*resources.c[Placed.__struct_fields__]).where(
        resources.c.source == source, resources.c.team == team, ~resources.c.deleted
    )
    return [Placed(*row) for row in db.execute(query)]
