"""What a pass is asked to do, and what it tells its caller."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Literal

from trueup.planning.policy import Policy
from trueup.planning.steps import Step
from trueup.reconcile.checkpoint import Checkpoint
from trueup.reconcile.reading import Progress, silent
from trueup.reconcile.report import Report
from trueup.sources.snapshot import Source
from trueup.suites.connections import Connection
from trueup.workspace.database import Db

ACTOR = "trueup"  # of what a pass writes


@dataclass(frozen=True)
class Job:
    name: str
    source: Source
    policy: Policy = field(default_factory=Policy)
    dry_run: bool = False
    previews: bool = False  # for a dry run: its report is a `Preview`, if it makes a plan
    show_values: bool = False  # in that preview
    full: bool = False  # plan every document, changed or not
    revision: str | None = None  # instead of the source's ref
    rollback_by: str | None = None  # for a dry run: as if this person had rolled back to `revision`
    requested_by: str | None = None  # the person who runs the pass, if one does
    frozen: str | None = None  # why nothing may be applied just now
    # Entered inside the applying transaction; it raises if this process may no longer write.
    fence: Callable[[Db], AbstractContextManager[object]] = nullcontext
    progress: Progress = silent


@dataclass
class Result:
    outcome: Literal["applied", "unchanged", "failed"]
    report: Report
    checkpoint: Checkpoint
    changes: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # by kind, action and cause
    documents_read: int = 0
    authors: list[str] = field(default_factory=list)  # of the commits that its changes were traced to
    seconds: float = 0
    # Of a preview: what is written once all that is held is approved, and the connections as they will be.
    steps: Sequence[Step] = ()
    connections: Collection[Connection] = ()
