"""Keep what is slow to work out from a workspace, for as long as a cheap stamp shows that it still holds."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from trueup.workspace.database import Workspace

Value = TypeVar("Value")

# By engine: a daemon's passes and its requests each have a `Workspace` around the same one.
_kept: WeakKeyDictionary[object, dict[Hashable, tuple[object, Any]]] = WeakKeyDictionary()


def remembered(workspace: Workspace, key: Hashable, stamp: object, work_out: Callable[[], Value]) -> Value:
    """One value is kept for each key, and every caller shares it: change nothing in it.

    Read the stamp first. A change that comes in between then costs a second working out, not a stale value.
    """
    kept = _kept.setdefault(workspace.engine, {})
    entry = kept.get(key)
    if entry is None or entry[0] != stamp:
        entry = kept[key] = stamp, work_out()
    value: Value = entry[1]
    return value


def was_asked_for(workspace: Workspace, key: Hashable) -> bool:
    return key in _kept.get(workspace.engine, ())
