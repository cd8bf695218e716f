"""Move a sink past events that its receiver will never take."""

from msgspec import Struct

from trueup.services.errors import Invalid, NotFound
from trueup.services.session import Session, command
from trueup.services.suspensions import check_reason
from trueup.workspace import audit, sink_cursors


class Skipped(Struct):
    sink: str
    first: int
    last: int


@command
def skip(session: Session, *, name: str, through: int, reason: str) -> Skipped:
    """The events stay in the audit log, and the sink is next told which of them it has missed."""
    session.require("admin")
    check_reason(reason)
    with session.workspace.writing() as db:
        if (cursor := sink_cursors.locked_cursor(db, name)) is None:
            raise NotFound("sink_not_found", f"there is no sink `{name}`")
        last = audit.last_seq(db)
        if not cursor < through <= last:
            waiting = f"only events {cursor + 1} to {last} wait" if cursor < last else "no event waits"
            raise Invalid("validation_error", f"nothing was skipped: {waiting} for the sink `{name}`")
        sink_cursors.advance_cursor(db, name, through)
        writer = session.writer(db)
        writer.event("sink.skip", name=name, first=cursor + 1, last=through, reason=reason)
        writer.finish()
    return Skipped(name, cursor + 1, through)
