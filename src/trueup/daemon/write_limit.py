"""Keep the daemon's own writers from using up its connections."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from trueup.workspace.database import Db, Workspace

WRITERS_AT_ONCE = 4


class WriteLimited(Workspace):
    """The same workspace, for passes, rounds and sinks.

    All writers queue for the audit log's head. Behind a large pass or a frozen replica, a hundred of them
    would each hold a connection, and leave none for requests or, in PgBouncer's pool, for renewing leases.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.engine)
        self._turns = threading.Semaphore(WRITERS_AT_ONCE)

    @contextmanager
    def writing(self) -> Iterator[Db]:
        with self._turns, super().writing() as db:
            yield db
