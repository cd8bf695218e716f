"""A token can be narrowed to a team or a source."""

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    pass
