"""What each test of dbt, dbt_utils and dbt_expectations means. Each function takes its macro's arguments."""

from collections.abc import Callable
from typing import Any

from trueup.planning.kinds.dbt.exactness import is_exact_bound, is_exact_regex
from trueup.planning.kinds.dbt.queries import Query, Rows, listed
from trueup.suites import sql_text
from trueup.suites.sql_text import NoExactCheck

Meaning = Callable[..., Rows]

FRESHNESS = "monitor:freshness"
HOURS_IN = {"second": 1 / 3600, "minute": 1 / 60, "hour": 1, "day": 24, "week": 168}
_VALUES = "expect_column_values_to_"
_NOT_NULL, _UNIQUE = f"{_VALUES}not_be_null", f"{_VALUES}be_unique"
_UNIQUE_TOGETHER = "expect_compound_columns_to_be_unique"
_ROW_COUNT = "expect_table_row_count_to_be_between"
_SKIPPED_IF = {"all_values_are_missing": " AND ", "any_value_is_missing": " OR "}


def not_null(q: Query, column_name: Any, row_condition: Any = None) -> Rows:
    rule = f"{q.column(column_name)} IS NOT NULL"
    return Rows(q.breaking(rule, row_condition), _NOT_NULL, {"column": column_name})


def _null(q: Query, column_name: Any, row_condition: Any = None) -> Rows:
    rule = f"{q.column(column_name)} IS NULL"
    return Rows(q.breaking(rule, row_condition), f"{_VALUES}be_null", {"column": column_name})


def _unique(q: Query, column_name: Any, row_condition: Any = None) -> Rows:
    return unique_together(q, [column_name], row_condition=row_condition)


def unique_together(
    q: Query,
    column_list: Any,
    quote_columns: Any = False,
    ignore_row_if: Any = "all_values_are_missing",
    row_condition: Any = None,
) -> Rows:
    if not isinstance(ignore_row_if, str) or ignore_row_if not in _SKIPPED_IF:
        raise NoExactCheck("its `ignore_row_if` is none that dbt_expectations knows")
    columns = q.columns(column_list, quote_columns)
    judged = f"NOT ({_SKIPPED_IF[ignore_row_if].join(f'{column} IS NULL' for column in columns)})"
    q.needs_sql |= bool(row_condition)
    sql = q.repeats(columns, f"{q.sql(row_condition)} AND {judged}" if row_condition else judged)
    if len(columns) == 1:
        return Rows(sql, _UNIQUE, {"column": column_list[0]})
    return Rows(sql, _UNIQUE_TOGETHER, {"column_list": column_list, "ignore_row_if": ignore_row_if})


def _unique_combination(q: Query, combination_of_columns: Any, quote_columns: Any = False) -> Rows:
    columns = q.columns(combination_of_columns, quote_columns)
    q.needs_sql |= len(columns) == 1  # here two nulls are a repeat
    config = {"column_list": combination_of_columns, "ignore_row_if": "never"}
    return Rows(q.repeats(columns, None), _UNIQUE_TOGETHER, config)


def _of_values(operator: str, type_: str) -> Meaning:
    """dbt counts each offending value once."""

    def meaning(q: Query, column_name: Any, values: Any, quote: Any = True) -> Rows:
        column, (literals, value_set) = q.column(column_name), q.values(values, quote)
        offends = f"{column} {operator} ({', '.join(literals)})"
        query = f"SELECT DISTINCT {column} AS offending FROM {q.rows} WHERE {offends}"
        return Rows(query, _VALUES + type_, {"column": column_name, "value_set": value_set})

    return meaning


def _in_set(select: str) -> Meaning:
    """Unlike in the check of the same name, a null is not in the set."""

    def meaning(
        q: Query, column_name: Any, value_set: Any, quote_values: Any = True, row_condition: Any = None
    ) -> Rows:
        column, values = q.column(column_name), ", ".join(q.values(value_set, quote_values)[0])
        offends = f"{column} IS NULL OR {column} NOT IN ({values})"
        sql = f"{select} {column} AS offending FROM {q.narrowed(row_condition)} WHERE {offends}"
        return Rows(sql, dimension="validity")

    return meaning


