"""Bring a comparison's two sides together: in their own engine if they share one, and else in DuckDB."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec import json

from trueup.batches import batched
from trueup.runs.compile.comparisons import SIDES, Pairing, comparison, pairing_of, selection, too_many_rows
from trueup.runs.compile.custom import subquery
from trueup.runs.compile.model import Config, Measure, only_row
from trueup.runs.compile.values import sort_of
from trueup.runs.engines.model import Column, Engine, Table, Target

if TYPE_CHECKING:
    from trueup.runs.engines.duckdb import DuckDB

_MOST_ROWS = 100_000
_EXACT_DIGITS = 38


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
    sorts = [{sort_of(column.family) for column in pair} for pair in pairing.pairs]
    if engines[0] is engines[1] and all(len(sort) == 1 and sort != {"other"} for sort in sorts):
        yield engines[0], comparison(config, pairing, tables, engines[0].dialect, by_cell=by_cell)
        return

    from trueup.runs.engines.duckdb import DuckDB

    with closing(DuckDB(timeout)) as local:
        local.fence()
        most = int(config.get("max_rows") or _MOST_ROWS)
        for side in (0, 1):
            _copy(engines[side], tables[side], pairing, side, local, most)
        pairs = [_in_common(local, f"c{index}", *pair) for index, pair in enumerate(pairing.pairs)]
        typed = Pairing(pairs[: len(pairing.keys)], pairs[len(pairing.keys) :])
        copies = [Table(f"{side}_copy", [], "") for side in SIDES]
        yield local, comparison(config, typed, copies, local.dialect, by_cell=by_cell)


def _copy(engine: Engine, table: Table, pairing: Pairing, side: int, local: "DuckDB", most: int) -> None:
    """As text, since the type to compare in depends on what both sides hold."""
    as_written = [
        Column(c.name, c.type, c.family, c.text_sql or c.sql) for c in (p[side] for p in pairing.pairs)
    ]
    query = selection(Pairing([(column, column) for column in as_written], []), 0, table)
    rows = engine.rows(f"{query} LIMIT {min(most, 2**62) + 1}")
    texts = ([None if value is None else _as_text(value) for value in row] for row in islice(rows, most))
    local.create_table(f"{SIDES[side]}_copy", len(as_written), batched(texts, 10_000))
    if list(rows):
        raise too_many_rows(side, most)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, bool | list | dict):
        return json.encode(value, order="sorted", enc_hook=str).decode()
    return str(value)


def _in_common(local: "DuckDB", name: str, source: Column, target: Column) -> tuple[Column, Column]:
    """If one side holds numbers, times or booleans, and all of the other can be read as such, both are."""
    from trueup.runs.engines.duckdb import column_of

    both = (
        f"(SELECT {name} AS v FROM source_copy UNION ALL SELECT {name} FROM target_copy) WHERE v IS NOT NULL"
    )

    def all_are(test: str) -> bool:
        return not only_row(local.rows(f"SELECT COUNT(*) FROM {both} AND NOT ({test})"))[0]

    families = {source.family, target.family}
    sorts, type_ = set(map(sort_of, families)), "VARCHAR"
    if "boolean" in sorts and all_are("LOWER(v) IN ('true', 'false', '0', '1')"):
        type_ = "BOOLEAN"
    elif "time" in sorts and all_are("TRY_CAST(v AS TIMESTAMPTZ) IS NOT NULL"):
        type_ = "TIMESTAMP WITH TIME ZONE"
    elif "number" in sorts and all_are(
        "TRY_CAST(v AS DOUBLE) IS NOT NULL AND v NOT LIKE '%\\_%' ESCAPE '\\'"
    ):
        type_ = "DOUBLE"
        if "float" not in families and all_are(r"REGEXP_FULL_MATCH(v, '[-+]?\d+(\.\d+)?')"):
            digits = ", ".join(f"COALESCE(MAX(LENGTH(SPLIT_PART(v, '.', {part}))), 0)" for part in (1, 2))
            whole, scale = only_row(local.rows(f"SELECT {digits} FROM {both}"))
            type_ = f"DECIMAL({whole + scale or 1}, {scale})" if whole + scale <= _EXACT_DIGITS else type_
    family, sql = column_of(name, type_).family, f"CAST({name} AS {type_})"
    return Column(source.name, type_, family, sql), Column(target.name, type_, family, sql)
