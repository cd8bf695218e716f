"""Freeze windows: times at which a source's drift is reported, and nothing is applied."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from trueup.cron import cron_triggers

_MOMENT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Window:
    cron: str
    duration: timedelta
    zone: str
    triggers: tuple[Any, ...] = field(compare=False)

    def first_opening(self, after: datetime) -> datetime | None:
        openings = (trigger.get_next_fire_time(None, after + _MOMENT) for trigger in self.triggers)
        return min((opening.astimezone(UTC) for opening in openings if opening), default=None)

    def closing(self, now: datetime) -> datetime | None:
        """When the window closes, or None unless it is open."""
        opening = self.first_opening(now - self.duration)
        return opening + self.duration if opening and opening <= now else None


def window(cron: str, seconds: float = 1, zone: str = "UTC") -> Window:
    """Raises `ValueError`."""
    return Window(cron, timedelta(seconds=seconds), zone, cron_triggers(cron, zone))


def why_frozen(windows: Iterable[Window], now: datetime) -> str | None:
    return next((f"the freeze window `{w.cron}` ({w.zone}) is open" for w in windows if w.closing(now)), None)


def next_turn(windows: Iterable[Window], now: datetime) -> float:
    """When one next opens or may close, in seconds since the epoch."""
    turns = (each.closing(now) or each.first_opening(now) for each in windows)
    return min((turn.timestamp() for turn in turns if turn), default=math.inf)
