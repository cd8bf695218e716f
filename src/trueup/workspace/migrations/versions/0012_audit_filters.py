"""The audit log can be filtered by team, token and author, and searched by name. No event changes."""

import sqlalchemy as sa
from alembic import op

from trueup.workspace.audit_labels import labels_in
from trueup.workspace.column_types import Key

revision = "0012"
down_revision = "0011"

# The events of a run have always shared their author and name, and none has a team or a token yet.
_PAGE = sa.text(
    "SELECT last_seq, (SELECT data FROM audit_events WHERE seq = last_seq) FROM audit_runs"
    " WHERE last_seq > :after ORDER BY last_seq LIMIT 5000"
)
_LABEL = sa.text("UPDATE audit_runs SET author = :author, folded_name = :name WHERE last_seq = :seq")


def upgrade() -> None:
    for label in ("team", "token", "author", "folded_name"):
        op.add_column("audit_runs", sa.Column(label, Key))
    db, after = op.get_bind(), 0
    while runs := db.execute(_PAGE, {"after": after}).all():
        stored = ((seq, labels_in(data or "{}").as_stored()) for seq, data in runs)
        db.execute(
            _LABEL, [{"seq": seq, "author": author, "name": name} for seq, (*_, author, name) in stored]
        )
        after = runs[-1].last_seq
    for label in ("team", "token", "author"):
        op.execute(
            f"CREATE INDEX audit_runs_by_{label} ON audit_runs ({label}, last_seq) WHERE {label} IS NOT NULL"
        )
