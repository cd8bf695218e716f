"""The values that pass between a kind and the planner.

A *document kind* reads one file into declarations. A *resource kind* plans one declaration against what is
stored. They differ because one ODCS file declares a contract and several suites.

Desired state travels encoded (`body`, `state`): a large pass holds all of it at once, and bytes cost a
tenth of the objects that they decode to.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from msgspec import Struct

from trueup.contracts.governance import Governance
from trueup.contracts.schemas.files import ListFolder, no_listing
from trueup.documents.problems import Problem
from trueup.documents.reading import Document
from trueup.planning.manifest import Manifest
from trueup.planning.teams import TeamPaths
from trueup.suites.connections import Connection

Action = Literal["create", "update", "delete", "unchanged"]
HoldCode = Literal[
    "too_much", "relocated", "inherited", "in_use", "lifecycle", "undo", "private", "handover", "manual"
]
# What a declaration says, by check (empty for the resource itself) and field (empty for "it exists").
Fields = Mapping[tuple[str, str], Any]

# The names of the risks that more than their own kind must know.
DELETE = "delete"  # of a whole resource
ADOPT = "adopt"  # of a user's private suite


@dataclass(frozen=True)
class Context:
    """All that reading a file may depend on, besides the file."""

    env: str
    manifest: Manifest
    connections: Mapping[tuple[str, str], Connection]  # by name and env
    # Another file of the source, by its path from the root; None if absent or outside the source. Raises
    # `Refused` if it is there but unreadable. Each call is remembered, so that the document is read
    # again when that file changes, appears or goes.
    read_file: Callable[[str], bytes | None]
    crowded: bool = False  # the source is so large that memory counts for more than time
    list_folder: ListFolder = no_listing  # each call is remembered, as for `read_file`


class Declaration(Struct, frozen=True, gc=False):
    """A resource that a file asks for."""

    kind: str  # the resource kind
    identity: str  # unique within the kind
    name: str
    scope: str  # the connection or group that it writes to
    body: bytes = b""  # the kind's own encoding; empty when the file is refused
    path: str = ""
    line: int | None = 1
    slot: str | None = None  # a new identity in the same slot of the same file keeps the resource's id
    former_names: tuple[str, ...] = ()  # by the manifest's renames
    former_identities: tuple[str, ...] = ()
    connections: tuple[str, ...] = ()  # ids of those that must exist
    checks: int = 0
    stated: str = ""  # what git sets here and can take back, such as "target editors"; see `takebacks.py`
    needs_binding: bool = False  # the manifest has a say in where it lands
    cumulative: bool = False  # each state of its file adds to the resource, so a skipped commit counts
    subjects: tuple[str, ...] = ()  # that it claims, besides the one that its identity gives it


class Doubt(Struct, frozen=True):
    """A part of a file that was not understood. It refuses the file only if a check would be lost to it."""

    problem: Problem
    slot: str | None = None  # of the declaration that it lies in; None if it may concern any
    checks: tuple[str, ...] = ("",)  # how the names of the checks that it may stand for begin


class Reading(Struct):
    """What one file says. With `problems`, it still declares whatever identities could be made out."""

    declarations: list[Declaration] = []
    problems: list[Problem] = []
    warnings: list[Problem] = []
    doubts: list[Doubt] = []
    envs: tuple[str, ...] = ()  # those that it has something special for
    variables: tuple[str, ...] = ()  # that it or its templates read


class CheckChange(Struct, frozen=True, gc=False):
    name: str
    action: Action
    fields: tuple[str, ...] = ()


class Credit(Struct, frozen=True, gc=False):
    """Why a change is made, and who is behind it. What is not known for certain is None."""

    cause: str = "api"  # or "commit", "drift", "rollback"
    revision: str | None = None
    author: str | None = None  # of that commit
    requested_by: str | None = None  # who asked for the rollback, or for the pass that heals
    approved_by: str | None = None
    hold: str | None = None  # that was approved


class Placement(Struct, frozen=True, gc=False):
    """Which file declares a resource, if any."""

    identity: str
    source: str | None = None
    path: str | None = None
    slot: str | None = None
    stated: str = ""
    orphaned: bool = False


class Change(Struct, frozen=True, gc=False):
    """What to do to one resource. It names fields, and keeps the values in `state`."""

    kind: str
    identity: str
    name: str
    action: Action  # "unchanged": only bookkeeping in `state` differs, so it is stored but not reported
    fields: tuple[str, ...] = ()
    checks: Sequence[CheckChange] = ()
    state: bytes = b""  # what the kind's store needs to write it; empty for a delete
    # A kind leaves the rest to its caller.
    id: str = ""  # empty until a new resource is written
    path: str | None = None
    placement: Placement | None = None  # of a new resource that a source owns
    credit: Credit = Credit()
    check_credits: Mapping[str, Credit] | None = None  # by name, where they differ from `credit`

    def credit_of(self, check: str) -> Credit:
        return self.check_credits.get(check, self.credit) if self.check_credits else self.credit


class Risk(Struct, frozen=True, omit_defaults=True):
    """Part of a plan that may need a person. Planning again with its name in `denied` leaves it out."""

    name: str
    items: tuple[str, ...] = ()  # what exactly it does, in words without values: shown, and part of the id
    hold: HoldCode | None = None  # if given it is always held; if not, only when the loss is large
    effect: Literal["delete", "move", "other"] = "delete"
    resources: int = 0  # how much it deletes or moves
    checks: int = 0
    versions: int = 0


class Leftovers(Struct, omit_defaults=True):
    """What a suite keeps as it is stored, where its file alone would give another value."""

    description: bool = False
    dimensions: list[str] = []  # these two are the names of checks
    switched_off: list[str] = []


class Outcome(Struct):
    change: Change | None = None
    problems: list[Problem] = []  # any problem refuses the whole file
    warnings: list[Problem] = []  # true of the stored state after the change, so repeated on every pass
    notices: list[Problem] = []  # warnings about the change itself, shown once
    undeclared: list[str] = []  # stored checks that the file does not have, pruned or not
    unmanaged: list[str] = []  # the checks or versions that the file does not have, and that stay
    unstated: list[str] = []  # in words: what stays as it is stored because the file leaves it out
    leftovers: Leftovers | None = None
    risks: list[Risk] = []
    postponed: bool = False  # a denied risk holds back the whole declaration
    # Identities of others of its kind, each with what is wrong unless the pass changes that one too.
    depends_on: Sequence[tuple[str, Problem]] = ()
    asks_past: bool = False  # plan again with `PlanOptions.past`: it may show that the change is legal
    past_is_spent: bool = False  # it is refused, and so was every state in `Past.declared`


class Stored(Struct):
    """A resource as its kind's store loads it, deleted or not."""

    state: Any
    identity: str  # of the state as it is now
    live: bool = True  # False: pruned or deleted, and `state` is its last version
    sql_edit: Change | None = None  # made in SQL, and recorded by no version yet


