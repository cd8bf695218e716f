"""What suspending a source and suspending a suite share."""

from trueup import clock
from trueup.services.errors import Invalid
from trueup.services.session import Session
from trueup.workspace.sources import Suspension

MAX_REASON = 1024


def new_suspension(
    session: Session, kind: str, subject: str, reason: str, seconds: float | None
) -> Suspension:
    if not 0 < len(reason.strip()) <= MAX_REASON:
        raise Invalid("validation_error", f"the reason must have 1 to {MAX_REASON} characters")
    until = clock.now(plus_seconds=seconds) if seconds else None
    return Suspension(kind, subject, reason, session.caller.name, until)
