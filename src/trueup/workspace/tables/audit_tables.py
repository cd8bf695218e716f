"""The audit log, and how far each sink has come in it."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, PrimaryKeyConstraint, Table

from trueup.workspace.column_types import Key, Serial, metadata, partial_index, required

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

# One row for each stretch of consecutive events that agree in all these columns. Filters read this table,
# so the events need no index of their own.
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
        partial_index(f"audit_runs_by_{c}", c, "last_seq", where=f"{c} IS NOT NULL")
        for c in ("team", "token", "author")
    ),
)

sink_cursors = Table(
    "sink_cursors", metadata, Column("sink", Key, primary_key=True), required("seq", BigInteger)
)

pending_statuses = Table(
    "pending_statuses",
    metadata,
    *(required(name, Key) for name in ("sink", "source")),
    required("is_applied", Boolean),  # then it waits only for a destination
    required("revision", Key),
    PrimaryKeyConstraint("sink", "source", "revision"),
)
