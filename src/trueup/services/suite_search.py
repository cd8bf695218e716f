"""Search, filter and sort the suites, a page at a time."""

from msgspec import Struct

from trueup.services.session import Session
from trueup.services.suites import visible_suites
from trueup.suites.health import Health
from trueup.workspace import suite_index
from trueup.workspace.database import Db
from trueup.workspace.runs import health, queue
from trueup.workspace.suite_index import Filter, Order
from trueup.workspace.suite_listing import Listed


class Found(Struct):
    suite: Listed
    health: Health


def search(
    session: Session, *, only: Filter, order: Order = "name", offset: int = 0, limit: int
) -> tuple[list[Found], int]:
    """One page, and how many match in all."""
    with session.workspace.reading() as db:
        late_by = queue.late_by(db)
        ids, total = suite_index.find(
            db, only, order, user=private_to(session), late_by=late_by, offset=offset, limit=limit
        )
        return with_health(session, db, ids, late_by), total


def with_health(session: Session, db: Db, ids: list[str], late_by: str) -> list[Found]:
    listed = {suite.id: suite for suite in visible_suites(session, db, ids)}
    healths = health.of_suites(db, list(listed), late_by)
    return [Found(listed[id_], healths[id_]) for id_ in ids if id_ in listed]


def envs(session: Session) -> list[str]:
    with session.workspace.reading() as db:
        return suite_index.envs(db)


def private_to(session: Session) -> str | None:
    """Whose private suites the caller sees: everybody's for None, and nobody's for an empty name."""
    caller = session.caller
    return None if caller.has("admin") else "" if caller.is_narrowed else caller.name
