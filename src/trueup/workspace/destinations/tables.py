"""The tables of destinations. Their holds and deletions share the tables that sources use."""

from sqlalchemy import BigInteger, Column, Index, PrimaryKeyConstraint, Table, Text

from trueup.workspace.column_types import JsonText, Key, metadata, required

destinations = Table(
    "destinations",
    metadata,
    Column("name", Key, primary_key=True),
    required("type"),
    required("url"),
    required("round", BigInteger),
    Column("last_attempt_at", Text),
    Column("last_success_at", Text),
    Column("error", Text),
    required("revisions", JsonText),
    required("checkpoint", JsonText),
)

destination_links = Table(
    "destination_links",
    metadata,
    required("destination", Key),
    required("key", Key),
    required("resource_id", Key),
    required("source", Key),
    required("state", Key),
    required("link", JsonText),
    PrimaryKeyConstraint("destination", "key"),
    Index("destination_links_by_resource", "resource_id"),
)
