"""The first format. Its tables are in the SQL files beside this one."""

import uuid
from pathlib import Path

from alembic import op

from trueup.workspace.migrations.triggers import cascade_trigger, marking_triggers

revision = "0001"
down_revision = None

# The tables in which any edit marks a resource, and the column that holds the resource's id.
_WATCHED = {
    "suites": "id",
    "checks": "suite_id",
    "contracts": "id",
    "contract_versions": "contract_id",
    "pins": "id",
}


def upgrade() -> None:
    db = op.get_bind()
    dialect = db.dialect.name
    for statement in (
        *Path(__file__).with_suffix(f".{dialect}.sql").read_text().split(";\n")[:-1],
        *marking_triggers(dialect, _WATCHED),
        *cascade_trigger(dialect, "suites", "checks", "suite_id"),
        f"INSERT INTO audit_head (id, workspace_id, seq, hash) VALUES (1, '{uuid.uuid4()}', 0, '')",
    ):
        db.exec_driver_sql(statement)
