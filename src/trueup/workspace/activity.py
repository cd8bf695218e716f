"""Past passes in bulk, without their reports."""

import sqlalchemy as sa

from trueup.workspace.database import Db
from trueup.workspace.tables import passes, sources

_DAY = sa.func.substr(passes.c.at, sa.literal_column("1"), sa.literal_column("10"))


def passes_by_day(db: Db, source: str | None, since: str) -> dict[tuple[str, str], int]:
    """Counts, by day and result."""
    query = sa.select(_DAY, passes.c.result, sa.func.count()).where(passes.c.at >= since)
    query = query.where(passes.c.source == source) if source else query
    return {(day, result): count for day, result, count in db.execute(query.group_by(_DAY, passes.c.result))}


def commits_read(db: Db, source: str) -> list[str]:
    """The commit of each pass in the source's history, as JSON."""
    query = sa.select(passes.c.commit).where(passes.c.source == source, passes.c.commit.is_not(None))
    return list(db.scalars(query))


def source_locations(db: Db) -> dict[str, str]:
    return dict(db.execute(sa.select(sources.c.name, sources.c.location)).all())
