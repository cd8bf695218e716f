"""From a stored suite to the task that a worker is given."""

from collections.abc import Callable

from msgspec import structs

from trueup.planning.identity import Resource
from trueup.reconcile.checkpoint import decode_checkpoint
from trueup.reconcile.job import ACTOR as PASS_ACTOR
from trueup.runs.model import Task
from trueup.suites.connections import Connection
from trueup.suites.model import Check, Suite
from trueup.workspace import resources, sources
from trueup.workspace.database import Db
from trueup.workspace.runs import baselines, vouching
from trueup.workspace.runs.digests import definition_of, digest


def task_of(db: Db, suite_id: str, suite: Suite, connections: dict[str, Connection]) -> Task:
    """`connections`: all of them, by id. An edit in SQL may have left the suite on one that is gone."""
    connection_id = suite.header.connection_id
    compared = {check.source_connection_id for check in suite.checks if check.enabled}
    return Task(
        suite.header.name,
        connections.get(connection_id) or Connection(connection_id, connection_id, "", "generic"),
        suite.settings.target,
        suite.checks,
        {id_: connections[id_] for id_ in compared if id_ and id_ in connections},
        baselines.load(db, suite_id, suite),
    )


def digest_of(suite: Suite) -> str:
    """While this stays the same, an outcome is the suite's verdict."""
    return digest([(check.id, check.enabled, definition_of(suite, check)) for check in suite.checks])


def without_unowned(
    db: Db, resource: Resource, task: Task, is_open: Callable[[str], bool]
) -> tuple[Task, list[str]]:
    """Switch off the checks that git does not stand behind, and list their ids.

    Those stay on that read only connections whose datasource `is_open` to anybody's checks.
    """
    guarded = [
        check
        for check in task.checks
        if check.enabled
        and not all(is_open(id_) for id_ in (task.connection.id, check.source_connection_id) if id_)
    ]
    unowned = {check.id for check in _not_from_git(db, resource, guarded)}
    checks = [
        structs.replace(check, enabled=False) if check.id in unowned else check for check in task.checks
    ]
    return structs.replace(task, checks=checks), sorted(unowned)


def _not_from_git(db: Db, resource: Resource, checks: list[Check]) -> list[Check]:
    if resource.source is None or not checks:
        return checks
    doubted = vouching.first_written_by_others(db, resource.id, checks, PASS_ACTOR)
    if not doubted or (unmanaged := _unmanaged(db, resource, resource.source)) is None:
        return doubted
    vouching.vouch_for(db, resource.id, [check for check in doubted if check.name not in unmanaged])
    return [check for check in doubted if check.name in unmanaged]


def _unmanaged(db: Db, resource: Resource, source: str) -> set[str] | None:
    """The names of the checks that git does not declare. None unless the rest is known to be git's."""
    if resource.orphaned or resources.marks_on(db, [resource.id]):
        return None
    row = sources.find_source(db, source)
    checkpoint = decode_checkpoint(row.checkpoint if row else "{}")
    status = checkpoint.status_of(resource.path or "")
    reads_suites = checkpoint.policy and "suites" in checkpoint.policy.kinds
    if not reads_suites or checkpoint.problems or status.unsettled_since or status.problems or status.pending:
        return None
    return {name for entry in status.unmanaged if entry.id == resource.id for name in entry.unmanaged}
