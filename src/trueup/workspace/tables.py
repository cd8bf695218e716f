"""Every table but those of contracts and runs. A change here needs a migration; a test compares the two.

Ids are UUIDs and times are ISO 8601, both as text. There are no foreign keys: history has to outlive
the rows that it is about, even when somebody deletes those in SQL.
"""

from typing import Any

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
    text,
    true,
)

from trueup.workspace.column_types import JsonText, Key, Serial, metadata, required


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


def _provenance() -> list[Column[Any]]:
    return [required(name) for name in ("action", "actor", "cause", "revision", "created_at")]


def _check_columns() -> list[Column[Any]]:
    return [
        required("name"),
        required("kind", server_default="expectation"),
        required("expectation_type", server_default=""),
        Column("dimension", Text),
        required("engine", server_default="gx"),
        required("config", JsonText, server_default="{}"),
        Column("source_connection_id", Key),
        Column("warn_threshold", Double),
        Column("fail_threshold", Double),
        Column("critical_threshold", Double),
        required("enabled", Boolean, server_default=true()),
        required("position", Integer, server_default="0"),
        required("id", Key),
    ]


# Sources, and what each was last seen to hold.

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

# Those that nobody approved, for as long as they count towards a source's limits.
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

# A count that whoever reconciles the source watches. It is apart from `sources`, whose row a pass locks.
pass_requests = Table(
    "pass_requests", metadata, Column("source", Key, primary_key=True), required("number", BigInteger)
)

# Daemons that share a PostgreSQL workspace. A lease holds for as long as its holder has not expired.

replicas = Table(
    "replicas",
    metadata,
    Column("id", Key, primary_key=True),
    required("expires_at", Double),  # seconds since the epoch, by the clock of the database
    required("offers", JsonText),  # the leases that its configuration lets it take
)

leases = Table(
    "leases",
    metadata,
    Column("name", Key, primary_key=True),
    Column("holder", Key),
    required("epoch", BigInteger),  # moves whenever the holder does
)

# Resources of any kind.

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
    _partial("one_owner", "kind", "identity", where="source IS NOT NULL AND NOT orphaned", unique=True),
)

resource_versions = Table(
    "resource_versions",
    metadata,
    Column("id", Serial, primary_key=True),
    required("resource_id", Key),
    required("state", JsonText),
    *_provenance(),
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

# Holds a row only inside our own SQLite transactions, which tells the triggers to leave no marks.
own_write = Table("own_write", metadata, Column("id", Integer, primary_key=True))

# The audit log.

audit_events = Table(
    "audit_events",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    required("time", Key),
    required("type"),
    required("source", Key),
    required("resource_id", Key),
    required("actor", Key),
    required("cause", Key),
    required("data"),
    required("hash"),
)

audit_head = Table(
    "audit_head",
    metadata,
    Column("id", Integer, primary_key=True),
    required("workspace_id"),
    required("seq", BigInteger),
    required("hash"),
)

# Events come in runs that share all of these, so filters look here and the events need no other index.
audit_runs = Table(
    "audit_runs",
    metadata,
    Column("last_seq", Serial, primary_key=True, autoincrement=False),
    required("first_seq", BigInteger),
    required("time", Key),
    required("source", Key),
    required("resource_id", Key),
    required("actor", Key),
    required("cause", Key),
    *(
        Index(f"audit_runs_by_{c}", c, "last_seq")
        for c in ("time", "source", "resource_id", "actor", "cause")
    ),
    *(Column(label, Key) for label in ("team", "token", "author", "folded_name")),
    *(
        _partial(f"audit_runs_by_{c}", c, "last_seq", where=f"{c} IS NOT NULL")
        for c in ("team", "token", "author")
    ),
)

sink_cursors = Table(
    "sink_cursors", metadata, Column("sink", Key, primary_key=True), required("seq", BigInteger)
)

# Suites.

connections = Table(
    "connections",
    metadata,
    Column("id", Key, primary_key=True),
    required("name", Key),
    required("env", Key),
    required("type"),
    required("config", JsonText),
    Column("source", Key),  # whose manifest declared it first
    Column("created_by", Text),
    required("created_at"),
    Index("connections_by_name", "name", "env", unique=True),
)

suites = Table(
    "suites",
    metadata,
    Column("id", Key, primary_key=True),
    required("name", Key),
    Column("description", Text),
    required("connection_id", Key),
)

suite_settings = Table(
    "suite_settings",
    metadata,
    Column("suite_id", Key, primary_key=True),
    required("settings", JsonText),
)

checks = Table(
    "checks",
    metadata,
    required("suite_id", Key),
    *_check_columns(),
    PrimaryKeyConstraint("suite_id", "id"),
)

check_versions = Table(
    "check_versions",
    metadata,
    required("suite_id", Key),
    *_check_columns(),
    required("version_no", Integer),
    *_provenance(),
    PrimaryKeyConstraint("suite_id", "id", "version_no"),
    sqlite_with_rowid=False,
)

suite_shares = Table(
    "suite_shares",
    metadata,
    required("suite_id", Key),
    required("user_name", Key),
    required("permission"),
    PrimaryKeyConstraint("suite_id", "user_name"),
)

check_results = Table(
    "check_results",
    metadata,
    required("suite_id", Key),
    required("check_id", Key),
    required("run_id", Key),  # of the batch that it was recorded in; a later one is higher
    required("name"),
    required("status"),
    Column("reason", Text),
    Column("metric", Double),
    Column("element_count", BigInteger),
    Column("unexpected_count", BigInteger),
    required("reported_by"),
    required("reported_at", Key),
    Column("queued_run_id", Key),  # unless a pipeline reported it
    Column("check_version", Integer),
    Column("revision", Text),
    Column("seconds", Double),
    Column("detail", Text),
    Column("definition", Text),
    PrimaryKeyConstraint("suite_id", "check_id", "run_id"),
    sqlite_with_rowid=False,
)

# Access.

tokens = Table(
    "tokens",
    metadata,
    Column("id", Key, primary_key=True),
    required("hash", Key),
    required("user_name", Key),
    required("role"),
    required("created_by"),
    required("created_at", Key),
    required("expires_at"),
    Column("revoked_at", Text),
    Column("team", Text),
    Column("source", Text),
    Index("tokens_by_hash", "hash", unique=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("hash", Key, primary_key=True),
    required("kind"),
    required("credential", Key),
    required("proof"),
    Column("person", Text),
    required("expires_at", Key),
    Index("sessions_by_credential", "credential", "expires_at"),
    Index("sessions_by_expiry", "expires_at"),
)

# Consumers' pins.

pins = Table(
    "pins",
    metadata,
    Column("id", Key, primary_key=True),
    required("contract", Key),
    required("consumer", Key),
    required("major", Integer),
    required("projections", JsonText),
    required("examples", JsonText),
)
