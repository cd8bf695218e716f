"""Record how a pass ended: in the source's status always, and in its history if it is worth telling."""

import time
from collections.abc import Sequence

from msgspec import Struct, json, structs

from trueup import clock
from trueup.planning.manifest import MANIFEST_PATH
from trueup.planning.model import Credit
from trueup.planning.teams import team_field, team_of
from trueup.reconcile.blame import last_edit
from trueup.reconcile.job import ACTOR, Job, Result
from trueup.reconcile.pass_state import PassState, load_source
from trueup.reconcile.report import Report, Summary
from trueup.reconcile.troubles import EVERY_TEAM, Troubles, troubles_of
from trueup.sources.snapshot import Commit, Snapshot
from trueup.workspace import sources
from trueup.workspace.database import Db, Workspace
from trueup.workspace.holds import load_holds
from trueup.workspace.sources import PassRow
from trueup.workspace.writer import Origin, Writer

_KEPT_OF_EACH_LIST = 500  # the audit log has them all
_LISTS = ("resources", "orphans", "problems", "waivable", "warnings", "ownership", "pending", "kept")
_LISTS_OF_A_HOLD = ("resources", "follows")


def may_be_cut(recorded: Report) -> bool:
    """Whether a list in a stored report is as long as is kept, and so may have been longer."""
    lists = [getattr(recorded, name) for name in _LISTS]
    lists += [getattr(hold, name) for hold in recorded.held for name in _LISTS_OF_A_HOLD]
    return any(len(each) == _KEPT_OF_EACH_LIST for each in lists)


class _Ending(Struct):
    """As much of a recorded report as tells how its pass ended."""

    revision: str | None = None
    troubles: Troubles | None = None


def troubles_after(db: Db, source: str, revision: str, time: str) -> Troubles | None:
    """The troubles after the pass that wrote events at `time`. None if history no longer has that pass."""
    ending = json.decode(sources.first_report_since(db, source, time) or "{}", type=_Ending)
    return ending.troubles if ending.revision == revision else None


def record_success(db: Db, state: PassState, result: Result, started: float, *, eventful: bool) -> None:
    """A recovery, a mended file or a hold that git took back is history too, although no resource changes."""
    job, now = state.job, clock.now()
    has_recovered = sources.record_success(db, job.name, job.source.location, now)
    is_news = result.checkpoint is not state.checkpoint and (
        state.rollback_pending
        or _loose_ends(result.report) != _loose_ends(state.checkpoint.report(job.name, state.holds))
    )
    if eventful or has_recovered or is_news:
        commit, troubles = result.checkpoint.commit, troubles_of(result.checkpoint, load_holds(db, job.name))
        _record(db, result.outcome, result.report, started, commit, result.authors, troubles=troubles)


def record_idle(workspace: Workspace, state: PassState, result: Result, started: float) -> None:
    with workspace.writing() as db, state.job.fence(db):
        record_success(db, state, result, started, eventful=False)


def record_failure(workspace: Workspace, job: Job, error: str, started: float) -> None:
    with workspace.writing() as db, job.fence(db):
        report = Report(source=job.name, revision=None, dry_run=False, summary=Summary())
        _record_failure(db, job, error, report, started)


def record_refusal(
    workspace: Workspace, job: Job, result: Result, snapshot: Snapshot, started: float
) -> None:
    report, since = result.report, result.checkpoint.commit
    first = report.problems[0]
    commit = last_edit(snapshot, [first.path], since.id) if since and first.path else None
    credit = Credit("commit", commit.id, commit.author) if commit else Credit("commit")
    team = team_of(job.policy.teams, first.path or MANIFEST_PATH)
    with workspace.writing() as db, job.fence(db):
        if _record_failure(db, job, str(first), report, started, {team: "refused", EVERY_TEAM: "refused"}):
            writer = Writer(db, Origin(ACTOR, job.name, report.revision))
            codes = sorted({problem.code for problem in report.problems})
            writer.event("document.refuse", "", credit, path=first.path, codes=codes, **team_field(team))
            writer.finish()


def _record_failure(
    db: Db, job: Job, error: str, report: Report, started: float, troubles: Troubles | None = None
) -> bool:
    """Returns whether the error is new, or now another team's."""
    row = load_source(db, job)
    sources.claim_source(db, row)
    sources.update_source(db, job.name, last_attempt_at=clock.now(), error=error)
    last = (json.decode(it.report, type=_Ending).troubles for _, it in sources.past_passes(db, job.name, 1))
    is_new = error != row.error or next(last, None) != troubles
    _record(db, "failed", report, started, error=error, troubles=troubles, is_repeat=not is_new)
    return is_new


def _loose_ends(report: Report) -> tuple[object, ...]:
    """What is refused, held, orphaned or pending, in a form that can be compared."""
    return (
        {(problem.path, problem.code) for problem in report.problems},
        {hold.id for hold in report.held},
        {orphan.id for orphan in report.orphans},
        {(entry.path, entry.name) for entry in report.pending},
    )


def _record(
    db: Db,
    outcome: str,
    report: Report,
    started: float,
    commit: Commit | None = None,
    authors: Sequence[str] = (),
    error: str | None = None,
    troubles: Troubles | None = None,
    is_repeat: bool = False,
) -> None:
    report = structs.replace(report, **{name: getattr(report, name)[:_KEPT_OF_EACH_LIST] for name in _LISTS})
    report.held = [
        structs.replace(it, **{name: getattr(it, name)[:_KEPT_OF_EACH_LIST] for name in _LISTS_OF_A_HOLD})
        for it in report.held
    ]
    encoded, seconds = json.encode(commit).decode() if commit else None, time.perf_counter() - started
    more = {"authors": authors[:_KEPT_OF_EACH_LIST], "troubles": troubles}
    told = json.encode(structs.asdict(report) | more).decode()
    row = PassRow(report.source, outcome, clock.now(), seconds, 1, error, encoded, told)
    sources.record_pass(db, row, is_repeat=is_repeat)
