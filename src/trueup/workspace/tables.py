"""Every table. A change here needs a migration; a test compares the two.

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
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    text,
    true,
)

from trueup.workspace.column_types import JsonText, Key, Serial

metadata = MetaData()


def _required(name: str, type_: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


def _provenance() -> list[Column[Any]]:
    return [_required(name) for name in ("action", "actor", "cause", "revision", "created_at")]


def _check_columns() -> list[Column[Any]]:
    """In the order of `suites.model.Check`."""
    return [
        _required("name"),
        _required("kind", server_default="expectation"),
        _required("expectation_type", server_default=""),
        Column("dimension", Text),
        _required("engine", server_default="gx"),
        _required("config", JsonText, server_default="{}"),
        Column("source_connection_id", Key),
        Column("warn_threshold", Double),
        Column("fail_threshold", Double),
        Column("critical_threshold", Double),
        _required("enabled", Boolean, server_default=true()),
        _required("position", Integer, server_default="0"),
        _required("id", Key),
    ]


# Sources, and what each was last seen to hold.

sources = Table(
    "sources",
    metadata,
    Column("name", Key, primary_key=True),
    _required("env"),
    _required("location"),
    _required("generation", BigInteger, server_default="0"),
    Column("pinned_revision", Text),
    Column("last_attempt_at", Text),
    Column("last_success_at", Text),
    Column("error", Text),
    _required("standing", JsonText, server_default="{}"),  # last, because it can be megabytes
)

files = Table(
    "files",
    metadata,
    _required("source", Key),
    _required("path", Key),
    _required("fingerprint"),
    PrimaryKeyConstraint("source", "path"),
    sqlite_with_rowid=False,
)

needs = Table(
    "needs",
    metadata,
    _required("source", Key),
    _required("path", Key),
    _required("needed", Key),
    _required("fingerprint"),  # empty: the needed file was absent
    PrimaryKeyConstraint("source", "path", "needed"),
    Index("needs_by_needed", "source", "needed", "fingerprint"),
    sqlite_with_rowid=False,
)

passes = Table(
    "passes",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("source", Key),
    _required("result"),
    _required("at"),
    _required("seconds", Double),
    _required("repeats", Integer),
    Column("error", Text),
    Column("commit", JsonText),
    _required("report", JsonText),
    Index("passes_by_source", "source", "id"),
)

approvals = Table(
    "approvals",
    metadata,
    _required("source", Key),
    _required("hold_id", Key),
    PrimaryKeyConstraint("source", "hold_id"),
)

suspensions = Table(
    "suspensions",
    metadata,
    _required("kind", Key),  # "source" or "suite"
    _required("subject", Key),  # its name or id
    _required("reason"),
    _required("actor"),
    Column("until", Text),
    PrimaryKeyConstraint("kind", "subject"),
)

# A count that whoever reconciles the source watches. It is apart from `sources`, whose row a pass locks.
pass_requests = Table(
    "pass_requests", metadata, Column("source", Key, primary_key=True), _required("number", BigInteger)
)

# Daemons that share a PostgreSQL workspace. A lease holds for as long as its holder has not expired.

replicas = Table(
    "replicas",
    metadata,
    Column("id", Key, primary_key=True),
    _required("expires_at", Double),  # seconds since the epoch, by the clock of the database
    _required("offers", JsonText),  # the leases that its configuration lets it take
)

leases = Table(
    "leases",
    metadata,
    Column("name", Key, primary_key=True),
    Column("holder", Key),
    _required("epoch", BigInteger),  # moves whenever the holder does
)

# Resources of any kind.

resources = Table(
    "resources",
    metadata,
    Column("id", Key, primary_key=True),
    _required("kind", Key),
    _required("identity", Key),
    _required("name", Key),
    Column("source", Key),
    Column("path", Key),
    Column("slot", Text),
    Column("revision", Text),
    _required("orphaned", Boolean),
    _required("deleted", Boolean),
    _required("generation", BigInteger),
    Column("created_by", Text),  # the user, if no source made it
    _required("created_at"),
    _required("updated_at"),
    Index("resources_by_identity", "identity", "kind"),
    Index("resources_by_path", "source", "path", "kind", "deleted", "orphaned"),
    Index("resources_by_name", "kind", "deleted", "name", "id"),
    _partial("one_owner", "kind", "identity", where="source IS NOT NULL AND NOT orphaned", unique=True),
)

resource_versions = Table(
    "resource_versions",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("resource_id", Key),
    _required("state", JsonText),
    *_provenance(),
    Index("resource_versions_by_resource", "resource_id", "id"),
)

# Append-only, and filled by triggers. A pass deletes only the rows that it read, so an edit that commits
# while it runs is left for the next one; so no id may be used twice.
marks = Table(
    "marks",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("resource_id", Key),
    sqlite_autoincrement=True,
)

pruned = Table(
    "pruned",
    metadata,
    _required("resource_id", Key),
    _required("check_id", Key),  # empty: the whole resource
    _required("expires_at", Key),
    PrimaryKeyConstraint("resource_id", "check_id"),
    Index("pruned_by_expiry", "expires_at"),
)

# Holds a row only inside our own SQLite transactions, which tells the triggers to leave no marks.
own_write = Table("own_write", metadata, Column("id", Integer, primary_key=True))

# The audit log.

audit_events = Table(
    "audit_events",
    metadata,
    Column("seq", Serial, primary_key=True, autoincrement=False),
    _required("time", Key),
    _required("type"),
    _required("source", Key),
    _required("resource_id", Key),
    _required("actor", Key),
    _required("cause", Key),
    _required("data"),
    _required("hash"),
)

audit_head = Table(
    "audit_head",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("workspace_id"),
    _required("seq", BigInteger),
    _required("hash"),
)

# Events come in runs that share all of these, so filters look here and the events need no other index.
audit_runs = Table(
    "audit_runs",
    metadata,
    Column("last_seq", Serial, primary_key=True, autoincrement=False),
    _required("first_seq", BigInteger),
    _required("time", Key),
    _required("source", Key),
    _required("resource_id", Key),
    _required("actor", Key),
    _required("cause", Key),
    *(
        Index(f"audit_runs_by_{c}", c, "last_seq")
        for c in ("time", "source", "resource_id", "actor", "cause")
    ),
)

sink_cursors = Table(
    "sink_cursors", metadata, Column("sink", Key, primary_key=True), _required("seq", BigInteger)
)

# Suites.

connections = Table(
    "connections",
    metadata,
    Column("id", Key, primary_key=True),
    _required("name", Key),
    _required("env", Key),
    _required("type"),
    _required("config", JsonText),
    Column("source", Key),  # whose manifest declared it first
    Column("created_by", Text),
    _required("created_at"),
    Index("connections_by_name", "name", "env", unique=True),
)

suites = Table(
    "suites",
    metadata,
    Column("id", Key, primary_key=True),
    _required("name", Key),
    Column("description", Text),
    _required("connection_id", Key),
)

suite_settings = Table(
    "suite_settings",
    metadata,
    Column("suite_id", Key, primary_key=True),
    _required("settings", JsonText),
)

checks = Table(
    "checks",
    metadata,
    _required("suite_id", Key),
    *_check_columns(),
    PrimaryKeyConstraint("suite_id", "id"),
)

check_versions = Table(
    "check_versions",
    metadata,
    _required("suite_id", Key),
    *_check_columns(),
    _required("version_no", Integer),
    *_provenance(),
    PrimaryKeyConstraint("suite_id", "id", "version_no"),
    sqlite_with_rowid=False,
)

suite_shares = Table(
    "suite_shares",
    metadata,
    _required("suite_id", Key),
    _required("user_name", Key),
    _required("permission"),
    PrimaryKeyConstraint("suite_id", "user_name"),
)

check_results = Table(
    "check_results",
    metadata,
    _required("suite_id", Key),
    _required("check_id", Key),
    _required("run_id", Key),  # ids rise with time
    _required("name"),
    _required("status"),
    Column("reason", Text),
    Column("metric", Double),
    Column("element_count", BigInteger),
    Column("unexpected_count", BigInteger),
    _required("reported_by"),
    _required("reported_at", Key),
    PrimaryKeyConstraint("suite_id", "check_id", "run_id"),
    sqlite_with_rowid=False,
)

# Access.

tokens = Table(
    "tokens",
    metadata,
    Column("id", Key, primary_key=True),
    _required("hash", Key),
    _required("user_name", Key),
    _required("role"),
    _required("created_by"),
    _required("created_at", Key),
    _required("expires_at"),
    Column("revoked_at", Text),
    Index("tokens_by_hash", "hash", unique=True),
)

# Consumers' pins.

pins = Table(
    "pins",
    metadata,
    Column("id", Key, primary_key=True),
    _required("contract", Key),
    _required("consumer", Key),
    _required("major", Integer),
    _required("projections", JsonText),
    _required("examples", JsonText),
)

# Contracts.

contracts = Table(
    "contracts",
    metadata,
    Column("id", Key, primary_key=True),
    _required("group_id", Key),
    _required("artifact_id", Key),
    _required("artifact_type"),
    Column("name", Text),
    Column("description", Text),
    _required("labels", JsonText, server_default="{}"),
    _required("subjects", JsonText, server_default="[]"),
    _required("compatibility", server_default="BACKWARD"),
    _required("tags", JsonText, server_default="{}"),
    _required("ruleset", JsonText, server_default="{}"),
    Column("next_compatibility_group", Text),
    *(Column(name, Text) for name in ("status", "stage", "owner_team", "owner_domain", "support_contact")),
    *(
        Column(name, Text)
        for name in ("classification", "deprecation_reason", "stable_date", "deprecated_date")
    ),
    Index("contracts_by_name", "group_id", "artifact_id", unique=True),
)

contract_versions = Table(
    "contract_versions",
    metadata,
    _required("contract_id", Key),
    _required("position", Integer),
    _required("version", Key),
    _required("global_id", Integer),
    _required("fingerprint"),
    Column("compatibility_group", Text),
    _required("tags", JsonText, server_default="{}"),
    _required("ruleset", JsonText, server_default="{}"),
    _required("path", server_default=""),
    _required("imports", JsonText, server_default="[]"),
    _required("content"),
    _required("files", JsonText, server_default="{}"),
    PrimaryKeyConstraint("contract_id", "version"),
)

# Never deleted from: a message can outlive its contract.
schema_ids = Table(
    "schema_ids",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _required("identity"),
    _required("version"),
    _required("fingerprint"),
    _required("created_by"),
    _required("created_at"),
    _required("contract", JsonText),  # with this one version, as it last stood
)

contract_subjects = Table(
    "contract_subjects",
    metadata,
    Column("subject", Key, primary_key=True),
    _required("contract_id", Key),
    Index("contract_subjects_by_contract", "contract_id"),
)

# What a search can ask for that lies inside JSON columns: tags, labels and the like.
contract_terms = Table(
    "contract_terms",
    metadata,
    _required("contract_id", Key),
    _required("kind", Key),
    _required("term", Key),
    PrimaryKeyConstraint("contract_id", "kind", "term"),
    Index("contract_terms_by_term", "kind", "term"),
    sqlite_with_rowid=False,
)

global_rules = Table(
    "global_rules",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),  # there is one row at most
    _required("ruleset", JsonText),
)
