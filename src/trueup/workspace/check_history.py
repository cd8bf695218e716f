"""The versions of a suite's checks."""

from collections.abc import Iterable

import sqlalchemy as sa
from msgspec import Struct

from trueup.batches import batched
from trueup.suites.model import Check
from trueup.workspace.column_types import PROVENANCE
from trueup.workspace.database import Db
from trueup.workspace.suites import check_columns
from trueup.workspace.tables import check_versions


class Recorded(Struct):
    check: Check
    action: str
    actor: str
    cause: str
    revision: str
    created_at: str


def versions_of_check(db: Db, suite_id: str, check_id: str) -> list[Recorded]:
    """The newest first."""
    version = check_versions.c
    query = (
        sa.select(*check_columns(check_versions, version.version_no), *version[PROVENANCE])
        .where(version.suite_id == suite_id, version.id == check_id)
        .order_by(version.version_no.desc())
    )
    width = len(Check.__struct_fields__)
    return [
        Recorded(Check(*row[:width]), **dict(zip(PROVENANCE, row[width:], strict=True)))
        for row in db.execute(query)
    ]


def numbered_versions(db: Db, suite_id: str, keys: Iterable[tuple[str, int]]) -> dict[tuple[str, int], Check]:
    """By a check's id and a version's number."""
    version = check_versions.c
    query = sa.select(*check_columns(check_versions, version.version_no)).where(version.suite_id == suite_id)
    key = sa.tuple_(version.id, version.version_no)
    found = (Check(*row) for chunk in batched(keys) for row in db.execute(query.where(key.in_(chunk))))
    return {(check.id, check.version): check for check in found}


def newest_versions(db: Db, suite_id: str) -> dict[str, int]:
    """By check id."""
    version = check_versions.c
    query = sa.select(version.id, sa.func.max(version.version_no)).where(version.suite_id == suite_id)
    return dict(db.execute(query.group_by(version.id)).all())
