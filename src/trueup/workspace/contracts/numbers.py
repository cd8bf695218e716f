"""Each subject numbers the versions that it is given, from 1. A number never passes to another version."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

import sqlalchemy as sa

from trueup.contracts.claims import subjects_of
from trueup.contracts.model import Contract
from trueup.contracts.schemas.model import SchemaType
from trueup.workspace.bulk import delete_each, insert_rows, select_in
from trueup.workspace.contracts.tables import contract_subjects, contract_versions, contracts, version_numbers
from trueup.workspace.database import Db

SCHEMA_TYPES = get_args(SchemaType)

_row = version_numbers.c
_NUMBERS = sa.select(_row.subject, _row.schema_id, _row.number).order_by(_row.id)
_POSITION = (
    sa.select(sa.func.min(contract_versions.c.position))
    .join(contracts, contracts.c.id == contract_versions.c.contract_id)
    .join(contract_subjects, contract_subjects.c.contract_id == contracts.c.id)
    .where(contract_subjects.c.subject == _row.subject, contract_versions.c.global_id == _row.schema_id)
    .scalar_subquery()
)


class Number(NamedTuple):
    subject: str
    schema_id: int
    number: int


def numbers_under(db: Db, subjects: Iterable[str]) -> dict[str, dict[int, int]]:
    """Each subject's numbers by schema id, in the order in which the ids came."""
    found: dict[str, dict[int, int]] = defaultdict(dict)
    for subject, schema_id, number in select_in(db, _NUMBERS, _row.subject, subjects):
        found[subject][schema_id] = number
    return found


def subjects(db: Db, prefix: str, *, is_live: bool | None, offset: int, limit: int | None) -> list[str]:
    """In order. A subject is live while any of its versions is; None asks for both kinds."""
    query = sa.select(_row.subject).where(_starts_with(prefix)).group_by(_row.subject).order_by(_row.subject)
    if is_live is not None:
        live = sa.func.count(_POSITION)
        query = query.having(live > 0 if is_live else live == 0)
    return list(db.scalars(query.offset(offset).limit(limit)))


def listing(db: Db, prefix: str, last_subject: str) -> list[tuple[str, int, int | None]]:
    """Subjects and numbers in order, each with its version's position in the contract, or None if pruned."""
    rows = sa.select(_row.subject, _row.number, _POSITION.label("position"))
    under = rows.where(_starts_with(prefix), _row.subject <= last_subject).subquery()
    keys = under.c.subject, under.c.number
    query = sa.select(*keys, sa.func.min(under.c.position)).group_by(*keys).order_by(*keys)
    return [(subject, number, position) for subject, number, position in db.execute(query)]


def unnumbered(db: Db, written: Mapping[str, Contract], before: Mapping[str, Contract]) -> list[Number]:
    """The numbers to give to the versions that have come, or come back, since `before`."""
    numbered = {id_: each for id_, each in written.items() if each.artifact_type in SCHEMA_TYPES}
    stored = numbers_under(db, {subject for each in numbered.values() for subject in subjects_of(each)})
    return [
        Number(subject, *new)
        for id_, contract in numbered.items()
        for subject in subjects_of(contract)
        for new in _new_numbers(contract, before.get(id_), stored[subject])
    ]


def give_numbers(db: Db, numbers: Sequence[Number]) -> None:
    # Most are new, and asking once costs far less than a deletion for each.
    stored = numbers_under(db, {number.subject for number in numbers})
    replaced = (it[:2] for it in numbers if it.schema_id in stored[it.subject])
    delete_each(db, (_row.subject, _row.schema_id), replaced)
    insert_rows(db, version_numbers, numbers, columns=Number._fields)


def _starts_with(prefix: str) -> sa.ColumnElement[bool]:
    """The first condition lets the index skip ahead."""
    return (_row.subject >= prefix) & (sa.func.substr(_row.subject, 1, len(prefix)) == prefix)


def _new_numbers(
    contract: Contract, before: Contract | None, stored: Mapping[int, int]
) -> Iterator[tuple[int, int]]:
    ids_before = {version.version: version.global_id for version in before.versions} if before else {}
    highest = max(stored.values(), default=0)
    for version in contract.versions:
        id_, id_before = version.global_id, ids_before.get(version.version, 0)
        if id_ == id_before and stored.get(id_):
            continue
        # A DRAFT's version gets another id when its schema is edited, and is still the same version.
        number = stored.get(id_) or stored.get(id_before) or highest + 1
        highest = max(highest, number)
        yield id_, number