def _not_in_set(
    q: Query, column_name: Any, value_set: Any, quote_values: Any = True, row_condition: Any = None
) -> Rows:
    """dbt counts a row once for each time that the set has its value."""
    values, as_set = q.values(value_set, quote_values)
    rows = f"SELECT {q.column(column_name)} AS offending FROM {q.narrowed(row_condition)}"
    banned = " UNION ALL ".join(f"SELECT {value} AS banned" for value in values)
    sql = f"SELECT offending FROM ({rows}) AS v JOIN ({banned}) AS s ON offending = banned"
    return Rows(sql, f"{_VALUES}not_be_in_set", {"column": column_name, "value_set": as_set})


def _relationships(
    q: Query, column_name: Any, to: Any, field: Any, from_condition: Any = None, to_condition: Any = None
) -> Rows:
    sql = q.orphans([q.column(column_name)], to, [q.column(field)], from_condition, to_condition)
    return Rows(sql, dimension="integrity")


def _between(
    q: Query,
    column_name: Any,
    min_value: Any = None,
    max_value: Any = None,
    row_condition: Any = None,
    strictly: Any = False,
) -> Rows:
    q.needs_sql |= not all(bound is None or is_exact_bound(bound) for bound in (min_value, max_value))
    rule, bounds = q.within(q.column(column_name), min_value, max_value, strictly=bool(strictly))
    return Rows(q.breaking(rule, row_condition), f"{_VALUES}be_between", {"column": column_name} | bounds)


def _accepted_range(
    q: Query, column_name: Any, min_value: Any = None, max_value: Any = None, inclusive: Any = True
) -> Rows:
    return _between(q, column_name, min_value, max_value, strictly=not inclusive)


def _length_between(
    q: Query,
    column_name: Any,
    min_value: Any = None,
    max_value: Any = None,
    row_condition: Any = None,
    strictly: Any = False,
) -> Rows:
    length = f"{'LEN' if q.type == 'mssql' else 'LENGTH'}({q.column(column_name)})"
    q.needs_sql |= q.type in ("mssql", "mysql")  # these leave out spaces at the end, or count bytes
    rule, bounds = q.within(length, min_value, max_value, strictly=bool(strictly))
    config = {"column": column_name} | bounds
    return Rows(q.breaking(rule, row_condition), "expect_column_value_lengths_to_be_between", config)


def _length_equals(q: Query, column_name: Any, value: Any, row_condition: Any = None) -> Rows:
    return _length_between(q, column_name, value, value, row_condition)


def _regex(*, wanted: bool) -> Meaning:
    def meaning(
        q: Query,
        column_name: Any,
        regex: Any,
        row_condition: Any = None,
        is_raw: Any = False,
        flags: Any = "",
    ) -> Rows:
        is_as_written = sql_text.keeps_backslashes(q.type) or (is_raw and q.type in ("snowflake", "bigquery"))
        if flags or not isinstance(regex, str) or "'" in regex or ("\\" in regex and not is_as_written):
            raise NoExactCheck("its regex has `flags`, a quote, or a backslash that the database would take")
        column = q.column(column_name)
        has_no_match = sql_text.has_no_match(column, regex, q.type)
        rule = f"NOT ({has_no_match})" if wanted else has_no_match
        if wanted and q.type == "postgres":  # there alone, dbt_expectations fails a null
            rule, q.needs_sql = f"{column} IS NOT NULL AND {rule}", True
        q.needs_sql |= not is_exact_regex(regex, q.type)
        type_ = f"{_VALUES}{'' if wanted else 'not_'}match_regex"
        return Rows(q.breaking(rule, row_condition), type_, {"column": column_name, "regex": regex})

    return meaning


def _not_empty_string(q: Query, column_name: Any, trim_whitespace: Any = True) -> Rows:
    column = q.column(column_name)
    value = f"TRIM({column})" if trim_whitespace is True else column
    return Rows(q.breaking(f"{value} <> ''"), dimension="completeness")


