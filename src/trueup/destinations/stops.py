"""What stops a pass stops a round: a suspension, a freeze window, or observe mode.

A source that has lost sight of git stops less: a round may still add what is missing.
"""

from datetime import UTC, datetime

from trueup.config.freeze_windows import why_frozen, window
from trueup.config.guards import decode_guards
from trueup.destinations.job import Job
from trueup.reconcile.lateness import is_overdue
from trueup.workspace import sources
from trueup.workspace.database import Db
from trueup.workspace.destinations import store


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


def why_behind(db: Db) -> dict[str, str]:
    """By source: why git may have moved on without the workspace, as it has after a restore."""
    return {
        row.name: "its source's last pass failed" if row.error else "its source has had no pass for too long"
        for row, _ in sources.outlines(db)
        if row.error or is_overdue(row)
    }
