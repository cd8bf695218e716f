"""What keeps a source from being in sync, and when its last pass no longer vouches for its resources."""

from collections.abc import Mapping

from trueup.reconcile.lateness import is_overdue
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
