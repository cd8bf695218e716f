"""The workspace's tables, a module for each subject. Contracts, runs and destinations declare their own.

A change to a table needs a migration; a test compares the two.

Ids are UUIDs and times are ISO 8601, both as text. There are no foreign keys: history has to outlive
the rows that it is about, even when somebody deletes those in SQL.
"""

from trueup.workspace.column_types import metadata
from trueup.workspace.tables.access_tables import sessions, tokens
from trueup.workspace.tables.audit_tables import (
    audit_events,
    audit_head,
    audit_runs,
    pending_statuses,
    sink_cursors,
)
from trueup.workspace.tables.pin_tables import pins
from trueup.workspace.tables.replica_tables import leases, replicas
from trueup.workspace.tables.resource_tables import (
    clock_readings,
    marks,
    own_write,
    pruned,
    resource_versions,
    resources,
)
from trueup.workspace.tables.source_tables import (
    deferrals,
    deletions,
    files,
    holds,
    manifests,
    needs,
    pass_requests,
    passes,
    sources,
    suspensions,
)
from trueup.workspace.tables.suite_tables import (
    check_results,
    check_versions,
    checks,
    connections,
    suite_settings,
    suite_shares,
    suites,
)

__all__ = [
    "audit_events",
    "audit_head",
    "audit_runs",
    "check_results",
    "check_versions",
    "checks",
    "clock_readings",
    "connections",
    "deferrals",
    "deletions",
    "files",
    "holds",
    "leases",
    "manifests",
    "marks",
    "metadata",
    "needs",
    "own_write",
    "pass_requests",
    "passes",
    "pending_statuses",
    "pins",
    "pruned",
    "replicas",
    "resource_versions",
    "resources",
    "sessions",
    "sink_cursors",
    "sources",
    "suite_settings",
    "suite_shares",
    "suites",
    "suspensions",
    "tokens",
]
