"""Rows of destinations and their links. What is JSON here is in the publisher's own shapes."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, structs

from trueup.workspace.bulk import delete_in, insert_rows, select_in
from trueup.workspace.database import Db, Stale
from trueup.workspace.destinations.tables import destination_links as links
from trueup.workspace.destinations.tables import destinations
from trueup.workspace.tables import deletions, holds, pass_requests, resources, sources

_GUARDS = sa.select(sources.c.name, sources.c.guards)
_ROUND = sa.select(destinations.c.round).where(destinations.c.name == sa.bindparam("name"))
# A link outlives a resource that is erased.
_TEAM = sa.func.coalesce(
    sa.select(resources.c.team).where(resources.c.id == links.c.resource_id).scalar_subquery(), ""
)


class DestinationRow(Struct):
    name: str
    type: str
    url: str
    round: int = 0  # the number of the last that began; only that one may write
    last_attempt_at: str | None = None
    last_success_at: str | None = None
    error: str | None = None
    revisions: str = "{}"  # JSON: by source, the revision that its links stand for
    checkpoint: str = "{}"  # JSON


class LinkRow(Struct):
    key: str
    resource_id: str
    source: str
    state: str
    link: str  # JSON


def holder_of(destination: str) -> str:
    """What stands for a source in the tables of holds and deletions. No source's name has a space."""
    return f"destination {destination}"


def find_destination(db: Db, name: str) -> DestinationRow | None:
    row = db.execute(sa.select(destinations).where(destinations.c.name == name)).first()
    return DestinationRow(**row._asdict()) if row else None


def all_destinations(db: Db) -> list[DestinationRow]:
    rows = db.execute(sa.select(destinations).order_by(destinations.c.name))
    return [DestinationRow(**row._asdict()) for row in rows]


def others_at(db: Db, name: str, type_: str, url: str) -> list[str]:
    """The names of the other destinations on the same server."""
    row = destinations.c
    return list(db.scalars(sa.select(row.name).where(row.name != name, row.type == type_, row.url == url)))


def lock_destination(db: Db, name: str) -> int | None:
    """Returns the number of its last round."""
    number: int | None = db.scalar(_ROUND.with_for_update(), {"name": name})
    return number


def begin_round(db: Db, name: str, type_: str, url: str) -> int:
    """What is remembered of another server is forgotten: nothing at this one is ours until it is adopted."""
    number = (lock_destination(db, name) or 0) + 1
    row = find_destination(db, name)
    if row and (row.type, row.url) == (type_, url):
        update_destination(db, name, round=number)
    else:
        forget_destination(db, name)
        db.execute(destinations.insert().values(structs.asdict(DestinationRow(name, type_, url, number))))
    return number


def insist_on_round(db: Db, name: str, number: int, *, lock: bool) -> None:
    if (lock_destination(db, name) if lock else db.scalar(_ROUND, {"name": name})) != number:
        raise Stale(f"another round has taken over the destination `{name}`")


def update_destination(db: Db, name: str, **values: Any) -> None:
    db.execute(destinations.update().where(destinations.c.name == name).values(**values))


def forget_destination(db: Db, name: str) -> None:
    delete_in(db, links.c.destination, [name])
    delete_in(db, destinations.c.name, [name])
    for table in (holds, deletions):
        delete_in(db, table.c.source, [holder_of(name)])


def guards_of(db: Db, its_sources: Iterable[str]) -> dict[str, str | None]:
    """By source, and without reading its checkpoint."""
    return dict(select_in(db, _GUARDS, sources.c.name, its_sources))


def signs_of_work(db: Db, name: str, its_sources: Collection[str]) -> dict[str, int]:
    """Counts that move with each pass that changes something, each suspension and each approval."""
    passes = sa.select(sources.c.name, sources.c.generation).where(sources.c.name.in_(its_sources))
    requests = sa.select(pass_requests).where(pass_requests.c.source == holder_of(name))
    return {row[0]: row[1] for row in db.execute(passes.union_all(requests))}


def load_links(db: Db, destination: str) -> list[str]:
    return list(db.scalars(sa.select(links.c.link).where(links.c.destination == destination)))


def links_with_unsupported(db: Db, destination: str, limit: int, team: str | None) -> list[str]:
    """Searching the text spares decoding every link. Within a JSON string these quotes would be escaped."""
    has_some = sa.cast(links.c.link, sa.Text).contains('"unsupported":["')
    query = sa.select(links.c.link).where(links.c.destination == destination, has_some, _of(team))
    return list(db.scalars(query.order_by(links.c.key).limit(limit)))


def links_with_teams(db: Db, destination: str) -> list[tuple[str, str]]:
    query = sa.select(links.c.link, _TEAM).where(links.c.destination == destination)
    return [(link, team) for link, team in db.execute(query)]


def links_in(
    db: Db, destination: str, states: Collection[str], limit: int, team: str | None = None
) -> list[str]:
    query = sa.select(links.c.link).where(links.c.destination == destination, links.c.state.in_(states))
    return list(db.scalars(query.where(_of(team)).order_by(links.c.key).limit(limit)))


def links_of(db: Db, resource_id: str) -> list[tuple[str, str]]:
    """Each with its destination."""
    query = sa.select(links.c.destination, links.c.link).where(links.c.resource_id == resource_id)
    return [(name, link) for name, link in db.execute(query.order_by(links.c.destination, links.c.key))]


def count_links(db: Db, team: str | None = None) -> list[tuple[str, str, str, int]]:
    """By destination, source and state."""
    by = links.c.destination, links.c.source, links.c.state
    query = sa.select(*by, sa.func.count()).where(_of(team)).group_by(*by)
    return [(a, b, c, count) for a, b, c, count in db.execute(query)]


def put_links(db: Db, destination: str, rows: Sequence[LinkRow]) -> None:
    delete_links(db, destination, (row.key for row in rows))
    values = ((destination, *structs.astuple(row)) for row in rows)
    insert_rows(db, links, values, columns=("destination", *LinkRow.__struct_fields__))


def delete_links(db: Db, destination: str, keys: Iterable[str]) -> None:
    delete_in(db, links.c.key, keys, links.c.destination == destination)


def _of(team: str | None) -> sa.ColumnElement[bool]:
    return sa.true() if team is None else _TEAM.in_([team])
