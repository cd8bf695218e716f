"""When a source has gone without a pass for too long for its last one to count."""

from trueup import clock
from trueup.config.guards import decode_guards
from trueup.workspace.sources import SourceRow

_LONGEST_INTERVAL = 3600  # a daemon makes a pass each hour, whatever its settings
_SECONDS_FOR_A_PASS = 300


def is_overdue(row: SourceRow) -> bool:
    """Only a daemon promises another pass. A source that `trueup sync` alone feeds is never late."""
    if not (row.guards and row.last_attempt_at):
        return False
    interval = min(decode_guards(row.guards).interval or _LONGEST_INTERVAL, _LONGEST_INTERVAL)
    return row.last_attempt_at < clock.now(plus_seconds=-3 * interval - _SECONDS_FOR_A_PASS)
