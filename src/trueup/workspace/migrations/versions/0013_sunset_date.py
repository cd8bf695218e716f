"""A contract's `metadata.sunsetDate`, and an index by which a resource's page finds its destinations."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.execute("ALTER TABLE contracts ADD COLUMN sunset_date TEXT")
    op.execute("CREATE INDEX destination_links_by_resource ON destination_links (resource_id)")
