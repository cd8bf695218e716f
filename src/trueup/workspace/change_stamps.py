"""One quick reading that changes with every committed write to contracts or tokens, whoever made it.

It is taken before each request, so it keeps a connection of its own and runs on the event loop: the pool,
and the hand-over to a thread, each cost more than the query.
"""

import asyncio
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from trueup.workspace.database import Workspace


class ChangeStamps:
    def __init__(self, workspace: Workspace) -> None:
        self._engine = workspace.engine
        self._query = _on_sqlite if workspace.is_sqlite else _on_postgres
        self._errors = SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error
        # A reading takes the connection out of here. The workspace is closed on another thread, and to close
        # a connection under a query can crash the interpreter.
        self._idle: list[Any] = []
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
                with suppress(*self._errors):
                    await self._read_anew()
            return self._latest

    async def _read_anew(self) -> None:
        driver = self._take() or await asyncio.to_thread(self._connect)
        try:
            self._latest = await self._query(driver)
        finally:
            if self._latest is None:
                driver.close()
            else:
                self._idle.append(driver)

    def _take(self) -> Any:
        with suppress(IndexError):
            return self._idle.pop()

    def _connect(self) -> Any:
        pooled = self._engine.raw_connection()
        driver = pooled.driver_connection
        pooled.detach()
        return driver

    def _disconnect(self) -> None:
        if driver := self._take():
            driver.close()


async def _on_sqlite(driver: Any) -> Hashable:
    """SQLite counts the commits of other connections. The count means nothing without its connection."""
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
