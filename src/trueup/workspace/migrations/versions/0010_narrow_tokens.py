"""A token can be narrowed to a team or a source."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for column in ("team", "source"):
        op.execute(f"ALTER TABLE tokens ADD COLUMN {column} TEXT")
