"""The geometry of a check's metric over time, in percent of its plot.

Values are Decimals here: the distance between two floats can be too large for a float.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby, pairwise
from statistics import median

from trueup import clock
from trueup.services.suite_details import Judged
from trueup.suites.model import Check
from trueup.suites.results import Band
from trueup.suites.units import levels_of, limit_with_unit, unit_of, value_of, valued_as, with_unit

MOST_POINTS = 200
_MARGIN = 2  # at each end, so that a mark is not cut
# The line is broken where the next result took this many times the usual time, and over an hour.
_GAP, _SHORTEST_GAP = 5, 3600


@dataclass
class Point:
    judged: Judged
    x: float
    y: float | None  # None: nothing was measured


@dataclass
class Level:
    band: Band
    label: str
    start: float
    end: float
    y: float


@dataclass
class MetricChart:
    points: list[Point]  # the oldest first
    links: list[tuple[Point, Point]]
    levels: list[Level]
    ticks: list[str]  # evenly spaced, from the top
    unit: str
    lowest: str
    highest: str
    in_other_units: int  # results that are left out


def chart_of(check: Check, results: Sequence[Judged]) -> MetricChart | None:
    """`results`: the newest first. None if they measured nothing."""
    type_ = valued_as(check.expectation_type)
    unit = unit_of(type_)
    alike = [it for it in results if unit_of(valued_as((it.check or check).expectation_type)) == unit]
    shown = alike[:MOST_POINTS][::-1]
    shown.sort(key=lambda it: it.result.reported_at)  # dbt's results bring their own times
    values = [_finite(value_of(it.result, (it.check or check).expectation_type)) for it in shown]
    if not (measured := [value for value in values if value is not None]):
        return None
    limits = [_finite_levels(it.check) for it in shown]
    # Only a statistic has no natural zero.
    ticks = _ticks([*measured, *(at for its in limits for _, at in its), *([0] if unit else [])])

    def height(value: float) -> float:
        return round(float(100 * (ticks[-1] - Decimal(str(value))) / (ticks[-1] - ticks[0])), 2)

    times = [clock.epoch_seconds(it.result.reported_at) for it in shown]
    points = [
        Point(judged, x, None if value is None else height(value))
        for judged, x, value in zip(shown, _spread(times), values, strict=True)
    ]
    return MetricChart(
        points,
        list(_links(points, times)),
        list(_levels(points, limits, height, type_)),
        [_label(tick, ticks) + ("%" if unit == "%" else "") for tick in reversed(ticks)],
        unit,
        with_unit(min(measured), type_),
        with_unit(max(measured), type_),
        len(results) - len(alike),
    )


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _finite_levels(check: Check | None) -> list[tuple[Band, float]]:
    return [(band, at) for band, at in levels_of(check) if math.isfinite(at)] if check else []


def _ticks(values: Sequence[float]) -> list[Decimal]:
    """A few round numbers that enclose them, rising."""
    low, high = Decimal(str(min(values))), Decimal(str(max(values)))
    if low == high:
        low, high = (low - abs(low) / 10, high + abs(high) / 10) if low else (low, Decimal(1))
    least = (high - low) / 4
    step = next(size for digit in (1, 2, 5, 10) if (size := Decimal(digit).scaleb(least.adjusted())) >= least)
    return [step * number for number in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _label(tick: Decimal, ticks: Sequence[Decimal]) -> str:
    size = max(abs(ticks[0]), abs(ticks[-1])).adjusted()
    return f"{tick.normalize():,f}" if -5 <= size < 10 or not tick else f"{tick.normalize():e}"


def _spread(times: Sequence[float]) -> list[float]:
    if not (span := times[-1] - times[0]):
        return [50] * len(times)
    return [round(_MARGIN + (100 - 2 * _MARGIN) * (time - times[0]) / span, 2) for time in times]


def _links(points: Sequence[Point], times: Sequence[float]) -> Iterator[tuple[Point, Point]]:
    waits = [later - earlier for earlier, later in pairwise(times)]
    longest = max(_GAP * median(waits or [0]), _SHORTEST_GAP)
    for (earlier, later), wait in zip(pairwise(points), waits, strict=True):
        if earlier.y is not None and later.y is not None and wait <= longest:
            yield earlier, later


def _levels(
    points: Sequence[Point],
    limits: Sequence[list[tuple[Band, float]]],
    height: Callable[[float], float],
    expectation_type: str,
) -> Iterator[Level]:
    """Each result lies under the limits that judged it. They change halfway between two results."""
    edges = [0, *(round((one.x + other.x) / 2, 2) for one, other in pairwise(points)), 100]
    first = 0
    for its, alike in groupby(limits):
        after = first + len(list(alike))
        for band, at in its:
            yield Level(band, limit_with_unit(at, expectation_type), edges[first], edges[after], height(at))
        first = after
