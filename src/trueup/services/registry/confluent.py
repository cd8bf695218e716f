"""The calls of Confluent's clients. Every role may make them, and none stores anything."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from operator import itemgetter
from typing import cast
from uuid import UUID

from msgspec import Struct

from trueup.batches import batched
from trueup.contracts.claims import subjects_of
from trueup.contracts.guids import guid_of, schema_id_in
from trueup.contracts.rules.confluent import refusal_for_plain_writer
from trueup.contracts.schemas.compatibility import incompatibilities
from trueup.contracts.schemas.matching import Sent
from trueup.contracts.schemas.model import Mode, Policy, SchemaType
from trueup.contracts.schemas.serving import Served, served
from trueup.services.errors import Invalid, NotFound
from trueup.services.registry import subjects
from trueup.services.registry.confluent_replies import (
    ID_PROPERTY,
    Reply,
    file_reply,
    properties,
    schema_reply,
    version_reply,
)
from trueup.services.registry.subjects import Entry, Subject
from trueup.services.session import Session
from trueup.workspace.contracts import imports, numbers

MOST_LISTED = 1000  # schemas in one reply, as in Confluent's registry

_IMPORT = re.compile(r":import:([0-9]{1,10}):(.+)")
_CONTEXT = re.compile(r"^:[*.]:")


class Reference(Struct, frozen=True):
    name: str
    subject: str
    version: int


class Posted(Struct):
    text: str
    schema_type: SchemaType | None = None
    references: Sequence[Reference] = ()
    properties: dict[str, str] = {}


class Shown(Struct, frozen=True):
    """Whether a list holds live things, deleted ones, or both."""

    live: bool = True
    deleted: bool = False

    def holds(self, is_live: bool) -> bool:
        return self.live if is_live else self.deleted


def list_subjects(
    session: Session, prefix: str, shown: Shown, offset: int = 0, limit: int | None = None
) -> list[str]:
    is_live = None if shown.live and shown.deleted else shown.live
    with session.workspace.reading() as db:
        return numbers.subjects(db, _CONTEXT.sub("", prefix), is_live=is_live, offset=offset, limit=limit)


def list_numbers(session: Session, subject: str, shown: Shown) -> list[int]:
    is_live = {each.number: not each.deleted for each in _subject(session, subject).visible(shown.deleted)}
    return sorted(number for number, live in is_live.items() if shown.holds(live))


def list_schemas(
    session: Session,
    prefix: str,
    *,
    deleted: bool,
    latest_only: bool,
    rule_type: str,
    offset: int,
    limit: int | None,
) -> list[Reply]:
    """By subject, and then by number."""
    prefix, limit = _CONTEXT.sub("", prefix), min(limit or MOST_LISTED, MOST_LISTED)
    with session.workspace.reading() as db:
        # Each subject gives at least one schema, unless a type of rule is asked for.
        most = None if rule_type else offset + limit
        names = numbers.subjects(db, prefix, is_live=None if deleted else True, offset=0, limit=most)
        listed = numbers.listing(db, prefix, names[-1]) if names else []
    rows = [row for row in listed if deleted or row[2] is not None]
    if latest_only:
        by_subject = groupby(rows, itemgetter(0))
        rows = [max(own, key=lambda row: (row[2] is not None, row[2], row[1])) for _, own in by_subject]
    if not rule_type:
        return list(_version_replies(session, rows[offset : offset + limit]))
    replies = (each for each in _version_replies(session, rows) if rule_type in _rule_types(each))
    return list(islice(replies, offset, offset + limit))


def config_of(session: Session, subject: str) -> Reply:
    found = _subject(session, subject)
    contract = found.holder or found.numbered("latest").contract
    policy = {"compatibilityPolicy": "LENIENT"} if contract.compatibility_policy == "LENIENT" else {}
    return {"compatibilityLevel": contract.compatibility, **policy}


def by_id(session: Session, schema_id: int, serialized: bool, subject: str = "") -> Reply:
    return schema_reply(*_with_id(session, schema_id, subject), serialized)


def id_of_guid(session: Session, text: str) -> int:
    with suppress(ValueError, NotFound):
        _, entry = _with_id(session, schema_id_in(guid := UUID(text)))
        if guid_of(entry.contract, entry.version) == guid:
            return entry.version.global_id
    raise NotFound("schema_not_found", "no schema has this GUID")


def uses_of(session: Session, schema_id: int, deleted: bool) -> list[Reply]:
    subject, entry = _with_id(session, schema_id)
    if entry.deleted and not deleted:
        return []
    names = subjects_of(subject.holder) if subject.holder else ()
    with session.workspace.reading() as db:
        under = numbers.numbers_under(db, names)
    uses = [(name, under[name][schema_id]) for name in names if schema_id in under[name]]
    return [{"subject": name, "version": number} for name, number in uses or [(subject.name, entry.number)]]


def by_number(session: Session, subject: str, number: str, *, deleted: bool, serialized: bool) -> Reply:
    if imported := _IMPORT.fullmatch(subject):
        file = _import(session, int(imported[1]), imported[2], serialized)
        return {"subject": subject, "version": 1, **file_reply(file, "PROTOBUF", int(imported[1]))}
    found = _subject(session, subject)
    return version_reply(found, found.numbered(number, deleted), serialized)


def by_properties(
    session: Session, subject: str, wanted: dict[str, str], *, deleted: bool, serialized: bool
) -> Reply:
    found = _subject(session, subject)
    for entry in reversed(found.visible(deleted)):
        if wanted.items() <= properties(entry.version).items():
            return version_reply(found, entry, serialized)
    raise NotFound("schema_not_found", "no version has these properties")


def referenced_by(session: Session, subject: str, number: str, deleted: bool) -> list[int]:
    """The schemas that import a file, at any depth. A contract's own schema is copied, never referred to."""
    if imported := _IMPORT.fullmatch(subject):
        _import(session, int(imported[1]), imported[2], serialized=False)
        return [int(imported[1])]
    found = _subject(session, subject)
    file_id = found.numbered(number, deleted=True).version.global_id
    with session.workspace.reading() as db:
        uses = imports.uses_by_name(db, found.name)
    return sorted({use.schema_id for use in uses if use.import_id == file_id and (use.live or deleted)})


