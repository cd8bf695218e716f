"""The store of contracts: live rows, and the recorded states against which an edit in SQL is found."""

from collections.abc import Sequence

import sqlalchemy as sa

from trueup.contracts.claims import Meaning, meaning_of, subjects_of
from trueup.contracts.merging import differences
from trueup.contracts.records import Facts, Record, decode_record, encode_record
from trueup.planning.kinds.contract_plan import declared_contracts
from trueup.planning.model import Action, Change, Declaration, Stored
from trueup.workspace.bulk import delete_in, lock_in
from trueup.workspace.contracts import imports, index, mending, numbers
from trueup.workspace.contracts.history import add_deletions, add_states, last_states
from trueup.workspace.contracts.rows import insert_contracts, insert_versions, load_live
from trueup.workspace.contracts.tables import contract_subjects, contract_terms, contract_versions, contracts
from trueup.workspace.database import Db
from trueup.workspace.pins import live_pins
from trueup.workspace.tables import resources
from trueup.workspace.writer import Writer


def facts(db: Db, declarations: Sequence[Declaration]) -> Facts:
    ids: list[tuple[int, Meaning]] = []
    subjects: list[tuple[str, str]] = []
    for contract in declared_contracts(declarations):
        ids += ((version.global_id, meaning_of(contract, version)) for version in contract.versions)
        subjects += ((subject, contract.identity) for subject in subjects_of(contract))
    meanings = index.meanings(db, (id_ for id_, _ in ids))
    holders = index.holders(db, (subject for subject, _ in subjects))
    # A row that stands in a contract's way may have been edited in SQL, so the recorded states decide.
    disputed = {mine.identity for id_, mine in ids if meanings.get(id_, mine) != mine}
    meanings |= mending.recorded_meanings(db, disputed)
    taken = {subject for subject, mine in subjects if holders.get(subject, mine) != mine}
    for subject in mending.falsely_held(db, taken):
        del holders[subject]
    return Facts(meanings, holders, list(live_pins(db)))


def meanings_of(db: Db, declarations: Sequence[Declaration]) -> dict[int, Meaning]:
    """What the workspace already holds under the schema ids of these declarations."""
    return index.meanings(
        db, {v.global_id for each in declared_contracts(declarations) for v in each.versions}
    )


def load(db: Db, ids: Sequence[str]) -> dict[str, Stored]:
    live = load_live(db, ids)
    stored = {}
    for id_, (recorded, was_live) in last_states(db, ids, live).items():
        record = Record(live.get(id_, recorded.current), recorded.applied)
        entry = stored[id_] = Stored(record, record.current.identity, live=id_ in live)
        fields = differences(recorded.current, record.current, exactly=True)
        if fields or entry.live != was_live:
            action: Action = "delete" if not entry.live else "update" if was_live else "create"
            state = encode_record(record)
            entry.sql_edit = Change("contract", entry.identity, entry.identity, action, fields, state=state)
    return stored


def lock(db: Db, ids: Sequence[str]) -> None:
    lock_in(db, contracts.c.id, ids)
    lock_in(db, contract_versions.c.contract_id, ids)


def write(writer: Writer, changes: Sequence[Change]) -> None:
    db = writer.db
    replaced = [change.id for change in changes if change.id not in writer.is_new]
    before = load_live(db, replaced)
    # If a schema id's row was damaged, the live rows that are about to go hold the last copy of its text.
    states = last_states(db, replaced, before)
    applied_before = {id_: state.applied.contract for id_, (state, _) in states.items() if state.applied}
    index.write_ids(writer, index.outdated_ids(db, applied_before.values()))
    kept = [(change, decode_record(change.state)) for change in changes if change.action != "delete"]
    add_deletions(writer, [change for change in changes if change.action == "delete"])
    add_states(writer, kept)

    records = {change.id: record for change, record in kept}
    live = {id_: record.current for id_, record in records.items()}
    # Versions are the bulk of a contract, and most changes leave them alone.
    same_versions = {id_ for id_ in before.keys() & live.keys() if before[id_].versions == live[id_].versions}
    delete_in(db, contract_versions.c.contract_id, (id_ for id_ in replaced if id_ not in same_versions))
    _erase_all_but_versions(db, replaced)
    # A row that was inserted in SQL, or given another id there, belongs to no resource but takes up the name.
    stray = ~sa.exists().where(resources.c.id == contracts.c.id)
    created = (live[change.id].artifact_id for change in changes if change.action == "create")
    delete_in(db, contracts.c.artifact_id, created, stray)
    insert_contracts(db, live)
    insert_versions(db, {id_: contract for id_, contract in live.items() if id_ not in same_versions})
    index.add_terms(db, live)
    # Drift never reaches what a schema id or a subject stands for.
    applied = {id_: record.applied.contract for id_, record in records.items() if record.applied}
    index.register_ids(writer, applied.values())
    claimed = (subject for contract in applied.values() for subject in subjects_of(contract))
    delete_in(db, contract_subjects.c.subject, mending.falsely_held(db, claimed))
    index.claim_subjects(writer, applied)
    numbers.give_numbers(db, numbers.unnumbered(db, applied, applied_before))
    imports.add_files(db, imports.unlisted_files(db, applied.values()))


def record(writer: Writer, found: Sequence[Change]) -> None:
    states = [(change, decode_record(change.state)) for change in found]
    add_states(writer, states)
    delete_in(writer.db, contract_terms.c.contract_id, [change.id for change in found])
    index.add_terms(writer.db, {c.id: state.current for c, state in states if c.action != "delete"})


def erase(db: Db, ids: Sequence[str]) -> None:
    delete_in(db, contract_versions.c.contract_id, ids)
    _erase_all_but_versions(db, ids)


def mend(writer: Writer, source: str) -> None:
    mending.mend_indexes(writer, source)


def _erase_all_but_versions(db: Db, ids: Sequence[str]) -> None:
    for table in (contract_subjects, contract_terms):
        delete_in(db, table.c.contract_id, ids)
    delete_in(db, contracts.c.id, ids)
