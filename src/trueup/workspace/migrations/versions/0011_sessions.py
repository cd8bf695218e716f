"""Dashboard sessions are kept on the server."""

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    pass
