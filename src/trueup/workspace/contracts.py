"""The store of contracts: live rows, and the recorded states against which an edit in SQL is found."""

from collections.abc import Sequence

from msgspec import Struct, json

from trueup.contracts.claims import subjects_of
from trueup.contracts.merging import differences
from trueup.contracts.model import Contract
from trueup.contracts.records import Applied, Facts, Receipt, Record
from trueup.contracts.rules.model import NO_RULES, RuleSet
from trueup.planning.kinds.contract_plan import declared_contracts
from trueup.planning.model import Action, Change, Declaration, Stored
from trueup.workspace import contracts_index as index
from trueup.workspace.bulk import delete_in, insert_rows, lock_in
from trueup.workspace.contracts_rows import contract_row, load_live, version_rows
from trueup.workspace.database import Db
from trueup.workspace.history import latest_states
from trueup.workspace.pins import live_pins
from trueup.workspace.tables import (
    contract_subjects,
    contract_terms,
    contract_versions,
    contracts,
    global_rules,
)
from trueup.workspace.writer import Writer


class State(Struct, omit_defaults=True):
    """One entry of a contract's history. The planner's `Applied` reads as one."""

    contract: Contract
    receipt: Receipt = Receipt()
    # Only for an edit made in SQL: what the planner wrote last, from which its next step is judged.
    applied: Applied | None = None
    edited_in_sql: bool = False


decode_state = json.Decoder(State).decode


def facts(db: Db, declarations: Sequence[Declaration]) -> Facts:
    ids: list[int] = []
    subjects: list[str] = []
    for contract in declared_contracts(declarations):
        ids += (version.global_id for version in contract.versions)
        subjects += subjects_of(contract)
    return Facts(index.meanings(db, ids), index.holders(db, subjects), list(live_pins(db)))


def load(db: Db, ids: Sequence[str]) -> dict[str, Stored]:
    live = load_live(db, ids)
    stored = {}
    for id_, last in latest_states(db, ids).items():
        state, was_live = decode_state(last.state), last.action != "delete"
        applied = Applied(state.contract, state.receipt) if was_live else None
        record = Record(live.get(id_, state.contract), state.applied if state.edited_in_sql else applied)
        entry = stored[id_] = Stored(record, record.current.identity, live=id_ in live)
        fields = differences(state.contract, record.current, exactly=True)
        if fields or entry.live != was_live:
            action: Action = "delete" if not entry.live else "update" if was_live else "create"
            edit = json.encode(State(record.current, applied=record.applied, edited_in_sql=True))
            entry.found = Change("contract", entry.identity, entry.identity, action, fields, state=edit)
    return stored


def lock(db: Db, ids: Sequence[str]) -> None:
    lock_in(db, contracts.c.id, ids)
    lock_in(db, contract_versions.c.contract_id, ids)


def write(writer: Writer, changes: Sequence[Change]) -> None:
    db = writer.db
    deleted = {change.id: change for change in changes if change.action == "delete"}
    last = {id_: decode_state(version.state) for id_, version in latest_states(db, list(deleted)).items()}
    writer.record_versions((deleted[id_], json.encode(State(state.contract))) for id_, state in last.items())
    writer.record_versions((change, change.state) for change in changes if change.id not in deleted)

    written = {
        change.id: decode_state(change.state).contract for change in changes if change.id not in deleted
    }
    erase(db, [change.id for change in changes if change.id not in writer.is_new])
    insert_rows(db, contracts, (contract_row(*each) for each in written.items()))
    insert_rows(db, contract_versions, (row for each in written.items() for row in version_rows(*each)))
    index.register_ids(writer, written.values())
    index.claim_subjects(writer, written)
    index.add_terms(db, written)


def record(writer: Writer, found: Sequence[Change]) -> None:
    """Schema ids and subjects stay as the planner gave them out."""
    writer.record_versions((change, change.state) for change in found)
    delete_in(writer.db, contract_terms.c.contract_id, [change.id for change in found])
    index.add_terms(writer.db, {c.id: decode_state(c.state).contract for c in found if c.action != "delete"})


def erase(db: Db, ids: Sequence[str]) -> None:
    for table in (contract_versions, contract_subjects, contract_terms):
        delete_in(db, table.c.contract_id, ids)
    delete_in(db, contracts.c.id, ids)


def load_global_rules(db: Db) -> RuleSet:
    text = db.scalar(global_rules.select().with_only_columns(global_rules.c.ruleset))
    return NO_RULES if text is None else json.decode(text, type=RuleSet)


def set_global_rules(db: Db, ruleset: RuleSet) -> None:
    db.execute(global_rules.delete())
    insert_rows(db, global_rules, [(1, json.encode(ruleset).decode())])
