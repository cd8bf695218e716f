"""The dashboard's sessions. Only the hashes of their cookies are here."""

import sqlalchemy as sa
from msgspec import Struct, structs

from trueup.workspace.columns import columns_for
from trueup.workspace.database import Db
from trueup.workspace.tables import sessions

MOST_FOR_ONE_CREDENTIAL = 100
MOST = 50_000


class SignIn(Struct):
    hash: str
    kind: str  # token, admin or person
    credential: str
    proof: str  # the token's hash, or a hash of the settings that it rests on
    person: str | None
    expires_at: str


_BY_HASH = sa.select(*columns_for(SignIn, sessions)).where(sessions.c.hash == sa.bindparam("hash"))


def add(db: Db, sign_in: SignIn) -> None:
    db.execute(sessions.insert().values(structs.asdict(sign_in)))


def by_hash(db: Db, hash_: str) -> SignIn | None:
    row = db.execute(_BY_HASH, {"hash": hash_}).first()
    return SignIn(*row) if row else None


def remove(db: Db, hash_: str) -> None:
    db.execute(sessions.delete().where(sessions.c.hash == hash_))


def sweep(db: Db, credential: str, now: str) -> None:
    """The expired go, and then the oldest. Somebody who signs in without end pushes out only their own."""
    newest_first = sa.select(sessions.c.expires_at).order_by(sessions.c.expires_at.desc()).limit(1)
    theirs = sessions.c.credential == credential
    if too_old := db.scalar(newest_first.where(theirs).offset(MOST_FOR_ONE_CREDENTIAL)):
        _remove_all(db, theirs & (sessions.c.expires_at <= too_old))
    _remove_all(db, sessions.c.expires_at <= max(now, db.scalar(newest_first.offset(MOST)) or now))


def _remove_all(db: Db, condition: sa.ColumnElement[bool]) -> None:
    """Rows that another replica is removing are left to it, so two sweeps cannot deadlock."""
    doomed = sa.select(sessions.c.hash).where(condition).with_for_update(skip_locked=True)
    db.execute(sessions.delete().where(sessions.c.hash.in_(doomed)))
