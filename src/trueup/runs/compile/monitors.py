"""Freshness, volume, aggregates and the two kinds of drift."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from trueup.runs.compile.model import Config, Finding, Measure, Scope, Select, Unsupported
from trueup.runs.compile.values import number_of, unfit
from trueup.runs.engines.model import TIMES, CheckError, Column
from trueup.suites.catalog.values import as_row_count
from trueup.suites.results import AGGREGATE_BANDS, percent, worst

_COMMONEST = 20
_NAMED_AT_MOST = 10


def freshness(config: Config, scope: Scope) -> Measure:
    def age(newest: float) -> Finding:
        return Finding(metric=max(0, scope.now.timestamp() - newest) / 3600)

    if config.get("column") is None:
        if (modified := scope.table.modified) is None:
            raise CheckError("`column` is required here; only a file has an age of its own")
        return Measure(lambda *_: age(modified.timestamp()))
    column = scope.column(config["column"])
    time = time_of(column, scope)

    def judge(values: Sequence[Any], _: Select) -> Finding:
        newest, times, present = values
        if not present:
            raise CheckError(f"`{column.name}` has no value, so it has no age")
        if times * 2 < present or newest is None or float(newest) == -math.inf:
            raise unfit(column, "times")
        return age(float(newest))

    aggregates = [scope.dialect.epoch.format(f"MAX({time})"), f"COUNT({time})", f"COUNT({column.sql})"]
    return Measure(judge, scope.table.sql, aggregates)


def time_of(column: Column, scope: Scope) -> str:
    if column.family in TIMES or not scope.is_probed:
        return column.sql
    if column.family in ("text", "unknown") and scope.dialect.text_as_instant:
        return scope.dialect.text_as_instant.format(column.text_sql or column.sql)
    raise unfit(column, "times")


def _volume(config: Config, scope: Scope) -> Measure:
    least, most = (as_row_count(config[key]) or 0 for key in ("min_rows", "max_rows"))

    def judge(counts: Sequence[Any], _: Select) -> Finding:
        [count] = counts
        missed = min(max(count, least), most)
        outside = 0 if missed == count else percent(abs(count - missed), missed) or 100
        return Finding(missed == count, outside, count)

    return Measure(judge, scope.table.sql, ["COUNT(*)"])


def _aggregate(config: Config, scope: Scope) -> Measure:
    name, column = config["aggregate"], scope.column(config["column"])
    value = number_of(column)
    double = scope.dialect.as_double(value)
    if column.family == "float" and scope.dialect.is_nan:  # it is above every other number
        infinity = scope.dialect.as_double("'Infinity'")
        value = f"CASE WHEN {scope.dialect.is_nan.format(value)} THEN {infinity} ELSE {value} END"
    # A mean is a sum here: the engines' own round it, each in its way.
    sql = {"stdev": f"STDDEV_SAMP({double})", "mean": f"SUM({value})"}.get(name, f"{name.upper()}({value})")
    if name == "median":
        if scope.dialect.median is None:
            raise Unsupported("this engine has no exact median")
        sql = scope.dialect.median.format(double)

    def judge(values: Sequence[Any], _: Select) -> Finding:
        result, count = values
        if count < (2 if name == "stdev" else 1):
            raise CheckError(f"`{column.name}` has too few values for a {name}")
        if not math.isfinite(result):
            raise CheckError(f"the {name} of `{column.name}` is not finite")
        metric = float(Fraction(result) / count if name == "mean" else result)
        beyond = (
            band
            for band, low, high in AGGREGATE_BANDS
            if _is_beyond(metric, config.get(low), config.get(high))
        )
        return Finding(metric=metric, element_count=count, status=worst(["pass", *beyond]))

    return Measure(judge, scope.table.sql, [sql, f"COUNT({value})"])


def _is_beyond(value: float, low: float | None, high: float | None) -> bool:
    return (low is not None and value < low) or (high is not None and value > high)


def _schema_drift(config: Config, scope: Scope) -> Measure:
    ignored = _ignored(config)
    types = {each.name: None if each.family == "unknown" else each.type for each in scope.table.columns}

    def judge(*_: object) -> Finding:
        if scope.baseline is None:
            return Finding(metric=0, baseline={"columns": types}, is_warming_up=not scope.is_recorded)
        now, then = (
            {k: v for k, v in each.items() if k.casefold() not in ignored}
            for each in (types, scope.baseline["columns"])
        )
        changes = [f"added `{name}`" for name in now if name not in then]
        changes += [f"removed `{name}`" for name in then if name not in now]
        changes += [
            f"`{name}` was {then[name]} and is {type_}"
            for name, type_ in now.items()
            if type_ and then.get(name) not in (None, type_)
        ]
        return Finding(not changes, len(changes), detail=_listed(changes))

    return Measure(judge)


def _pii_drift(config: Config, scope: Scope) -> Measure:
    ignored = _ignored(config)
    queries = {
        each.name: f"SELECT {each.sql} FROM {scope.table.sql} WHERE {each.sql} IS NOT NULL "
        f"GROUP BY 1 ORDER BY COUNT(*) DESC, 1 LIMIT {_COMMONEST}"
        for each in scope.table.columns
        if each.family == "text" and each.name.casefold() not in ignored
    }

    def judge(_: Sequence[Any], select: Select) -> Finding:
        personal = [name for name, query in queries.items() if _look_personal([v for (v,) in select(query)])]
        if scope.baseline is None:
            return Finding(baseline={"personal": personal}, is_warming_up=True)
        new = [f"`{name}` looks personal" for name in personal if name not in scope.baseline["personal"]]
        return Finding(not new, len(new), detail=_listed(new))

    return Measure(judge, queries=list(queries.values()))


def _look_personal(values: list[str]) -> bool:
    """E-mail addresses, or blobs that may be ciphertext. Digests are taken for keys."""

    def share(test: Any) -> float:
        return sum(bool(test(value)) for value in values) / len(values) if values else 0

    def is_blob(value: str) -> bool:
        entropy = -sum(n / len(value) * math.log2(n / len(value)) for n in Counter(value).values())
        return len(value) >= 16 and entropy > 3.5 and bool(re.fullmatch(r"[A-Za-z0-9+/]+={0,2}", value))

    def is_digest(value: str) -> bool:
        return len(value) in (32, 40, 56, 64, 96, 128) and bool(re.fullmatch(r"[0-9a-fA-F]+", value))

    is_address = re.compile(r"[^@\s]{1,320}@[^@\s]{1,255}\.[^@\s]{1,255}").fullmatch
    return share(is_address) >= 0.5 or (share(is_blob) >= 0.5 and share(is_digest) < 0.8)


def _ignored(config: Config) -> set[str]:
    return {name.casefold() for name in config.get("ignore_columns") or ()}


def _listed(changes: Iterable[str]) -> str | None:
    changes = list(changes)
    rest = [f"and {len(changes) - _NAMED_AT_MOST:,} more"] if len(changes) > _NAMED_AT_MOST else []
    return ", ".join([*changes[:_NAMED_AT_MOST], *rest]) or None


COMPILERS = {
    "monitor:freshness": freshness,
    "monitor:volume": _volume,
    "monitor:aggregate": _aggregate,
    "monitor:schema_drift": _schema_drift,
    "monitor:pii_drift": _pii_drift,
}
