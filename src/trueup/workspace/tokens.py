"""Access tokens. Only their hashes are here."""

import sqlalchemy as sa
from msgspec import Struct, structs

from trueup.workspace.columns import columns_for
from trueup.workspace.database import Db
from trueup.workspace.tables import tokens


class Token(Struct):
    id: str
    user: str
    role: str
    created_by: str
    created_at: str
    expires_at: str
    revoked_at: str | None = None
    team: str | None = None  # this and the next are what it is narrowed to
    source: str | None = None


_TOKENS = sa.select(*columns_for(Token, tokens, user=tokens.c.user_name))
_BY_HASH = _TOKENS.where(tokens.c.hash == sa.bindparam("hash"))


def add(db: Db, token: Token, hash_: str) -> None:
    row = structs.asdict(token)
    row["user_name"] = row.pop("user")
    db.execute(tokens.insert().values(hash=hash_, **row))


def by_hash(db: Db, hash_: str) -> Token | None:
    row = db.execute(_BY_HASH, {"hash": hash_}).first()
    return Token(*row) if row else None


def of_user(db: Db, user: str | None) -> list[Token]:
    """Everybody's for None; the oldest first."""
    query = _TOKENS if user is None else _TOKENS.where(tokens.c.user_name == user)
    return [Token(*row) for row in db.execute(query.order_by(tokens.c.created_at))]


def revoke(db: Db, token_id: str, time: str) -> None:
    db.execute(tokens.update().where(tokens.c.id == token_id).values(revoked_at=time))
