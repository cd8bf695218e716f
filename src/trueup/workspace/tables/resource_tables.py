"""Resources of any kind: who owns each, its recorded states, and whether it was edited or pruned."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, PrimaryKeyConstraint, Table, Text

from trueup.workspace.column_types import (
    JsonText,
    Key,
    Serial,
    metadata,
    partial_index,
    provenance_columns,
    required,
)

resources = Table(
    "resources",
    metadata,
    Column("id", Key, primary_key=True),
    required("kind", Key),
    required("identity", Key),
    required("name", Key),
    Column("source", Key),
    Column("path", Key),
    Column("slot", Text),
    Column("revision", Text),
    required("orphaned", Boolean),
    required("deleted", Boolean),
    required("generation", BigInteger),
    Column("created_by", Text),  # the user, if no source made it
    required("created_at"),
    required("updated_at"),
    required("stated", server_default=""),
    required("team", server_default=""),
    Index("resources_by_identity", "identity", "kind"),
    Index("resources_by_path", "source", "path", "kind", "deleted", "orphaned"),
    Index("resources_by_team", "source", "team", "kind", "deleted", "orphaned"),
    Index("resources_by_name", "kind", "deleted", "name", "id"),
    partial_index("one_owner", "kind", "identity", where="source IS NOT NULL AND NOT orphaned", unique=True),
)

resource_versions = Table(
    "resource_versions",
    metadata,
    Column("id", Serial, primary_key=True),
    required("resource_id", Key),
    required("state", JsonText),
    *provenance_columns(),
    Index("resource_versions_by_resource", "resource_id", "id"),
)

# Append-only, and filled by triggers. A pass deletes only the rows that it read, so an edit that commits
# while it runs is left for the next one; so no id may be used twice.
marks = Table(
    "marks",
    metadata,
    Column("id", Serial, primary_key=True),
    required("resource_id", Key),
    sqlite_autoincrement=True,
)

# Holds a row only inside our own SQLite transactions, which tells the triggers to leave no marks.
own_write = Table("own_write", metadata, Column("id", Integer, primary_key=True))

pruned = Table(
    "pruned",
    metadata,
    required("resource_id", Key),
    required("check_id", Key),  # empty: the whole resource
    required("expires_at", Key),
    PrimaryKeyConstraint("resource_id", "check_id"),
    Index("pruned_by_expiry", "expires_at"),
)

# One row: see `trusted_time`.
clock_readings = Table(
    "clock_readings",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    required("latest"),
    required("confirmed"),
)
