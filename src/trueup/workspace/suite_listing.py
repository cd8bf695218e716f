"""Lists of live suites, as one user may see them."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from trueup.suites.access import Permission
from trueup.suites.model import ENTRY_SLOT, Settings
from trueup.workspace.bulk import select_in
from trueup.workspace.columns import columns_for
from trueup.workspace.database import Db
from trueup.workspace.suite_settings import SETTINGS_TEXT, decode_settings
from trueup.workspace.tables import checks, connections, resources, suite_settings, suite_shares, suites


class Listed(Struct):
    id: str
    name: str
    description: str | None
    connection_id: str
    connection: str | None
    env: str | None
    source: str | None
    path: str | None
    revision: str | None
    orphaned: bool
    derived: bool  # from a contract
    created_by: str | None
    created_at: str
    updated_at: str
    check_count: int
    target: dict[str, Any] | None
    tags: tuple[str, ...]
    contract: dict[str, Any] | None
    my_permission: Permission | None
    team: str


# From a suite's source, team and creator, its share with the user, and its editors.
Judge = Callable[[str | None, str, str | None, Permission | None, Collection[str]], Permission | None]

_NO_SETTINGS = Settings()

_shared_with_user = (suite_shares.c.suite_id == suites.c.id) & (
    suite_shares.c.user_name == sa.bindparam("user")
)
_LISTED = (
    sa.select(
        *columns_for(
            Listed,
            resources,
            id=suites.c.id,
            name=suites.c.name,
            description=suites.c.description,
            connection_id=suites.c.connection_id,
            connection=connections.c.name,
            env=connections.c.env,
            derived=sa.func.substr(sa.func.coalesce(resources.c.slot, ""), 1, 1).not_in(("", ENTRY_SLOT)),
            check_count=sa.select(sa.func.count()).where(checks.c.suite_id == suites.c.id).scalar_subquery(),
            **dict.fromkeys(("target", "tags", "contract", "my_permission"), sa.null()),  # see `_listed`
        ),
        SETTINGS_TEXT,
        suite_shares.c.permission,
    )
    .select_from(suites)
    .join(resources, resources.c.id == suites.c.id)
    .outerjoin(connections, connections.c.id == suites.c.connection_id)
    .outerjoin(suite_settings, suite_settings.c.suite_id == suites.c.id)
    .outerjoin(suite_shares, _shared_with_user)
    .order_by(suites.c.name, suites.c.id)
)


def list_suites(
    db: Db, user: str, judge: Judge, ids: Iterable[str] | None = None, team: str | None = None
) -> list[Listed]:
    """By name. Those that the user may not see are left out."""
    query = _LISTED if team is None else _LISTED.where(resources.c.team == team)
    rows = (
        db.execute(query, {"user": user}).all()
        if ids is None
        else select_in(db, query, suites.c.id, ids, user=user)
    )
    return [entry for row in rows if (entry := _listed(row, judge)).my_permission]


def _listed(row: Any, judge: Judge) -> Listed:
    *fields, encoded, shared = row
    settings = decode_settings(encoded) if encoded else _NO_SETTINGS
    entry = Listed(*fields)
    entry.target, entry.tags, entry.contract = settings.target, settings.tags, settings.contract
    entry.my_permission = judge(entry.source, entry.team, entry.created_by, shared, settings.editors)
    return entry


def ids_on_connection(db: Db, connection_id: str) -> list[str]:
    return list(db.scalars(sa.select(suites.c.id).where(suites.c.connection_id == connection_id)))


def ids_that_may_have_tags(db: Db, casefolded: Collection[str]) -> list[str]:
    """Searching the settings' text spares decoding them. A backslash may be an escape within a tag."""
    rows = db.execute(sa.select(suite_settings.c.suite_id, sa.cast(suite_settings.c.settings, sa.Text)))
    texts = ((id_, text.casefold()) for id_, text in rows.all())
    return [id_ for id_, text in texts if "\\" in text or all(f'"{tag}"' in text for tag in casefolded)]
