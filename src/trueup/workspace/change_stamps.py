"""One quick reading that changes with every committed write to contracts or tokens, whoever made it.

It is taken before each request, so it keeps a connection of its own and runs on the event loop: the pool,
and the hand-over to a thread, each cost more than the query.
"""

import asyncio
import threading
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from trueup.workspace.database import Workspace

# Another thread closes the workspace. Python's SQLite driver crashes if that is in the middle of a query.
_not_closing = threading.Lock()


class ChangeStamps:
    def __init__(self, workspace: Workspace) -> None:
        self._engine = workspace.engine
        self._query = _on_sqlite if workspace.is_sqlite else _on_postgres
        self._errors = SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error
        self._driver: Any = None
        self._turn = asyncio.Lock()
        self._readings_begun = 0
        self._latest: Hashable | None = None
        sa.event.listen(self._engine, "engine_disposed", lambda _engine: self._disconnect())

    async def read(self) -> Hashable | None:
        """None if there is no telling, as when the database is away."""
        begun_before = self._readings_begun
        async with self._turn:
            # Callers that wait together share a reading, but only one that began after they came.
            if self._readings_begun == begun_before:
                self._readings_begun += 1
                self._latest = None
                try:
                    with suppress(*self._errors):
                        self._driver = self._driver or await asyncio.to_thread(self._connect)
                        self._latest = await self._query(self._driver)
                finally:
                    if self._latest is None:
                        self._disconnect()
            return self._latest

    def _connect(self) -> Any:
        pooled = self._engine.raw_connection()
        driver = pooled.driver_connection
        pooled.detach()
        return driver

    def _disconnect(self) -> None:
        driver, self._driver = self._driver, None
        if driver:
            with _not_closing:
                driver.close()


async def _on_sqlite(driver: Any) -> Hashable:
    """SQLite counts the commits of other connections. The count means nothing without its connection."""
    with _not_closing:
        return driver, driver.execute("PRAGMA data_version").fetchall()[0]


async def _on_postgres(driver: Any) -> Hashable | None:
    """Triggers change this table. A result that is an error has no rows."""
    libpq, stamps = driver.pgconn, set[bytes]()
    libpq.send_query(b"SELECT stamp FROM change_stamps")
    while True:
        while libpq.is_busy():
            await _readable(libpq.socket)
            libpq.consume_input()
        if (result := libpq.get_result()) is None:
            return frozenset(stamps) or None
        stamps.update(result.get_value(row, 0) for row in range(result.ntuples))


async def _readable(socket: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(socket, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(socket)
