"""Tokens, and the dashboard's sessions."""

from sqlalchemy import Column, Index, Table, Text

from trueup.workspace.column_types import Key, metadata, required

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
