"""A source remembers that it has left the configuration."""

import sqlalchemy as sa
from alembic import op

from trueup.workspace.column_types import required

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("sources", required("is_unconfigured", sa.Boolean, server_default=sa.false()))
