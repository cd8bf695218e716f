"""Destinations, and the links to the remote objects there."""

import sqlalchemy as sa
from alembic import op

from trueup.workspace.column_types import JsonText, Key, required

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "destinations",
        sa.Column("name", Key, primary_key=True),
        *(required(name) for name in ("type", "url")),
        required("round", sa.BigInteger),
        *(sa.Column(name, sa.Text) for name in ("last_attempt_at", "last_success_at", "error")),
        *(required(name, JsonText) for name in ("revisions", "checkpoint")),
    )
    op.create_table(
        "destination_links",
        *(required(name, Key) for name in ("destination", "key", "resource_id", "source", "state")),
        required("link", JsonText),
        sa.PrimaryKeyConstraint("destination", "key"),
    )
