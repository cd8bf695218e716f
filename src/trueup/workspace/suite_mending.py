"""Put right what is derived from suites, after an edit in SQL: their turns in the queue, and their index."""

from collections.abc import Sequence

import sqlalchemy as sa

from trueup.batches import batched
from trueup.workspace import suite_index
from trueup.workspace.bulk import lock_in, select_in
from trueup.workspace.runs import queue
from trueup.workspace.suite_settings import load_settings
from trueup.workspace.tables import resources, suites
from trueup.workspace.writer import Writer

_SUITE_IDS = sa.select(resources.c.id).where(resources.c.kind == "suite").order_by(resources.c.id)
_CONNECTIONS = sa.select(suites.c.id, suites.c.connection_id)


def mend(writer: Writer, source: str) -> None:
    db = writer.db
    suite_index.delete_rows_of_no_suite(db)
    ours = _SUITE_IDS.where((resources.c.source == source) | resources.c.source.is_(None))
    for chunk in batched([id_ for id_ in db.scalars(ours) if id_ not in writer.is_new]):
        wrong = queue.wrongly_scheduled(db, chunk, _schedules(writer, chunk))
        if suspects := sorted(wrong | suite_index.outdated(db, chunk)):
            # Another writer may have been at work, so they are read again under its lock.
            lock_in(db, resources.c.id, suspects)
            queue.reschedule(db, suspects, _schedules(writer, suspects))
            suite_index.refresh(db, suspects)


def _schedules(writer: Writer, ids: Sequence[str]) -> list[queue.Entry]:
    schedules = {id_: its.schedules for id_, its in load_settings(writer.db, ids).items() if its.schedules}
    live = select_in(writer.db, _CONNECTIONS, suites.c.id, schedules)
    return queue.schedule_entries(((id_, connection, schedules[id_]) for id_, connection in live), writer.now)
