"""List and search contracts, without loading their schemas."""

from collections.abc import Iterator
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct, structs

from trueup.contracts.model import Metadata
from trueup.workspace.bulk import select_in
from trueup.workspace.contracts.index import LABEL, TAG, label_term
from trueup.workspace.contracts.rows import ARTIFACT, METADATA, contract_from
from trueup.workspace.contracts.tables import contract_terms, contract_versions, contracts
from trueup.workspace.database import Db
from trueup.workspace.tables import resources

Order = Literal["name", "artifact", "title", "type", "created", "updated"]


class Filters(Struct, frozen=True, omit_defaults=True):
    """All that are given must hold. `owner`, `text`, `title` and `description` ignore letter case."""

    group_id: str | None = None
    artifact_id: str | None = None
    artifact_type: str | None = None
    status: str | None = None
    stage: str | None = None
    classification: str | None = None
    owner: str | None = None  # the team or the domain
    tag: str | None = None  # on a field of any version
    labels: dict[str, str | None] = {}  # None: any value
    metadata: dict[str, str | None] = {}  # the same, by a field as a file spells it
    compatibility_group: str | None = None  # of any version
    source: str | None = None
    text: str | None = None  # part of the name, title or description
    title: str | None = None  # part of the title or artifact id
    description: str | None = None  # part of it
    team: str | None = None  # that has its file


class Summary(Struct, kw_only=True, rename="camel"):
    id: str
    name: str  # groupId/artifactId
    group_id: str
    artifact_id: str
    artifact_type: str
    title: str | None
    description: str | None
    labels: dict[str, str]
    metadata: Metadata
    compatibility_group: str | None  # the one that a new version would join
    latest_version: str | None
    version_count: int
    source: str | None
    path: str | None
    revision: str | None
    orphaned: bool
    created_by: str | None
    created_at: str
    updated_at: str
    team: str


_NAME = contracts.c.group_id + "/" + contracts.c.artifact_id
_ORDERS: dict[Order, list[Any]] = {
    "name": [],
    "artifact": [contracts.c.artifact_id],
    "title": [sa.func.coalesce(contracts.c.name, contracts.c.artifact_id)],
    "type": [contracts.c.artifact_type],
    "created": [resources.c.created_at],
    "updated": [resources.c.updated_at],
}
_JOINED = contracts.join(resources, resources.c.id == contracts.c.id)
_ABOUT = ("id", "source", "path", "revision", "orphaned", "created_by", "created_at", "updated_at", "team")
_its_versions = contract_versions.c.contract_id == contracts.c.id
_newest = (
    sa.select(contract_versions).where(_its_versions).order_by(contract_versions.c.position.desc()).limit(1)
)
_GROUP = sa.func.coalesce(
    contracts.c.next_compatibility_group,
    _newest.with_only_columns(contract_versions.c.compatibility_group).scalar_subquery(),
)
_METADATA: dict[str, sa.ColumnElement[Any]] = {
    **{field.encode_name: contracts.c[field.name] for field in structs.fields(Metadata)},
    "compatibilityGroup": _GROUP,
}
_SUMMARIES = sa.select(
    *ARTIFACT.selected,
    *METADATA.selected,
    _GROUP,
    _newest.with_only_columns(contract_versions.c.version).scalar_subquery(),
    sa.select(sa.func.count()).where(_its_versions).scalar_subquery(),
    *(resources.c[name] for name in _ABOUT),
).select_from(_JOINED)


def search(
    db: Db, filters: Filters, order: Order, descending: bool, offset: int, limit: int | None
) -> tuple[list[Summary], int]:
    """One page, and how many match in all."""
    joins = filters.source is not None or filters.team is not None or order in ("created", "updated")
    matching = (
        sa.select(contracts.c.id).select_from(_JOINED if joins else contracts).where(*_conditions(filters))
    )
    keys = [*_ORDERS[order], contracts.c.group_id, contracts.c.artifact_id]
    ordered = matching.order_by(*(key.desc() if descending else key for key in keys))
    ids = list(db.scalars(ordered.offset(offset).limit(limit)))
    if not offset and (limit is None or len(ids) < limit):
        return summaries(db, ids), len(ids)
    count = db.execute(matching.with_only_columns(sa.func.count())).scalar_one()
    return summaries(db, ids), count


