"""List and search the versions of contracts, without loading their schemas."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct

from trueup.workspace.bulk import select_in
from trueup.workspace.contracts_index import CONTENT, content_hash
from trueup.workspace.database import Db
from trueup.workspace.tables import (
    contract_terms,
    contract_versions,
    contracts,
    resource_versions,
    schema_ids,
)

VersionOrder = Literal["position", "artifact", "version", "created"]


class Likeness(Struct, frozen=True):
    """A schema to look for: by its fingerprint, or letter for letter if it does not parse on its own."""

    text: str
    fingerprint: str | None


class VersionFilters(Struct, frozen=True):
    group_id: str | None = None
    artifact_id: str | None = None
    artifact_type: str | None = None
    version: str | None = None
    global_id: int | None = None
    like: Likeness | None = None


class VersionSummary(Struct):
    group_id: str
    artifact_id: str
    artifact_type: str
    version: str
    global_id: int
    compatibility_group: str | None
    created_by: str | None  # this and the next are None for a row that was added in SQL
    created_at: str | None


_version, _contract = contract_versions.c, contracts.c
_JOINED = contract_versions.join(contracts, _contract.id == _version.contract_id)
_SUMMARIES = sa.select(
    *(_contract.group_id, _contract.artifact_id, _contract.artifact_type),
    *(_version.version, _version.global_id, _version.compatibility_group),
    *(schema_ids.c.created_by, schema_ids.c.created_at),
).select_from(_JOINED.outerjoin(schema_ids, schema_ids.c.id == _version.global_id))
_ORDERS: dict[VersionOrder, list[Any]] = {
    "position": [],
    "artifact": [_contract.artifact_id],
    "version": [_version.version],
    "created": [schema_ids.c.created_at],
}


def search(
    db: Db, filters: VersionFilters, order: VersionOrder, descending: bool, offset: int, limit: int
) -> tuple[list[VersionSummary], int]:
    """One page, and how many match in all."""
    conditions = list(_conditions(filters))
    keys = [*_ORDERS[order], _contract.group_id, _contract.artifact_id, _version.position, _version.version]
    page = _SUMMARIES.where(*conditions).order_by(*(key.desc() if descending else key for key in keys))
    found = [VersionSummary(*row) for row in db.execute(page.offset(offset).limit(limit))]
    if not offset and len(found) < limit:
        return found, len(found)
    return found, db.execute(sa.select(sa.func.count()).select_from(_JOINED).where(*conditions)).scalar_one()


def last_editors_and_groups(db: Db, ids: Iterable[str]) -> dict[str, tuple[str, str | None]]:
    """Who made each contract's newest change, and the compatibility group that a new version would join."""
    entry = resource_versions.c
    newest = sa.select(entry.actor).where(entry.resource_id == _contract.id, entry.action != "unchanged")
    editor = newest.order_by(entry.id.desc()).limit(1).scalar_subquery()
    groups = sa.select(_version.compatibility_group).where(_version.contract_id == _contract.id)
    last_group = groups.order_by(_version.position.desc()).limit(1).scalar_subquery()
    query = sa.select(_contract.id, editor, sa.func.coalesce(_contract.next_compatibility_group, last_group))
    return {id_: (actor or "", group) for id_, actor, group in select_in(db, query, _contract.id, ids)}


def _conditions(filters: VersionFilters) -> Iterator[sa.ColumnElement[bool]]:
    for column in (
        *(_contract.group_id, _contract.artifact_id, _contract.artifact_type),
        *(_version.version, _version.global_id),
    ):
        if (wanted := getattr(filters, column.name)) is not None:
            yield column == wanted
    if (like := filters.like) and like.fingerprint:
        yield _version.fingerprint == like.fingerprint
    elif like:
        term = contract_terms.c
        holders = sa.select(term.contract_id).where(
            term.kind == CONTENT, term.term == content_hash(like.text)
        )
        yield _version.contract_id.in_(holders)
        yield _version.content == like.text
