"""Bring a comparison's two sides together: in their own engine if they share one, and else in DuckDB."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec import json, structs

from trueup.batches import batched
from trueup.runs.compile.comparisons import (
    SIDES,
    Pair,
    Pairing,
    comparison,
    pairing_of,
    too_many_rows,
)
from trueup.runs.compile.custom import subquery
from trueup.runs.compile.model import Config, Measure, only_row
from trueup.runs.compile.values import sort_of
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import Column, Engine, Table, Target

if TYPE_CHECKING:
    from trueup.runs.engines.duckdb import DuckDB

_MOST_ROWS = 100_000
_EXACT_DIGITS = 38
_WITHOUT_IDLE_ZEROS = (
    r"REGEXP_REPLACE(REGEXP_REPLACE({0}, '^(?:\+|(-))?0*(\d)', '\1\2'), '\.0*$|(\.\d*[1-9])0+$', '\1')"
)


def side_of(engine: Engine, target: Target | None, query: str | None) -> Table:
    if query is None:
        return engine.table(target or {}, None)
    batch = engine.table(target, None).query if target and "{batch}" in query else None
    query = subquery(query, batch, engine.dialect)
    return Table(f"(\n{query}\n) AS side", engine.columns_of(query), query)


@contextmanager
def joined(
    config: Config,
    engines: tuple[Engine, Engine],
    tables: tuple[Table, Table],
    timeout: float,
    *,
    by_cell: bool,
) -> Iterator[tuple[Engine, Measure]]:
    """The source comes first. Yields the measure, and the engine to run it on."""
    pairing = pairing_of(config, *tables)
    if engines[0] is engines[1] and all(_are_alike(*pair) for pair in pairing.pairs):
        dialect = engines[0].dialect
        # Some types have no equality, but each has a text.
        pairs = [(_comparable(a, dialect), _comparable(b, dialect)) for a, b in pairing.pairs]
        yield engines[0], comparison(config, _with_pairs(pairing, pairs), tables, dialect, by_cell=by_cell)
        return

    from trueup.runs.engines.duckdb import DuckDB

    with closing(DuckDB(timeout)) as local:
        local.fence()
        most = int(config.get("max_rows") or _MOST_ROWS)
        for side in (0, 1):
            _copy(engines[side], tables[side], pairing, side, local, most)
        pairs = [
            _in_common(local, f"c{index}", *pair, has_tolerance=bool(config.get("tolerance")))
            for index, pair in enumerate(pairing.pairs)
        ]
        copies = [Table(f"{side}_copy", [], "") for side in SIDES]
        yield local, comparison(config, _with_pairs(pairing, pairs), copies, local.dialect, by_cell=by_cell)


def _are_alike(a: Column, b: Column) -> bool:
    return sort_of(a.family) == sort_of(b.family) and (a.family != "other" or a.type == b.type)


def _with_pairs(pairing: Pairing, pairs: list[Pair]) -> Pairing:
    return structs.replace(pairing, keys=pairs[: len(pairing.keys)], values=pairs[len(pairing.keys) :])


def _comparable(column: Column, dialect: Dialect) -> Column:
    return structs.replace(column, sql=_as_text(column, dialect)) if column.family == "other" else column


def _as_text(column: Column, dialect: Dialect) -> str:
    """The engine casts it where it can, since Python's types round nanoseconds and JSON's numbers."""
    if dialect.text_type is None or re.search("BYTE|BLOB|BINARY", column.type):
        return column.sql
    return f"CAST({column.sql} AS {dialect.text_type})"


def _copy(engine: Engine, table: Table, pairing: Pairing, side: int, local: "DuckDB", most: int) -> None:
    """As text, since the type to compare in depends on what both sides hold."""
    # Against text, a file's value is taken as it was written. Otherwise its `1,5` must be 1.5.
    listed = ", ".join(
        (pair[1 - side].family == "text" and pair[side].text_sql) or _as_text(pair[side], engine.dialect)
        for pair in pairing.pairs
    )
    rows = engine.rows(f"SELECT {listed} FROM {table.sql} LIMIT {min(most, 2**62) + 1}")
    texts = ([_spelt(value) for value in row] for row in islice(rows, most))
    local.create_table(f"{SIDES[side]}_copy", len(pairing.pairs), batched(texts, 10_000))
    if list(rows):
        raise too_many_rows(side, most)


def _spelt(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, bool | list | dict):
        return json.encode(value, order="sorted", enc_hook=str).decode()
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def _in_common(local: "DuckDB", name: str, source: Column, target: Column, *, has_tolerance: bool) -> Pair:
    """If one side holds numbers, times or booleans, and all of the other can be read as such, both are."""
    from trueup.runs.engines.duckdb import column_of

    both = (
        f"(SELECT {name} AS v FROM source_copy UNION ALL SELECT {name} FROM target_copy) WHERE v IS NOT NULL"
    )

    def all_are(test: str) -> bool:
        return not only_row(local.rows(f"SELECT COUNT(*) FROM {both} AND NOT ({test})"))[0]

    families = {source.family, target.family}
    sorts, type_, value = set(map(sort_of, families)), "VARCHAR", name
    if "text" in families and source.text_sql and target.text_sql:
        pass  # between two text files, `0150` has lost its zero if it has become `150`
    elif "boolean" in sorts and all_are("LOWER(v) IN ('true', 'false', '0', '1')"):
        type_ = "BOOLEAN"
    elif "time" in sorts and all_are("TRY_CAST(v AS TIMESTAMPTZ) IS NOT NULL"):
        has_nanoseconds = not all_are(r"NOT REGEXP_MATCHES(v, '\.\d{6}0*[1-9]')")
        type_ = "TIMESTAMPTZ_NS" if has_nanoseconds else "TIMESTAMP WITH TIME ZONE"
    elif "number" in sorts and all_are("TRY_CAST(v AS DOUBLE) IS NOT NULL AND NOT CONTAINS(v, '_')"):
        type_ = "DOUBLE"
        if "float" not in families and all_are(r"REGEXP_FULL_MATCH(v, '[-+]?\d+(\.\d+)?')"):
            digits = ", ".join(f"COALESCE(MAX(LENGTH(SPLIT_PART(v, '.', {part}))), 0)" for part in (1, 2))
            whole, scale = only_row(local.rows(f"SELECT {digits} FROM {both}"))
            if whole + scale <= _EXACT_DIGITS:
                type_ = f"DECIMAL({min(whole + scale + 1, _EXACT_DIGITS)}, {scale})"  # room for a difference
            elif not has_tolerance:
                type_, value = "VARCHAR", _WITHOUT_IDLE_ZEROS.format(name)
    elif any("JSON" in each.type for each in (source, target)) and all_are("JSON_VALID(v)"):
        value = f"JSON({name})"  # without the blanks that each engine writes in its own way
    family, sql = column_of(name, type_).family, f"CAST({value} AS {type_})"
    return Column(source.name, type_, family, sql), Column(target.name, type_, family, sql)
