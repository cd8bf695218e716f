"""Read the audit log, and check that it is whole."""

from typing import Any

from trueup.services.session import Session, command
from trueup.workspace import audit
from trueup.workspace.audit import Filter, Verdict

MAX_PAGE = 1000


@command
def events(
    session: Session,
    *,
    after: int = 0,
    before: int | None = None,
    limit: int = MAX_PAGE,
    newest_first: bool = False,
    only: Filter | None = None,
) -> list[dict[str, Any]]:
    with session.workspace.reading() as db:
        limit = min(limit, MAX_PAGE)
        return audit.read(
            db, after=after, before=before, limit=limit, newest_first=newest_first, only=only or Filter()
        )


@command
def verify(session: Session, *, anchor: str | None = None) -> Verdict:
    session.require("admin")
    with session.workspace.reading() as db:
        return audit.verify(db, anchor)
