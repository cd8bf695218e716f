"""What stops a pass stops a round: a suspension, a freeze window, or observe mode.

A source that has lost sight of git stops less: a round may still add what is missing.
"""

from datetime import UTC, datetime

from trueup import clock
from trueup.config.freeze_windows import why_frozen, window
from trueup.config.guards import decode_guards
from trueup.destinations.job import Job
from trueup.reconcile.lateness import is_overdue
from trueup.workspace import sources
from trueup.workspace.database import Db
from trueup.workspace.destinations import store

_FRESH_SECONDS = 3600


def why_stopped(db: Db, job: Job) -> dict[str, str]:
    """Why nothing of a source, or of a suite, may be written now: by the source's name or the suite's id."""
    if job.settings.mode == "observe":
        return dict.fromkeys(job.settings.sources, "the destination only observes")
    stopped = {}
    for name, encoded in store.guards_of(db, job.settings.sources).items():
        guards = decode_guards(encoded) if encoded else None
        windows = [window(*each) for each in guards.freeze_windows] if guards else []
        if frozen := why_frozen([*windows, *job.freeze_windows.get(name, ())], datetime.now(UTC)):
            stopped[name] = frozen
        if name in job.observed or (guards and guards.policy.mode == "observe"):
            stopped[name] = "the source only observes"
    for (_, subject), suspension in sources.active_suspensions(db).items():
        stopped[subject] = f"suspended by {suspension.actor}: {suspension.reason}"
    return stopped


def why_behind(db: Db, *, for_a_deletion: bool = False) -> dict[str, str]:
    """By source: why git may have moved on without the workspace, as it has after a restore.

    A source that no daemon has is never late. But a deletion cannot be undone, so it needs a recent pass.
    """
    behind, recently = {}, clock.now(plus_seconds=-_FRESH_SECONDS)
    for row, _ in sources.outlines(db):
        if row.error:
            behind[row.name] = "its source's last pass failed"
        elif is_overdue(row):
            behind[row.name] = "its source has had no pass for too long"
        elif for_a_deletion and not row.guards and (row.last_success_at or "") < recently:
            behind[row.name] = "a deletion needs a pass within the last hour, so run `trueup sync` first"
    return behind
