"""The `expect_` types, with the verdicts that Great Expectations gives on PostgreSQL."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

from msgspec import structs

from trueup.runs.compile import rows
from trueup.runs.compile.conditions import condition_of
from trueup.runs.compile.model import (
    Compiler,
    Config,
    Finding,
    Measure,
    Scope,
    Select,
    Unsupported,
    all_of,
    any_of,
    count_if,
    only_row,
    where,
)
from trueup.runs.compile.regexes import matches
from trueup.runs.compile.values import (
    as_written_if_text,
    bounds_of,
    comparable,
    compared,
    compared_to,
    holds_between,
    is_between,
    is_in,
    key_of,
    members,
    number_in,
    number_of,
    text_of,
)
from trueup.runs.engines.model import Column


def _nulls(bad: str) -> Compiler:
    return lambda config, scope: rows.counting(
        config, scope, judged=None, bad=f"{scope.column(config['column']).sql} {bad}"
    )


def _each_value(test: Callable[[Column, Config, Scope], str]) -> Compiler:
    def compile_(config: Config, scope: Scope) -> Measure:
        column = scope.column(config["column"])
        return rows.of_values(config, scope, column.sql, test(column, config, scope))

    return compile_


def _in_set(column: Column, config: Config, scope: Scope) -> str:
    return is_in(column, config["value_set"], scope.dialect)


def _length_within(bounds: Callable[[Config], list[tuple[str, Any]]]) -> Compiler:
    def test(column: Column, config: Config, scope: Scope) -> str:
        length = Column("length", "", "integer", scope.dialect.length.format(text_of(column)))
        return is_between(length, bounds(config), scope.dialect)

    return _each_value(test)


def _regexes(*, wanted: bool) -> Compiler:
    def compile_(config: Config, scope: Scope) -> Measure:
        patterns = config.get("regex_list", [config.get("regex", "")])
        if not patterns:
            raise Unsupported("its `regex_list` is empty")
        value = text_of(scope.column(config["column"]))
        tests = [matches(value, pattern, scope.dialect) for pattern in patterns]
        test = all_of(*tests) if config.get("match_on") == "all" else any_of(*tests)
        return with_regexes(
            rows.of_values(config, scope, value, test if wanted else f"NOT {test}"), patterns, scope
        )

    return compile_


def with_regexes(measure: Measure, patterns: Sequence[str], scope: Scope) -> Measure:
    """An engine reads a regex only when it meets a value, so each is also tried on a constant."""
    trials = [f"CASE WHEN {matches(scope.dialect.text('a'), p, scope.dialect)} THEN 1 END" for p in patterns]
    return structs.replace(
        measure,
        judge=lambda values, select: measure.judge(values[len(trials) :], select),
        aggregates=[*trials, *measure.aggregates],
        may_be_slow=True,
    )


def _unique(config: Config, scope: Scope) -> Measure:
    column = scope.column(config["column"])
    return rows.repeats(config, scope, [column], f"{column.sql} IS NOT NULL")


def _unique_together(config: Config, scope: Scope) -> Measure:
    columns = list(dict.fromkeys(map(scope.column, config["column_list"])))
    return rows.repeats(config, scope, columns, rows.not_ignored(config, columns))


def _distinct_in_set(config: Config, scope: Scope) -> Measure:
    column, condition = scope.column(config["column"]), condition_of(config, scope)
    stranger = f"NOT ({_in_set(column, config, scope)})"
    key = key_of(column, scope.dialect)
    strangers = f"SELECT DISTINCT {key} AS stranger FROM {scope.sampled}{where(condition, stranger)}"
    query = f"SELECT COUNT(*) FROM ({strangers}) AS strangers"

    def judge(counts: Sequence[Any], select: Select) -> Finding:
        return Finding(not counts[0], unexpected_count=only_row(select(query))[0] if counts[0] else 0)

    return Measure(judge, scope.sampled, [count_if(condition, stranger)], [query], strangers)


def _contains_set(config: Config, scope: Scope) -> Measure:
    column, condition = scope.column(config["column"]), condition_of(config, scope)
    value, wanted = members(column, config["value_set"], scope.dialect)
    found = f"SELECT DISTINCT {value} AS wanted FROM {scope.sampled}"
    query = f"SELECT COUNT(*) FROM ({found}{where(condition, _in_set(column, config, scope))}) AS members"

    def judge(_: Sequence[Any], select: Select) -> Finding:
        missing = len(wanted) - only_row(select(query))[0]
        return Finding(missing <= 0, unexpected_count=missing)

    return Measure(judge, queries=[query])


def _of_type(config: Config, scope: Scope) -> Measure:
    column = scope.column(config["column"])
    wanted = [config["type_"]] if "type_" in config else config.get("type_list")
    names = {_spelling(name) for name in (column.type, *column.other_type_names)}
    holds = wanted is None or column.family == "unknown" or not names.isdisjoint(map(_spelling, wanted))
    detail = None if holds else f"its type is {column.type}" + (f": {column.note}" if column.note else "")
    return Measure(lambda *_: Finding(holds, detail=detail))


def _spelling(type_name: str) -> str:
    return type_name.casefold().replace(", ", ",")


def _each_record(test: Callable[[list[Column], Config, Scope], str]) -> Compiler:
    def compile_(config: Config, scope: Scope) -> Measure:
        names = config.get("column_list") or [config["column_A"], config["column_B"]]
        columns = list(map(scope.column, names))
        return rows.of_records(config, scope, columns, test(columns, config, scope))

    return compile_


def _all_differ(columns: list[Column], config: Config, scope: Scope) -> str:
    pairs = combinations(comparable(*columns), 2)
    return all_of(
        *(
            f"COALESCE({compared(a, '<>', b, scope.dialect)}, {a.sql} IS NOT NULL OR {b.sql} IS NOT NULL)"
            for a, b in pairs
        )
    )


def _greater(columns: list[Column], config: Config, scope: Scope) -> str:
    a, b = comparable(*columns)
    if not config.get("or_equal"):
        return compared(a, ">", b, scope.dialect)
    # Two nulls are equal here, though not in the check that a pair is equal.
    return any_of(compared(a, ">=", b, scope.dialect), f"{a.sql} IS NULL AND {b.sql} IS NULL")


def _equal(columns: list[Column], config: Config, scope: Scope) -> str:
    a, b = comparable(*columns)
    return compared(a, "=", b, scope.dialect)


def _pair_in_set(columns: list[Column], config: Config, scope: Scope) -> str:
    pairs = config["value_pairs_set"]
    sides = [
        as_written_if_text(column, [pair[side] for pair in pairs if pair[side] is not None])
        for side, column in enumerate(columns)
    ]

    def equals(column: Column, value: Any) -> str:
        return f"{column.sql} IS NULL" if value is None else compared_to(column, "=", value, scope.dialect)

    return any_of(*(all_of(*map(equals, sides, pair)) for pair in pairs))


def _sum_equals(columns: list[Column], config: Config, scope: Scope) -> str:
    total = " + ".join([f"CAST(0 AS {scope.dialect.wide_integer})", *map(number_of, columns)])
    is_float = any(column.family == "float" for column in columns)
    return f"{total} = {number_in(scope.dialect, config['sum_total'], is_float=is_float)}"


def _row_count(config: Config, scope: Scope) -> Measure:
    def judge(counts: Sequence[Any], _: Select) -> Finding:
        return Finding(holds_between(counts[0], bounds_of(config)), element_count=counts[0])

    return Measure(judge, scope.table.sql, [count_if(condition_of(config, scope))])


_COMPILERS: dict[str, Compiler] = {
    "column_values_to_not_be_null": _nulls("IS NULL"),
    "column_values_to_be_null": _nulls("IS NOT NULL"),
    "column_values_to_be_unique": _unique,
    "column_values_to_be_between": _each_value(
        lambda c, config, s: is_between(c, bounds_of(config), s.dialect)
    ),
    "column_values_to_be_in_set": _each_value(_in_set),
    "column_values_to_not_be_in_set": _each_value(lambda *given: f"NOT ({_in_set(*given)})"),
    "column_distinct_values_to_be_in_set": _distinct_in_set,
    "column_distinct_values_to_contain_set": _contains_set,
    "column_values_to_match_regex": _regexes(wanted=True),
    "column_values_to_not_match_regex": _regexes(wanted=False),
    "column_values_to_match_regex_list": _regexes(wanted=True),
    "column_values_to_not_match_regex_list": _regexes(wanted=False),
    "column_value_lengths_to_be_between": _length_within(bounds_of),
    "column_value_lengths_to_equal": _length_within(lambda config: [("=", config["value"])]),
    "column_values_to_match_strftime_format": rows.time_texts,
    "column_values_to_be_json_parseable": rows.json_texts,
    "column_values_to_be_of_type": _of_type,
    "column_values_to_be_in_type_list": _of_type,
    "compound_columns_to_be_unique": _unique_together,
    "select_column_values_to_be_unique_within_record": _each_record(_all_differ),
    "column_pair_values_a_to_be_greater_than_b": _each_record(_greater),
    "column_pair_values_to_be_equal": _each_record(_equal),
    "column_pair_values_to_be_in_set": _each_record(_pair_in_set),
    "multicolumn_sum_to_equal": _each_record(_sum_equals),
    "table_row_count_to_be_between": _row_count,
}
COMPILERS = {f"expect_{name}": compiler for name, compiler in _COMPILERS.items()}
