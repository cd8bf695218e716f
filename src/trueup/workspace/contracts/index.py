"""The tables by which a contract is found: schema ids, subjects and search terms."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import MsgspecError, json, structs

from trueup.contracts.claims import Meaning, meaning_of, subjects_of
from trueup.contracts.model import Contract, Version
from trueup.workspace.bulk import delete_in, insert_rows, select_in, update_each
from trueup.workspace.columns import columns_for
from trueup.workspace.contracts.tables import contract_subjects, contract_terms, schema_ids
from trueup.workspace.database import Db, Stale
from trueup.workspace.tables import resources
from trueup.workspace.writer import Writer

TAG, RULE_TAG, LABEL, CONTENT = "tag", "rule_tag", "label", "content"
_LONGEST_TERM = 512  # of up to four bytes each, and PostgreSQL indexes 2,700

SUBJECT_COLUMNS = ("subject", "contract_id")
TERM_COLUMNS = ("contract_id", "kind", "term")
_ID_COLUMNS = ("id", *Meaning.__struct_fields__, "created_by", "created_at", "contract")

_MEANINGS = sa.select(schema_ids.c.id, *columns_for(Meaning, schema_ids))
_TEXT = sa.cast(schema_ids.c.contract, sa.Text)  # SQLite lets an edit put any type there
_REGISTERED = _MEANINGS.add_columns(_TEXT)
SUBJECTS = sa.select(*contract_subjects.c[SUBJECT_COLUMNS])
KEPT = sa.select(schema_ids.c.id, _TEXT)
_HOLDER = resources.c.id == contract_subjects.c.contract_id
# A resource that was deleted in SQL, and that no source will put back.
GONE = resources.c.deleted & (resources.c.orphaned | resources.c.source.is_(None))
_HOLDERS = sa.select(contract_subjects.c.subject, resources.c.identity).join(resources, _HOLDER & ~GONE)
_decode_contract = json.Decoder(Contract).decode


class Outdated(NamedTuple):
    alone: Contract  # what the row should hold
    stored: Meaning | None  # what it stands for now; None if there is no row


def meanings(db: Db, ids: Iterable[int]) -> dict[int, Meaning]:
    return {id_: Meaning(*meaning) for id_, *meaning in select_in(db, _MEANINGS, schema_ids.c.id, ids)}


def holders(db: Db, subjects: Iterable[str]) -> dict[str, str]:
    return dict(select_in(db, _HOLDERS, contract_subjects.c.subject, subjects))


def contracts_by_subject(db: Db, subjects: Iterable[str]) -> dict[str, str]:
    return dict(select_in(db, SUBJECTS, contract_subjects.c.subject, subjects))


def contracts_by_schema_id(db: Db, ids: Iterable[int]) -> dict[int, Contract]:
    """Each with just that version, and the tags and rules that it last had. Damaged rows are left out."""
    decoded = ((id_, decode_kept(text)) for id_, text in select_in(db, KEPT, schema_ids.c.id, ids))
    return {id_: kept for id_, kept in decoded if kept and kept.versions[0].global_id == id_}


def decode_kept(text: str) -> Contract | None:
    try:
        contract = _decode_contract(text)
    except MsgspecError:
        return None
    return contract if len(contract.versions) == 1 else None


def registrations(db: Db, ids: Iterable[int]) -> dict[int, tuple[str, str]]:
    """Who brought each schema id here, and when."""
    query = sa.select(schema_ids.c.id, schema_ids.c.created_by, schema_ids.c.created_at)
    return {id_: (by, at) for id_, by, at in select_in(db, query, schema_ids.c.id, ids)}


def register_ids(writer: Writer, written: Iterable[Contract]) -> None:
    outdated = outdated_ids(writer.db, written)
    for id_, (alone, stored) in outdated.items():
        if stored not in (None, meaning_of(alone, alone.versions[0])):
            raise Stale(f"the schema id {id_} was taken while {alone.identity} was planned")
    write_ids(writer, outdated)


def outdated_ids(db: Db, wanted: Iterable[Contract]) -> dict[int, Outdated]:
    """The schema ids of these contracts whose rows are missing, or say something else."""
    versions = {version.global_id: (each, version) for each in wanted for version in each.versions}
    rows = select_in(db, _REGISTERED, schema_ids.c.id, versions)
    known = {id_: (Meaning(*meaning), text) for id_, *meaning, text in rows}
    outdated = {}
    for id_, (contract, version) in versions.items():
        alone, (meaning, text) = _alone(contract, version), known.get(id_, (None, ""))
        if meaning != meaning_of(contract, version) or decode_kept(text) != alone:
            outdated[id_] = Outdated(alone, meaning)
    return outdated


def write_ids(writer: Writer, outdated: Mapping[int, Outdated]) -> None:
    new, changed = [], []
    for id_, (alone, stored) in outdated.items():
        meaning, text = meaning_of(alone, alone.versions[0]), json.encode(alone).decode()
        if stored is None:
            new.append((id_, *structs.astuple(meaning), writer.origin.actor, writer.now, text))
        else:
            changed.append((id_, {**structs.asdict(meaning), "contract": text}))
    insert_rows(writer.db, schema_ids, new, columns=_ID_COLUMNS)
    update_each(writer.db, schema_ids.c.id, changed)


def claim_subjects(writer: Writer, written: Mapping[str, Contract]) -> None:
    """If another source has taken a subject meanwhile, the insert fails, and the pass plans again."""
    rows = [(subject, id_) for id_, contract in written.items() for subject in subjects_of(contract)]
    ours = (resources.c.source == writer.origin.source) | resources.c.source.is_(None)
    let_go = sa.exists().where(_HOLDER, ours | GONE)
    delete_in(writer.db, contract_subjects.c.subject, [subject for subject, _ in rows], let_go)
    insert_rows(writer.db, contract_subjects, rows, columns=SUBJECT_COLUMNS)


def add_terms(db: Db, written: Mapping[str, Contract]) -> None:
    insert_rows(db, contract_terms, term_rows(written), columns=TERM_COLUMNS)


def term_rows(written: Mapping[str, Contract]) -> Iterator[tuple[str, str, str]]:
    rows = ((id_, *term) for id_, contract in written.items() for term in set(_terms(contract)))
    return (row for row in rows if len(row[2]) <= _LONGEST_TERM)


def content_hash(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


def label_term(key: str, value: str | None) -> str:
    return content_hash(json.encode((key, value)).decode())[:32]


def _alone(contract: Contract, version: Version) -> Contract:
    """All that reading a message takes. With more, each edit to the metadata would rewrite every schema."""
    names = contract.group_id, contract.artifact_id, contract.artifact_type
    return Contract(*names, tags=contract.tags, ruleset=contract.ruleset, versions=(version,))


def _terms(contract: Contract) -> Iterator[tuple[str, str]]:
    levels: list[Contract | Version] = [contract, *contract.versions]
    for holder in levels:
        yield from ((TAG, tag) for tags in holder.tags.values() for tag in tags)
        rules = (*holder.ruleset.domain_rules, *holder.ruleset.migration_rules)
        yield from ((RULE_TAG, tag) for rule in rules for tag in rule.tags)
    yield from ((CONTENT, content_hash(version.content)) for version in contract.versions)
    for key, value in contract.labels.items():
        yield from ((LABEL, label_term(key, wanted)) for wanted in (None, value))
