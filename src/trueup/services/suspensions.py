"""What suspending a source and suspending a suite share."""

from hashlib import sha256

from msgspec import json

from trueup import clock
from trueup.services.errors import Conflict, Invalid
from trueup.services.session import Session
from trueup.workspace.database import Db
from trueup.workspace.sources import Suspension, active_suspensions, find_source

MAX_REASON = 1024


def check_reason(reason: str) -> None:
    if not 0 < len(reason.strip()) <= MAX_REASON:
        raise Invalid("validation_error", f"the reason must have 1 to {MAX_REASON} characters")


def new_suspension(
    session: Session, kind: str, subject: str, reason: str, seconds: float | None
) -> Suspension:
    check_reason(reason)
    until = clock.now(plus_seconds=seconds) if seconds else None
    return Suspension(kind, subject, reason, session.caller.name, until)


def fingerprint(suspension: Suspension | None) -> str:
    return sha256(json.encode(suspension)).hexdigest() if suspension else ""


def refuse_to_replace(db: Db, new: Suspension, seen: str) -> None:
    """Raises `Conflict` for somebody else's suspension, unless the caller has `seen` it."""
    old = active_suspensions(db).get((new.kind, new.subject))
    if old and old.actor != new.actor and fingerprint(old) != seen:
        raise Conflict("already_suspended", f"{old.actor} has already suspended it: {old.reason}")


def fingerprint_of_stops(suspension: Suspension | None, pinned_revision: str | None) -> str:
    """Of all that resuming or rolling back would end."""
    return sha256(json.encode([suspension, pinned_revision])).hexdigest()


def refuse_to_end(session: Session, db: Db, source: str, seen: str | None) -> None:
    """Raises `Conflict` for another's suspension or rollback that was not `seen`. Lock the source first."""
    row, old = find_source(db, source), active_suspensions(db).get(("source", source))
    if seen is None or row is None or seen == fingerprint_of_stops(old, row.pinned_revision):
        return
    if old and old.actor != session.caller.name:
        raise Conflict("already_suspended", f"{old.actor} has suspended it meanwhile: {old.reason}")
    if row.pinned_revision and row.pinned_by != session.caller.name:
        raise Conflict("already_rolled_back", f"{row.pinned_by} has rolled it back meanwhile")
