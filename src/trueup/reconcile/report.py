"""The one shape in which a pass is told: by `plan`, `sync`, `history` and the API. It never holds a value."""

from collections.abc import Sequence

from msgspec import Struct

from trueup.documents.problems import Problem
from trueup.planning.holds import Hold
from trueup.planning.model import Action, Change, CheckChange


class Summary(Struct):
    create: int = 0
    update: int = 0
    delete: int = 0
    unchanged: int = 0


class Named(Struct):
    kind: str
    name: str
    id: str | None
    path: str | None


class Entry(Named):
    action: Action
    fields: Sequence[str] = ()
    checks: Sequence[CheckChange] = ()
    unmanaged: Sequence[str] = ()
    cause: str | None = None


class Orphan(Named, omit_defaults=True):
    refused_in: str | None = None  # a refused file that it may have moved into


class Handover(Named):
    """A change of owner or file, which is not drift."""

    action: str  # "adopt", "move" or "release"


class Kept(Named):
    """What a rollback leaves as it is."""

    what: list[str]


class Approved(Struct, omit_defaults=True):
    id: str  # of the hold
    by: str
    team: str = ""


class Report(Struct, kw_only=True):
    source: str
    revision: str | None
    dry_run: bool
    changed: bool = False
    summary: Summary
    resources: list[Entry] = []
    orphans: list[Orphan] = []
    held: list[Hold] = []
    problems: list[Problem] = []
    warnings: list[Problem] = []
    ownership: list[Handover] = []
    pending: list[Entry] = []  # drift that was left alone
    paused: str | None = None  # why nothing was written; in a plan, why nothing would be
    approved: list[Approved] = []  # the holds that went through
    rolled_back_by: str | None = None  # in the pass that applies a rollback, and in its preview
    kept: list[Kept] = []
    waivable: list[Problem] = []  # those of `problems` that approving a hold would end

    @property
    def refusals(self) -> list[Problem]:
        return refusals_among(self.problems, self.waivable)

    @property
    def needs_a_person(self) -> bool:
        return bool(self.problems or self.held)


def refusals_among(problems: list[Problem], waivable: list[Problem]) -> list[Problem]:
    """The problems that only a commit can end."""
    waived = set(waivable)
    return [it for it in problems if it not in waived] if waived else problems


def entry_of(change: Change, cause: str, unmanaged: list[str] | None = None) -> Entry:
    about = (change.kind, change.name, change.id or None, change.path, change.action)
    return Entry(*about, change.fields, change.checks, unmanaged or [], cause)