class Past(Struct, frozen=True):
    declared: Sequence[Declaration] = ()  # by each commit since its file was last applied, oldest first
    stored: Sequence[str] = ()  # every state that the workspace has recorded of it, in the store's JSON
    # For a cumulative declaration:
    has_workspace: bool = False  # so that what is neither stored nor in `declared` never was
    is_whole: bool = False  # `declared` goes back to the first commit, and nothing stored counts
    facts: Any = None  # what the workspace holds of the ids that `declared` asks for


class PlanOptions(Struct, frozen=True):
    """How one declaration is to be planned."""

    prune: bool = False
    from_source: bool = True  # False for `apply`, `import` and API edits
    governance: Governance = Governance()
    today: str = ""  # ISO date
    rollback: bool = False  # fill in `Outcome.unstated`
    survey: Any = None  # from `ResourceKind.survey`
    denied: frozenset[str] = frozenset()
    adopting: bool = False
    takes_over: bool = False  # from an earlier env's source, whose copy it replaces
    private: bool = False  # a user made it, and no source has it
    pruned: bool = False  # it comes back from being pruned
    stated: str = ""  # as the source's last declaration of it had it
    past: Past | None = None
    teams: tuple[TeamPaths, ...] = ()


class DocumentKind(Protocol):
    """A module of `planning.kinds`."""

    def read(self, document: Document, context: Context) -> Reading:
        """May raise `Refused` when not even an identity can be made out."""

    def json_schema(self) -> dict[str, Any]: ...


class ResourceKind(Protocol):
    """A module of `planning.kinds`."""

    def survey(self, declarations: Sequence[Declaration], facts: Any) -> Any:
        """Once a pass: what planning one resource must know of the others.

        `declarations` are the pass's, of every kind; `facts` come from the kind's store, or are None when
        there is no workspace.
        """

    def plan(self, declaration: Declaration, stored: Stored | None, options: PlanOptions) -> Outcome: ...

    def removal_risk(self, stored: Stored, options: PlanOptions) -> Risk:
        """The risk of pruning the whole resource."""

    def as_stored(self, declaration: Declaration, options: PlanOptions) -> Stored:
        """What a workspace would hold after applying this alone; `validate --base` plans against it."""

    def fields_of(self, declaration: Declaration) -> Fields:
        """Under the names that a `Change` uses, so that each can be traced to the commit that set it."""
