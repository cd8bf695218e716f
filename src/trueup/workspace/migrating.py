"""Bring the tables up to date. Alembic is slow to import, so it is loaded only when there is work."""

from pathlib import Path

import sqlalchemy as sa

from trueup.errors import CannotRun

_FOLDER = Path(__file__).with_name("migrations")
VERSION_TABLE = "trueup_version"
REVISIONS = sorted(file.name.partition("_")[0] for file in (_FOLDER / "versions").glob("[0-9]*.py"))


def is_current(db: sa.Connection) -> bool:
    return sa.inspect(db).has_table(VERSION_TABLE) and stored_revision(db) == REVISIONS[-1]


def earlier_revision(db: sa.Connection) -> str | None:
    """None if the workspace is up to date, or yet to be made."""
    revision = stored_revision(db) if sa.inspect(db).has_table(VERSION_TABLE) else None
    return None if revision == REVISIONS[-1] else revision


def stored_revision(db: sa.Connection) -> str | None:
    """Raises `CannotRun` if a later release has migrated the workspace: our writes could damage it."""
    revision: str | None = db.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    if revision is not None and revision not in REVISIONS:
        raise CannotRun(
            f"the workspace has format {revision}, from a newer release of trueup; upgrade this one"
        )
    return revision


def upgrade(db: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
