"""Replicas and their leases, on PostgreSQL.

All of it is rows and the database's own clock. Nothing lives in a session, so PgBouncer may pool by
transaction, and nothing here waits long for a lock, because its holder may be frozen.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import json
from sqlalchemy.dialects.postgresql import insert

from trueup.workspace.database import Db, Workspace
from trueup.workspace.tables import leases, replicas

_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
_APPLICATION = "trueup "
# For this long, a replica that has expired is still kept from holding a transaction open.
_REMEMBERED_SECONDS = 86400

# PgBouncer passes on each client's application name, and may add its address.
_END_TRANSACTIONS = sa.text(
    "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity "
    "WHERE datname = current_database() AND usename = current_user AND application_name LIKE ANY (:names) "
    "AND xact_start < clock_timestamp() - interval '0.5 seconds'"
)


class Lease(NamedTuple):
    holder: str | None
    epoch: int


def sign_connections(workspace: Workspace, replica: str) -> None:
    """So that the other replicas can tell which transactions are this one's."""

    @sa.event.listens_for(workspace.engine, "do_connect")
    def sign(_dialect: Any, _record: Any, _arguments: Any, parameters: dict[str, Any]) -> None:
        parameters["application_name"] = _APPLICATION + replica


@contextmanager
def briefly(workspace: Workspace) -> Iterator[Db]:
    with workspace.writing() as db:
        db.exec_driver_sql("SET LOCAL lock_timeout = '1s'")
        yield db


def renew(db: Db, replica: str, seconds: float, offers: Collection[str]) -> None:
    row = insert(replicas).values(id=replica, expires_at=_NOW + seconds, offers=json.encode(offers).decode())
    renewed = {"expires_at": _NOW + seconds, "offers": row.excluded.offers}
    db.execute(row.on_conflict_do_update(index_elements=["id"], set_=renewed))


def expire(db: Db, replica: str) -> None:
    """Frees all its leases at once."""
    db.execute(replicas.update().where(replicas.c.id == replica).values(expires_at=_NOW))


def withdraw(db: Db, replica: str) -> None:
    """Like `expire`, for a replica that goes on serving: its transactions are left alone."""
    db.execute(replicas.delete().where(replicas.c.id == replica))


def living(db: Db) -> dict[str, set[str]]:
    """The offers of each replica that has not expired."""
    query = sa.select(replicas.c.id, replicas.c.offers).where(replicas.c.expires_at > _NOW)
    return {id_: set(json.decode(offers)) for id_, offers in db.execute(query)}


def evict_expired(db: Db) -> int:
    """Roll back what expired replicas have left open, which frees its locks. Returns how much there was."""
    expired = list(db.scalars(sa.select(replicas.c.id).where(replicas.c.expires_at <= _NOW)))
    if not expired:
        return 0
    ended: int = db.scalar(_END_TRANSACTIONS, {"names": [f"{_APPLICATION}{id_}%" for id_ in expired]})
    forgotten = sa.select(replicas.c.id).where(replicas.c.expires_at < _NOW - _REMEMBERED_SECONDS)
    db.execute(replicas.delete().where(replicas.c.id.in_(forgotten.with_for_update(skip_locked=True))))
    return ended


def all_leases(db: Db) -> dict[str, Lease]:
    return {name: Lease(holder, epoch) for name, holder, epoch in db.execute(sa.select(leases))}


def hand(db: Db, name: str, seen: Lease | None, holder: str | None) -> Lease | None:
    """Give a lease to `holder`, or free it. None if it has moved since `seen`, or a write is using it."""
    if seen is None:
        new = insert(leases).values(name=name, holder=holder, epoch=1).on_conflict_do_nothing()
        epoch = db.scalar(new.returning(leases.c.epoch))
    else:
        unused = _at(name, seen.epoch).with_for_update(skip_locked=True)
        moved = leases.update().where(leases.c.name.in_(unused)).values(holder=holder, epoch=seen.epoch + 1)
        epoch = db.scalar(moved.returning(leases.c.epoch))
    return Lease(holder, epoch) if epoch else None


def pin(db: Db, name: str, epoch: int) -> bool:
    """Whether the lease is still at `epoch`. If so, it stays there until this transaction ends."""
    return db.scalar(_at(name, epoch).with_for_update(read=True)) is not None


def _at(name: str, epoch: int) -> sa.Select[Any]:
    return sa.select(leases.c.name).where(leases.c.name == name, leases.c.epoch == epoch).correlate(None)
