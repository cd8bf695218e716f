"""Cheap readings that change whenever something larger does."""

from typing import Any

import sqlalchemy as sa

from trueup.workspace.database import Db
from trueup.workspace.sources import active_suspensions
from trueup.workspace.tables import sources

_SOURCES = sa.select(*(column for column in sources.c if column.name != "checkpoint")).order_by(
    sources.c.name
)


def of_sources(db: Db) -> dict[str, tuple[Any, ...]]:
    """By name. A source's moves with each pass and each time it is steered."""
    suspensions = active_suspensions(db)
    return {row.name: (*row, suspensions.get(("source", row.name))) for row in db.execute(_SOURCES)}
