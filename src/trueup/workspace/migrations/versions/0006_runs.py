"""Runs, their queue, baselines and each suite's health. Stored schedules and results count from now on."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op
from msgspec import json

from trueup import clock
from trueup.cron import next_due, timetable_of
from trueup.workspace.column_types import JsonText, Key, required

revision = "0006"
down_revision = "0005"

_STATUSES = ("not_run", "pass", "warn", "fail", "critical", "error")
_SCHEDULED = """
SELECT id, connection_id, CAST(settings AS TEXT) FROM suites JOIN suite_settings ON suite_id = id
WHERE CAST(settings AS TEXT) LIKE '%%schedules%%'
"""
_LATEST = """
SELECT c.suite_id, r.status, r.reason FROM checks c
JOIN check_results r ON r.suite_id = c.suite_id AND r.check_id = c.id AND r.run_id =
  (SELECT max(run_id) FROM check_results WHERE suite_id = c.suite_id AND check_id = c.id)
WHERE c.enabled
"""


def upgrade() -> None:
    for name, type_ in (
        ("queued_run_id", Key),
        ("check_version", sa.Integer),
        ("revision", sa.Text),
        ("seconds", sa.Double),
        ("detail", sa.Text),
        ("definition", sa.Text),
    ):
        op.add_column("check_results", sa.Column(name, type_))
    queue = op.create_table(
        "run_queue",
        *(required(name, Key) for name in ("suite_id", "reason", "run_id", "connection_id", "due_at")),
        sa.Column("timetable", sa.Text),
        sa.Column("holder", Key),
        sa.PrimaryKeyConstraint("suite_id", "reason", "run_id"),
        sa.Index("run_queue_by_due", "reason", "connection_id", "due_at"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "runs",
        sa.Column("id", Key, primary_key=True),
        required("suite_id", Key),
        required("status"),
        required("trigger"),
        sa.Column("triggered_by", sa.Text),
        required("created_at", Key),
        sa.Column("started_at", sa.Text),
        sa.Column("finished_at", sa.Text),
        required("lapses", sa.Integer),
        sa.Column("claimed", sa.Text),
        sa.Column("batch_id", Key),
        required("counts", JsonText),
        sa.Column("failure_reason", sa.Text),
        sa.Index("runs_by_suite", "suite_id", "created_at"),
    )
    op.create_table(
        "run_totals",
        required("status", Key),
        required("bucket", sa.Integer),
        required("number", sa.BigInteger),
        required("seconds", sa.Double),
        sa.PrimaryKeyConstraint("status", "bucket"),
    )
    op.create_table(
        "worker_offers",
        sa.Column("digest", Key, primary_key=True),
        required("offers", JsonText),
        required("seen_at", Key),
    )
    for name, columns in (
        ("baselines", [required("subject"), required("baseline", JsonText)]),
        ("vouched_checks", [required("query")]),
    ):
        key = ("suite_id", "check_id")
        op.create_table(name, *(required(each, Key) for each in key), *columns, sa.PrimaryKeyConstraint(*key))
    health = op.create_table(
        "suite_health",
        sa.Column("suite_id", Key, primary_key=True),
        required("verdict"),
        *(required(f"{status}_checks", sa.Integer) for status in _STATUSES),
    )
    _queue_schedules(queue)
    _sum_up_results(health)


def _queue_schedules(queue: sa.Table) -> None:
    now, rows = datetime.now(UTC), []
    for suite_id, connection_id, settings in op.get_bind().exec_driver_sql(_SCHEDULED):
        timetable = timetable_of(json.decode(settings).get("schedules", ()))
        if due := next_due(timetable, now):
            row = {"suite_id": suite_id, "reason": "schedule", "run_id": "", "connection_id": connection_id}
            rows.append(row | {"due_at": clock.stamp(due), "timetable": json.encode(timetable).decode()})
    op.bulk_insert(queue, rows)


def _sum_up_results(health: sa.Table) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for suite_id, status, reason in op.get_bind().exec_driver_sql(_LATEST):
        counts[suite_id]["error" if reason in ("error", "missing") else status] += 1
    rows = [
        {"suite_id": suite_id, "verdict": max(its, key=_STATUSES.index)}
        | {f"{status}_checks": its[status] for status in _STATUSES}
        for suite_id, its in counts.items()
    ]
    op.bulk_insert(health, rows)
