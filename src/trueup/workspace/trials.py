"""Read an earlier release's workspace as it will be once migrated, and leave it as it is.

The release that runs there must go on working after somebody has only looked with this one.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import TypeVar

import sqlalchemy as sa

from trueup.workspace import migrating
from trueup.workspace.database import Db, Workspace, connect, leave_json_as_text, migrate

R = TypeVar("R")


class _WouldWrite(Exception):
    pass


class _Trial(Workspace):
    """Every reading is in the one transaction that has migrated it."""

    def __init__(self, engine: sa.Engine, db: Db) -> None:
        super().__init__(engine)
        self._db, self._turn = db, threading.RLock()

    @contextmanager
    def reading(self) -> Iterator[Db]:
        with self._turn:
            yield self._db

    def writing(self) -> AbstractContextManager[Db]:  # type: ignore[override]
        raise _WouldWrite


@contextmanager
def as_if_migrated(url: str) -> Iterator[Workspace]:
    """For work that writes nothing."""
    with closing(connect(url)) as workspace:
        if _is_up_to_date(workspace):
            yield workspace
        else:
            with _trial(workspace) as trial:
                yield trial


class MigratedByAWrite:
    """For work that may or may not write. Each piece has its own trial, so no lock outlasts it."""

    def __init__(self, workspace: Workspace, tell: Callable[[str], object]) -> None:
        self._workspace, self._tell = workspace, tell
        self._is_migrated = False

    def migrate(self) -> None:
        migrate(self._workspace, self._tell)
        self._is_migrated = True

    def run(self, work: Callable[[Workspace], R]) -> R:
        """Work that turns out to write is started again."""
        self._is_migrated = self._is_migrated or _is_up_to_date(self._workspace)
        if not self._is_migrated:
            with suppress(_WouldWrite), _trial(self._workspace) as trial:
                return work(trial)
            self.migrate()
        return work(self._workspace)


def _is_up_to_date(workspace: Workspace) -> bool:
    """A workspace that has no tables yet is given them, and so is up to date."""
    with workspace.reading() as db:
        if migrating.is_current(db):
            return True
        if migrating.earlier_revision(db):
            return False
    migrate(workspace)
    return True


@contextmanager
def _trial(workspace: Workspace) -> Iterator[Workspace]:
    with workspace.changing_schema() as db:
        try:
            migrating.upgrade(db)
            if not workspace.is_sqlite:
                leave_json_as_text(db.connection.dbapi_connection)
            yield _Trial(workspace.engine, db)
        finally:
            db.rollback()
