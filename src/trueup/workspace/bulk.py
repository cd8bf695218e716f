"""Reads and writes of many rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa

from trueup.batches import batched, batched_ahead
from trueup.workspace.database import Db

_ROWS_PER_INSERT = 500
# Every other column is text, or JSON, whose binary form is its text.
_BINARY_TYPES = {sa.Integer: "int4", sa.BigInteger: "int8", sa.Double: "float8", sa.Boolean: "bool"}

_Statement = sa.Select[*tuple[Any, ...]] | sa.Delete


def insert_rows(db: Db, table: sa.Table, rows: Iterable[Sequence[Any]], *, columns: Sequence[str]) -> None:
    """`rows` have a value for each of `columns`, and are not all held at once.

    This goes straight to the driver, which is three times as fast. So `rows` may not query `db`; and they
    may be drawn on another thread.
    """
    remaining = iter(rows)
    if not (first := list(islice(remaining, 2))):
        return
    names = ", ".join(f'"{name}"' for name in columns)
    target = f"{table.name} ({names})"
    driver: Any = db.connection.driver_connection
    if db.dialect.name == "sqlite":
        one_row = f"({','.join('?' * len(columns))})"
        for chunk in batched_ahead(chain(first, remaining), _ROWS_PER_INSERT):
            driver.execute(
                f"INSERT INTO {target} VALUES {','.join([one_row] * len(chunk))}", [*chain(*chunk)]
            )
    elif len(first) == 1:  # COPY takes two round trips
        driver.execute(f"INSERT INTO {target} VALUES ({','.join(['%s'] * len(columns))})", first[0])
    else:
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([_BINARY_TYPES.get(type(table.c[name].type), "text") for name in columns])
            for row in chain(first, remaining):
                copy.write_row(row)


def select_in(
    db: Db,
    query: sa.Select[*tuple[Any, ...]],
    column: sa.ColumnElement[Any],
    values: Iterable[Any],
    **parameters: Any,
) -> Iterator[Any]:
    for chunk in batched(values):
        yield from db.execute(_narrowed(query, column, db.dialect.name), {"among": chunk, **parameters}).all()


@lru_cache(maxsize=256)
def _narrowed(query: _Statement, column: sa.ColumnElement[Any], dialect: str) -> _Statement:
    """Building a statement costs more than running it, so a `query` that is a constant is built once."""
    among: sa.BindParameter[Any] = sa.bindparam("among")
    # One array is far less for PostgreSQL and its driver to read than 500 parameters.
    return query.where(column.in_(among) if dialect == "sqlite" else column == sa.any_(among))


def lock_in(db: Db, column: sa.Column[Any], values: Iterable[Any]) -> None:
    """Until the transaction ends. On SQLite a writer already holds the only lock there is."""
    if db.dialect.name != "sqlite":
        list(select_in(db, _locking(column), column, sorted(values)))


@cache
def _locking(column: sa.Column[Any]) -> sa.Select[Any]:
    return sa.select(column).order_by(column).with_for_update()


def delete_in(
    db: Db, column: sa.Column[Any], values: Iterable[Any], *conditions: sa.ColumnElement[bool]
) -> None:
    for chunk in batched(values):
        statement = _narrowed(_deletion(column.table), column, db.dialect.name)
        db.execute(statement.where(*conditions) if conditions else statement, {"among": chunk})


@cache
def _deletion(table: sa.Table) -> sa.Delete:
    return table.delete()


def delete_each(db: Db, columns: Sequence[sa.Column[Any]], keys: Iterable[Sequence[Any]]) -> None:
    """By a key of several columns."""
    for chunk in batched(keys):
        statement = columns[0].table.delete().where(*(c == sa.bindparam(f"key_{c.name}") for c in columns))
        db.execute(
            statement, [{f"key_{c.name}": v for c, v in zip(columns, key, strict=True)} for key in chunk]
        )


def update_each(
    db: Db, key: sa.Column[Any], rows: Iterable[tuple[Any, dict[str, Any]]], **for_all: Any
) -> None:
    """`rows`: a key, and the values to set there. All name the same columns."""
    for chunk in batched(rows):
        statement = key.table.update().where(key == sa.bindparam("row_key")).values(**for_all)
        db.execute(statement, [{"row_key": row_key, **values} for row_key, values in chunk])
