"""Ask for a pass through the workspace, so that it reaches whichever process reconciles the source."""

import sqlalchemy as sa

from trueup.workspace.database import Db
from trueup.workspace.tables import pass_requests

_ASK = sa.text(
    "INSERT INTO pass_requests (source, number) VALUES (:source, 1) "
    "ON CONFLICT (source) DO UPDATE SET number = pass_requests.number + 1"
)
_COUNTS = sa.select(pass_requests)


def ask_for_pass(db: Db, source: str) -> None:
    db.execute(_ASK, {"source": source})


def request_counts(db: Db) -> dict[str, int]:
    """By source. A count that has moved is a request."""
    return {row.source: row.number for row in db.execute(_COUNTS)}