def summaries(db: Db, ids: list[str]) -> list[Summary]:
    by_id = {each.id: each for each in map(_summary, select_in(db, _SUMMARIES, contracts.c.id, ids))}
    return [by_id[id_] for id_ in ids if id_ in by_id]


def id_of(db: Db, group_id: str, artifact_id: str) -> str | None:
    named = (contracts.c.group_id == group_id) & (contracts.c.artifact_id == artifact_id)
    found: str | None = db.scalar(sa.select(contracts.c.id).where(named))
    return found


def with_term(db: Db, kind: str, term: str) -> list[str]:
    return list(db.scalars(_having(kind, term).order_by(contract_terms.c.contract_id)))


def field_tags_in_use(db: Db) -> list[str]:
    query = sa.select(contract_terms.c.term).where(contract_terms.c.kind == TAG).distinct()
    return list(db.scalars(query.order_by(contract_terms.c.term)))


def groups(db: Db, group_id: str | None = None) -> list[tuple[str, int, str, str]]:
    """Each group's name, size, and first and last time of change."""
    times = sa.func.min(resources.c.created_at), sa.func.max(resources.c.updated_at)
    query = sa.select(contracts.c.group_id, sa.func.count(), *times).select_from(_JOINED)
    query = query.where(*_conditions(Filters(group_id=group_id)))
    rows = db.execute(query.group_by(contracts.c.group_id).order_by(contracts.c.group_id))
    return [(name, size, first, last) for name, size, first, last in rows]


def _conditions(filters: Filters) -> Iterator[sa.ColumnElement[bool]]:
    column, given = contracts.c, structs.asdict(filters)
    for name in ("group_id", "artifact_id", "artifact_type", "status", "stage", "classification"):
        if given[name] is not None:
            yield column[name] == given[name]
    searched = {
        "text": (_NAME, column.name, column.description),
        "title": (column.artifact_id, column.name),
        "description": (column.description,),
    }
    for name, texts in searched.items():
        if given[name]:
            yield sa.or_(*(text.icontains(given[name], autoescape=True) for text in texts))
    if filters.owner is not None:
        yield sa.func.lower(filters.owner).in_(map(sa.func.lower, (column.owner_team, column.owner_domain)))
    if filters.source is not None:
        yield resources.c.source == filters.source
    if filters.team is not None:
        yield resources.c.team == filters.team
    if filters.tag is not None:
        yield column.id.in_(_having(TAG, filters.tag))
    for label in filters.labels.items():
        yield column.id.in_(_having(LABEL, label_term(*label)))
    for field, value in filters.metadata.items():
        held = _METADATA.get(field, sa.null())
        yield held.is_not(None) if value is None else held == value
    if (group := filters.compatibility_group) is not None:
        in_group = sa.exists().where(_its_versions, contract_versions.c.compatibility_group == group)
        yield in_group | (column.next_compatibility_group == group)


def _having(kind: str, term: str) -> sa.Select[Any]:
    return sa.select(contract_terms.c.contract_id).where(
        contract_terms.c.kind == kind, contract_terms.c.term == term
    )


def _summary(row: Any) -> Summary:
    values = iter(row)
    contract = contract_from(values)
    return Summary(
        name=contract.identity,
        group_id=contract.group_id,
        artifact_id=contract.artifact_id,
        artifact_type=contract.artifact_type,
        title=contract.name,
        description=contract.description,
        labels=contract.labels,
        metadata=contract.metadata,
        **dict(zip(("compatibility_group", "latest_version", "version_count", *_ABOUT), values, strict=True)),
    )
