"""What the audit log says of a hold. Once it has gone, nothing else remembers it."""

import sqlalchemy as sa
from msgspec import Struct, json

from trueup.workspace.audit import TYPE_PREFIX
from trueup.workspace.database import Db
from trueup.workspace.destinations.store import holder_of
from trueup.workspace.tables import audit_events, audit_runs

_RUNS_SEARCHED = 5000  # the newest of those that are about no resource
_CREATE, _APPROVE, _LAPSE = (f"{TYPE_PREFIX}hold.{what}" for what in ("create", "approve", "lapse"))


class Past(Struct):
    reason: str
    approved_by: str | None = None
    has_lapsed: bool = False


def past_of(db: Db, holder: str, hold_id: str) -> Past | None:
    """What became of the hold since it was last made. The same changes, held again, have the same id."""
    event, run = audit_events.c, audit_runs.c
    runs = sa.select(run.last_seq).where(run.resource_id == "").order_by(run.last_seq.desc())
    query = sa.select(event.type, event.actor, event.source, event.data).where(
        event.seq.in_(runs.limit(_RUNS_SEARCHED)),
        event.type.in_((_CREATE, _APPROVE, _LAPSE)),
        event.data.contains(f'"hold":{json.encode(hold_id).decode()}', autoescape=True),
    )
    past = None
    for type_, actor, source, text in db.execute(query.order_by(event.seq)):
        data = json.decode(text)
        if holder != (holder_of(data["destination"]) if "destination" in data else source):
            continue
        if past is None or type_ == _CREATE:
            past = Past(data["reason"])
        past.approved_by = actor if type_ == _APPROVE else past.approved_by
        past.has_lapsed = type_ == _LAPSE
    return past
