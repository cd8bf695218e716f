"""How a run goes from one state to the next. The caller holds the lock on its suite."""

import secrets
from collections import Counter

from msgspec import Struct

from trueup import clock
from trueup.planning.identity import Resource
from trueup.runs.model import Outcome, Task
from trueup.services import results, tasks
from trueup.services.outcomes import failure_of
from trueup.suites.model import Suite
from trueup.suites.results import BANDS
from trueup.workspace.database import Db
from trueup.workspace.ids import new_ids
from trueup.workspace.runs import baselines, history, queue
from trueup.workspace.runs.history import Ending, StoredRun, Trigger
from trueup.workspace.runs.queue import Entry
from trueup.workspace.writer import Writer

MOST_LAPSES = 3  # a suite that takes its worker down must not do so for ever


class Claim(Struct):
    """A run, for as long as its lease is renewed."""

    run_id: str
    holder: str
    task: Task
    unowned: list[str] = []  # ids of the checks that are switched off in `task` only


def new_run(db: Db, suite_id: str, trigger: Trigger, by: str | None, now: str) -> StoredRun:
    run = StoredRun(next(new_ids()), suite_id, "queued", trigger, by, now)
    history.add(db, run)
    return run


def enqueue(db: Db, run: StoredRun, suite: Suite) -> None:
    run.status, run.started_at, run.claimed = "queued", None, None
    history.save(db, run)
    queue.add(db, [Entry(run.suite_id, "request", run.id, suite.header.connection_id, run.created_at)])


def lease(db: Db, run: StoredRun, suite: Suite, now: str, seconds: float) -> str:
    """Returns the secret that its holder goes by."""
    run.status, run.started_at, run.claimed = "running", now, tasks.digest_of(suite)
    history.save(db, run)
    holder, until = secrets.token_hex(16), clock.later(now, seconds)
    queue.add(db, [Entry(run.suite_id, "lease", run.id, suite.header.connection_id, until, holder=holder)])
    return holder


def make_free(writer: Writer, resource: Resource, suite: Suite, now: str) -> bool:
    """Whether no run of the suite is under way. One whose lease has lapsed goes back to the queue."""
    db = writer.db
    if not (held := next((it for it in queue.entries_of(db, resource.id) if it.reason == "lease"), None)):
        return True
    if not queue.end_lease(db, resource.id, held.holder, lapsed_by=now):
        return False
    if (run := history.find(db, held.run_id)) and run.status == "running":
        run.lapses += 1
        if run.lapses < MOST_LAPSES:
            give_back(writer, run, suite, "the command that ran it has ended")
        else:
            why = f"{MOST_LAPSES} workers in a row died or lost touch while they ran it"
            conclude(writer, run, resource, suite, failure_of(suite.checks, why))
    return True


def give_back(writer: Writer, run: StoredRun, suite: Suite, why: str) -> None:
    """For another try. What `trueup check` began is not a worker's to finish."""
    if run.trigger == "command":
        end(writer, run, "failed", why)
    else:
        enqueue(writer.db, run, suite)


def conclude(writer: Writer, run: StoredRun, resource: Resource, suite: Suite, outcome: Outcome) -> None:
    run.counts = Counter(check.status for check in outcome.checks)
    run.batch_id = results.record(
        writer, resource.id, suite, outcome.checks, resource.revision, run.id, outcome.seconds
    )
    baselines.store(writer.db, resource.id, suite, outcome.baselines)
    has_judged = any(check.status in BANDS for check in outcome.checks)
    failure = outcome.failure or (None if has_judged else history.NOTHING_JUDGED)
    end(writer, run, "failed" if failure else "succeeded", failure, outcome.seconds)


def end(writer: Writer, run: StoredRun, status: Ending, why: str | None = None, seconds: float = 0) -> None:
    run.status, run.finished_at, run.failure_reason, run.claimed = status, writer.now, why, None
    history.save(writer.db, run)
    writer.at_the_end(lambda: history.count(writer.db, status, seconds))
