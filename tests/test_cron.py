from datetime import datetime

import pytest

from trueup.cron import next_due, timetable_of

PARIS = "Europe/Paris"


@pytest.mark.parametrize(
    ("cron", "zone", "after", "firings"),
    [
        ("0 6 * * *", "UTC", "2026-01-01 06:00", ["01-02 06:00", "01-03 06:00"]),
        ("0 6 * * *", PARIS, "2026-03-28 00:00", ["03-28 05:00", "03-29 04:00"]),
        ("0 0 L * *", "UTC", "2026-02-01 00:00", ["02-28 00:00", "03-31 00:00"]),
        ("0 0 13 * fri", "UTC", "2026-01-08 00:00", ["01-09 00:00", "01-13 00:00", "01-16 00:00"]),
        # Clocks go from 02:00 to 03:00, at 01:00 UTC.
        ("30 2 * * *", PARIS, "2026-03-28 12:00", ["03-29 01:00", "03-30 00:30"]),
        ("*/30 * * * *", PARIS, "2026-03-29 00:00", ["03-29 00:30", "03-29 01:00", "03-29 01:30"]),
        # They go from 03:00 back to 02:00, at 01:00 UTC.
        ("30 2 * * *", PARIS, "2026-10-24 12:00", ["10-25 00:30", "10-26 01:30"]),
        ("30 2 * * *", PARIS, "2026-10-25 01:10", ["10-26 01:30"]),
        ("0 * * * *", PARIS, "2026-10-24 23:30", ["10-25 00:00", "10-25 02:00"]),
        # Midnight is skipped; and a change of half an hour.
        ("0 0 * * *", "America/Santiago", "2026-09-05 12:00", ["09-06 04:00", "09-07 03:00"]),
        ("15 2 * * *", "Australia/Lord_Howe", "2026-10-03 12:00", ["10-03 15:30", "10-04 15:15"]),
    ],
)
def test_when_a_schedule_fires(cron, zone, after, firings):
    moment = datetime.fromisoformat(f"{after}Z")
    for expected in firings:
        moment = next_due(((cron, zone),), moment)
        assert f"{moment:%m-%d %H:%M}" == expected


def test_only_schedules_that_are_sound_and_switched_on_fire():
    never = [{"cron": "0 1 * * *", "enabled": False}, {}, {"cron": 5}, {"cron": "0 0 30 2 *"}]
    never += [{"cron": "0 1 * * *", "timezone": zone} for zone in ("Mars/Base", "../x", "Europe", 3)]
    now = datetime.fromisoformat("2026-01-01 00:00Z")
    assert next_due(timetable_of(never), now) is None
    assert next_due(timetable_of([*never, {"cron": "0 9 * * *"}, {"cron": "0 7 * * *"}]), now).hour == 7
