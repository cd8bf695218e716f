"""Open a workspace, and hand out its transactions."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from trueup.errors import CannotRun
from trueup.workspace import migrating, tables
from trueup.workspace.database_url import parse_url

Db: TypeAlias = sa.Connection

# A first sync of 100,000 suites holds SQLite's one write lock for about a minute.
_SQLITE_WAIT_SECONDS = 300
# Another writer won a race: a unique key, a deadlock, a serialization failure.
_LOST_RACE = {"23505", "40P01", "40001", "SQLITE_CONSTRAINT_UNIQUE", "SQLITE_CONSTRAINT_PRIMARYKEY"}
# Until a first sync has been analysed, PostgreSQL thinks our small queries worth compiling.
_NO_JIT = "SET LOCAL jit = off"


class Stale(CannotRun):
    """Something that a plan relied on has changed. Nothing was written; plan again."""


class Workspace:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self.location = engine.url.set(drivername=engine.dialect.name, query={}).render_as_string()
        self.files = (engine.url.database or "",) if self.is_sqlite else ()

    @contextmanager
    def reading(self) -> Iterator[Db]:
        """One consistent view. It blocks no writer, and no writer blocks it."""
        with self._transaction("BEGIN", f"BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; {_NO_JIT}") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Db]:
        """One transaction, in which the triggers leave no marks."""
        with self._transaction(
            "BEGIN IMMEDIATE", f"BEGIN; {_NO_JIT}; SET LOCAL trueup.own_write = 'on'"
        ) as db:
            if self.is_sqlite:
                db.execute(tables.own_write.insert())
            yield db
            if self.is_sqlite:
                db.execute(tables.own_write.delete())

    @contextmanager
    def changing_schema(self) -> Iterator[Db]:
        """One process at a time."""
        lock = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('trueup.schema'))"
        with self._transaction("BEGIN IMMEDIATE", lock) as db:
            if not self.is_sqlite:
                from psycopg.types.json import JsonLoader

                # Reflection needs JSON decoded, and nothing else wants that: this connection is used once.
                driver: Any = db.connection.driver_connection
                driver.adapters.register_loader("json", JsonLoader)
                db.detach()
            yield db

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgres: str) -> Iterator[Db]:
        driver_error = self.engine.dialect.loaded_dbapi.Error  # bulk writes use the driver directly
        try:
            with self.engine.connect() as db:
                _begin(db, on_sqlite if self.is_sqlite else on_postgres)
                try:
                    yield db
                except driver_error:
                    db.invalidate()
                    raise
                db.commit()
        except (SQLAlchemyError, driver_error) as error:
            raise self._explained(error) from error

    def _explained(self, error: BaseException) -> CannotRun:
        # Only the driver's first line: the rest, and SQLAlchemy's text, quote the rows.
        cause = error.orig if isinstance(error, DBAPIError) else error
        code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None)
        reason = str(cause).partition("\n")[0]
        return (Stale if code in _LOST_RACE else CannotRun)(f"the database {self.location}: {reason}")


def _begin(db: Db, statement: str) -> None:
    """This finds out whether a pooled connection is still alive, which saves a ping before it."""
    try:
        db.exec_driver_sql(statement)
    except DBAPIError as error:
        if not error.connection_invalidated:
            raise
        # SQLAlchemy has given up every connection as old as that one, so the next is new.
        db.rollback()
        db.exec_driver_sql(statement)


def open_workspace(url: str, tell: Callable[[str], object] | None = None) -> Workspace:
    """Connect, and create or migrate the tables if need be."""
    workspace = connect(url)
    try:
        migrate(workspace, tell)
    except BaseException:
        workspace.close()
        raise
    return workspace


def connect(url: str) -> Workspace:
    """Touches no database yet, so it works while the server is down."""
    parsed = parse_url(url)
    return Workspace(
        _sqlite_engine(parsed) if parsed.get_backend_name() == "sqlite" else _postgres_engine(parsed)
    )


def migrate(workspace: Workspace, tell: Callable[[str], object] | None = None) -> None:
    """`tell` hears of it if the workspace was an earlier release's."""
    with workspace.reading() as db:
        if migrating.is_current(db):
            return
    with workspace.changing_schema() as db:
        earlier = migrating.earlier_revision(db)
        migrating.upgrade(db)
    if earlier and tell:
        tell(
            f"migrated the workspace {workspace.location} from format {earlier} "
            f"to {migrating.REVISIONS[-1]}; earlier releases of trueup can no longer open it"
        )


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    file = Path(url.database or "").absolute()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CannotRun(f"cannot make the folder {file.parent}: {error.strerror}") from None
    # The driver binds these two as they are, but only after a slow search for an adapter.
    sqlite3.register_adapter(bool, int)
    sqlite3.register_adapter(type(None), lambda _none: None)
    # We say BEGIN ourselves, so that reads and schema changes are in a transaction too.
    options = {"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url.set(database=str(file)), connect_args=options, max_overflow=-1)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        connection.text_factory = methodcaller("decode", "utf-8", "replace")  # an edit may store any bytes
        connection.execute("PRAGMA page_size = 16384")  # of a new file: fewer writes in a large pass
        _switch_to_wal(connection)
        connection.execute("PRAGMA journal_size_limit = 16777216")

    return engine


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # When two processes create the file together, SQLite fails one at once instead of making it wait.
    for _ in range(100):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            time.sleep(0.02)
        else:
            return


def _postgres_engine(url: sa.URL) -> sa.Engine:
    # Without these, a server that has vanished is waited for until TCP gives up, hours later.
    defaults = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
    url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    # Nothing is prepared and nothing is set for the session, so PgBouncer may pool by transaction.
    options = {"prepare_threshold": None, "autocommit": True, "client_encoding": "utf8"}
    engine = sa.create_engine(url, connect_args=options, max_overflow=25)
    sa.event.listen(engine, "connect", lambda connection, _record: leave_json_as_text(connection))
    return engine


def leave_json_as_text(postgres_connection: Any) -> None:
    from psycopg.types.string import TextLoader

    postgres_connection.adapters.register_loader("json", TextLoader)