def look_up(session: Session, subject: str, posted: Posted, *, deleted: bool, serialized: bool) -> Reply:
    """The version that a client's schema is.

    Readers ask with `deleted`, for a schema that came from us with its rules. Without it, the client may be
    about to write.
    """
    found = _subject(session, subject)
    entries = found.visible(deleted)[::-1]
    # Two versions can share a schema, and a client that got it from us says which one it has.
    named = [each for each in entries if str(each.version.global_id) == posted.properties.get(ID_PROPERTY)]
    sent = _sent(session, posted)
    entry = sent.closest((each, each.schema) for each in (*named, *entries))
    if entry is None:
        holder = found.holder.identity if found.holder else "the subject"
        raise NotFound("schema_not_found", f"this schema is no version of {holder}; add it there first")
    contract = entry.contract
    if not deleted and (refusal := refusal_for_plain_writer(found.rulebook(entry), entry.version)):
        raise Invalid("encryption_required", refusal)
    # A client that sends descriptors keeps the reply's schema for later, and cannot read it as text.
    sent_descriptor = contract.artifact_type == "PROTOBUF" and sent.descriptor is not None
    return version_reply(found, entry, serialized or sent_descriptor)


def register(session: Session, subject: str, posted: Posted, serialized: bool) -> Reply:
    """The version that a client's schema already is."""
    try:
        return look_up(session, subject, posted, deleted=False, serialized=serialized)
    except NotFound as error:
        if error.code == "subject_not_found":
            raise
        raise Invalid("read_only", error.message) from None


def objections(session: Session, subject: str, posted: Posted, number: str | None) -> list[str]:
    """Why a schema could not follow one version, or with no number, the latest compatibility group.

    Raises `Refused` if it does not parse.
    """
    found, sent = _subject(session, subject), _sent(session, posted)
    live = [entry for entry in found.entries if not entry.deleted]
    if not live and number in (None, *subjects.LATEST):
        sent.parsed(
            posted.schema_type or cast(SchemaType, found.holder.artifact_type if found.holder else "AVRO")
        )
        return []
    if not live:
        raise NotFound("version_not_found", "the subject has no versions")
    last = found.numbered(number or "latest")
    group = [each for each in live if each.version.compatibility_group == last.version.compatibility_group]
    earlier = [(each.version.version, each.schema) for each in ([last] if number else group)]
    proposed = sent.parsed(posted.schema_type or last.schema.type, last.schema)
    mode, policy = cast(Mode, last.contract.compatibility), cast(Policy, last.contract.compatibility_policy)
    return incompatibilities(mode, proposed, earlier, policy)


def _subject(session: Session, name: str) -> Subject:
    with session.workspace.reading() as db:
        return subjects.load_subject(db, name)


def _with_id(session: Session, schema_id: int, under: str = "") -> tuple[Subject, Entry]:
    with session.workspace.reading() as db:
        return subjects.with_id(db, schema_id, under)


def _version_replies(session: Session, rows: Sequence[tuple[str, int, int | None]]) -> Iterator[Reply]:
    for chunk in batched(rows, 50):
        with session.workspace.reading() as db:
            loaded = subjects.load_subjects(db, {name for name, _, _ in chunk})
        for name, number, _ in chunk:
            with suppress(NotFound):  # its schema id's row was deleted in SQL
                yield version_reply(loaded[name], loaded[name].numbered(str(number), deleted=True), False)


def _rule_types(reply: Reply) -> set[str]:
    return {rule["type"] for rules in reply.get("ruleSet", {}).values() for rule in rules}


def _import(session: Session, schema_id: int, name: str, serialized: bool) -> Served:
    with suppress(NotFound):
        if file := served(_with_id(session, schema_id)[1].schema, serialized).imported().get(name):
            return file
    raise NotFound("subject_not_found", "no schema has this import")


def _sent(session: Session, posted: Posted) -> Sent:
    files: dict[str, str] = {}
    for reference in posted.references:
        try:
            if imported := _IMPORT.fullmatch(reference.subject):
                file = _import(session, int(imported[1]), imported[2], serialized=False)
            else:
                file = served(
                    _subject(session, reference.subject).numbered(str(reference.version), True).schema
                )
        except NotFound:
            raise Invalid("schema_invalid", f"the reference `{reference.name}` names no version") from None
        files = (
            {name: each.text for name, each in file.imported().items()} | files | {reference.name: file.text}
        )
    return Sent(posted.text, files)
