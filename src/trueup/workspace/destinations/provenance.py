"""Whose word a stored value is: a pass's, or that of somebody who edited the workspace."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from trueup.contracts.model import Version
from trueup.contracts.records import decode_record
from trueup.workspace.bulk import select_in
from trueup.workspace.database import Db
from trueup.workspace.tables import deferrals, resource_versions

_IN_PLACE_NAME_LENGTH = 12  # a version of a schema that is edited in place is named by its fingerprint


_states = resource_versions.c
_EDITED = sa.select(_states.resource_id).where(_states.cause == "api").distinct()
_STATES = sa.select(_states.resource_id, _states.state).order_by(_states.id)


def versions_never_in_git(db: Db, contract_ids: Sequence[str]) -> dict[str, set[str]]:
    """By contract, the versions that were made through the API before a file with one `schema` took it over.

    A file with `versions` needs none of this, since its pass reports what it does not list.
    """
    edited = [id_ for (id_,) in select_in(db, _EDITED, _states.resource_id, contract_ids)]
    made: dict[str, set[str]] = defaultdict(set)
    in_git: dict[str, set[str]] = defaultdict(set)
    for id_, state in select_in(db, _STATES, _states.resource_id, edited):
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
