"""The first format."""

import uuid

from alembic import op

from trueup.workspace import tables
from trueup.workspace.migrations.triggers import cascade_trigger, marking_triggers

revision = "0001"
down_revision = None


def upgrade() -> None:
    db = op.get_bind()
    tables.metadata.create_all(db, checkfirst=False)
    dialect = db.dialect.name
    for statement in (
        *marking_triggers(dialect, tables.WATCHED),
        *cascade_trigger(dialect, "suites", "checks", "suite_id"),
        f"INSERT INTO audit_head (id, workspace_id, seq, hash) VALUES (1, '{uuid.uuid4()}', 0, '')",
    ):
        db.exec_driver_sql(statement)
