"""What a search for suites needs to know of each."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from trueup.workspace.database import Db
from trueup.workspace.tables import resources, suite_shares


def all_by_name(db: Db) -> Sequence[Any]:
    """Each live suite's id, name, path, source and maker."""
    column = resources.c
    query = sa.select(column.id, column.name, column.path, column.source, column.created_by)
    live = column.kind == "suite", column.deleted == sa.false()
    return db.execute(query.where(*live).order_by(column.name, column.id)).all()


def shared_with(db: Db, user: str) -> dict[str, Any]:
    """The permission, by the suite's id."""
    query = sa.select(suite_shares.c.suite_id, suite_shares.c.permission)
    return dict(db.execute(query.where(suite_shares.c.user_name == user)).all())
