"""Resources, holds and recent deletions belong to teams."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table in ("resources", "holds", "deletions"):
        op.execute(f"ALTER TABLE {table} ADD COLUMN team TEXT DEFAULT '' NOT NULL")
    op.add_column(
        "deletions", sa.Column("is_handover", sa.Boolean, server_default=sa.false(), nullable=False)
    )
    op.create_index("resources_by_team", "resources", ["source", "team", "kind", "deleted", "orphaned"])
