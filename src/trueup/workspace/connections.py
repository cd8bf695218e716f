"""Stored connections."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import DecodeError, Struct, json

from trueup.planning.kinds.connection import RETIRED
from trueup.planning.model import Change
from trueup.suites.connections import Connection, built_in, connection_named
from trueup.suites.envs import DEFAULT_ENVS
from trueup.workspace.bulk import delete_in
from trueup.workspace.database import Db
from trueup.workspace.sources import source_names
from trueup.workspace.tables import checks, connections, suites
from trueup.workspace.writer import Writer

_IDS = sa.select(connections.c.id)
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

    @property
    def is_misnamed(self) -> bool:
        """A source made it, and an edit in SQL has since changed its name, env or id."""
        return self.source is not None and self.id != connection_named(self.name, self.env).id


def stored_connections(db: Db) -> list[StoredConnection]:
    """The newest first."""
    rows = db.execute(_NEWEST_FIRST).mappings()
    return [StoredConnection(**{**row, "config": _decode_config(row["config"])}) for row in rows]


def connection_ids(db: Db) -> list[str]:
    return sorted(db.scalars(_IDS))


def connections_by_id(db: Db) -> dict[str, Connection]:
    return {each.id: each.connection for each in stored_connections(db)}


def connection_makers(db: Db) -> dict[Connection, str | None]:
    """Each connection, with the source that made it. A misnamed one is left out, so a pass remakes it."""
    stored = [each for each in stored_connections(db) if not each.is_misnamed]
    named = {each.source for each in stored}
    retired = named - {None, *source_names(db)} if any(named) else set()
    return {each.connection: RETIRED if each.source in retired else each.source for each in stored}


def usable_connections(db: Db) -> dict[tuple[str, str], Connection]:
    return usable_among([each.connection for each in stored_connections(db)])


def usable_among(stored: list[Connection]) -> dict[tuple[str, str], Connection]:
    """Those and the built-in ones, by name and env."""
    envs = dict.fromkeys((*DEFAULT_ENVS, *(connection.env for connection in stored)))
    return {connection.key: connection for connection in (*built_in(envs), *stored)}


def write_connections(
    writer: Writer, changes: Iterable[Change], config: dict[str, Any] | None = None
) -> None:
    written = [(change, json.decode(change.state, type=Connection)) for change in changes]
    _insert(writer, [connection for change, connection in written if change.action == "create"], config or {})
    for change, connection in written:
        if change.action != "create":
            values = {"type": connection.type, "source": writer.origin.source}
            writer.db.execute(connections.update().where(connections.c.id == change.id).values(values))
        about = {"name": connection.name, "env": connection.env, "path": change.path, "fields": change.fields}
        writer.event(f"connection.{change.action}", change.id, change.credit, **about)


def store_built_in(writer: Writer, used: Iterable[Connection]) -> None:
    """Give `default` its row, in each env where it is `used` and has none yet."""
    if wanted := [connection for connection in used if connection.is_built_in]:
        stored = {each.id for each in stored_connections(writer.db) if not each.is_misnamed}
        _insert(writer, [connection for connection in wanted if connection.id not in stored], {})


def is_in_use(db: Db, connection_id: str) -> bool:
    holds = sa.exists().where(suites.c.connection_id == connection_id)
    is_compared = sa.exists().where(checks.c.source_connection_id == connection_id)
    return bool(db.scalar(sa.select(holds | is_compared)))


def delete_connection(writer: Writer, connection: StoredConnection) -> None:
    writer.db.execute(connections.delete().where(connections.c.id == connection.id))
    writer.event("connection.delete", connection.id, name=connection.name, env=connection.env)


def _insert(writer: Writer, new: Sequence[Connection], config: dict[str, Any]) -> None:
    """A misnamed row gives way if it has the id, or the name and env, of a new one."""
    if not new:
        return
    db, origin = writer.db, writer.origin
    ids, keys = {each.id for each in new}, {each.key for each in new}
    misnamed = [each.connection for each in stored_connections(db) if each.is_misnamed]
    delete_in(db, connections.c.id, (each.id for each in misnamed if each.id in ids or each.key in keys))
    made_by = {"source": origin.source} if origin.source else {"created_by": origin.actor}
    alike = {"config": json.encode(config).decode(), "created_at": writer.now, **made_by}
    rows = [{"id": it.id, "name": it.name, "env": it.env, "type": it.type, **alike} for it in new]
    db.execute(connections.insert(), rows)


def _decode_config(text: object) -> dict[str, Any]:
    """One that an edit in SQL has broken counts as empty, since every pass reads every connection."""
    try:
        return json.decode(str(text), type=dict[str, Any])
    except DecodeError:
        return {}
