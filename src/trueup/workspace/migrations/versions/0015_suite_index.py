"""The list of suites is searched, filtered and sorted in one narrow table, and a failure has a beginning."""

import sqlalchemy as sa
from alembic import op

from trueup.documents.folding import folded
from trueup.workspace.column_types import Key, required

revision = "0015"
down_revision = "0014"

_LIVE_SUITES = """
SELECT r.name, r.id AS suite_id, q.due_at, r.source, r.team, c.env, r.created_by, r.path, CASE
  WHEN h.error_checks > 0 THEN 'error' WHEN h.critical_checks > 0 THEN 'critical'
  WHEN h.fail_checks > 0 THEN 'fail' WHEN h.warn_checks > 0 THEN 'warn'
  WHEN h.pass_checks > 0 THEN 'pass' ELSE 'not_run' END AS status,
  COALESCE(h.fail_checks + h.critical_checks, 0) AS failing_checks
FROM resources r JOIN suites s ON s.id = r.id
LEFT JOIN connections c ON c.id = s.connection_id
LEFT JOIN suite_health h ON h.suite_id = r.id
LEFT JOIN run_queue q ON q.suite_id = r.id AND q.reason = 'schedule'
"""


def upgrade() -> None:
    op.add_column("suite_health", sa.Column("failing_since", Key))
    index = op.create_table(
        "suite_index",
        *(required(name, Key) for name in ("name", "suite_id", "status")),
        required("failing_checks", sa.Integer),
        sa.Column("due_at", Key),
        sa.Column("source", Key),
        required("team", Key),
        sa.Column("env", Key),
        sa.Column("created_by", Key),
        required("words", Key),
        sa.PrimaryKeyConstraint("name", "suite_id"),
        sqlite_with_rowid=False,
    )
    op.create_index("suite_index_by_id", "suite_index", ["suite_id"], unique=True)
    rows = [dict(row) for row in op.get_bind().exec_driver_sql(_LIVE_SUITES).mappings()]
    for row in rows:
        row["words"] = folded(f"{row['name']} {row.pop('path') or ''}")
    op.bulk_insert(index, rows)
