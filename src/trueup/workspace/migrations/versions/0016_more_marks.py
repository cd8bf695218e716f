"""An edit in SQL to a suite's settings, or to a table that is derived from resources, leaves a mark."""

from alembic import op

from trueup.workspace.migrations.triggers import derived_table_triggers, marking_triggers

revision = "0016"
down_revision = "0015"

_OF_CONTRACTS = ("schema_ids", "contract_subjects", "contract_terms", "version_numbers", "imported_files")


def upgrade() -> None:
    db = op.get_bind()
    dialect = db.dialect.name
    for statement in (
        *marking_triggers(dialect, {"suite_settings": "suite_id"}),
        *derived_table_triggers(dialect, (*_OF_CONTRACTS, "suite_index"), ("INSERT", "UPDATE", "DELETE")),
        *derived_table_triggers(dialect, ("run_queue",), ("DELETE",)),
    ):
        db.exec_driver_sql(statement)
