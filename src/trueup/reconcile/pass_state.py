"""What the workspace says about a source before any file is looked at."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version

from msgspec import json, structs

from trueup.errors import CannotRun
from trueup.planning.holds import StoredHold
from trueup.planning.kinds.connection import Makers
from trueup.reconcile.checkpoint import Checkpoint, decode_checkpoint
from trueup.reconcile.job import Job
from trueup.sources.checkouts import is_checkout_of
from trueup.suites.connections import types_by_id
from trueup.workspace import audit, deferrals, migrating, resources, sources
from trueup.workspace.connections import connection_makers
from trueup.workspace.database import Db, Stale
from trueup.workspace.holds import load_holds
from trueup.workspace.resources import Mark
from trueup.workspace.sources import SourceRow, Suspension
from trueup.workspace.teams import teams_of_source


class WrongEnv(CannotRun):
    """The job names a source that feeds another env. That source has not failed, so nothing is recorded."""


@dataclass(frozen=True)
class PassState:
    job: Job
    row: SourceRow
    checkpoint: Checkpoint  # as the last pass left it
    holds: Sequence[StoredHold]
    marks: Sequence[Mark]
    outdated_deferrals: Sequence[tuple[str, str]]  # paths and ids of what a later env has written since
    paused: str | None  # why nothing may be written
    suspensions: Mapping[str, Suspension]  # by suite id
    rolled_back_by: str | None
    rollback_pending: bool
    has_moved: bool  # since the last pass, to another URL or path
    settings: str  # these three are what `Checkpoint` remembers under the same names
    conditions: str
    seen_seq: int
    connections: Makers

    @property
    def has_new_types(self) -> bool:
        """Whether a connection that the last pass knew has since changed or gone."""
        return not self.checkpoint.connections.items() <= types_by_id(self.connections).items()

    @property
    def has_new_teams(self) -> bool:
        """Whether the stored resources may have other teams than this pass gives them."""
        return self.checkpoint.teams != self.job.policy.teams

    @property
    def number(self) -> int:
        """Of this pass: the generation that it will give its source."""
        return self.row.generation + 1

    @property
    def relocated(self) -> bool:
        return self.has_moved or self.checkpoint.relocated

    @property
    def is_quiet(self) -> bool:
        """Whether only a change in the source could give this pass anything to do.

        Every change to the workspace is an audit event, so what is unsettled stays so until there is one.
        A preview says more of what is unsettled than a checkpoint keeps.
        """
        last = self.checkpoint
        same = (self.settings, self.conditions) == (last.settings, last.conditions) and not self.has_new_types
        is_known = self.seen_seq == last.seen_seq and not self.job.previews
        return (
            same and not (self.marks or self.outdated_deferrals) and (is_known or not last.unsettled_paths())
        )


def load_source(db: Db, job: Job) -> SourceRow:
    migrating.stored_revision(db)
    row = sources.find_source(db, job.name) or SourceRow(job.name, job.policy.env, job.source.location)
    if row.generation and row.env != job.policy.env:
        raise WrongEnv(
            f"the source `{job.name}` feeds env `{row.env}`, and that never changes; "
            f"pick another --name for env `{job.policy.env}`"
        )
    return row


def with_daemons_teams(job: Job, row: SourceRow) -> Job:
    """The job with the teams that a daemon stored last, so a pass with older settings cannot undo them."""
    if not row.guards or (teams := teams_of_source(row)) == job.policy.teams:
        return job
    return replace(job, policy=structs.replace(job.policy, teams=teams))


def pinned_revision(job: Job, row: SourceRow) -> str | None:
    """The revision that the source was rolled back to. A plan of another ref or of a checkout ignores it."""
    is_about_another = job.revision or (job.dry_run and job.source.location != row.location)
    return None if is_about_another else row.pinned_revision


def load_state(db: Db, job: Job, row: SourceRow) -> PassState:
    """Raises `Stale` if the source has moved on since `row` was read."""
    if load_source(db, job).generation != row.generation:
        raise Stale(f"another pass of the source `{job.name}` finished first")
    active = sources.active_suspensions(db)
    suspensions = _of_suites(active)
    paused = _why_paused(job, None if job.rollback_by else active.get(("source", job.name)))
    rolled_back_by = job.rollback_by or (row.pinned_by if pinned_revision(job, row) else None)
    if job.dry_run and row.pinned_revision and not rolled_back_by:
        paused = paused or f"{row.pinned_by} rolled the source back to {row.pinned_revision[:10]}"
    rollback_pending = bool(job.rollback_by or (rolled_back_by and row.rollback_pending))
    return PassState(
        job=job,
        row=row,
        checkpoint=decode_checkpoint(row.checkpoint),
        holds=load_holds(db, job.name),
        marks=resources.marks_for(db, job.name),
        outdated_deferrals=deferrals.outdated(db, job.name),
        paused=paused,
        suspensions=suspensions,
        rolled_back_by=rolled_back_by,
        rollback_pending=rollback_pending,
        has_moved=_has_moved(job, row),
        settings=digest(_release(), job.policy, job.source.location),
        conditions=digest(None if job.dry_run else paused, sorted(suspensions), rollback_pending),
        seen_seq=audit.last_seq(db),
        connections=connection_makers(db),
    )


def after_race(db: Db, state: PassState, raced: Collection[str]) -> PassState:
    """The state, with the new marks on the `raced` resources, and the suites that are suspended now.

    Its `conditions` and `seen_seq` stay as they were, so that the next pass looks again.
    """
    marks = list(dict.fromkeys((*state.marks, *resources.marks_on(db, raced))))
    return replace(state, marks=marks, suspensions=_of_suites(sources.active_suspensions(db)))


def digest(*parts: object) -> str:
    return hashlib.sha256(json.encode(parts)).hexdigest()[:40]


@cache
def _release() -> str:
    return version("trueup")


def _has_moved(job: Job, row: SourceRow) -> bool:
    """Whether the URL or path is new. To plan from a checkout of it is no move, but to sync from one is."""
    if not row.generation or row.location == job.source.location:
        return False
    return not (job.dry_run and is_checkout_of(job.source.location, row.location))


def _of_suites(active: Mapping[tuple[str, str], Suspension]) -> dict[str, Suspension]:
    return {subject: each for (kind, subject), each in active.items() if kind == "suite"}


def _why_paused(job: Job, suspension: Suspension | None) -> str | None:
    if suspension:
        return f"suspended by {suspension.actor}: {suspension.reason}"
    return "the source only observes" if job.policy.mode == "observe" else job.frozen
