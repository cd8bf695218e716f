"""What tables are made of: column types that behave alike on SQLite and PostgreSQL."""

from typing import Any

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Text, text
from sqlalchemy.types import UserDefinedType


class _PostgresJson(UserDefinedType[str]):
    """`json` keeps the text as written; `jsonb` would reorder keys and turn 1e23 into an integer."""

    cache_ok = True

    def get_col_spec(self, **_options: Any) -> str:
        return "JSON"


# Sorted by code point whatever the database's locale, which is also much faster to index.
Key = Text().with_variant(Text(collation="C"), "postgresql")
# Text on both sides of the driver: each reader decodes it to its own type.
JsonText = Text().with_variant(_PostgresJson(), "postgresql")
Serial = BigInteger().with_variant(Integer(), "sqlite")

PROVENANCE = ("action", "actor", "cause", "revision", "created_at")  # the columns that every version has

metadata = MetaData()


def required(name: str, type_: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def provenance_columns() -> list[Column[Any]]:
    """What every stored version says of its making."""
    return [required(name) for name in PROVENANCE]


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))
