"""Where a suite lands and when it runs, as a binding or a `kind: Suite` states it."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from msgspec import structs

from trueup.cron import cron_triggers
from trueup.documents.problems import did_you_mean
from trueup.planning.manifest import Binding
from trueup.planning.variables import Misfit
from trueup.suites.model import MAX_TAG, MAX_TAGS

SETTINGS = ("connection", "target", "schedule", "tags")

_SCHEDULE_KEYS = ("cron", "timezone")
_time_zones = cache(available_timezones)


def restated(binding: Binding, values: Mapping[str, Any]) -> Binding:
    """The binding, with those of `SETTINGS` that `values` have in place of its own. Raises `Misfit`."""
    stated = {key: values[key] for key in SETTINGS if key in values}
    if not isinstance(stated.get("connection", ""), str):
        raise _misfit("must be text", "connection")
    if not isinstance(stated.get("target"), dict | None):
        raise _misfit("must be a mapping", "target")
    if stated.get("schedule") is not None:
        stated["schedule"] = _schedule(stated["schedule"])
    if stated.get("tags") is not None:
        stated["tags"] = _tags(stated["tags"])
    return structs.replace(binding, **stated)


def _schedule(written: Any) -> dict[str, str]:
    is_short = not isinstance(written, dict)
    schedule = {"cron": written} if is_short else written
    for key in schedule.keys() - _SCHEDULE_KEYS:
        raise _misfit("is not a key of a schedule" + did_you_mean(key, _SCHEDULE_KEYS), "schedule", key)
    cron, zone = str(schedule.get("cron")), schedule.get("timezone") or "UTC"
    if zone != "UTC" and str(zone) not in _time_zones():
        hint = did_you_mean(str(zone), _time_zones())
        raise _misfit(f"must be a time zone such as Europe/Paris{hint}", "schedule", "timezone")
    try:
        cron_triggers(cron)
    except ValueError as error:
        raise _misfit(str(error), "schedule", *([] if is_short else ["cron"])) from None
    return {"cron": " ".join(cron.split()), "timezone": zone}


def _tags(written: Any) -> tuple[str, ...]:
    if not isinstance(written, list) or len(written) > MAX_TAGS:
        raise _misfit(f"must be a list of at most {MAX_TAGS}", "tags")
    for index, tag in enumerate(written):
        if not (isinstance(tag, str) and 0 < len(tag) <= MAX_TAG):
            raise Misfit(
                ("tags", index), f"a tag must be text of 1 to {MAX_TAG} characters", "setting_invalid"
            )
    return tuple(dict.fromkeys(written))


def _misfit(complaint: str, *at: str) -> Misfit:
    return Misfit(at, f"`{at[-1][:80]}` {complaint}", "setting_invalid")
