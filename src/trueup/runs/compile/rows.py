"""Checks that count bad rows: the share of them is the metric, and `mostly` their own test."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from trueup.runs.compile.conditions import condition_of
from trueup.runs.compile.model import (
    Config,
    Finding,
    Measure,
    Scope,
    Select,
    Unsupported,
    all_of,
    count_if,
    only_row,
    where,
)
from trueup.runs.compile.values import key_of, text_of
from trueup.runs.engines.model import Column
from trueup.suites.results import percent


def counting(config: Config, scope: Scope, *, judged: str | None, bad: str) -> Measure:
    """`judged` picks the rows that count at all, and `bad` is true of no other."""
    condition, relation = condition_of(config, scope), scope.sampled
    return Measure(
        lambda counts, _: finding(config, *counts),
        relation,
        [count_if(condition), count_if(condition, judged), count_if(condition, bad)],
        failing_rows=f"SELECT * FROM {relation}{where(condition, bad)}",
    )


def of_values(config: Config, scope: Scope, value: str, test: str) -> Measure:
    """Nulls are not judged. `test` is null for them, so they are not bad either."""
    return counting(config, scope, judged=f"{value} IS NOT NULL", bad=f"NOT ({test})")


def of_records(config: Config, scope: Scope, columns: Sequence[Column], test: str) -> Measure:
    """A null that `ignore_row_if` keeps is bad, unless `test` allows for it."""
    judged = not_ignored(config, columns)
    return counting(config, scope, judged=judged, bad=all_of(judged, f"NOT COALESCE({test}, FALSE)"))


def not_ignored(config: Config, columns: Sequence[Column]) -> str | None:
    present = [f"{column.sql} IS NOT NULL" for column in columns]
    match config.get("ignore_row_if"):
        case None | "both_values_are_missing" | "all_values_are_missing":
            return f"({' OR '.join(present)})"
        case "either_value_is_missing" | "any_value_is_missing":
            return all_of(*present)
        case "neither" | "never":
            return None
    raise Unsupported("its `ignore_row_if` is none that Great Expectations knows")


def repeats(config: Config, scope: Scope, columns: Sequence[Column], judged: str | None) -> Measure:
    """Every row of a repeated key is bad. Grouping is quicker than counting in a window of the one scan."""
    condition, keys = condition_of(config, scope), [key_of(column, scope.dialect) for column in columns]
    groups = f"FROM {scope.sampled}{where(condition, judged)} GROUP BY {', '.join(keys)} HAVING COUNT(*) > 1"
    query = f"SELECT SUM(trueup_times) FROM (SELECT COUNT(*) AS trueup_times {groups}) AS repeated"
    named = ", ".join(
        f"{key} AS {scope.dialect.quoted(c.name)}" for key, c in zip(keys, columns, strict=True)
    )

    def judge(counts: Sequence[Any], select: Select) -> Finding:
        rows, judged_rows = counts
        bad = int(only_row(select(query))[0] or 0)
        # Rows may have come since the scan.
        return finding(config, max(rows, bad), max(judged_rows, bad), bad)

    counts = [count_if(condition), count_if(condition, judged)]
    return Measure(judge, scope.sampled, counts, [query], f"SELECT {named}, COUNT(*) AS times {groups}")


def parsing(config: Config, scope: Scope, parse: Callable[[str], object], surely: str = "FALSE") -> Measure:
    """Count the values that Python cannot parse, since no engine's parser agrees with it.

    `surely` is SQL, with `{0}` for the value, that picks values which are known to parse and can be skipped.
    """
    if not scope.dialect.is_embedded:
        raise Unsupported("it has no exact form in SQL, so it runs only on files and DuckDB")
    condition, value = condition_of(config, scope), text_of(scope.column(config["column"]))
    present = f"{value} IS NOT NULL"
    in_doubt = where(condition, present, f"NOT COALESCE({surely.replace('{0}', value)}, FALSE)")
    query = f"SELECT {value}, COUNT(*) FROM {scope.sampled}{in_doubt} GROUP BY 1"

    def parses(text: str) -> bool:
        try:
            parse(text)
        except (ValueError, RecursionError):
            return False
        return True

    def judge(counts: Sequence[Any], select: Select) -> Finding:
        rows, judged = counts
        return finding(config, rows, judged, sum(times for text, times in select(query) if not parses(text)))

    return Measure(judge, scope.sampled, [count_if(condition), count_if(condition, present)], [query])


def json_texts(config: Config, scope: Scope) -> Measure:
    return parsing(config, scope, lambda text: json.loads(text, parse_int=str))


def time_texts(config: Config, scope: Scope) -> Measure:
    form = config["strftime_format"]
    surely = "FALSE"
    # In these fields, a time that DuckDB reads and writes back the same is one that Python reads.
    if (
        "{" not in form
        and "%Y" in form
        and all(field[:1] in tuple("YmdHMS") for field in form.split("%")[1:])
    ):
        quoted = scope.dialect.text(form)
        time = f"TRY_STRPTIME({{0}}, {quoted})"
        surely = f"STRFTIME({time}, {quoted}) = {{0}} AND YEAR({time}) BETWEEN 1000 AND 9999"
    return parsing(config, scope, lambda text: datetime.strptime(text, form), surely)


def finding(config: Config, rows: int, judged: int, bad: int) -> Finding:
    holds = not judged or (judged - bad) / judged >= config.get("mostly", 1)
    return Finding(holds, percent(bad, judged), rows, bad)
