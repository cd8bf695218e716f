"""Readings of many resources at once."""

import sqlalchemy as sa

from trueup.workspace.database import Db
from trueup.workspace.runs.tables import suite_health


def has_results(db: Db) -> bool:
    return db.scalar(sa.select(suite_health.c.suite_id).limit(1)) is not None
