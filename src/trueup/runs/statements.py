"""The statements that a run would send, worked out without a datasource.

A run first asks for its table's columns. Here they are taken to be as the checks name and use them.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import structs

from trueup.runs.compile.model import Measure
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import Table
from trueup.runs.model import Task
from trueup.runs.preparing import compile_checks, scope_of, settled_beforehand
from trueup.runs.scans import scans_of, statement_of

_DEPENDS_ON_COLUMNS = "its statements depend on the columns that the run finds"


def statements_of(task: Task, dialect: Dialect) -> Iterator[tuple[str, str | None]]:
    """Each is a remark, and the statement that it is about if there is one."""
    target = task.target or {}
    parts = (
        [target.get(key) for key in ("schema", "table")]
        if target.get("table")
        else [target.get("path") or "file"]
    )
    name = ".".join(dialect.quoted(part) for part in parts if part)
    table = Table(name, [], f"SELECT * FROM {name}", datetime.now(UTC))
    scope = structs.replace(scope_of(task, dialect, table, datetime.now(UTC)), is_probed=False)
    configs = {}
    for position, check in enumerate(task.checks):
        if result := settled_beforehand(check, task):
            yield f"{check.name}: {result.detail or result.reason}", None
        elif (
            check.kind in ("comparison", "pii_drift")
            or check.config_data().get("target_metric") == "column_profile"
        ):
            yield f"{check.name}: {_DEPENDS_ON_COLUMNS}", None
        else:
            configs[position] = check.config_data()
    measures = {}
    for position, compiled in compile_checks(task, configs, scope):
        if isinstance(compiled, Measure):
            measures[position] = compiled
        else:
            yield f"{compiled.name}: {compiled.detail or compiled.reason}", None
    for scan in scans_of(measures):
        yield ", ".join(task.checks[position].name for position in scan), statement_of(scan)
    for position, measure in measures.items():
        yield from ((task.checks[position].name, query) for query in measure.queries)
