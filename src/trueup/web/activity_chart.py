"""The geometry of the activity chart, in percent of its plot."""

from dataclasses import dataclass

from trueup.services.activity import Day

_BAR_SHARE = 0.62  # of a day's width


@dataclass
class Block:
    result: str
    y: float
    height: float


@dataclass
class Bar:
    day: Day
    x: float
    width: float
    blocks: list[Block]


@dataclass
class Chart:
    bars: list[Bar]
    top: int  # the count at the top of the scale
    totals: dict[str, int]  # by result


def chart_of(days: list[Day]) -> Chart:
    highest = max(sum(day.passes.values()) for day in days)
    top = max(4, highest + highest % 2)  # even, so that the middle line is a whole number
    step = 100 / len(days)
    bars = []
    for number, day in enumerate(days):
        blocks, y = [], 100.0
        for result, count in day.passes.items():
            if height := 100 * count / top:
                y -= height
                blocks.append(Block(result, round(y, 2), round(height, 2)))
        bars.append(
            Bar(day, round(step * (number + (1 - _BAR_SHARE) / 2), 2), round(step * _BAR_SHARE, 2), blocks)
        )
    return Chart(bars, top, {result: sum(day.passes[result] for day in days) for result in days[0].passes})
