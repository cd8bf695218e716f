"""One pass over one source."""

import contextlib
import time
from collections import Counter

from msgspec import json, structs

from trueup import clock
from trueup.documents.problems import Refused
from trueup.errors import CannotRun
from trueup.reconcile.applying import ACTOR, apply, record_success
from trueup.reconcile.circumstances import circumstances
from trueup.reconcile.job import Job, Result
from trueup.reconcile.preparing import Prepared, prepare
from trueup.reconcile.report import Report, Summary
from trueup.reconcile.standing import Standing, decode_standing
from trueup.sources.snapshot import SourceChanged
from trueup.workspace import migrating, sources
from trueup.workspace.database import Db, Stale, Workspace
from trueup.workspace.sources import PassRow, SourceRow
from trueup.workspace.writer import Origin, Writer

_ATTEMPTS = 8
_RESOURCES_KEPT_IN_HISTORY = 500  # the audit log has them all


class WrongEnv(CannotRun):
    """Not the source's failure: this is another source under its name."""


def reconcile(workspace: Workspace, job: Job) -> Result:
    """Raises `CannotRun`, having changed nothing but the source's status."""
    started = time.perf_counter()
    try:
        result = _until_not_stale(workspace, job, started)
    except CannotRun as error:
        if not job.dry_run and not isinstance(error, WrongEnv):
            with contextlib.suppress(CannotRun):  # the database may be what failed
                _record_failure(workspace, job, str(error), _failed(job, None).report, started)
        raise
    result.seconds = time.perf_counter() - started
    return result


def _until_not_stale(workspace: Workspace, job: Job, started: float) -> Result:
    for _ in range(_ATTEMPTS - 1):
        with contextlib.suppress(Stale, SourceChanged):
            return _attempt(workspace, job, started)
    return _attempt(workspace, job, started)


def _attempt(workspace: Workspace, job: Job, started: float) -> Result:
    # The row is read before the fetch: whoever applies a newer commit meanwhile makes this pass stale.
    with workspace.reading() as db:
        row = _source_row(db, job)
    before = decode_standing(row.standing)
    job.progress("Fetching", 0, 0)
    with job.source.snapshot(job.revision or row.pinned_revision) as snapshot:
        try:
            with workspace.reading() as db:
                if _source_row(db, job).generation != row.generation:
                    raise Stale(f"another pass of the source `{job.name}` finished first")
                prepared = prepare(db, job, snapshot, circumstances(db, job, row, before))
        except Refused as refusal:
            result = _failed(job, snapshot.commit.id if snapshot.commit else None, refusal, before)
            if not job.dry_run:
                _record_failure(workspace, job, str(refusal.problems[0]), result.report, started)
            return result

    if job.dry_run:
        return _result(job, before, prepared)
    job.progress("Applying", 0, 0)
    with workspace.writing() as db, job.fence(db):
        if prepared is None:
            record_success(db, job)
            return _result(job, before, None)
        eventful = apply(db, job, row, before, prepared)
        result = _result(job, before, prepared)
        if eventful:
            _record(db, result.outcome, result.report, started, result.standing)
        return result


def _source_row(db: Db, job: Job) -> SourceRow:
    migrating.stored_revision(db)
    row = sources.find_source(db, job.name) or SourceRow(job.name, job.policy.env, job.source.location)
    if row.generation and row.env != job.policy.env:
        raise WrongEnv(
            f"the source `{job.name}` feeds env `{row.env}`, and that never changes; "
            f"pick another --name for env `{job.policy.env}`"
        )
    return row


def _result(job: Job, before: Standing, prepared: Prepared | None) -> Result:
    if prepared is None:
        return Result("unchanged", before.report(job.name, dry_run=job.dry_run), before)
    decision = prepared.decision
    report = decision.standing.report(job.name, dry_run=job.dry_run)
    entries = [entry for entry, _ in decision.entries]
    changed = {(entry.path, entry.name) for entry in entries}
    report.resources = entries + [
        entry for entry in report.resources if (entry.path, entry.name) not in changed
    ]
    report.resources.sort(key=lambda entry: (entry.path or "", entry.kind, entry.name))
    report.changed = bool(entries)
    report.summary = Summary(
        **{**Counter(entry.action for entry in entries), "unchanged": decision.unchanged}
    )
    report.ownership = decision.handovers
    report.warnings += decision.notices
    changes = Counter((entry.kind, str(entry.action), entry.cause or "") for entry in entries)
    applied = entries or decision.handovers
    return Result(
        "applied" if applied else "unchanged", report, decision.standing, changes, len(prepared.judged.files)
    )


def _failed(
    job: Job, revision: str | None, refusal: Refused | None = None, before: Standing | None = None
) -> Result:
    report = Report(source=job.name, revision=revision, dry_run=job.dry_run, summary=Summary())
    report.problems = refusal.problems if refusal else []
    return Result("failed", report, before or Standing())


def _record_failure(workspace: Workspace, job: Job, error: str, report: Report, started: float) -> None:
    with workspace.writing() as db, job.fence(db):
        row = _source_row(db, job)
        sources.claim_source(db, row)
        sources.update_source(db, job.name, last_attempt_at=clock.now(), error=error)
        _record(db, "failed", report, started, error=error)
        if report.problems and error != row.error:
            writer = Writer(db, Origin(ACTOR, job.name, report.revision))
            codes = sorted({problem.code for problem in report.problems})
            writer.event("document.refuse", cause="commit", path=report.problems[0].path, codes=codes)
            writer.finish()


def _record(
    db: Db,
    outcome: str,
    report: Report,
    started: float,
    standing: Standing | None = None,
    error: str | None = None,
) -> None:
    lists = ("resources", "orphans", "problems", "warnings", "ownership", "pending")
    report = structs.replace(
        report, **{name: getattr(report, name)[:_RESOURCES_KEPT_IN_HISTORY] for name in lists}
    )
    report.held = [
        structs.replace(hold, resources=hold.resources[:_RESOURCES_KEPT_IN_HISTORY]) for hold in report.held
    ]
    commit = json.encode(standing.commit).decode() if standing and standing.commit else None
    seconds = time.perf_counter() - started
    sources.record_pass(
        db,
        PassRow(report.source, outcome, clock.now(), seconds, 1, error, commit, json.encode(report).decode()),
    )
