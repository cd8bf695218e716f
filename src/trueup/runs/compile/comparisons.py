"""Two tables, matched by key, in one statement. It has no full join, which MySQL lacks."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs

from trueup.runs.compile.model import (
    Config,
    Finding,
    Measure,
    Select,
    all_of,
    any_of,
    count_if,
    find_column,
    only_row,
)
from trueup.runs.compile.values import compared, number
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import NUMBERS, CheckError, Column, Table
from trueup.suites.results import percent

SIDES = ("source", "target")
Pair = tuple[Column, Column]


class Pairing(Struct, frozen=True):
    keys: list[Pair]
    values: list[Pair]
    unshared: Sequence[str] = ()  # names of the columns that are left out because one side lacks them

    @property
    def pairs(self) -> list[Pair]:
        return self.keys + self.values


def pairing_of(config: Config, source: Table, target: Table) -> Pairing:
    """The values are those that `columns` names, or else all that both sides have."""

    def pair(named: Any) -> Pair:
        names = named if type(named) is dict else dict.fromkeys(SIDES, named)
        return (
            find_column(source.columns, str(names.get("source")), " in the source"),
            find_column(target.columns, str(names.get("target")), " in the target"),
        )

    keys = list(map(pair, config["keys"]))
    if config.get("columns"):
        if type(config["columns"]) is not list:
            raise CheckError("`columns` must be a list of names or `{source, target}` pairs")
        return Pairing(keys, list(map(pair, config["columns"])))
    theirs = {column.name.casefold() for column in target.columns}
    shared = (pair(column.name) for column in source.columns if column.name.casefold() in theirs)
    values = [(a, b) for a, b in shared if all(a != c and b != d for c, d in keys)]
    paired = {column.name for pair in keys + values for column in pair}
    return Pairing(keys, values, [it.name for it in source.columns + target.columns if it.name not in paired])


def selection(pairing: Pairing, side: int, table: Table) -> str:
    listed = ", ".join(f"{pair[side].sql} AS c{index}" for index, pair in enumerate(pairing.pairs))
    return f"SELECT {listed} FROM {table.sql}"


def too_many_rows(side: int, most: float) -> CheckError:
    return CheckError(f"the {SIDES[side]} has more than the {most:,.0f} rows that `max_rows` allows")


def comparison(
    config: Config, pairing: Pairing, tables: Sequence[Table], dialect: Dialect, *, by_cell: bool
) -> Measure:
    names = [f"c{index}" for index in range(len(pairing.pairs))]
    keys, values = names[: len(pairing.keys)], names[len(pairing.keys) :]
    if by_cell and not values:
        raise CheckError("the two sides share no column but their keys")
    sides = ", ".join(f"trueup_{SIDES[i]} AS ({selection(pairing, i, tables[i])})" for i in (0, 1))
    same_key = all_of(*(_equals(*key, dialect) for key in zip(keys, pairing.keys, strict=True)))
    joined = f"trueup_source AS s JOIN trueup_target AS t ON {same_key}"
    differences = [
        _differs(name, pair, config.get("tolerance"), dialect)
        for name, pair in zip(values, pairing.values, strict=True)
    ]

    def cells(*prefixes: str) -> str:
        return " + ".join(f"COUNT({prefix}{name})" for prefix in prefixes for name in values) or "0"

    null_keys = count_if(any_of(*(f"{key} IS NULL" for key in keys)))
    parts = []
    for side in SIDES:
        repeated = f"SELECT 1 AS one FROM trueup_{side} GROUP BY {', '.join(keys)} HAVING COUNT(*) > 1"
        parts.append((["COUNT(*)", null_keys, cells("")], f"trueup_{side}"))
        parts.append((["COUNT(*)"], f"({repeated}) AS repeated"))
    parts.append(
        (["COUNT(*)", cells("s.", "t."), count_if(any_of(*differences)), *map(count_if, differences)], joined)
    )
    query = f"WITH {sides} {_in_one_row(parts)}"

    def judge(_: Sequence[Any], select: Select) -> Finding:
        counts = [int(count) for count in only_row(select(query))]
        for side in (0, 1):
            _refuse_bad_side(config, side, *counts[4 * side : 4 * side + 4])
        paired, paired_cells, differing, *by_column = counts[8:]
        alone = [counts[0] - paired, counts[4] - paired]
        unpaired = counts[2] + counts[6] - paired_cells if by_cell else sum(alone)
        bad = unpaired + (sum(by_column) if by_cell else differing)
        total = unpaired + (paired * len(values) if by_cell else paired)
        where = [f"`{pair[1].name}`" for pair, count in zip(pairing.values, by_column, strict=True) if count]
        told = [f"{differing:,} differ in {', '.join(where[:10])}"] if differing else []
        told += [f"{count:,} only in the {side}" for side, count in zip(SIDES, alone, strict=True) if count]
        if pairing.unshared and not values:
            told.append("only the keys were compared, since the sides share no other column")
        return Finding(not bad, rounded_share(bad, total), total, bad, "; ".join(told) or None)

    def keys_of(alias: str, difference: str) -> str:
        named = zip(keys, pairing.keys, strict=True)
        listed = ", ".join(f"{alias}.{key} AS {dialect.quoted(pair[1].name)}" for key, pair in named)
        return f"SELECT {listed}, '{difference}' AS trueup_difference"

    failing = [f"{keys_of('s', 'values differ')} FROM {joined} WHERE {any_of(*differences)}"] + [
        f"{keys_of(one[0], f'only in the {one}')} FROM trueup_{one} AS {one[0]} "
        f"WHERE NOT EXISTS (SELECT 1 FROM trueup_{other} AS {other[0]} WHERE {same_key})"
        for one, other in (SIDES, SIDES[::-1])
    ]
    return Measure(judge, queries=[query], failing_rows=f"WITH {sides} {' UNION ALL '.join(failing)}")


def rounded_share(bad: int, total: int) -> float:
    """To four decimals, as in DataQ, but never to zero: a threshold for any bad row would then pass."""
    share = percent(bad, total) or 0
    return round(share, 4) or share


def _in_one_row(parts: Sequence[tuple[list[str], str]]) -> str:
    """One row of each part's aggregates over its relation. One statement sees one state of the tables."""
    selects = []
    for part, (aggregates, relation) in enumerate(parts):
        listed = ", ".join(f"{sql} AS n{part}_{index}" for index, sql in enumerate(aggregates))
        selects.append(f"(SELECT {listed} FROM {relation}) AS part{part}")
    return f"SELECT * FROM {' CROSS JOIN '.join(selects)}"


