"""Whose word a stored value is: a pass's, or that of somebody who edited the workspace."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import json

from trueup.contracts.model import Version
from trueup.contracts.records import decode_record
from trueup.suites.model import Header
from trueup.workspace.bulk import select_in
from trueup.workspace.database import Db
from trueup.workspace.tables import check_versions, deferrals, resource_versions
from trueup.workspace.writer import SQL_ACTOR

_IN_PLACE_NAME_LENGTH = 12  # a version of a schema that is edited in place is named by its fingerprint


def _is_edit(versions: sa.Table) -> sa.ColumnElement[bool]:
    return (versions.c.cause == "api") | (versions.c.actor == SQL_ACTOR)


_headers, _checks = resource_versions.c, check_versions.c
_EDITED_HEADERS = sa.select(_headers.resource_id).where(_is_edit(resource_versions)).distinct()
_HEADERS = sa.select(_headers.resource_id, _headers.state, _is_edit(resource_versions)).order_by(_headers.id)
_EDITED_CHECKS = sa.select(_checks.suite_id).where(_is_edit(check_versions)).distinct()
_DIMENSIONS = sa.select(_checks.id, _checks.dimension, _is_edit(check_versions)).order_by(_checks.version_no)


def with_edited_description(db: Db, suite_ids: Sequence[str]) -> set[str]:
    """The suites whose description was last set by an edit."""
    edited = [id_ for (id_,) in select_in(db, _EDITED_HEADERS, _headers.resource_id, suite_ids)]
    rows = select_in(db, _HEADERS, _headers.resource_id, edited)
    described = ((id_, json.decode(state, type=Header).description, edit) for id_, state, edit in rows)
    return {id_ for id_, _ in _last_set_by_edit(described)}


def edited_dimensions(db: Db, suite_ids: Sequence[str]) -> dict[str, str | None]:
    """For each check whose dimension was last set by an edit: the last value that a pass gave it, if any."""
    edited = [id_ for (id_,) in select_in(db, _EDITED_CHECKS, _checks.suite_id, suite_ids)]
    return dict(_last_set_by_edit(select_in(db, _DIMENSIONS, _checks.suite_id, edited)))


def versions_never_in_git(db: Db, contract_ids: Sequence[str]) -> dict[str, set[str]]:
    """By contract: those made through the API, that a file with one `schema` then took over as its past.

    A file with `versions` needs none of this, since its pass reports what it does not list.
    """
    edited = [id_ for (id_,) in select_in(db, _EDITED_HEADERS, _headers.resource_id, contract_ids)]
    made: dict[str, set[str]] = defaultdict(set)
    in_git: dict[str, set[str]] = defaultdict(set)
    for id_, state, _ in select_in(db, _HEADERS, _headers.resource_id, edited):
        if (applied := decode_record(state).applied) is None:
            continue
        versions = applied.contract.versions
        names = {each.version for each in versions}
        if not applied.receipt.digest:
            made[id_] |= names - in_git[id_]
        elif versions and _is_named_in_place(versions[-1]):
            made[id_].discard(versions[-1].version)
            in_git[id_] |= names - made[id_]
        else:
            made[id_].clear()
            in_git[id_] |= names
    return made


def _is_named_in_place(version: Version) -> bool:
    return version.version == version.fingerprint[:_IN_PLACE_NAME_LENGTH]


def deferred_by(db: Db, source: str) -> dict[str, tuple[str, int]]:
    """The contracts that the source declares, and a later env's source owns, by id.

    Each has its path in this source, and the generation that the source last compared its copy with.
    """
    row = deferrals.c
    query = sa.select(row.resource_id, row.path, row.generation).where(row.source == source)
    rows = db.execute(query.order_by(row.generation.desc()))  # of two rows, the older one counts
    return {id_: (path, generation) for id_, path, generation in rows}


def _last_set_by_edit(versions: Iterable[tuple[str, Any, bool]]) -> Iterator[tuple[str, Any]]:
    """Each version is an id, a value and whether an edit wrote it, the oldest first."""
    now: dict[str, Any] = {}
    from_git: dict[str, Any] = {}
    for id_, value, is_edit in versions:
        if not is_edit and value != now.get(id_):
            from_git[id_] = value
        now[id_] = value
    return ((id_, from_git.get(id_)) for id_, value in now.items() if value != from_git.get(id_))