def _not_null_proportion(
    q: Query, column_name: Any, at_least: Any, at_most: Any = None, group_by_columns: Any = ()
) -> Rows:
    # As a float, since some engines divide whole numbers, and others round to a few decimals.
    share = f"COUNT({q.column(column_name)}) / (NULLIF(COUNT(*), 0) * 1e0)"
    rule, _ = q.within("measured", at_least, at_most, strictly=False)
    q.needs_sql |= at_most is not None
    sql = q.groups_breaking(share, rule, group_by_columns)
    return Rows(sql, _NOT_NULL, {"column": column_name, "mostly": at_least})


def expression_is_true(q: Query, expression: Any, column_name: Any = None) -> Rows:
    start = "" if column_name is None else f"{q.column(column_name)} "
    return Rows(q.breaking(start + q.sql(expression)), dimension="validity")


def _not_constant(q: Query, column_name: Any, group_by_columns: Any = ()) -> Rows:
    distinct = f"COUNT(DISTINCT {q.column(column_name)})"
    return Rows(q.groups_breaking(distinct, "measured <> 1", group_by_columns), dimension="validity")


def _at_least_one(q: Query, column_name: Any, group_by_columns: Any = ()) -> Rows:
    sql = q.groups_breaking(f"COUNT({q.column(column_name)})", "measured > 0", group_by_columns)
    return Rows(sql, dimension="completeness")


def _aggregate_between(function: str) -> Meaning:
    def meaning(
        q: Query,
        column_name: Any,
        min_value: Any = None,
        max_value: Any = None,
        group_by: Any = None,
        row_condition: Any = None,
        strictly: Any = False,
    ) -> Rows:
        rule, _ = q.within("measured", min_value, max_value, strictly=bool(strictly))
        return Rows(q.groups_breaking(f"{function}({q.column(column_name)})", rule, group_by, row_condition))

    return meaning


def _row_count_between(
    q: Query,
    min_value: Any = None,
    max_value: Any = None,
    group_by: Any = None,
    row_condition: Any = None,
    strictly: Any = False,
) -> Rows:
    rule, bounds = q.within("measured", min_value, max_value, strictly=bool(strictly))
    return Rows(q.groups_breaking("COUNT(*)", rule, group_by, row_condition), _ROW_COUNT, bounds)


def _row_count_equals(q: Query, value: Any, group_by: Any = None, row_condition: Any = None) -> Rows:
    return _row_count_between(q, value, value, group_by, row_condition)


def _row_count_equals_other(q: Query, compare_model: Any, factor: Any = 1) -> Rows:
    rule = f"measured = (SELECT COUNT(*) FROM {q.sql(compare_model)}) * {q.sql(factor)}"
    return Rows(q.groups_breaking("COUNT(*)", rule, None), dimension="consistency")


def _equal_rowcount(q: Query, compare_model: Any) -> Rows:
    """dbt counts the difference, and finds none if either table is empty."""
    other = f"(SELECT NULLIF(COUNT(*), 0) FROM {q.sql(compare_model)})"
    sql = q.groups_breaking("NULLIF(COUNT(*), 0)", f"measured = {other}", None)
    return Rows(sql, dimension="consistency", takes_allowance=False)


def _pair(sign: str) -> Meaning:
    def meaning(
        q: Query, column_A: Any, column_B: Any, or_equal: Any = False, row_condition: Any = None
    ) -> Rows:
        rule = f"{q.column(column_A)} {'>=' if or_equal and sign == '>' else sign} {q.column(column_B)}"
        return Rows(q.breaking(rule, row_condition), dimension="consistency")

    return meaning


def _column_exists(q: Query, column_name: Any) -> Rows:
    return _has_columns(q, [column_name])


def _has_columns(q: Query, column_list: Any) -> Rows:
    return Rows(" UNION ALL ".join(map(q.absent, listed(column_list))), dimension="consistency")


