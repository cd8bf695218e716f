"""How far a metric lies from its own history, in standard deviations.

The history is the check's baseline: `{"of": what is measured, "series": names, "points": [[day, values]]}`.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import structs

from trueup.runs.compile.model import Config, Finding, Measure, Scope, Select, Unsupported, where
from trueup.runs.compile.monitors import freshness, time_of
from trueup.runs.compile.values import number_of
from trueup.runs.engines.model import CheckError
from trueup.suites.catalog.rules import DEFAULT_WINDOW
from trueup.suites.results import percent
from trueup.suites.units import figure

Point = tuple[str, dict[str, float]]

_WITHOUT_SPREAD = 99  # the score of any change after a history that never varied
_PROFILED_COLUMNS = 100
_SETTLE_HOURS = 6
# The history starts over when one of these keys changes.
_WHAT_IS_MEASURED = ("target_metric", "column", "date_column", "value_column", "period")


def _anomaly(config: Config, scope: Scope) -> Measure:
    if config.get("yearly") or config.get("seasonal_periods"):
        raise Unsupported(
            "`yearly` and `seasonal_periods` need a model of the year that trueup does not have"
        )
    match config["target_metric"]:
        case "row_count":
            return _each_run(config, scope, ["COUNT(*)"], lambda values, _: {"rows": values[0]})
        case "freshness_age_hours":
            age = freshness(config, scope)
            return _each_run(
                config, scope, age.aggregates, lambda *given: {"hours": age.judge(*given).metric or 0}
            )
        case "column_profile":
            return _profile(config, scope)
    return _each_period(config, scope)


def _each_run(
    config: Config,
    scope: Scope,
    aggregates: Sequence[str],
    series: Callable[[Sequence[Any], Select], dict[str, float]],
) -> Measure:
    def judge(values: Sequence[Any], select: Select) -> Finding:
        return _judged(config, [*_history(config, scope), (str(scope.now.date()), series(values, select))])

    return Measure(judge, scope.table.sql, aggregates)


def _profile(config: Config, scope: Scope) -> Measure:
    columns = scope.table.columns[:_PROFILED_COLUMNS]
    counted = [column for column in columns if column.family != "other"]  # some types have no equality

    def series(values: Sequence[Any], _: Select) -> dict[str, float]:
        rows, present, distinct = values[0], values[1 : len(columns) + 1], values[len(columns) + 1 :]
        nulls = {
            f"nulls in `{c.name}`": round(percent(rows - n, rows) or 0, 6)
            for c, n in zip(columns, present, strict=True)
        }
        return nulls | {f"distinct values in `{c.name}`": n for c, n in zip(counted, distinct, strict=True)}

    aggregates = [f"COUNT({c.sql})" for c in columns] + [f"COUNT(DISTINCT {c.sql})" for c in counted]
    return structs.replace(_each_run(config, scope, ["COUNT(*)", *aggregates], series), may_be_slow=True)


def _each_period(config: Config, scope: Scope) -> Measure:
    step = timedelta(days=7 if config.get("period") == "week" else 1)
    hours = _SETTLE_HOURS if config.get("settle_hours") is None else config["settle_hours"]
    column = scope.column(config["date_column"])
    # Times with a zone are grouped by their day in UTC, so that day must be over too.
    zones = [config.get("timezone") or "UTC", *(["UTC"] if column.family == "instant" else [])]
    settled = min((scope.now - timedelta(hours=hours)).astimezone(ZoneInfo(zone)).date() for zone in zones)
    end = settled - timedelta(days=settled.weekday() % step.days)
    history = _history(config, scope)
    backfills = not history and config.get("backfill") is not False
    starts = [end - step * back for back in range(_kept(config) if backfills else 1, 0, -1)]

    when = time_of(column)
    first, last = (
        scope.dialect.moment(
            datetime.combine(day, time()), has_zone=column.family not in ("date", "timestamp")
        )
        for day in (starts[0], end)
    )
    amount = "COUNT(*)"
    if config["target_metric"] == "period_sum":
        amount = f"SUM({number_of(scope.column(config['value_column']))})"
    within = where(f"{when} >= {first}", f"{when} < {last}")
    query = f"SELECT CAST({when} AS DATE), {amount} FROM {scope.table.sql}{within} GROUP BY 1"

    def judge(_: Sequence[Any], select: Select) -> Finding:
        totals: dict[date, float] = {}
        for day, total in select(query):
            start = starts[(day - starts[0]) // step]
            totals[start] = totals.get(start, 0) + float(total or 0)
        # The time before the first row is no history of zeros.
        points = {str(s): {"total": totals.get(s, 0)} for s in starts if s >= min(totals, default=starts[-1])}
        earlier = [point for point in history if point[0] < str(starts[-1])]
        finding = _judged(config, [*earlier, *points.items()])
        # A period is judged again on each run, but its point is written once.
        return finding if len(earlier) == len(history) else structs.replace(finding, baseline=None)

    return Measure(judge, queries=[query])


def _history(config: Config, scope: Scope) -> list[Point]:
    if scope.baseline is None or scope.baseline["of"] != _measured(config):
        return []
    return [
        (
            day,
            {
                name: value
                for name, value in zip(scope.baseline["series"], values, strict=True)
                if value is not None
            },
        )
        for day, values in scope.baseline["points"]
    ]


def _measured(config: Config) -> list[Any]:
    return [config.get(key) or ("day" if key == "period" else None) for key in _WHAT_IS_MEASURED]


def _kept(config: Config) -> int:
    return int(config.get("window", DEFAULT_WINDOW)) * (7 if config.get("seasonality") else 1) + 1


def _judged(config: Config, points: list[Point]) -> Finding:
    """Score the last point against those before it."""
    *earlier, (today, latest) = points
    if not all(math.isfinite(value) for _, series in points for value in series.values()):
        raise CheckError("what it measures is not finite")
    window = int(config.get("window", DEFAULT_WINDOW))
    needed = config.get("min_points", min(7, window))
    kept = [(day, list(map(series.get, latest))) for day, series in _worth_keeping(config, points, window)]
    baseline = {"of": _measured(config), "series": list(latest), "points": kept}
    if config.get("seasonality"):
        earlier = [point for point in earlier if _weekday(point[0]) == _weekday(today)]
    pasts = {name: [series[name] for _, series in earlier[-window:] if name in series] for name in latest}
    scores = {name: _z(name, latest[name], past) for name, past in pasts.items() if len(past) >= needed}
    if not scores:
        detail = f"it has {min(len(earlier), int(needed) - 1)} of the {needed:g} points that it needs"
        return Finding(is_warming_up=True, detail=detail, baseline=baseline)
    name = max(scores, key=scores.__getitem__)
    mean = statistics.mean(pasts[name])
    halfway = [latest[name] / 2 + mean / 2]  # so that the two are never rounded to the same number
    detail = f"{name}: {figure(latest[name], halfway)}, against a mean of {figure(mean, halfway)}"
    return Finding(metric=round(scores[name], 6), detail=detail, baseline=baseline)


def _worth_keeping(config: Config, points: list[Point], window: int) -> list[Point]:
    """A window for each weekday, or else frequent runs would push last week's points out."""
    if not config.get("seasonality"):
        return points[-window - 1 :]
    by_weekday = ([point for point in points if _weekday(point[0]) == weekday] for weekday in range(7))
    return sorted((point for its in by_weekday for point in its[-window - 1 :]), key=lambda point: point[0])


def _weekday(day: str) -> int:
    return date.fromisoformat(day).weekday()


def _z(series: str, value: float, past: list[float]) -> float:
    mean, spread = statistics.mean(past), statistics.stdev(past)
    if series.startswith("nulls"):
        spread = max(spread, 1)
    elif series.startswith("distinct"):
        value, spread = min(value, mean), max(spread, mean / 10)
    return abs(value - mean) / spread if spread else 0 if value == mean else _WITHOUT_SPREAD


COMPILERS = {"monitor:anomaly": _anomaly}
