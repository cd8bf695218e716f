"""A sink remembers the commits that it has left pending."""

import sqlalchemy as sa
from alembic import op

from trueup.workspace.column_types import Key, required

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "pending_statuses",
        *(required(name, Key) for name in ("sink", "source")),
        required("is_applied", sa.Boolean),
        required("revision", Key),
        sa.PrimaryKeyConstraint("sink", "source", "revision"),
    )
