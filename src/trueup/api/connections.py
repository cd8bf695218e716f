"""Connections."""

from typing import Any

from fastapi import APIRouter, Response
from msgspec import structs
from pydantic import Field

from trueup.api.describing import returns
from trueup.api.replies import reply
from trueup.api.requests import Authorized, Body, Id
from trueup.services import connections
from trueup.workspace.connections import StoredConnection

router = APIRouter(prefix="/api/v1/connections", tags=["connections"])


class NewConnection(Body):
    """Nothing is dialled. The secrets, and any credential in `config`, are discarded."""

    name: str = Field(min_length=1, max_length=128)
    type: str
    env: str
    config: dict[str, Any] | None = None
    secret: Any = None
    catalog_secret: Any = None
    skip_test: bool = False


class Shown(StoredConnection):
    has_secret: bool = False


@router.get("", **returns(list[Shown]))
def list_connections(session: Authorized, type: str | None = None, env: str | None = None) -> Response:
    """The newest first."""
    return reply([_shown(each) for each in connections.list_connections(session, type_=type, env=env)])


@router.post("", **returns(Shown, 201))
def create_connection(session: Authorized, body: NewConnection) -> Response:
    created = connections.create_connection(
        session, name=body.name, type_=body.type, env=body.env, config=body.config or {}
    )
    return reply(_shown(created), 201)


@router.get("/{connection_id}", **returns(Shown))
def get_connection(session: Authorized, connection_id: Id) -> Response:
    return reply(_shown(connections.get_connection(session, connection_id=connection_id)))


@router.delete("/{connection_id}", status_code=204)
def delete_connection(session: Authorized, connection_id: Id) -> Response:
    """Only one that nothing uses."""
    connections.delete_connection(session, connection_id=connection_id)
    return reply(None, 204)


def _shown(stored: StoredConnection) -> Shown:
    return Shown(*structs.astuple(stored))
