"""What a search for contracts needs to know of each, and quick readings that tell which have changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from trueup.contracts.model import Contract, Tags, Version
from trueup.workspace.bulk import select_in
from trueup.workspace.contracts.rows import ARTIFACT, METADATA, Columns, contract_from
from trueup.workspace.contracts.tables import contract_versions, contracts
from trueup.workspace.database import Db
from trueup.workspace.tables import audit_head, resources, sources

_LIVE = resources.c.kind == "contract", resources.c.deleted == sa.false()
_TAGS = Columns(
    contract_versions, Version, leave_out=[it for it in Version.__struct_fields__ if it != "tags"]
)
_VERSIONS = sa.select(contract_versions.c.contract_id, *_TAGS.selected)
_CONTRACTS = sa.select(
    contracts.c.id, resources.c.source, resources.c.team, *ARTIFACT.selected, *METADATA.selected
).join(resources, resources.c.id == contracts.c.id)
_GENERATIONS = sa.select(resources.c.id, resources.c.generation).where(*_LIVE)
_PATHS = sa.select(resources.c.path).where(resources.c.source == sa.bindparam("source"), *_LIVE)
_SOURCES = sa.select(sources.c.name, sources.c.generation, sources.c.last_success_at, sources.c.guards)
_IF_LATER = sa.case((resources.c.updated_at > sa.bindparam("since"), resources.c.id))
_SURVEY = sa.select(
    sa.func.count(),
    sa.func.sum(resources.c.generation),
    sa.func.max(resources.c.updated_at),
    sa.func.aggregate_strings(_IF_LATER, " "),
).where(*_LIVE)


class Survey(NamedTuple):
    contracts: int
    generations: int  # their sum
    newest: str  # the time of the last write
    written: list[str]  # the ids of those that were written after a given time


class Searchable(NamedTuple):
    id: str
    source: str | None
    team: str
    contract: Contract  # without its versions
    tags: list[Tags]  # the contract's, and each version's


def stamp(db: Db) -> tuple[Any, ...]:
    """A value that changes with any contract, its source or its team: each takes an event or a pass."""
    return db.scalar(sa.select(audit_head.c.hash)), *db.execute(_SOURCES.order_by(sources.c.name))


def survey(db: Db, since: str) -> Survey:
    count, total, newest, written = db.execute(_SURVEY, {"since": since}).one()
    return Survey(count, int(total or 0), newest or "", (written or "").split())


def generations(db: Db, ids: Sequence[str] | None = None) -> dict[str, int]:
    """Of live contracts, by id."""
    return dict(
        db.execute(_GENERATIONS).all() if ids is None else select_in(db, _GENERATIONS, resources.c.id, ids)
    )


def searchable(db: Db, ids: Sequence[str]) -> Iterator[Searchable]:
    inline = defaultdict(list)
    for id_, *values in select_in(db, _VERSIONS, contract_versions.c.contract_id, ids):
        inline[id_].append(_TAGS.fields_from(iter(values))["tags"])
    for id_, source, team, *values in select_in(db, _CONTRACTS, contracts.c.id, ids):
        contract = contract_from(iter(values))
        yield Searchable(id_, source, team, contract, [contract.tags, *inline[id_]])


def paths_with_a_contract(db: Db, source: str, paths: Iterable[str]) -> set[str]:
    return {path for (path,) in select_in(db, _PATHS, resources.c.path, paths, source=source)}


def guards_of(db: Db, source: str) -> str | None:
    guards: str | None = db.scalar(sa.select(sources.c.guards).where(sources.c.name == source))
    return guards
