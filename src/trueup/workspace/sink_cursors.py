"""The number of the last audit event that each sink has accepted."""

import sqlalchemy as sa

from trueup.workspace.database import Db
from trueup.workspace.tables import sink_cursors

_START = sa.text("INSERT INTO sink_cursors (sink, seq) VALUES (:sink, :seq) ON CONFLICT (sink) DO NOTHING")


def cursors(db: Db) -> dict[str, int]:
    return {row.sink: row.seq for row in db.execute(sa.select(sink_cursors))}


def start_cursor(db: Db, sink: str, seq: int) -> None:
    """A sink that has a cursor keeps it."""
    db.execute(_START, {"sink": sink, "seq": seq})


def advance_cursor(db: Db, sink: str, seq: int) -> None:
    """Never back: an admin may have skipped further while a delivery was under way."""
    behind = sink_cursors.update().where(sink_cursors.c.sink == sink, sink_cursors.c.seq < seq)
    db.execute(behind.values(seq=seq))


def locked_cursor(db: Db, sink: str) -> int | None:
    seq: int | None = db.scalar(
        sa.select(sink_cursors.c.seq).where(sink_cursors.c.sink == sink).with_for_update()
    )
    return seq
