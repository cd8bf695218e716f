"""Read the audit log, and check that it is whole."""

from typing import Any

from trueup.services.session import Session, command
from trueup.services.suites import visible_suites
from trueup.workspace import audit
from trueup.workspace.audit import Filter, Verdict
from trueup.workspace.database import Db

MAX_PAGE = 1000

Event = dict[str, Any]


@command
def events(
    session: Session,
    *,
    after: int = 0,
    before: int | None = None,
    limit: int = MAX_PAGE,
    newest_first: bool = False,
    only: Filter | None = None,
) -> list[Event]:
    """Those that the caller may see. Fewer than `limit` means that there are no more."""
    limit, found = min(limit, MAX_PAGE), list[Event]()
    size = limit
    with session.workspace.reading() as db:
        while len(found) < limit:
            page = audit.read(
                db, after=after, before=before, limit=size, newest_first=newest_first, only=only or Filter()
            )
            found += page if session.caller.has("admin") else _visible(session, db, page)
            if len(page) < size:
                break
            after, before = (after, page[-1]["seq"]) if newest_first else (page[-1]["seq"], before)
            size = MAX_PAGE
    return found[:limit]


@command
def verify(session: Session, *, anchor: str | None = None) -> Verdict:
    session.require("admin")
    with session.workspace.reading() as db:
        return audit.verify(db, anchor)


def _visible(session: Session, db: Db, page: list[Event]) -> list[Event]:
    """Tokens, and suites that no source owns, are not everybody's business."""

    def is_private(event: Event) -> bool:
        about, data = event["type"].split(".")[1], event["data"]
        if about == "token":
            return bool(data["name"] != session.caller.name)
        return about in ("suite", "check") and not data["source"] and data["actor"] != session.caller.name

    subjects = {event["subject"] for event in page if is_private(event)}
    shown = {suite.id for suite in visible_suites(session, db, sorted(subjects))}
    return [event for event in page if not is_private(event) or event["subject"] in shown]
