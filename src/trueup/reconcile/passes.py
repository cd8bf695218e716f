"""One pass over one source, from top to bottom."""

import contextlib
import time
from functools import partial

from trueup.documents.problems import Refused
from trueup.errors import CannotRun
from trueup.planning.gates import gate
from trueup.planning.plan import plan_changes, replan
from trueup.planning.trades import with_trades
from trueup.reconcile import history
from trueup.reconcile.changed_files import read_changed
from trueup.reconcile.inputs import gate_input, lookups, plan_input
from trueup.reconcile.job import Job, Result
from trueup.reconcile.offers import read_offer, take_up
from trueup.reconcile.pass_state import (
    WrongEnv,
    after_race,
    load_source,
    load_state,
    pinned_revision,
    with_daemons_teams,
)
from trueup.reconcile.preview import preview_of, steps_once_approved
from trueup.reconcile.results import idle_result, refused_result, result_of
from trueup.reconcile.statuses import next_checkpoint
from trueup.reconcile.writes import writes_of
from trueup.reconcile.writing import lock, write
from trueup.sources.snapshot import Snapshot, SourceChanged
from trueup.workspace.database import Stale, Workspace
from trueup.workspace.sources import SourceRow

_ATTEMPTS = 8


def reconcile(workspace: Workspace, job: Job) -> Result:
    """Raises `CannotRun`, having changed nothing but the source's status."""
    started = time.perf_counter()
    try:
        result = _until_not_stale(workspace, job, started)
    except CannotRun as error:
        if not job.dry_run and not isinstance(error, WrongEnv):
            with contextlib.suppress(CannotRun):  # the database may be what failed
                history.record_failure(workspace, job, str(error), started)
        raise
    result.seconds = time.perf_counter() - started
    return result


def _until_not_stale(workspace: Workspace, job: Job, started: float) -> Result:
    """Another pass, or a person who steers the source, makes a whole pass stale. An edit does not."""
    for _ in range(_ATTEMPTS - 1):
        with contextlib.suppress(Stale, SourceChanged):
            return _attempt(workspace, job, started)
    return _attempt(workspace, job, started)


def _attempt(workspace: Workspace, job: Job, started: float) -> Result:
    # The row is read before the fetch: whoever applies a newer commit meanwhile makes this pass stale.
    with workspace.reading() as db:
        row = load_source(db, job)
    job = with_daemons_teams(job, row)
    job.progress("Fetching", 0, 0)
    with job.source.snapshot(job.revision or pinned_revision(job, row)) as snapshot:
        try:
            return _pass(workspace, job, row, snapshot, started)
        except Refused as refusal:  # of the source as a whole, as when its manifest is broken
            result = refused_result(job, row, snapshot, refusal)
            if not job.dry_run:
                history.record_refusal(workspace, job, result, snapshot, started)
            return result


def _pass(workspace: Workspace, job: Job, row: SourceRow, snapshot: Snapshot, started: float) -> Result:
    with workspace.reading() as db:
        state = load_state(db, job, row)
        if changed := read_changed(db, snapshot, state):
            job.progress("Planning", 0, 0)
            stored = lookups(db, state, changed)
            asked = plan_changes(plan_input(db, state, changed), stored)
            offering: list[SourceRow] = []
            plan = with_trades(asked, partial(read_offer, db, offering), stored)
            gated = gate(plan, gate_input(db, state, changed), stored)
            writes = writes_of(db, state, changed, gated)
            if job.dry_run:
                result = result_of(state, changed, gated, writes, next_checkpoint(state, changed, gated))
                if job.previews:
                    result.report = preview_of(
                        result.report, plan, gated, stored, show_values=job.show_values
                    )
                    result.steps = steps_once_approved(result.report, plan, gated)
                    result.connections = changed.reader.connections.values()
                return result

    if changed is None:
        result = idle_result(state)
        if not job.dry_run:
            job.progress("Applying", 0, 0)
            history.record_idle(workspace, state, result, started)
        return result

    job.progress("Applying", 0, 0)
    with workspace.writing() as db, job.fence(db):
        if plan is not asked:
            take_up(db, offering)
        # What is locked cannot be raced for again, so this ends however busy an editor is.
        while raced := lock(db, state, gated, writes):
            state, stored = after_race(db, state, raced), lookups(db, state, changed)
            plan = replan(plan, raced, stored)
            gated = gate(plan, gate_input(db, state, changed), stored)
            writes = writes_of(db, state, changed, gated)
        return write(db, state, changed, gated, writes, started)
