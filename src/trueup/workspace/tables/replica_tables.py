"""Daemons that share a PostgreSQL workspace. A lease holds for as long as its holder has not expired."""

from sqlalchemy import BigInteger, Column, Double, Table

from trueup.workspace.column_types import JsonText, Key, metadata, required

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
