"""Consumers' pins."""

from sqlalchemy import Column, Integer, Table

from trueup.workspace.column_types import JsonText, Key, metadata, required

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
