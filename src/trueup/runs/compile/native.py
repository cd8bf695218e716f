"""The `dmf:` and `dqx:` types, as the same SQL measures on any engine. Their metrics are mostly counts."""

from collections.abc import Callable, Sequence
from typing import Any

from trueup.runs.compile.expectations import with_regexes
from trueup.runs.compile.model import (
    Compiler,
    Config,
    Finding,
    Measure,
    Scope,
    Select,
    Unsupported,
    any_of,
    count_if,
    only_row,
)
from trueup.runs.compile.monitors import time_of
from trueup.runs.compile.regexes import matches
from trueup.runs.compile.values import is_between, is_in, key_of, text_of
from trueup.runs.engines.model import CheckError, Column
from trueup.suites.catalog.values import is_number
from trueup.suites.results import percent

Test = Callable[[Column, Config, Scope], str]


def _counting(bad: Test, *, as_percent: bool = False) -> Compiler:
    def compile_(config: Config, scope: Scope) -> Measure:
        if config.get("mode") == "stream":
            raise Unsupported("`mode: stream` needs Spark's record of the rows that it has seen")
        test = bad(scope.column(config["column"]), config, scope)

        def judge(counts: Sequence[Any], _: Select) -> Finding:
            rows, found = counts
            if as_percent and not rows:
                raise CheckError("the table is empty, so there is no percentage")
            return Finding(not found, percent(found, rows) if as_percent else found, rows, found)

        failing = f"SELECT * FROM {scope.table.sql} WHERE {test}"
        return Measure(judge, scope.table.sql, ["COUNT(*)", count_if(test)], failing_rows=failing)

    return compile_


def _is_null(column: Column, config: Config, scope: Scope) -> str:
    return f"{column.sql} IS NULL"


def _is_empty(column: Column, config: Config, scope: Scope) -> str:
    return f"{scope.dialect.length.format(column.sql)} = 0" if column.family == "text" else "FALSE"


def _is_blank(column: Column, config: Config, scope: Scope) -> str:
    return f"{scope.dialect.length.format(f'''REPLACE({text_of(column)}, ' ', '')''')} = 0"


def _is_in_the_future(column: Column, config: Config, scope: Scope) -> str:
    now = scope.dialect.moment(
        scope.now.replace(tzinfo=None), has_zone=column.family not in ("date", "timestamp")
    )
    return f"{time_of(column, scope)} > {now}"


def _outside_set(key: str) -> Test:
    return lambda column, config, scope: f"NOT ({is_in(column, config[key], scope.dialect)})"


def _outside_range(**keys: str) -> Test:
    def test(column: Column, config: Config, scope: Scope) -> str:
        bounds = [(sign, config[key]) for key, sign in keys.items()]
        return f"NOT ({is_between(column, bounds, scope.dialect)})"

    return test


def _regex_match(config: Config, scope: Scope) -> Measure:
    unmatched = _counting(
        lambda column, *_: f"NOT ({matches(text_of(column), config['regex'], scope.dialect)})"
    )
    return with_regexes(unmatched(config, scope), [config["regex"]], scope)


def _number_from(query: str) -> Measure:
    def judge(_: Sequence[Any], select: Select) -> Finding:
        [value] = only_row(select(query))
        if value is None or not is_number(float(value)):
            raise CheckError("the function gave no number")
        return Finding(metric=float(value))

    return Measure(judge, queries=[query])


def _groups(which: str) -> Compiler:
    def compile_(config: Config, scope: Scope) -> Measure:
        value = key_of(scope.column(config["column"]), scope.dialect)
        groups = (
            f"SELECT {value} AS trueup_key FROM {scope.table.sql} GROUP BY 1 HAVING {which.format(value)}"
        )
        return _number_from(f"SELECT COUNT(*) FROM ({groups}) AS members")

    return compile_


def _own_function(config: Config, scope: Scope) -> Measure:
    if scope.dialect.name != "snowflake":
        raise Unsupported("only Snowflake can call a data metric function")
    columns = ", ".join(scope.dialect.quoted(scope.column(name).name) for name in config["columns"])
    # The catalog holds `function` to three plain names.
    return _number_from(f"SELECT {config['function']}(SELECT {columns} FROM {scope.table.sql})")


COMPILERS: dict[str, Compiler] = {
    "dmf:null_count": _counting(_is_null),
    "dmf:null_percent": _counting(_is_null, as_percent=True),
    "dmf:blank_count": _counting(_is_blank),
    "dmf:duplicate_count": _groups("COUNT(*) > 1"),
    "dmf:unique_count": _groups("COUNT({0}) > 0"),
    "dmf:future_timestamp_percent": _counting(_is_in_the_future, as_percent=True),
    "dmf:accepted_values": _counting(_outside_set("value_set")),
    "dmf:custom": _own_function,
    "dqx:is_not_null": _counting(_is_null),
    "dqx:is_not_empty": _counting(_is_empty),
    "dqx:is_not_null_and_not_empty": _counting(lambda *given: any_of(_is_null(*given), _is_empty(*given))),
    "dqx:is_in_list": _counting(_outside_set("allowed")),
    "dqx:is_in_range": _counting(_outside_range(min_limit=">=", max_limit="<=")),
    "dqx:regex_match": _regex_match,
    "dqx:is_not_less_than": _counting(_outside_range(limit=">=")),
    "dqx:is_not_greater_than": _counting(_outside_range(limit="<=")),
}
