"""Suites, with their connections, checks, shares and results."""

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
    true,
)

from trueup.workspace.column_types import (
    JsonText,
    Key,
    metadata,
    provenance_columns,
    required,
)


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
    *provenance_columns(),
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
