"""Connections: names for kinds of datasource. They hold no credentials."""

from collections.abc import Collection
from typing import Any

from msgspec import structs

from trueup.planning.kinds.connection import change_to
from trueup.reconcile.checkpoint import decode_checkpoint
from trueup.services.errors import Conflict, Invalid, NotFound
from trueup.services.session import Session
from trueup.suites.connections import TYPES, Connection, connection_named
from trueup.suites.credentials import without_credentials
from trueup.suites.envs import DEFAULT_ENVS
from trueup.workspace import connections, inventory, sources
from trueup.workspace.connections import StoredConnection
from trueup.workspace.database import Db

_INVALID = "connection_config_invalid"


def list_connections(
    session: Session, *, type_: str | None = None, env: str | None = None
) -> list[StoredConnection]:
    """The newest first."""
    with session.workspace.reading() as db:
        stored = connections.stored_connections(db)
    return [each for each in stored if type_ in (None, each.type) and env in (None, each.env)]


def get_connection(session: Session, *, connection_id: str) -> StoredConnection:
    with session.workspace.reading() as db:
        return _stored(db, connection_id)


def create_connection(
    session: Session, *, name: str, type_: str, env: str, config: dict[str, Any]
) -> StoredConnection:
    session.require("admin")
    if type_ not in TYPES:
        raise Invalid(_INVALID, f"`type` must be one of: {', '.join(sorted(TYPES))}")
    connection = connection_named(name, env, type_)
    with session.workspace.writing() as db:
        named = (each for row in sources.all_sources(db) for each in decode_checkpoint(row.checkpoint).envs)
        if env not in (envs := dict.fromkeys((*DEFAULT_ENVS, *named))):
            raise Invalid(_INVALID, f"`env` must be one of {', '.join(envs)}")
        if any(each.id == connection.id for each in connections.stored_connections(db)):
            raise Conflict("connection_conflict", "that env already has a connection of this name")
        writer = session.writer(db)
        change = structs.replace(change_to(connection, env, is_new=True), path=None)
        connections.write_connections(writer, [change], without_credentials(config))
        created = _stored(db, connection.id)
        writer.finish()
    return created


def delete_connection(session: Session, *, connection_id: str) -> None:
    session.require("admin")
    with session.workspace.writing() as db:
        stored = _stored(db, connection_id)
        if _is_declared(db, stored):
            raise Conflict("connection_in_use", f"the source `{stored.source}` declares this connection")
        if connections.is_in_use(db, connection_id):
            raise Conflict("connection_in_use", "a suite is on this connection, or a comparison reads it")
        writer = session.writer(db)
        connections.delete_connection(writer, stored)
        writer.finish()


def find_connection(db: Db, reference: str, env: str | None = None) -> Connection:
    return choose_connection(connections.usable_connections(db).values(), reference, env)


def choose_connection(usable: Collection[Connection], reference: str, env: str | None = None) -> Connection:
    """By id, or by name. Of several envs it takes `env`, or `dev` for `default`."""
    found = [c for c in usable if c.id == reference.lower()] or [
        c for c in usable if c.name == reference and env in (None, c.env)
    ]
    if len(found) > 1 and reference == "default":
        found = [connection for connection in found if connection.env == "dev"]
    if not found:
        raise _not_found(reference)
    if len(found) > 1:
        envs = ", ".join(sorted(connection.env for connection in found))
        raise Conflict(
            "connection_ambiguous", f"`{reference}` is a connection in several envs ({envs}); add --env"
        )
    return found[0]


def _is_declared(db: Db, stored: StoredConnection) -> bool:
    manifest = inventory.manifest(db, stored.source) if stored.source else None
    return manifest is not None and any(each.id == stored.id for each in manifest.connections)


def _stored(db: Db, connection_id: str) -> StoredConnection:
    if found := next((each for each in connections.stored_connections(db) if each.id == connection_id), None):
        return found
    raise _not_found(connection_id)


def _not_found(reference: str) -> NotFound:
    return NotFound("connection_not_found", f"there is no connection `{reference}`", connection_id=reference)