def _refuse_bad_side(
    config: Config, side: int, rows: int, null_keys: int, _cells: int, repeated: int
) -> None:
    if rows > (config.get("max_rows") or rows):
        raise too_many_rows(side, config["max_rows"])
    if null_keys:
        raise CheckError(f"a key is null in {null_keys:,} of the {SIDES[side]}'s rows")
    if repeated:
        raise CheckError(f"the {SIDES[side]} repeats {repeated:,} of its keys")


def _equals(name: str, pair: Pair, dialect: Dialect) -> str:
    source, target = structs.replace(pair[0], sql=f"s.{name}"), structs.replace(pair[1], sql=f"t.{name}")
    return compared(source, "=", target, dialect)


def _differs(name: str, pair: Pair, tolerance: dict[str, float] | None, dialect: Dialect) -> str:
    """Null equals null."""
    a, b = f"s.{name}", f"t.{name}"
    same = [_equals(name, pair, dialect)]
    if tolerance and {pair[0].family, pair[1].family} <= NUMBERS:
        is_float = "float" in (pair[0].family, pair[1].family)
        distance, larger = f"(GREATEST({a}, {b}) - LEAST({a}, {b}))", f"GREATEST(ABS({a}), ABS({b}))"
        absolute = number(tolerance.get("absolute", 0), is_float=is_float)
        # In floats, since a decimal that uses all its digits cannot be multiplied.
        relative = f"{number(tolerance.get('relative', 0), is_float=True)} * {dialect.as_double(larger)}"
        near = any_of(f"{distance} <= {absolute}", f"{dialect.as_double(distance)} <= {relative}")
        # Only a finite distance is less than its double: NaN and infinity are near nothing.
        is_finite = f"{distance} < 2 * {distance}" if is_float else None
        same.append(all_of(f"{a} IS NOT NULL AND {b} IS NOT NULL", near, is_finite))
    return f"NOT COALESCE({any_of(*same)}, {a} IS NULL AND {b} IS NULL)"
