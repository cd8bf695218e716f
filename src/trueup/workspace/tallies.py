"""Readings of many resources at once, for counting them by team and env."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from trueup.workspace.database import Db
from trueup.workspace.runs.tables import run_queue, suite_health
from trueup.workspace.tables import connections, resources, suites


class Placed(Struct, gc=False):
    id: str
    source: str | None
    path: str | None
    revision: str | None
    orphaned: bool


def _by_owner(suite_id: sa.Column[str], *conditions: sa.ColumnElement[bool]) -> sa.Select[Any, Any, Any, int]:
    """Counts by env and team. A suite that no source owns is listed by itself: not everybody may see it."""
    private = sa.case((resources.c.source.is_(None), resources.c.id))
    by = connections.c.env, resources.c.team, private
    return (
        sa.select(*by, sa.func.count())
        .select_from(resources)
        .join(suites, suites.c.id == resources.c.id)
        .outerjoin(connections, connections.c.id == suites.c.connection_id)
        .where(resources.c.id.in_(sa.select(suite_id).where(*conditions)))
        .group_by(*by)
    )


_health, _queue = suite_health.c, run_queue.c
_TROUBLES = {
    "fail": _by_owner(
        _health.suite_id, _health.fail_checks + _health.critical_checks > 0, _health.error_checks == 0
    ),
    "error": _by_owner(_health.suite_id, _health.error_checks > 0),
    "overdue": _by_owner(
        _queue.suite_id, _queue.reason == "schedule", _queue.due_at <= sa.bindparam("due_by")
    ),
}


def troubled_suites(db: Db, due_by: str) -> dict[str, Sequence[Any]]:
    """By trouble: rows of an env, a team, the id of a suite if no source owns it, and a count."""
    return {trouble: db.execute(query, {"due_by": due_by}).all() for trouble, query in _TROUBLES.items()}


def has_results(db: Db) -> bool:
    return db.scalar(sa.select(_health.suite_id).limit(1)) is not None


def of_team(db: Db, source: str, team: str) -> list[Placed]:
    """The live ones."""
    query = sa.select(*resources.c[Placed.__struct_fields__]).where(
        resources.c.source == source, resources.c.team == team, ~resources.c.deleted
    )
    return [Placed(*row) for row in db.execute(query)]
