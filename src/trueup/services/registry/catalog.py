"""Contracts as a registry lists them: groups, artifacts, versions and metadata changes. Every role may."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice, pairwise

from msgspec import Struct, structs

from trueup.contracts.definition import fingerprint_of
from trueup.contracts.model import LATEST, MAX_SCHEMA_ID, Metadata, group_named
from trueup.contracts.records import decode_metadata
from trueup.contracts.schemas.guessing import guess_type
from trueup.contracts.schemas.loading import PACKAGES, parse_schema
from trueup.documents.problems import Refused
from trueup.services import contracts
from trueup.services.errors import NotFound
from trueup.services.session import Session
from trueup.workspace.contracts import search, versions
from trueup.workspace.contracts.history import changes_of
from trueup.workspace.contracts.search import Filters, Order, Summary
from trueup.workspace.contracts.versions import Likeness, VersionFilters, VersionOrder, VersionSummary
from trueup.workspace.database import Db
from trueup.workspace.history import Version as Entry

_ENTRIES_AT_ONCE = 50


class Paging(Struct, frozen=True):
    offset: int = 0
    limit: int = 20
    descending: bool = False


class Artifact(Struct):
    summary: Summary
    modified_by: str


class MetadataChange(Struct):
    id: int
    actor: str
    at: str
    before: Metadata
    after: Metadata


def get_group(session: Session, *, group_id: str) -> contracts.Group:
    with session.workspace.reading() as db:
        for row in search.groups(db, group_named(group_id)):
            return contracts.Group(*row)
    raise NotFound("group_not_found", "no contract is in this group")


def get_artifact(session: Session, *, group_id: str, artifact_id: str) -> Artifact:
    with session.workspace.reading() as db:
        found = search.summaries(db, [contracts.id_of(db, group_id, artifact_id)])
        if not found:  # a row that was added in SQL
            raise contracts.no_such_contract()
        return _artifacts(db, found)[0]


def search_artifacts(
    session: Session, *, filters: Filters, schema_id: int | None = None, order: Order, paging: Paging
) -> tuple[list[Artifact], int]:
    """One page, and how many match in all. `schema_id` is that of any version."""
    group_id = filters.group_id and group_named(filters.group_id)
    filters = structs.replace(filters, group_id=group_id)
    with session.workspace.reading() as db:
        if schema_id is not None:
            named = VersionFilters(group_id, filters.artifact_id, global_id=schema_id)
            if not (holders := _versions(db, named, "position", Paging())[0]):
                return [], 0
            filters = structs.replace(
                filters, group_id=holders[0].group_id, artifact_id=holders[0].artifact_id
            )
        found, total = search.search(db, filters, order, paging.descending, paging.offset, paging.limit)
        return _artifacts(db, found), total


def get_version(session: Session, *, group_id: str, artifact_id: str, version: str) -> VersionSummary:
    name = None if version in LATEST else version
    filters = VersionFilters(group_id, artifact_id, version=name)
    with session.workspace.reading() as db:
        for found in _versions(db, filters, "position", Paging(limit=1, descending=True))[0]:
            return found
        contracts.id_of(db, group_id, artifact_id)
    raise NotFound("version_not_found", "this contract has no such version")


def list_versions(
    session: Session, *, group_id: str, artifact_id: str, order: VersionOrder, paging: Paging
) -> tuple[list[VersionSummary], int]:
    with session.workspace.reading() as db:
        contracts.id_of(db, group_id, artifact_id)
        return _versions(db, VersionFilters(group_id, artifact_id), order, paging)


def search_versions(
    session: Session,
    *,
    filters: VersionFilters,
    content: str | None = None,
    order: VersionOrder,
    paging: Paging,
) -> tuple[list[VersionSummary], int]:
    """`content` finds the versions with that schema, its layout aside."""
    if content is not None:
        filters = structs.replace(
            filters, like=_likeness(content, filters.artifact_type or guess_type(content))
        )
    with session.workspace.reading() as db:
        return _versions(db, filters, order, paging)


def metadata_changes(
    session: Session, *, group_id: str, artifact_id: str, paging: Paging
) -> list[MetadataChange]:
    """The newest first; none for a contract that does not exist."""
    with session.workspace.reading() as db, suppress(NotFound):
        changes = (
            MetadataChange(entry.id, entry.actor, entry.created_at, before[0], after[0])
            for (entry, after), (_, before) in pairwise(
                _states(db, contracts.id_of(db, group_id, artifact_id))
            )
            if entry and before != after
        )
        return list(islice(changes, paging.offset, paging.offset + paging.limit))
    return []


def _states(db: Db, id_: str) -> Iterator[tuple[Entry | None, tuple[Metadata, str | None]]]:
    """The metadata and compatibility group after each change, back to before the first."""
    for offset in count(0, _ENTRIES_AT_ONCE):
        if not (entries := changes_of(db, id_, offset, _ENTRIES_AT_ONCE)):
            break
        yield from ((entry, decode_metadata(entry.state)) for entry in entries)
    yield None, (Metadata(), None)


def _artifacts(db: Db, summaries: list[Summary]) -> list[Artifact]:
    editors = versions.last_editors(db, [summary.id for summary in summaries])
    return [Artifact(summary, editors[summary.id] or "") for summary in summaries]


def _versions(
    db: Db, filters: VersionFilters, order: VersionOrder, paging: Paging
) -> tuple[list[VersionSummary], int]:
    if filters.global_id is not None and not 0 < filters.global_id <= MAX_SCHEMA_ID:
        return [], 0
    filters = structs.replace(filters, group_id=filters.group_id and group_named(filters.group_id))
    return versions.search(db, filters, order, paging.descending, paging.offset, paging.limit)


def _likeness(content: str, artifact_type: str) -> Likeness:
    if artifact_type in PACKAGES:
        with suppress(Refused):
            schema = parse_schema(artifact_type, "", content)
            return Likeness(content, fingerprint_of(schema))
    return Likeness(content, None)
