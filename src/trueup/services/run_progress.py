"""What has become of a run, and why one that waits is not taken."""

from typing import Literal

from msgspec import Struct

from trueup.suites.access import allows
from trueup.suites.results import STATUSES, Status, worst
from trueup.workspace.database import Db
from trueup.workspace.runs import queue
from trueup.workspace.runs.history import NOTHING_JUDGED, StoredRun
from trueup.workspace.suite_listing import Listed

Obstacle = Literal["no_worker", "unowned", "earlier_run"]


class Progress(Struct):
    run: StoredRun
    state: str
    obstacle: Obstacle | None = None
    worker_seen_at: str | None = None  # of one that would take it


def why_it_cannot_run(suite: Listed) -> Literal["no_target", "no_access"] | None:
    """What `runs.request` would refuse, for a page to say instead of offering it."""
    if not suite.target:
        return "no_target"
    return None if allows(suite.my_permission or "view", "edit") else "no_access"


def _outcome_of(run: StoredRun) -> str:
    """In a suite's words: `fail` is bad data, and `error` a run that could not be made."""
    found: list[Status] = [status for status in STATUSES if run.counts.get(status)]
    if run.status == "failed":
        return "not_run" if run.failure_reason == NOTHING_JUDGED and "error" not in found else "error"
    return worst(found) if run.status == "succeeded" else run.status


def progress_of(db: Db, suite: Listed, run: StoredRun, now: str) -> Progress:
    """A run whose lease has lapsed is `interrupted`: nobody is making it, whatever its row says."""
    if run.finished_at:
        return Progress(run, _outcome_of(run))
    entries = queue.entries_of(db, suite.id)
    under_way = [entry.run_id for entry in entries if entry.reason == "lease" and entry.due_at > now]
    if run.id in under_way:
        return Progress(run, "running")
    state = "queued" if run.status == "queued" else "interrupted"
    if run.trigger == "command":  # not a worker's to finish
        return Progress(run, state)
    if under_way:
        return Progress(run, state, "earlier_run")
    if not (offered := queue.offers_for(db, suite.connection_id, now)):
        return Progress(run, state, "no_worker")
    seen_at = max((at for offer, at in offered if suite.source or offer.unowned), default=None)
    return Progress(run, state, None if seen_at else "unowned", seen_at)
