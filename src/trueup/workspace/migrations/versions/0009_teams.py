"""Resources and holds belong to teams."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table in ("resources", "holds"):
        op.execute(f"ALTER TABLE {table} ADD COLUMN team TEXT DEFAULT '' NOT NULL")
