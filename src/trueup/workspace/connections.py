"""Stored connections."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json

from trueup.suites.connections import DEFAULT_NAME, ENVS, Connection, connection_named
from trueup.workspace.database import Db
from trueup.workspace.tables import checks, connections, suites
from trueup.workspace.writer import Writer

_DEFAULTS = {(DEFAULT_NAME, env): connection_named(DEFAULT_NAME, env) for env in ENVS}
_NEWEST_FIRST = sa.select(connections).order_by(connections.c.created_at.desc(), connections.c.name)


class StoredConnection(Struct):
    id: str
    name: str
    env: str
    type: str
    config: dict[str, Any]
    source: str | None
    created_by: str | None
    created_at: str

    @property
    def connection(self) -> Connection:
        return Connection(self.id, self.name, self.env, self.type, str(self.config.get("host", "")))


def stored_connections(db: Db) -> list[StoredConnection]:
    """The newest first."""
    rows = db.execute(_NEWEST_FIRST).mappings()
    return [StoredConnection(**{**row, "config": json.decode(row["config"])}) for row in rows]


def usable_connections(db: Db) -> dict[tuple[str, str], Connection]:
    """By name and env. `default` is there in every env, and is stored when a suite first lands on it."""
    return _DEFAULTS | {(stored.name, stored.env): stored.connection for stored in stored_connections(db)}


def save_connections(
    writer: Writer, wanted: Iterable[Connection], cause: str, config: dict[str, Any] | None = None
) -> None:
    """Store those that are new, and the type of those whose type has changed."""
    origin = writer.origin
    types = {row.id: row.type for row in writer.db.execute(sa.select(connections.c.id, connections.c.type))}
    for connection in wanted:
        if connection.id not in types:
            row = {field: getattr(connection, field) for field in ("id", "name", "env", "type")}
            made_by = {"source": origin.source} if origin.source else {"created_by": origin.actor}
            row |= {"config": json.encode(config or {}).decode(), "created_at": writer.now, **made_by}
            writer.db.execute(connections.insert().values(row))
            writer.event("connection.create", connection.id, cause, name=connection.name, env=connection.env)
        elif types[connection.id] != connection.type:
            writer.db.execute(
                connections.update().where(connections.c.id == connection.id).values(type=connection.type)
            )
            writer.event("connection.update", connection.id, cause, name=connection.name, fields=["type"])


def is_in_use(db: Db, connection_id: str) -> bool:
    holds = sa.exists().where(suites.c.connection_id == connection_id)
    is_compared = sa.exists().where(checks.c.source_connection_id == connection_id)
    return bool(db.scalar(sa.select(holds | is_compared)))


def delete_connection(writer: Writer, connection: StoredConnection) -> None:
    writer.db.execute(connections.delete().where(connections.c.id == connection.id))
    writer.event("connection.delete", connection.id, name=connection.name, env=connection.env)
