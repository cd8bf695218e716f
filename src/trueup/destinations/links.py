"""A link as it is stored: one remote object, what git wants of it, and how it stood when it was last read."""

from collections.abc import Sequence
from typing import Literal, get_args

from msgspec import field, json, structs

from trueup.destinations.model import Link
from trueup.workspace.destinations.store import LinkRow

# From the most pressing.
State = Literal[
    "failed",  # a call failed, or a write was not kept; it is tried again
    "conflict",
    "refused",
    "held",
    "drifted",  # it differs, and nothing may be written just now
    "waiting",  # the workspace does not hold what git declares, so there is nothing new to publish yet
    "pending",  # no round has got to it
    "partial",  # it is published, without something that the server does not keep
    "orphaned",  # git no longer asks for it, and it stays
    "synced",
]
STATES: tuple[State, ...] = get_args(State)
NEEDS_A_PERSON: tuple[State, ...] = ("conflict", "refused", "held")
SETTLED: tuple[State, ...] = ("partial", "synced")  # a round has nothing left to do

_IN_PART = "the destination does not keep all that git declares"


class StoredLink(Link, frozen=True, omit_defaults=True):
    resource_id: str = ""
    identity: str = ""  # the resource's, which outlasts its id if a pruned one is erased and comes back
    name: str = ""
    source: str = ""
    path: str = ""
    state: State = "pending"
    message: str = ""  # why it is in that state

    stamp: str = ""  # of the resource, when `wanted` was worked out
    wanted: str = ""  # a digest of what git last asked for
    doubt: str = ""  # why git may since have asked for something else
    published: str = ""  # the last `wanted` that was found there
    is_due: bool = True  # it may differ from `wanted`
    is_leaving: bool = False  # git has deleted it
    giver: tuple[str, str] | None = None  # the source and path of another team, which has the object still
    handover: str = ""  # in words, if that team has to approve that it passes on
    begun: Sequence[str] = ()  # steps that may have been taken, and that no event has told yet

    read_at: str = ""
    ids: dict[str, int] = field(default_factory=dict)  # these three are those of its last `Remote`
    checks: int = 0
    versions: int = 0
    dropped: dict[str, str] = field(default_factory=dict)  # steps that are not kept, with their `droppable`
    unmanaged: Sequence[str] = ()  # the deletions of parts that were last left undone
    inherited: Sequence[str] = ()  # those of them that were there when it was adopted

    @property
    def home(self) -> tuple[str, str]:
        """The source and path that give it its team."""
        return self.giver or (self.source, self.path)

    @property
    def can_be_compared(self) -> bool:
        """One that is `waiting` can, while the workspace still holds what git last asked for."""
        if self.state == "waiting":
            return bool(self.doubt) and not self.is_leaving
        return self.state != "orphaned"

    def for_resource(self, resource_id: str, identity: str) -> "StoredLink":
        """A blank link if this is another resource's: what that one put there has to be adopted."""
        return self if resource_id == self.resource_id or identity == self.identity else StoredLink(self.key)

    def settled(self) -> "StoredLink":
        """The link once its object has all of `wanted` that the server keeps."""
        if self.doubt:
            return structs.replace(self, is_due=False, state="waiting", message=self.doubt)
        if self.unsupported:
            return structs.replace(self, is_due=False, state="partial", message=_IN_PART)
        return structs.replace(self, is_due=False, state="synced", message="")

    def as_row(self) -> LinkRow:
        return LinkRow(self.key, self.resource_id, self.source, self.state, json.encode(self).decode())


decode_link = json.Decoder(StoredLink).decode
