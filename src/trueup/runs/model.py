"""What a run is given, and what it gives back. Both travel as JSON, between processes and over HTTP."""

from typing import Any

from msgspec import Struct

from trueup.suites.connections import Connection
from trueup.suites.model import Check
from trueup.suites.results import CheckResult, Status, worst


class Task(Struct):
    """One suite, with all that running it needs but the credentials."""

    name: str
    connection: Connection
    target: dict[str, Any] | None
    checks: list[Check]
    sources: dict[str, Connection] = {}  # of its comparisons, by id
    baselines: dict[str, Any] = {}  # by check id: what its earlier runs left
    samples: int = 0  # how many failing rows to fetch for each check; only ever for a terminal


class Sample(Struct):
    columns: list[str]
    rows: list[list[str | None]]


class Outcome(Struct):
    checks: list[CheckResult]  # one for each check of the task, in its order
    baselines: dict[str, Any] = {}  # by check id: those to store in place of the task's
    seconds: float = 0
    failure: str | None = None  # why the run broke; every check is then an error
    is_unreachable: bool = False  # it broke before it began, for want of its datasource
    samples: dict[int, Sample] = {}  # by the check's position

    @property
    def status(self) -> Status:
        return worst(check.status for check in self.checks)
