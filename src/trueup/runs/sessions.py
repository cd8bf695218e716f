"""The engines that one process has open. A server's session serves one suite after another."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource, serving, variable_for
from trueup.runs.engines import open_engine
from trueup.runs.engines.model import CheckError, Column, Engine, Row, Table, Target
from trueup.suites.connections import Connection


def datasource_of(connection: Connection, datasources: Sequence[Datasource]) -> Datasource:
    if found := serving(datasources, connection):
        return found
    how = f"give --datasource {connection.name}=URL, or set {variable_for(connection.name)}"
    raise CannotRun(f"the connection `{connection.name}` has no datasource in env `{connection.env}`; {how}")


class Sessions:
    def __init__(self, before_each_step: Callable[[], object] = lambda: None) -> None:
        self._shared: dict[Datasource, Engine] = {}
        self._before_each_step = before_each_step

    @contextmanager
    def using(self, datasource: Datasource) -> Iterator[Engine]:
        """Raises `CannotRun`."""
        if datasource in self._shared and not _answers(self._shared[datasource]):
            self._shared.pop(datasource).close()
        engine = self._shared.get(datasource) or _Watched(open_engine(datasource), self._before_each_step)
        if engine.is_shared:
            yield self._shared.setdefault(datasource, engine)
        else:
            with closing(engine):
                yield engine

    def close(self) -> None:
        while self._shared:
            self._shared.popitem()[1].close()


def _answers(engine: Engine) -> bool:
    try:
        return bool(list(engine.rows("SELECT 1")))
    except CheckError:
        return False


class _Watched:
    """An engine that signals before each step, so that a long run can be told from one that hangs."""

    def __init__(self, engine: Engine, before_each_step: Callable[[], object]) -> None:
        self._engine, self._tell = engine, before_each_step
        self.dialect, self.is_shared = engine.dialect, engine.is_shared

    def table(self, target: Target, wanted: Collection[str] | None) -> Table:
        self._tell()
        return self._engine.table(target, wanted)

    def columns_of(self, query: str) -> list[Column]:
        return self._engine.columns_of(query)

    def rows(self, query: str) -> Iterator[Row]:
        self._tell()
        return self._engine.rows(query)

    def close(self) -> None:
        self._engine.close()
