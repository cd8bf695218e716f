"""Put the index tables of contracts right after an edit in SQL.

Such an edit's mark names no contract, so all are compared with what their recorded states imply.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import sqlalchemy as sa
from msgspec import Struct

from trueup.batches import batched
from trueup.contracts.claims import Meaning, meaning_of, subjects_of
from trueup.contracts.model import Contract
from trueup.planning.model import Credit
from trueup.workspace.bulk import delete_each, delete_in, insert_rows, lock_in, select_in
from trueup.workspace.contracts import imports, index, numbers
from trueup.workspace.contracts.history import last_applied, last_states
from trueup.workspace.contracts.rows import load_live
from trueup.workspace.contracts.tables import contract_subjects, contract_terms, contract_versions, schema_ids
from trueup.workspace.database import Db
from trueup.workspace.tables import resources
from trueup.workspace.writer import Writer

_AT_ONCE = 100  # contracts, each with every text in memory three times

_CONTRACT_IDS = sa.select(resources.c.id).where(resources.c.kind == "contract")
_GONE_IDS = _CONTRACT_IDS.where(index.GONE)
_TERMS = sa.select(*contract_terms.c[index.TERM_COLUMNS])


class _Damage(Struct):
    ids: dict[int, index.Outdated]
    false_subjects: set[str]
    missing_subjects: dict[str, str]  # each with its contract's id
    false_terms: set[tuple[str, str, str]]
    missing_terms: set[tuple[str, str, str]]
    unnumbered: list[numbers.Number]
    unlisted_files: list[imports.File]

    def rows(self) -> Counter[str]:
        """How many are wrong, in each table that has any."""
        return +Counter(
            schema_ids=len(self.ids),
            contract_subjects=len(self.false_subjects | self.missing_subjects.keys()),
            contract_terms=len(self.false_terms) + len(self.missing_terms),
            version_numbers=len(self.unnumbered),
            imported_files=len(self.unlisted_files),
        )


def mend_indexes(writer: Writer, source: str) -> None:
    """For the source's contracts, and those that no source owns. Call it after the pass's own writes."""
    db = writer.db
    mended = _delete_rows_of_no_contract(db)
    ours = _CONTRACT_IDS.where((resources.c.source == source) | resources.c.source.is_(None))
    ids = [id_ for id_ in db.scalars(ours.order_by(resources.c.id)) if id_ not in writer.is_new]
    for chunk in batched(ids, _AT_ONCE):
        if _find_damage(db, chunk).rows():
            # Half of another writer's work looks like damage too, so look again with them locked out.
            lock_in(db, resources.c.id, chunk)
            damage = _find_damage(db, chunk)
            _repair(writer, damage)
            mended += damage.rows()
    mended += Counter(schema_ids=_delete_copied_ids(db))
    if mended:
        writer.event("index.mend", credit=Credit("drift"), rows=dict(sorted(mended.items())))


def recorded_meanings(db: Db, identities: Iterable[str]) -> dict[int, Meaning]:
    """The schema ids that the contracts of these names were last applied with."""
    ids = [id_ for (id_,) in select_in(db, _CONTRACT_IDS, resources.c.identity, identities)]
    applied = (contract for chunk in batched(ids) for contract in last_applied(db, chunk).values())
    return {version.global_id: meaning_of(each, version) for each in applied for version in each.versions}


def falsely_held(db: Db, subjects: Iterable[str]) -> set[str]:
    """The subjects whose row names a contract that was not applied with them, as after an edit in SQL."""
    holders = index.contracts_by_subject(db, subjects)
    applied = last_applied(db, list(set(holders.values())))
    return {s for s, id_ in holders.items() if id_ not in applied or s not in subjects_of(applied[id_])}


def _find_damage(db: Db, ids: Sequence[str]) -> _Damage:
    states = last_states(db, ids, load_live(db, ids))
    # As when they are written: searches follow drift, but what an id or a subject stands for does not.
    current = {id_: record.current for id_, (record, was_live) in states.items() if was_live}
    applied = {id_: record.applied.contract for id_, (record, _) in states.items() if record.applied}

    terms = set(index.term_rows(current))
    stored_terms = set(map(tuple, select_in(db, _TERMS, contract_terms.c.contract_id, ids)))
    served = {id_: applied[id_] for id_ in applied.keys() & current.keys()}
    return _Damage(
        index.outdated_ids(db, applied.values()),
        *_wrong_subjects(db, ids, applied),
        false_terms=stored_terms - terms,
        missing_terms=terms - stored_terms,
        unnumbered=numbers.unnumbered(db, served, served),
        unlisted_files=imports.unlisted_files(db, served.values()),
    )


def _wrong_subjects(
    db: Db, ids: Sequence[str], applied: Mapping[str, Contract]
) -> tuple[set[str], dict[str, str]]:
    """A subject that another contract has been applied with meanwhile stays there."""
    implied = {(subject, id_) for id_, contract in applied.items() for subject in subjects_of(contract)}
    stored = set(map(tuple, select_in(db, index.SUBJECTS, contract_subjects.c.contract_id, ids)))
    if implied == stored:
        return set(), {}
    gone = {id_ for (id_,) in select_in(db, _GONE_IDS, resources.c.id, ids)}
    lacking = {subject: id_ for subject, id_ in sorted(implied - stored) if id_ not in gone}
    false = {subject for subject, _ in stored - implied} | falsely_held(db, lacking)
    taken = index.contracts_by_subject(db, lacking).keys() - false
    return false, {subject: id_ for subject, id_ in lacking.items() if subject not in taken}


def _repair(writer: Writer, damage: _Damage) -> None:
    db = writer.db
    index.write_ids(writer, damage.ids)
    delete_in(db, contract_subjects.c.subject, damage.false_subjects)
    insert_rows(db, contract_subjects, damage.missing_subjects.items(), columns=index.SUBJECT_COLUMNS)
    delete_each(db, list(contract_terms.c[index.TERM_COLUMNS]), damage.false_terms)
    insert_rows(db, contract_terms, damage.missing_terms, columns=index.TERM_COLUMNS)
    numbers.give_numbers(db, damage.unnumbered)
    imports.add_files(db, damage.unlisted_files)


def _delete_rows_of_no_contract(db: Db) -> Counter[str]:
    deleted: Counter[str] = Counter()
    for table in (contract_subjects, contract_terms):
        stray = ~_CONTRACT_IDS.where(resources.c.id == table.c.contract_id).exists()
        deleted[table.name] = db.execute(table.delete().where(stray)).rowcount
    return +deleted


def _delete_copied_ids(db: Db) -> int:
    """Delete rows that copy another id's. Any other unused row may be the last copy of a pruned schema."""
    copies = list(_copied_ids(db))
    delete_in(db, schema_ids.c.id, copies)
    return len(copies)


def _copied_ids(db: Db) -> Iterator[int]:
    unused = sa.select(schema_ids.c.id).except_(sa.select(contract_versions.c.global_id))
    for id_, text in select_in(db, index.KEPT, schema_ids.c.id, db.scalars(unused).all()):
        kept = index.decode_kept(text)
        original = kept.versions[0].global_id if kept else id_
        if original != id_ and index.contracts_by_schema_id(db, [original]):
            yield id_
