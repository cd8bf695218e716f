"""Find rows by the words that somebody has typed."""

import sqlalchemy as sa

from trueup.workspace.database import Db

_MOST_WORDS = 10


def has_every_word(db: Db, column: sa.ColumnElement[str], text: str) -> list[sa.ColumnElement[bool]]:
    """A condition for each word. Fold `text` as the column was folded. LIKE would take `%` for a wildcard."""
    position = sa.func.instr if db.dialect.name == "sqlite" else sa.func.strpos
    return [position(column, word) > 0 for word in text.split()[:_MOST_WORDS]]
