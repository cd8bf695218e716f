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
    db.execute(sink_cursors.update().where(sink_cursors.c.sink == sink).values(seq=seq))
