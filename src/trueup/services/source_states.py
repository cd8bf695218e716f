"""What keeps a source from being in sync, and when its last pass no longer vouches for its resources."""

from collections.abc import Mapping

from trueup import clock
from trueup.config.guards import decode_guards
from trueup.workspace.sources import SourceRow

# The most pressing first.
CONDITIONS = (
    "unconfigured",
    "failing",
    "stale",
    "suspended",
    "held",
    "refused",
    "rolled_back",
    "drifted",
    "unverified",
    "new",
)

_LONGEST_INTERVAL = 3600  # a daemon makes a pass each hour, whatever its settings
_SECONDS_FOR_A_PASS = 300


def conditions_among(signs: Mapping[str, object]) -> list[str]:
    return sorted((name for name, sign in signs.items() if sign), key=CONDITIONS.index)


def doubts_of(row: SourceRow) -> dict[str, object]:
    """In these conditions, nobody is comparing the workspace with what git says now."""
    return {
        "unconfigured": row.is_unconfigured,
        "failing": row.error,
        "stale": is_overdue(row),
        "rolled_back": row.pinned_revision,
    }


def doubt_of(row: SourceRow) -> str | None:
    return next((name for name, sign in doubts_of(row).items() if sign), None)


def is_overdue(row: SourceRow) -> bool:
    """Only a daemon promises another pass. A source that `trueup sync` alone feeds is never late."""
    if not (row.guards and row.last_attempt_at):
        return False
    interval = min(decode_guards(row.guards).interval or _LONGEST_INTERVAL, _LONGEST_INTERVAL)
    return row.last_attempt_at < clock.now(plus_seconds=-3 * interval - _SECONDS_FOR_A_PASS)
