"""What the workspace says about a source before any file is looked at."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from msgspec import json

from trueup.reconcile.job import Job
from trueup.reconcile.standing import Standing
from trueup.workspace import audit, resources, sources
from trueup.workspace.database import Db
from trueup.workspace.resources import Mark
from trueup.workspace.sources import SourceRow, Suspension


@dataclass(frozen=True)
class Circumstances:
    number: int  # of this pass
    before: Standing
    marks: list[Mark]
    paused: str | None
    suspensions: Mapping[str, Suspension]  # by suite id
    relocated: bool
    settings: str  # these three are what `Standing` remembers under the same names
    conditions: str
    seen_seq: int

    @property
    def is_quiet(self) -> bool:
        """Whether only a change in the source could give this pass anything to do.

        Every change to the workspace is an audit event, so what is unsettled stays so until there is one.
        """
        before = self.before
        same = (self.settings, self.conditions) == (before.settings, before.conditions)
        return same and not self.marks and (self.seen_seq == before.seen_seq or not before.unsettled_paths())


def circumstances(db: Db, job: Job, row: SourceRow, before: Standing) -> Circumstances:
    active = sources.active_suspensions(db)
    suspensions = {subject: each for (kind, subject), each in active.items() if kind == "suite"}
    paused = _why_paused(job, active.get(("source", job.name)))
    return Circumstances(
        number=row.generation + 1,
        before=before,
        marks=resources.marks_for(db, job.name),
        paused=paused,
        suspensions=suspensions,
        relocated=before.relocated or (row.generation > 0 and row.location != job.source.location),
        settings=digest(_release(), job.policy, job.source.location),
        conditions=digest(paused, sorted(suspensions)),
        seen_seq=audit.last_seq(db),
    )


def digest(*parts: object) -> str:
    return hashlib.sha256(json.encode(parts)).hexdigest()[:40]


@cache
def _release() -> str:
    return version("trueup")


def _why_paused(job: Job, suspension: Suspension | None) -> str | None:
    if job.dry_run:
        return None
    if suspension:
        return f"suspended by {suspension.actor}: {suspension.reason}"
    return "the source only observes" if job.policy.mode == "observe" else job.frozen
