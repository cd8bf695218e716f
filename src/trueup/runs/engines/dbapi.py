"""What the engines behind a plain DB-API driver have in common."""

import logging
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from trueup.errors import CannotRun
from trueup.runs.dialects import Dialect
from trueup.runs.engines.address import Address
from trueup.runs.engines.model import CheckError, Column, Family, Row, Table, Target, TimedOut
from trueup.runs.engines.tables import find_table, name_parts, without_rows

CONNECT_SECONDS = 10
ROWS_AT_A_TIME = 1000


@contextmanager
def connecting(address: Address, logger: str) -> Iterator[None]:
    """Turns any failure into `CannotRun`, and silences the driver's log, whose errors can quote rows."""
    log = logging.getLogger(logger)
    log.handlers, log.propagate = [logging.NullHandler()], False
    try:
        yield
    except CannotRun:
        raise
    except Exception as error:  # drivers let those of sockets, TLS and HTTP through
        raise address.failure(error) from None


def plain_name(type_: str) -> str:
    """Without its length, precision or members."""
    return re.sub(r"\(.*\)|<.*>", "", type_, flags=re.DOTALL)


def families(**names: str) -> Mapping[str, Family]:
    """Each type's family, from arguments such as `integer="INT, BIGINT"`."""
    by_type: dict[str, Any] = {type_: family for family in names for type_ in names[family].split(", ")}
    return by_type


class Server(ABC):
    dialect: Dialect
    is_shared = True
    _default_schema: str | None = None  # of a catalog, if it has catalogs
    _fold: Callable[[str], str] = staticmethod(str.lower)

    def __init__(self, connection: Any, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout

    @abstractmethod
    def _executing(self, query: str) -> AbstractContextManager[Any]:
        """A cursor that has run the query under the engine's guards."""

    @abstractmethod
    def _columns(self, cursor: Any) -> list[Column]: ...

    @abstractmethod
    def _explained(self, error: Exception, query: str) -> str:
        """Without any value from a row."""

    def table(self, target: Target, wanted: Collection[str] | None) -> Table:
        return find_table(self, name_parts(target, self._default_schema), self._fold)

    def columns_of(self, query: str) -> list[Column]:
        with self._explaining(query), self._executing(self._probe(query)) as cursor:
            return self._columns(cursor)

    def rows(self, query: str) -> Iterator[Row]:
        with self._explaining(query), self._executing(query) as cursor:
            while batch := cursor.fetchmany(ROWS_AT_A_TIME):
                yield from map(tuple, batch)

    def close(self) -> None:
        with suppress(Exception):  # it may have been lost
            self._connection.close()

    def _probe(self, query: str) -> str:
        return without_rows(query)

    def _explaining(self, query: str) -> AbstractContextManager[None]:
        return explaining(lambda error: self._explained(error, query), self._timeout)


@contextmanager
def explaining(explained: Callable[[Exception], str], timeout: float) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    except CheckError:
        raise
    except Exception as error:
        if time.monotonic() - started >= timeout:
            raise TimedOut(timeout) from None
        raise CheckError(explained(error)) from None
