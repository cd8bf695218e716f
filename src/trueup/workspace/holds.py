"""What the gates remember of each source: its holds, and the deletions that lately went through unasked."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from msgspec import json, structs

from trueup import clock
from trueup.batches import batched
from trueup.planning.holds import ResourceRisk, StoredHold
from trueup.planning.losses import WINDOW_HOURS, Deletion
from trueup.workspace import trusted_time
from trueup.workspace.bulk import delete_in
from trueup.workspace.database import Db
from trueup.workspace.tables import deletions, holds

_HOLDS = sa.select(*(holds.c[field] for field in StoredHold.__struct_fields__)).order_by(holds.c.position)
_OF_SOURCE = _HOLDS.where(holds.c.source == sa.bindparam("source"))
_DELETIONS = sa.select(*(deletions.c[field] for field in Deletion.__struct_fields__))
_WINDOW_SECONDS = WINDOW_HOURS * 3600
_decode_risks = json.Decoder(list[ResourceRisk]).decode


def load_holds(db: Db, source: str) -> list[StoredHold]:
    rows = db.execute(_OF_SOURCE, {"source": source}).mappings()
    return [StoredHold(**{**row, "risks": _decode_risks(row["risks"])}) for row in rows]


def replace_holds(db: Db, source: str, remaining: Sequence[StoredHold]) -> None:
    delete_in(db, holds.c.source, [source])
    for position, hold in enumerate(remaining):
        row = structs.asdict(hold) | {"risks": json.encode(hold.risks).decode()}
        db.execute(holds.insert().values(source=source, position=position, **row))


def approve_hold(db: Db, source: str, hold_id: str, approver: str) -> None:
    db.execute(
        holds.update().where(holds.c.source == source, holds.c.id == hold_id).values(approved_by=approver)
    )


def recent_deletions(db: Db, source: str) -> list[Deletion]:
    recent = deletions.c.source == source, deletions.c.at > clock.now(plus_seconds=-_WINDOW_SECONDS)
    return [Deletion(**row) for row in db.execute(_DELETIONS.where(*recent)).mappings()]


def count_as_handed_over(db: Db, source: str, ids: Iterable[str]) -> None:
    """These have come back in another team's file, so they are still lost to the team that had them."""
    whole = deletions.update().where(deletions.c.source == source, deletions.c.resources > 0)
    for chunk in batched(ids):
        db.execute(whole.where(deletions.c.resource_id.in_(chunk)).values(is_handover=True))


def record_deletions(db: Db, source: str, made: Sequence[Deletion], restored: Iterable[str]) -> None:
    """A resource that is `restored` is no longer lost, and stops counting."""
    ours = deletions.c.source == source
    delete_in(
        db, deletions.c.resource_id, restored, ours, deletions.c.resources > 0, ~deletions.c.is_handover
    )
    if made:
        forgotten = clock.later(trusted_time.read_clock(db), -_WINDOW_SECONDS)
        db.execute(deletions.delete().where(ours, deletions.c.at < forgotten))
        when = {"source": source, "at": trusted_time.latest_time(db)}
        db.execute(deletions.insert(), [structs.asdict(deletion) | when for deletion in made])
