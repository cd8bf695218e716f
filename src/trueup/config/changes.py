"""What differs between two settings. It gives names and never values, so it may be logged and stored."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

from msgspec import Struct, structs

from trueup.config.settings import Settings
from trueup.errors import CannotRun, redacted

_FIXED_AT_START = ("database", "listen", "state_dir")
_GROUPS = ("address", "policy", "server")  # these are ours: the file has their keys beside the others


def without_a_restart(running: Settings, wanted: Settings) -> tuple[Settings, list[str]]:
    """As much of `wanted` as a running daemon can take up, and the keys that it cannot."""
    if redacted(running.database) != redacted(wanted.database):
        # Its sources and sinks are meant for another workspace, so none of them may act on this one.
        key = "state_dir" if running.state_dir != wanted.state_dir else "database"
        raise CannotRun(f"`{key}` names another workspace, which needs a restart")
    fixed = [key for key in _FIXED_AT_START if getattr(running, key) != getattr(wanted, key)]
    return replace(wanted, **{key: getattr(running, key) for key in fixed}), fixed


def changes(old: Settings, new: Settings) -> list[str]:
    """Such as `sources.payments added` and `teams.risk changed (approvers)`."""
    found = []
    for key in (each.name for each in fields(Settings)):
        if (before := _as_written(old, key)) != (after := _as_written(new, key)):
            found += list(_of_entries(key, _by_name(before), _by_name(after))) or [f"{key} changed"]
    return found


def _as_written(settings: Settings, key: str) -> object:
    """A setting as the file has it: without the copy of the teams that each source is given."""
    if key != "sources":
        return getattr(settings, key)
    return tuple(replace(it, policy=structs.replace(it.policy, teams=())) for it in settings.sources)


def _by_name(value: object) -> dict[str, Any]:
    return {it.name: it for it in value if hasattr(it, "name")} if isinstance(value, tuple) else {}


def _of_entries(key: str, before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    for name, entry in after.items():
        if name not in before:
            yield f"{key}.{name} added"
        elif entry != before[name]:
            was = _values(before[name])
            differing = (field for field, value in _values(entry).items() if value != was[field])
            yield f"{key}.{name} changed ({', '.join(differing)})"
    yield from (f"{key}.{name} removed" for name in before if name not in after)


def _values(entry: Any) -> dict[str, Any]:
    values = structs.asdict(entry) if isinstance(entry, Struct) else vars(entry).copy()
    for group in _GROUPS:
        if group in values:
            values |= _values(values.pop(group))
    return values
