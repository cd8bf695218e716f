"""Subjects as Confluent's clients see them: numbered versions, among which a pruned one counts as deleted.

A subject is one of a contract's names, or else the path by which Protobuf schemas import a file.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from trueup.contracts.claims import subjects_of
from trueup.contracts.definition import schema_of
from trueup.contracts.model import MAX_SCHEMA_ID, Contract, Version
from trueup.contracts.rules.engine import Rulebook
from trueup.contracts.rules.model import NO_RULES, RuleSet
from trueup.contracts.schemas.model import Schema
from trueup.contracts.schemas.protobuf.imported import answers_to
from trueup.services.errors import Invalid, NotFound
from trueup.workspace.contracts import imports, index
from trueup.workspace.contracts.global_rules import load_global_rules
from trueup.workspace.contracts.numbers import SCHEMA_TYPES, numbers_under
from trueup.workspace.contracts.rows import load_live
from trueup.workspace.database import Db

LATEST = "latest", "-1"


@dataclass
class Entry:
    number: int
    contract: Contract  # of a pruned version: as it last stood, with that version alone
    version: Version
    deleted: bool = False

    @cached_property
    def schema(self) -> Schema:
        return schema_of(self.contract, self.version)


@dataclass
class Subject:
    name: str
    entries: list[Entry]  # the deleted ones by number, then the live ones as their contract lists them
    global_rules: RuleSet = NO_RULES
    holder: Contract | None = None

    def visible(self, deleted: bool) -> list[Entry]:
        """Raises `NotFound` for a subject that has nothing to show, and that no contract holds."""
        entries = [entry for entry in self.entries if deleted or not entry.deleted]
        if not entries and not self.holder:
            raise NotFound(
                "subject_not_found", "no contract has this subject; list it under `subjects` in one"
            )
        return entries

    def numbered(self, number: str, deleted: bool = False) -> Entry:
        if number not in LATEST and not re.fullmatch(
            "[1-9][0-9]{0,9}|0" if deleted else "[1-9][0-9]{0,9}", number
        ):
            raise Invalid("version_invalid", "a version is a number from 1, or `latest`")
        for entry in reversed(self.visible(deleted)):
            if number in LATEST or entry.number == int(number):
                return entry
        raise NotFound("version_not_found", f"the subject has no version {number}")

    def after(self, pruned: Contract) -> tuple[Contract, ...]:
        """What holds the versions after a pruned one: those pruned with later numbers, then the live."""
        gone = [entry.contract for entry in self.entries if entry.deleted]
        later = gone[gone.index(pruned) + 1 :] if pruned in gone else []
        return tuple(it for it in (*later, self.holder) if it and it.artifact_type == pruned.artifact_type)

    def rulebook(self, entry: Entry) -> Rulebook:
        later = self.after(entry.contract) if entry.deleted else ()
        rulebook = Rulebook(entry.contract, self.global_rules, later=later)
        rulebook.schema(entry.version, entry.schema)
        return rulebook


def load_subject(db: Db, name: str) -> Subject:
    """It has no entries if there is no such subject."""
    name = name.removeprefix(":.:")  # the default context, which is the only one
    subject = load_subjects(db, [name])[name]
    return subject if subject.holder or subject.entries else _imported_file(db, name)


def load_subjects(db: Db, names: Iterable[str]) -> dict[str, Subject]:
    """Only contracts' subjects, not those of imported files."""
    names = list(names)
    holders, numbers = index.contracts_by_subject(db, names), numbers_under(db, names)
    contracts = load_live(db, set(holders.values()))
    live = {name: contracts[id_] for name, id_ in holders.items() if id_ in contracts}
    live = {name: contract for name, contract in live.items() if contract.artifact_type in SCHEMA_TYPES}
    versions = {name: {v.global_id: v for v in live[name].versions} if name in live else {} for name in names}
    pruned = index.contracts_by_schema_id(
        db, {id_ for name in names for id_ in numbers[name] if id_ not in versions[name]}
    )
    global_rules = load_global_rules(db)

    def subject(name: str) -> Subject:
        own, current = numbers[name], versions[name]
        gone = sorted((id_ for id_ in own if id_ in pruned and id_ not in current), key=own.__getitem__)
        entries = [Entry(own[id_], pruned[id_], pruned[id_].versions[0], deleted=True) for id_ in gone]
        entries += (Entry(own[id_], live[name], version) for id_, version in current.items() if id_ in own)
        return Subject(name, entries, global_rules, live.get(name))

    return {name: subject(name) for name in names}


def with_id(db: Db, schema_id: int, under: str = "") -> tuple[Subject, Entry]:
    """A schema under its contract's subject, or under `under` if that has passed to another contract."""
    subject, entry = _under_own_name(db, schema_id)
    if under and not (subject.holder and under in subjects_of(subject.holder)):
        moved = load_subject(db, under)
        return next(
            ((moved, it) for it in moved.entries if it.version.global_id == schema_id), (subject, entry)
        )
    return subject, entry


def _under_own_name(db: Db, schema_id: int) -> tuple[Subject, Entry]:
    if 0 < schema_id <= MAX_SCHEMA_ID:
        kept = index.contracts_by_schema_id(db, [schema_id]).get(schema_id)
        name = f"{kept.group_id}:{kept.artifact_id}" if kept else imports.path_with_id(db, schema_id)
        subject = (
            Subject("", []) if name is None else load_subject(db, name) if kept else _imported_file(db, name)
        )
        for entry in subject.entries:
            if entry.version.global_id == schema_id:
                return subject, entry
        if kept and kept.artifact_type in SCHEMA_TYPES:  # an id resolves even if SQL has taken its number
            return subject, Entry(0, kept, kept.versions[0], deleted=True)
    raise NotFound("schema_not_found", f"no Avro, JSON Schema or Protobuf schema has the id {schema_id}")


def _imported_file(db: Db, name: str) -> Subject:
    # Uses come in order, so of each number the one that is kept is live if any is.
    uses = {use.number: use for use in imports.uses_by_name(db, name)}
    importers = index.contracts_by_schema_id(db, {use.schema_id for use in uses.values()})
    entries = []
    for use in sorted(uses.values(), key=lambda use: (use.live, use.number)):
        importer = importers.get(use.schema_id)
        files = importer.versions[0].files if importer else {}
        # The file can move to another folder while its importer keeps its id.
        path = use.path if use.path in files else next((p for p in files if answers_to(p, name)), None)
        if path is not None:
            others = {other: text for other, text in files.items() if other != path}
            version = Version(str(use.number), files[path], "", use.import_id)
            version = structs.replace(version, path=path, files=others, imports=tuple(others))
            contract = Contract("", path.rpartition("/")[2], "PROTOBUF", versions=(version,))
            entries.append(Entry(use.number, contract, version, deleted=not use.live))
    return Subject(name, entries)
