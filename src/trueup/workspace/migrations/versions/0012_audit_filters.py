"""The audit log can be filtered by team, token and author."""

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    pass