def _of_type(q: Query, column_name: Any, column_type: Any) -> Rows:
    return _in_type_list(q, column_name, [column_type])


def _in_type_list(q: Query, column_name: Any, column_type_list: Any) -> Rows:
    """dbt looks the column up in any letter case, as the check does."""
    q.column(column_name.lower() if type(column_name) is str else column_name)
    config = {"column": column_name, "type_list": list(map(str, listed(column_type_list)))}
    return Rows(None, f"{_VALUES}be_in_type_list", config)


def _recency(q: Query, field: Any, datepart: Any, interval: Any, group_by_columns: Any = ()) -> Rows:
    unit = str(datepart).lower().removesuffix("s")
    if unit not in (*HOURS_IN, "month", "year") or type(interval) is not int or not 0 < interval < 10**6:
        raise NoExactCheck("it needs a whole `interval` above 0, and a `datepart` from second to year")
    q.needs_sql |= unit not in HOURS_IN
    since = q.ago(7 * interval, "DAY") if unit == "week" else q.ago(interval, unit.upper())
    rule = f"measured IS NOT NULL AND measured >= {since}"
    sql = q.groups_breaking(f"MAX({q.column(field)})", rule, group_by_columns)
    return Rows(sql, FRESHNESS, {"column": field}, hours=HOURS_IN.get(unit, 0) * interval)


_BUILT_IN: dict[str, Meaning] = {
    "not_null": lambda q, column_name: not_null(q, column_name),
    "unique": lambda q, column_name: _unique(q, column_name),
    "accepted_values": _of_values("NOT IN", "be_in_set"),
    "relationships": lambda q, column_name, to, field: _relationships(q, column_name, to, field),
}
_UTILS: dict[str, Meaning] = {
    "accepted_range": _accepted_range,
    "at_least_one": _at_least_one,
    "equal_rowcount": _equal_rowcount,
    "expression_is_true": expression_is_true,
    "not_accepted_values": _of_values("IN", "not_be_in_set"),
    "not_constant": _not_constant,
    "not_empty_string": _not_empty_string,
    "not_null_proportion": _not_null_proportion,
    "recency": _recency,
    "relationships_where": _relationships,
    "unique_combination_of_columns": _unique_combination,
}
_EXPECTATIONS: dict[str, Meaning] = {
    "column_distinct_values_to_be_in_set": _in_set("SELECT DISTINCT"),
    "column_max_to_be_between": _aggregate_between("MAX"),
    "column_mean_to_be_between": _aggregate_between("AVG"),
    "column_min_to_be_between": _aggregate_between("MIN"),
    "column_pair_values_A_to_be_greater_than_B": _pair(">"),
    "column_pair_values_to_be_equal": _pair("="),
    "column_sum_to_be_between": _aggregate_between("SUM"),
    "column_to_exist": _column_exists,
    "column_value_lengths_to_be_between": _length_between,
    "column_value_lengths_to_equal": _length_equals,
    "column_values_to_be_between": _between,
    "column_values_to_be_in_set": _in_set("SELECT"),
    "column_values_to_be_in_type_list": _in_type_list,
    "column_values_to_be_null": _null,
    "column_values_to_be_of_type": _of_type,
    "column_values_to_be_unique": _unique,
    "column_values_to_match_regex": _regex(wanted=True),
    "column_values_to_not_be_in_set": _not_in_set,
    "column_values_to_not_be_null": not_null,
    "column_values_to_not_match_regex": _regex(wanted=False),
    "compound_columns_to_be_unique": unique_together,
    "table_columns_to_contain_set": _has_columns,
    "table_row_count_to_be_between": _row_count_between,
    "table_row_count_to_equal": _row_count_equals,
    "table_row_count_to_equal_other_table": _row_count_equals_other,
}
MEANINGS = {
    **_BUILT_IN,
    **{f"dbt_utils.{name}": meaning for name, meaning in _UTILS.items()},
    **{f"dbt_expectations.expect_{name}": meaning for name, meaning in _EXPECTATIONS.items()},
}
