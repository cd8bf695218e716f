"""Who first wrote what each check asks of a datasource."""

from collections.abc import Sequence

import sqlalchemy as sa

from trueup.suites.model import Check
from trueup.workspace.bulk import delete_each, insert_rows
from trueup.workspace.database import Db
from trueup.workspace.runs.digests import query_of
from trueup.workspace.runs.tables import vouched_checks
from trueup.workspace.suites import check_columns
from trueup.workspace.tables import check_versions

_version = check_versions.c
_VERSIONS = (
    sa.select(_version.actor, *check_columns(check_versions, _version.version_no))
    .where(_version.suite_id == sa.bindparam("suite"))
    .order_by(_version.id, _version.version_no)
)


def first_written_by_others(db: Db, suite_id: str, checks: Sequence[Check], actor: str) -> list[Check]:
    """Less those that were vouched for since. An edit in SQL that has no version yet is by others too."""
    authors: dict[tuple[str, str], str] = {}
    for author, *fields in db.execute(_VERSIONS, {"suite": suite_id}):
        version = Check(*fields)
        authors.setdefault((version.id, query_of(version)), author)
    others = [check for check in checks if authors.get((check.id, query_of(check))) != actor]
    query = sa.select(vouched_checks).where(vouched_checks.c.suite_id == suite_id)
    vouched = {row.check_id: row.query for row in db.execute(query)} if others else {}
    return [check for check in others if vouched.get(check.id) != query_of(check)]


def vouch_for(db: Db, suite_id: str, checks: Sequence[Check]) -> None:
    key = vouched_checks.c.suite_id, vouched_checks.c.check_id
    delete_each(db, key, [(suite_id, check.id) for check in checks])
    rows = [(suite_id, check.id, query_of(check)) for check in checks]
    insert_rows(db, vouched_checks, rows, columns=("suite_id", "check_id", "query"))
