"""Cron's five fields, as APScheduler's triggers, and when a suite's schedules next fire."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_FORM = "must be five cron fields (minute, hour, day, month, weekday), such as `0 18 * * fri`"
_ANY_DAY = datetime(2000, 1, 1, tzinfo=UTC)
_MOMENT, _MINUTE = timedelta(microseconds=1), timedelta(minutes=1)

MOST_SCHEDULES = 20  # of one suite
Timetable = tuple[tuple[str, str], ...]  # cron text, and its time zone


@lru_cache(maxsize=1024)
def cron_triggers(cron: str, zone: str = "UTC") -> tuple[Any, ...]:
    """It fires when any of them does. Raises `ValueError`."""
    from apscheduler.triggers.cron import CronTrigger  # type: ignore[import-untyped]

    try:
        minute, hour, day, month, weekday = cron.lower().split()
        days = [{"day": "last" if day == "l" else day}, {"day_of_week": _weekday_names(weekday)}]
        # Cron takes a day that matches either field when both are given; APScheduler wants both to match.
        if day.startswith("*") or weekday.startswith("*"):
            days = [days[0] | days[1]]
        triggers = tuple(
            CronTrigger(minute=minute, hour=hour, month=month, timezone=ZoneInfo(zone), **each)
            for each in days
        )
    except ValueError:
        raise ValueError(_FORM) from None
    if not any(trigger.get_next_fire_time(None, _ANY_DAY) for trigger in triggers):
        raise ValueError("names a day that never comes")
    return triggers


def timetable_of(schedules: Iterable[Mapping[str, Any]]) -> Timetable:
    """Those that are switched on. The API stores any object as a schedule, so some may never fire."""
    switched_on = [each for each in schedules if each.get("enabled") in (None, True)]
    return tuple((str(each.get("cron")), str(each.get("timezone") or "UTC")) for each in switched_on)


@lru_cache(maxsize=1024)
def schedule_fault(cron: str, zone: str) -> str | None:
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        return "its `timezone` must be a time zone such as Europe/Paris"
    try:
        cron_triggers(cron)
    except ValueError as error:
        return f"its `cron` {error}"
    return None


def next_due(timetable: Timetable, after: datetime) -> datetime | None:
    usable = (each for each in timetable[:MOST_SCHEDULES] if not schedule_fault(*each))
    return min((_next_firing(cron, ZoneInfo(zone), after) for cron, zone in usable), default=None)


def _next_firing(cron: str, zone: ZoneInfo, after: datetime) -> datetime:
    """APScheduler is asked about the clock on the wall, as if that never changed.

    A time that the zone skips then fires as the gap ends, and one that it repeats fires the first time only.
    """
    wall = after.astimezone(zone).replace(tzinfo=UTC, fold=0)
    while True:
        firings = (trigger.get_next_fire_time(None, wall + _MOMENT) for trigger in cron_triggers(cron))
        wall = min(filter(None, firings))
        while wall.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).time() != wall.time():
            wall += _MINUTE
        moment: datetime = wall.replace(tzinfo=zone).astimezone(UTC)
        if moment > after:
            return moment


def _weekday_names(field: str) -> str:
    """Cron counts from Sunday, which is also 7. APScheduler counts from Monday, so it is given names."""
    numbers: set[int] = set()
    for number, name in enumerate(_WEEKDAYS):
        field = field.replace(name, str(number))
    for part in field.replace("*", "0-7").split(","):
        match = re.fullmatch(r"([0-7])(?:-([0-7])(?:/([1-7]))?)?", part)
        if not match:
            raise ValueError
        first, last = int(match[1]), int(match[2] or match[1])
        numbers.update(range(first, last + (8 if last < first else 1), int(match[3] or 1)))
    return ",".join(sorted({_WEEKDAYS[number % 7] for number in numbers}))
