"""Give a user access to one suite. A user is a name, so this may come before they have a token."""

from typing import Literal

from trueup.services.errors import NotFound
from trueup.services.session import Session
from trueup.services.suites import find_suite, lock_suite
from trueup.services.tokens import check_caller_name
from trueup.workspace import shares
from trueup.workspace.shares import Share

Shared = Literal["view", "edit", "admin"]


def list_shares(session: Session, *, suite: str) -> list[Share]:
    with session.workspace.reading() as db:
        return shares.shares_of(db, find_suite(session, db, suite, "view").id)


def share(session: Session, *, suite: str, user: str, permission: Shared) -> Share:
    """Replaces any share that the user has."""
    granted = Share(user, permission)
    with session.workspace.writing() as db:
        found = lock_suite(session, db, suite, "admin")
        check_caller_name(user)
        if granted not in shares.shares_of(db, found.id):
            shares.put(db, found.id, granted)
            writer = session.writer(db, found.source)
            writer.event("suite.share", found.id, name=found.name, user=user, permission=permission)
            writer.finish()
    return granted


def unshare(session: Session, *, suite: str, user: str) -> None:
    with session.workspace.writing() as db:
        found = lock_suite(session, db, suite, "admin")
        if all(each.user != user for each in shares.shares_of(db, found.id)):
            raise NotFound("share_not_found", "the suite is not shared with that user", suite_id=found.id)
        shares.remove(db, found.id, user)
        writer = session.writer(db, found.source)
        writer.event("suite.unshare", found.id, name=found.name, user=user)
        writer.finish()
