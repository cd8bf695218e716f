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
from trueup.documents.problems import Problem
from trueup.documents.reading import Document
from trueup.planning.manifest import Manifest
from trueup.suites.connections import Connection

Action = Literal["create", "update", "delete", "unchanged"]


@dataclass(frozen=True)
class Context:
    """All that reading a file may depend on, besides the file."""

    env: str
    manifest: Manifest
    connections: Mapping[tuple[str, str], Connection]  # by name and env
    # Another file of the source, by its path from the root; None if absent or outside the source. Raises
    # `Refused` if it is there but unreadable. Each call is remembered, so that the document is judged
    # again when that file changes, appears or goes.
    read_file: Callable[[str], bytes | None]
    crowded: bool = False  # the source is so large that memory counts for more than time


class Declaration(Struct, gc=False):
    """A resource that a file asks for."""

    kind: str  # the resource kind
    identity: str  # unique within the kind
    name: str
    scope: str  # the connection or group that it writes to
    body: bytes = b""  # the kind's own encoding; empty when the file is refused
    path: str = ""
    line: int | None = 1
    slot: str | None = None  # a new identity in the same slot of the same file keeps the resource's id
    former_identities: tuple[str, ...] = ()  # by the manifest's renames
    connections: tuple[str, ...] = ()  # ids of those that must exist
    checks: int = 0


class Reading(Struct):
    """What one file says. With `problems`, it still declares whatever identities could be made out."""

    declarations: list[Declaration] = []
    problems: list[Problem] = []
    warnings: list[Problem] = []


class CheckChange(Struct, frozen=True, gc=False):
    name: str
    action: Action
    fields: tuple[str, ...] = ()


class Change(Struct, gc=False):
    """What to do to one resource. It names fields, and keeps the values in `state`."""

    kind: str
    identity: str
    name: str
    action: Action  # "unchanged": only bookkeeping in `state` differs, so it is stored but not reported
    fields: tuple[str, ...] = ()
    checks: Sequence[CheckChange] = ()
    state: bytes = b""  # what the kind's store needs to write it; empty for a delete
    id: str = ""  # this and the rest are filled in by the caller
    path: str | None = None
    cause: str = "api"


class Risk(Struct, frozen=True):
    """Part of a plan that may need a person. Planning again with its name in `Terms.denied` leaves it out."""

    name: str
    items: tuple[str, ...] = ()  # what exactly it does, in words without values: shown, and part of the id
    reason: str = ""  # if given it is always held; if not, only when the pass removes too much at once
    deletes: bool = True
    resources: int = 0  # its weight towards the limits on removing too much
    checks: int = 0


class Outcome(Struct):
    change: Change | None = None
    problems: list[Problem] = []  # any problem refuses the whole file
    warnings: list[Problem] = []  # true of the stored state after the change, so repeated on every pass
    notices: list[Problem] = []  # warnings about the change itself, shown once
    unmanaged: list[str] = []
    risks: list[Risk] = []
    postponed: bool = False  # a denied risk holds back the whole declaration
    # Identities of others of its kind, each with what is wrong unless the pass changes that one too.
    counts_on: Sequence[tuple[str, Problem]] = ()
    asks_history: bool = False  # plan again with `Terms.history`: it may show that the change is legal


class Stored(Struct):
    """A resource as its kind's store loads it, deleted or not."""

    state: Any
    identity: str  # of the state as it is now
    live: bool = True  # False: pruned or deleted, and `state` is its last version
    found: Change | None = None  # an edit made in SQL, that no version records yet


class Terms(Struct, frozen=True):
    """How one declaration is to be planned."""

    prune: bool = False
    from_source: bool = True  # False for `apply`, `import` and API edits
    adopting: bool = False
    governance: Governance = Governance()
    today: str = ""  # ISO date
    denied: frozenset[str] = frozenset()
    history: Sequence[Declaration] = ()  # earlier states of the file since it was last applied, oldest first
    survey: Any = None  # from `ResourceKind.survey`


class DocumentKind(Protocol):
    """A module of `planning.kinds` that is listed in `DOCUMENT_KINDS`."""

    def read(self, document: Document, context: Context) -> Reading:
        """May raise `Refused` when not even an identity can be made out."""

    def json_schema(self) -> dict[str, Any]: ...


class ResourceKind(Protocol):
    """A module of `planning.kinds` that is listed in `RESOURCE_KINDS`."""

    def survey(self, declarations: Sequence[Declaration], facts: Any) -> Any:
        """Once a pass: what planning one resource must know of the others.

        `declarations` are the pass's, of every kind; `facts` come from the kind's store, or are None when
        there is no workspace.
        """

    def plan(self, declaration: Declaration, stored: Stored | None, terms: Terms) -> Outcome: ...

    def removal_risk(self, stored: Stored, terms: Terms) -> Risk:
        """The risk of pruning the whole resource."""

    def as_stored(self, declaration: Declaration, terms: Terms) -> Stored:
        """What a workspace would hold after applying this alone; `validate --base` plans against it."""
