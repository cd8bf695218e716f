"""What a pass tells its caller."""

from collections import Counter
from collections.abc import Iterator

from trueup.documents.problems import Refused, in_file
from trueup.planning.gates import Gated
from trueup.planning.holds import shown
from trueup.reconcile.changed_files import ChangedFiles
from trueup.reconcile.checkpoint import Checkpoint, decode_checkpoint
from trueup.reconcile.credits import cause_of, source_cause
from trueup.reconcile.job import Job, Result
from trueup.reconcile.pass_state import PassState
from trueup.reconcile.report import Approved, Entry, Handover, Kept, Report, Summary, entry_of
from trueup.reconcile.writes import Writes
from trueup.sources.snapshot import Snapshot
from trueup.workspace.sources import SourceRow


def idle_result(state: PassState) -> Result:
    report = state.checkpoint.report(state.job.name, state.holds, dry_run=state.job.dry_run)
    report.paused = report.paused or state.paused
    return Result("unchanged", report, state.checkpoint)


def refused_result(job: Job, row: SourceRow, snapshot: Snapshot, refusal: Refused) -> Result:
    revision = snapshot.commit.id if snapshot.commit else None
    report = Report(source=job.name, revision=revision, dry_run=job.dry_run, summary=Summary())
    report.problems = refusal.problems
    return Result("failed", report, decode_checkpoint(row.checkpoint))


def result_of(
    state: PassState, changed: ChangedFiles, gated: Gated, writes: Writes, checkpoint: Checkpoint
) -> Result:
    job = state.job
    steps = [step for step in gated.plan.steps if step.drift and not gated.waits(step)]
    entries = list(_entries(state, changed, gated, writes))
    report = checkpoint.report(job.name, gated.holds, dry_run=job.dry_run)
    listed = {(entry.path, entry.name) for entry in entries}
    report.resources = entries + [
        entry for entry in report.resources if (entry.path, entry.name) not in listed
    ]
    report.resources.sort(key=lambda entry: (entry.path or "", entry.kind, entry.name))
    report.changed = bool(entries)
    report.summary = Summary(
        **Counter(str(entry.action) for entry in entries), unchanged=checkpoint.unchanged - len(steps)
    )
    report.ownership = [
        Handover(it.kind, move.name, it.id, move.placement.path or it.path, move.action)
        for move in writes.moves
        if move.action and move.action != "orphan" and (it := move.resource)
    ]
    for step in steps:
        path = step.declaration.path
        report.warnings += changed.reader.add_lines(path, in_file(step.outcome.notices, path))
    report.paused = state.paused or report.paused
    credits = (
        it for change in writes.changes for it in (change.credit, *(change.check_credits or {}).values())
    )
    teams = {hold.id: hold.team for hold in state.holds}
    approvals = sorted(gated.all_approvals, key=str)
    report.approved = [Approved(it.hold, it.by, teams.get(it.hold, "")) for it in approvals if it.hold]
    if state.rollback_pending:
        report.rolled_back_by, report.kept = state.rolled_back_by, list(_kept(gated))

    changes = Counter((entry.kind, str(entry.action), entry.cause or "") for entry in entries)
    return Result(
        "applied" if entries or report.ownership else "unchanged",
        report,
        checkpoint,
        changes,
        len(changed.files),
        sorted({credit.author for credit in credits if credit.author}),
    )


def _entries(state: PassState, changed: ChangedFiles, gated: Gated, writes: Writes) -> Iterator[Entry]:
    yield from (entry_of(change, change.credit.cause) for change in writes.connections)
    unmanaged = {step.id: step.outcome.unmanaged for step in gated.plan.steps if step.outcome.unmanaged}
    for change in writes.changes:
        if change.action == "delete":
            yield entry_of(change, source_cause(state))
        elif change.action != "unchanged":
            yield entry_of(change, cause_of(change.path or "", state, changed), unmanaged.get(change.id))


def _kept(gated: Gated) -> Iterator[Kept]:
    """What a rollback leaves as it is, of the resources whose files it changes. Holds are listed apart."""
    plan = gated.plan
    held = {each.id for hold in shown(gated.holds) for each in hold.lets_through}
    for step in plan.steps:
        declaration, outcome = step.declaration, step.outcome
        unmanaged = [] if step.id in held else outcome.unmanaged
        what = [*outcome.unstated, *(f"`{name}`, which the file does not have" for name in unmanaged)]
        if step.drift and step.id in gated.suspended:
            what = ["all of it, because it is suspended"]
        if what:
            yield Kept(declaration.kind, declaration.name, step.id, declaration.path, what)
    spared = [each for each in plan.deletions if each.resource.id in gated.suspended]
    for it in (each.resource for each in (*plan.orphans, *spared) if each.is_live):
        if it.id not in held:
            yield Kept(
                it.kind, it.name, it.id, it.path, ["all of it, although that revision does not declare it"]
            )
