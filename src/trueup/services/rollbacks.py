"""Roll a source back to an earlier revision, or see first what that would do."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import json

from trueup.config.settings import SourceSettings
from trueup.errors import CannotRun
from trueup.planning.policy import Policy
from trueup.reconcile.checkpoint import decode_checkpoint
from trueup.reconcile.job import Job
from trueup.reconcile.preview import Preview
from trueup.services.errors import Conflict, NotFound
from trueup.services.passes import job_for, preview
from trueup.services.session import Session, command
from trueup.services.sources import announce, existing, to_steer
from trueup.services.suspensions import refuse_to_end
from trueup.sources.address import split_location
from trueup.sources.opening import SourceAddress, commit_named
from trueup.sources.snapshot import Commit
from trueup.workspace import sources
from trueup.workspace.sources import SourceRow


@command
def rollback(
    session: Session, *, name: str | None, revision: str, force: bool = False, seen: str | None = None
) -> str:
    """Have every pass read `revision` instead of the source's ref, until `resume`. Returns what it pinned.

    It ends the source's suspension, and in manual mode approves its own plan. With `force` the revision is
    not looked up first. `seen` is as for `resume`.
    """
    row, revision = _rollback_target(session, name, revision, force=force)
    with session.workspace.writing() as db:
        pinned = {"pinned_revision": revision, "pinned_by": session.caller.name, "rollback_pending": True}
        sources.interrupt_passes(db, existing(db, row.name).name)
        refuse_to_end(session, db, row.name, seen)
        sources.update_source(db, row.name, **pinned)
        was_suspended = ("source", row.name) in sources.active_suspensions(db)
        sources.lift_suspension(db, "source", row.name)
        announce(session, db, row.name, "source.rollback", revision=revision, ends_suspension=was_suspended)
    return revision


@command
def plan_rollback(session: Session, *, name: str | None, revision: str) -> Preview:
    """What `rollback` would change, and what it would leave."""
    row, revision = _rollback_target(session, name, revision, force=False)
    with _reading(session, row) as job:
        return preview(session.workspace, replace(job, revision=revision, rollback_by=session.caller.name))


def changes_in(plan: Preview) -> dict[str, tuple[int, int]]:
    """By action: how many a rollback would make in all, and how many of those would have to wait."""
    waiting = Counter(str(entry.action) for entry in plan.pending if plan.paused and not plan.held)
    counts = {}
    for action in ("create", "update", "delete"):
        in_all = getattr(plan.once_approved, action) + waiting[action]
        counts[action] = in_all, in_all - getattr(plan.summary, action)
    return counts


def _rollback_target(
    session: Session, name: str | None, revision: str, *, force: bool
) -> tuple[SourceRow, str]:
    with session.workspace.reading() as db:
        row = to_steer(session, db, name)
        past = sources.past_passes(db, row.name, sources.PASSES_KEPT)
    if row.last_success_at and decode_checkpoint(row.checkpoint).commit is None:
        raise Conflict("source_has_no_commits", f"`{row.name}` is a folder, which has no earlier revisions")
    applied = {json.decode(each.commit, type=Commit).id for _, each in past if each.commit}
    matches = [commit for commit in applied if len(revision) >= 7 and commit.startswith(revision.lower())]
    if len(matches) == 1:
        return row, matches[0]
    if force and revision.isprintable() and revision.strip():
        return row, revision
    try:
        with _reading(session, row) as job:
            return row, commit_named(job.source, revision)
    except CannotRun as error:
        raise NotFound("revision_not_found", f"nothing was rolled back: {error}") from None


@contextmanager
def _reading(session: Session, row: SourceRow) -> Iterator[Job]:
    """The source as its daemon reads it. With none at hand: as this user can, with its last settings."""
    with session.daemons_job(row.name) as job:
        if job:
            yield job
            return
    place, path = split_location(row.location)
    policy = decode_checkpoint(row.checkpoint).policy or Policy(env=row.env)
    settings = SourceSettings(row.name, SourceAddress(place, ref="HEAD", path=path), policy)
    with TemporaryDirectory(prefix="trueup-") as cache:
        try:
            yield job_for(session.workspace, settings, Path(cache))
        except CannotRun as error:
            way_out = "if only the daemon can reach the repository, ask it with --url, or add --force"
            raise CannotRun(f"{error}; {way_out}") from None
