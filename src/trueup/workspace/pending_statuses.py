"""The commits that a sink has marked as pending, and so still owes a final status."""

from typing import NamedTuple

import sqlalchemy as sa

from trueup.workspace.database import Db
from trueup.workspace.tables import pending_statuses

_C = pending_statuses.c


class PendingStatuses(NamedTuple):
    sink: str
    source: str
    teams: tuple[str, ...] = ()  # they are in the status's name, so each list of them is owed its own

    def other_teams(self, db: Db) -> list[tuple[str, ...]]:
        """Those that the sink had before, and under which it left something pending."""
        keys = db.scalars(sa.select(_C.sink).distinct().where(_C.source == self.source).order_by(_C.sink))
        parts = (key.split("/") for key in keys if key != self._key)
        return [tuple(teams) for sink, *teams in parts if sink == self.sink]

    def is_applied(self, db: Db, revision: str) -> bool | None:
        """None unless it is pending."""
        found: bool | None = db.scalar(sa.select(_C.is_applied).where(self._ours(), _C.revision == revision))
        return found

    def first_other(self, db: Db, present: str, *, is_applied: bool) -> str | None:
        others = sa.select(_C.revision).where(
            self._ours(), _C.revision != present, _C.is_applied == is_applied
        )
        found: str | None = db.scalar(others.order_by(_C.revision).limit(1))
        return found

    def put(self, db: Db, revision: str, is_applied: bool) -> None:
        self.drop(db, revision)
        db.execute(
            pending_statuses.insert().values(
                sink=self._key, source=self.source, revision=revision, is_applied=is_applied
            )
        )

    def drop(self, db: Db, revision: str) -> None:
        db.execute(pending_statuses.delete().where(self._ours(), _C.revision == revision))

    @property
    def _key(self) -> str:
        return "/".join((self.sink, *self.teams))

    def _ours(self) -> sa.ColumnElement[bool]:
        return (_C.sink == self._key) & (_C.source == self.source)
