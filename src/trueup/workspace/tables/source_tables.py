"""Sources: what each was last seen to hold, its past passes, and what its gates remember."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    PrimaryKeyConstraint,
    Table,
    Text,
    false,
)

from trueup.workspace.column_types import JsonText, Key, Serial, metadata, required

sources = Table(
    "sources",
    metadata,
    Column("name", Key, primary_key=True),
    required("env"),
    required("location"),
    required("generation", BigInteger, server_default="0"),
    Column("pinned_revision", Text),
    Column("pinned_by", Text),
    required("rollback_pending", Boolean, server_default=false()),
    Column("guards", JsonText),
    Column("last_attempt_at", Text),
    Column("last_success_at", Text),
    Column("error", Text),
    required("checkpoint", JsonText, server_default="{}"),  # late, because it can be megabytes
    required("is_unconfigured", Boolean, server_default=false()),
)

# The manifest as it was last read, so that a pass need not parse it again, and can tell what an edit changed.
manifests = Table("manifests", metadata, Column("source", Key, primary_key=True), required("manifest"))

files = Table(
    "files",
    metadata,
    required("source", Key),
    required("path", Key),
    required("fingerprint"),
    PrimaryKeyConstraint("source", "path"),
    sqlite_with_rowid=False,
)

needs = Table(
    "needs",
    metadata,
    required("source", Key),
    required("path", Key),
    required("needed", Key),
    required("fingerprint"),  # empty: the needed file was absent
    PrimaryKeyConstraint("source", "path", "needed"),
    Index("needs_by_needed", "source", "needed", "fingerprint"),
    sqlite_with_rowid=False,
)

deferrals = Table(
    "deferrals",
    metadata,
    *(required(name, Key) for name in ("source", "path", "resource_id")),
    required("generation", BigInteger),  # of the resource, when the source last compared its copy
    PrimaryKeyConstraint("source", "path", "resource_id"),
)

passes = Table(
    "passes",
    metadata,
    Column("id", Serial, primary_key=True),
    required("source", Key),
    required("result"),
    required("at"),
    required("seconds", Double),
    required("repeats", Integer),
    Column("error", Text),
    Column("commit", JsonText),
    required("report", JsonText),
    Index("passes_by_source", "source", "id"),
)

holds = Table(
    "holds",
    metadata,
    required("source", Key),
    required("id", Key),
    required("position", Integer),
    required("code"),
    required("reason"),
    Column("approved_by", Text),
    required("shown", Boolean),
    required("risks", JsonText),
    required("team", server_default=""),
    PrimaryKeyConstraint("source", "id"),
)

# Deletions that nobody approved, for as long as they count towards a source's limits.
deletions = Table(
    "deletions",
    metadata,
    Column("id", Serial, primary_key=True),
    required("source", Key),
    required("at", Key),
    required("resource_id", Key),
    required("path"),
    *(required(count, Integer) for count in ("resources", "checks", "versions")),
    required("team", server_default=""),
    required("is_handover", Boolean, server_default=false()),
    Index("deletions_by_source", "source", "at"),
)

suspensions = Table(
    "suspensions",
    metadata,
    required("kind", Key),  # "source" or "suite"
    required("subject", Key),  # its name or id
    required("reason"),
    required("actor"),
    Column("until", Text),
    PrimaryKeyConstraint("kind", "subject"),
)

# Whoever reconciles the source makes a pass when this count moves.
# It is apart from `sources`, whose row a pass locks.
pass_requests = Table(
    "pass_requests", metadata, Column("source", Key, primary_key=True), required("number", BigInteger)
)
