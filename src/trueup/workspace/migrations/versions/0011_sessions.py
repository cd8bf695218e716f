"""Dashboard sessions are kept on the server."""

import sqlalchemy as sa
from alembic import op

from trueup.workspace.column_types import Key, required

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("hash", Key, primary_key=True),
        required("kind"),
        required("credential", Key),
        required("proof"),
        sa.Column("person", sa.Text),
        required("expires_at", Key),
    )
    op.create_index("sessions_by_credential", "sessions", ["credential", "expires_at"])
    op.create_index("sessions_by_expiry", "sessions", ["expires_at"])
    if op.get_bind().dialect.name != "sqlite":
        # Replicas remember a session until the change stamp moves. A new one outdates nothing.
        op.execute(
            "CREATE TRIGGER stamp_sessions AFTER UPDATE OR DELETE ON sessions "
            "FOR EACH ROW EXECUTE FUNCTION stamp_change()"
        )
        op.execute("ALTER TABLE sessions ENABLE ALWAYS TRIGGER stamp_sessions")
