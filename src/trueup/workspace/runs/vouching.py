"""Who first wrote what each check asks of a datasource."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from trueup.suites.model import Check
from trueup.workspace.bulk import delete_each, insert_rows
from trueup.workspace.database import Db
from trueup.workspace.runs.digests import digest, query_of
from trueup.workspace.runs.tables import vouched_checks
from trueup.workspace.suites import check_columns
from trueup.workspace.tables import check_versions

_version = check_versions.c
_VERSIONS = (
    sa.select(_version.actor, *check_columns(check_versions, _version.version_no))
    .where(_version.suite_id == sa.bindparam("suite"))
    .order_by(_version.id, _version.version_no)
)


def in_doubt(db: Db, suite_id: str, checks: Sequence[Check], actor: str) -> dict[str, str]:
    """The checks whose query is not the actor's, and was not vouched for since: by id, what to vouch for.

    A query is the actor's if the actor first wrote it, and has written no other since. An edit in SQL that
    has no version yet is not.
    """
    authors: dict[tuple[str, str], str] = {}
    newest: dict[str, str] = {}
    for author, *fields in db.execute(_VERSIONS, {"suite": suite_id}):
        version = Check(*fields)
        authors.setdefault((version.id, query := query_of(version)), author)
        if author == actor:
            newest[version.id] = query
    doubted = {
        check.id: digest(query, newest.get(check.id))  # so a vouch lapses when the actor writes another
        for check in checks
        if authors.get((check.id, query := query_of(check))) != actor or newest[check.id] != query
    }
    stored = sa.select(vouched_checks).where(vouched_checks.c.suite_id == suite_id)
    vouched = {row.check_id: row.query for row in db.execute(stored)} if doubted else {}
    return {check_id: claim for check_id, claim in doubted.items() if vouched.get(check_id) != claim}


def vouch_for(db: Db, suite_id: str, claims: Mapping[str, str]) -> None:
    key = vouched_checks.c.suite_id, vouched_checks.c.check_id
    delete_each(db, key, [(suite_id, check_id) for check_id in claims])
    rows = [(suite_id, *claim) for claim in claims.items()]
    insert_rows(db, vouched_checks, rows, columns=("suite_id", "check_id", "query"))
