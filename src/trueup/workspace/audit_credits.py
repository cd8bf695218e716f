"""The commits that a suite's changes were traced to, as the audit log has them."""

import sqlalchemy as sa
from msgspec import Struct, json

from trueup.workspace.database import Db
from trueup.workspace.tables import audit_events, audit_runs

_MOST_RUNS = 200  # of one pass; checks with credits of their own have one each

_run, _event = audit_runs.c, audit_events.c
_CHANGES = (
    sa.select(_run.time, _event.data)
    .join(audit_events, _event.seq == _run.last_seq)
    .where(
        _run.resource_id == sa.bindparam("of"),
        # An expression has no index, so the one by resource is used.
        (_run.cause + "").in_(("commit", "rollback")),
        _event.type.in_(("trueup.suite.create", "trueup.suite.update")) | _event.type.like("trueup.check.%"),
    )
    .order_by(_run.last_seq.desc())
)


class Credited(Struct, frozen=True):
    revision: str | None = None
    author: str | None = None  # without one, the revision is only the one that was read


_decode = json.Decoder(Credited).decode


def of_last_change(db: Db, suite_id: str) -> list[Credited]:
    """The commits behind the suite's last change that came from git."""
    rows = db.execute(_CHANGES.limit(_MOST_RUNS), {"of": suite_id}).all()
    found = (_decode(data) for time, data in rows if time == rows[0].time)
    return list(dict.fromkeys(each for each in found if each.author))


def of_revision(db: Db, suite_id: str, revision: str) -> Credited | None:
    """None unless a change of the suite was traced to it."""
    query = _CHANGES.where(_run.author.is_not(None), _event.data.contains(f'"revision":"{revision}"'))
    row = db.execute(query.limit(1), {"of": suite_id}).first()
    return _decode(row.data) if row else None
