"""What passes between a round and an adapter.

A round makes a new adapter, and calls it from one thread:

    wants     for each resource that has changed: the remote objects that it asks for
    survey    at each interval: which linked objects may have been edited there
    read      for each of those, each that has changed, and a few more as a slow sweep
    diff      the steps from what was read to what is wanted
    apply     the steps that may be taken; then `read` and `diff` again, which must leave none

The round owns links, ownership, `prune`, holds, suspensions, audit events and retries. An adapter owns the
wire format, and never sees the workspace. `wants` is pure, and `diff` writes nothing.

Errors of the client may simply pass through an adapter. They, and `Refusal` and `Conflict`, end the work on
one object; the next round reads it afresh.
"""

from collections.abc import Mapping, Sequence, Set
from typing import Any, Literal, Protocol

from msgspec import Struct

from trueup.contracts.model import Contract
from trueup.errors import PermanentError
from trueup.suites.connections import Connection
from trueup.suites.model import Check

Notes = dict[str, Any]  # JSON data that an adapter keeps between rounds; only it reads them


class Refusal(PermanentError):
    """The server does not take this object, or would not keep it safely. The message says why."""


class Conflict(PermanentError):
    """What is there cannot be put right safely: somebody's newer version, or two objects of one name."""


class AppliedSuite(Struct, frozen=True):
    """A suite as git declares it. None: git does not say, so whatever the remote has is right."""

    name: str
    connection: Connection  # known to the remote by its name and env; the id is only ours
    description: str | None = None
    checks: Sequence[Check] = ()  # with defaults filled in. Their names differ; a rename keeps the id
    source_connections: Mapping[str, Connection] = {}  # by the `source_connection_id` of a check
    target: dict[str, Any] | None = None
    schedules: Sequence[dict[str, Any]] | None = None
    tags: Sequence[str] | None = None


class AppliedContract(Struct, frozen=True):
    contract: Contract
    compatibility: str | None  # None: git does not say, and the contract has the default


class Applied(Struct, frozen=True):
    """A resource as git last declared it and a pass applied it."""

    id: str  # in the workspace; a rename keeps it
    name: str
    value: AppliedSuite | AppliedContract


class Wanted(Struct, frozen=True):
    """One remote object, as it should be."""

    key: str  # of its link: the remote's name for it where names are unique there, or else `Applied.id`
    name: str  # for people
    body: Any  # the adapter's own. It must encode to JSON: a digest of it tells when it has changed
    # The keys of objects that have to be there first, if they are wanted too.
    after: Sequence[str] = ()


class Link(Struct, frozen=True):
    """What trueup remembers of one remote object. For one that it has not met, only `key` is set."""

    key: str
    # Random, and stored before the first attempt to create the object. An adapter whose system has no unique
    # names sends it with the create call, and so knows the object again if the reply is lost.
    token: str = ""
    remote_id: str = ""  # these two are those of the last `Remote` that was trueup's
    notes: Notes = {}
    unsupported: Sequence[str] = ()  # what the server was last found not to keep
    claims: Sequence[str] = ()  # of the steps that were begun and never read back

    @property
    def is_ours(self) -> bool:
        """Whether trueup has made or adopted the object, or may have made it before a reply was lost."""
        return bool(self.remote_id or self.token)


class Remote(Struct, frozen=True):
    """One remote object, as it was just read."""

    id: str
    body: Any  # the adapter's own, for `diff` and `apply`; it is not stored
    # It was found by its name alone, not by the link's id or token. Taking it is an adoption.
    is_foreign: bool = False
    notes: Notes = {}  # for the link: whatever `survey` needs to tell that it has changed
    ids: Mapping[str, int] = {}  # the server's ids for its versions, which are shown
    checks: int = 0  # how much it holds, which counts when it is to be deleted
    versions: int = 0
    has_foreign_parts: bool = False  # trueup neither made nor adopted them, so deleting the object is held


class Step(Struct, frozen=True):
    """One difference, and the write that ends it."""

    # In words and without values, such as "update the check `ids`". It is shown, audited and part of a hold's
    # id, so the same difference always has the same words.
    what: str
    # "overwrite": something that is there is replaced. "delete": a part is removed, which needs `prune`.
    # "recreate": a part is removed and made again, losing its history; that counts as a deletion.
    effect: Literal["add", "overwrite", "delete", "recreate"] = "add"
    checks: int = 0  # how many it deletes
    versions: int = 0
    # Some servers answer 200 and drop this. If the step is still there after it was applied, these words are
    # reported as unsupported, and it is left out until the object changes in git. Any other step that is
    # still there is a failure.
    droppable: str = ""
    data: Any = None  # the adapter's own, for `apply`
    claim: str = ""  # stored before the step is taken, so that what it makes is known as ours after a crash
    is_adoption: bool = False  # it overwrites a part that was never trueup's, so the object is held
    # It deletes a part that trueup neither made nor adopted, so the step is held. To a restored workspace,
    # all that was published after its backup is such a part.
    is_foreign: bool = False
    # It takes off a rule or a tag that may protect data. Unless a commit asks for that, the object is held.
    unprotects: bool = False
    # Without this step the object is untrue, and the others are not taken. If it needs `prune` and has none,
    # or the server has dropped it, these words are reported as a conflict.
    if_undone: str = ""


class Difference(Struct, frozen=True):
    steps: Sequence[Step] = ()  # in the order in which to apply them. For an absent object, at least one
    unsupported: Sequence[str] = ()  # what this server is known not to keep, in words; it has no step
    # What still acts there against git's word, and no step can end. The steps are taken all the same.
    conflicts: Sequence[str] = ()


class Adapter(Protocol):
    """One system, for one round. It may keep what it has listed or probed until the round ends.

    It is made as `Adapter(client, links, notes)`. `links` has every link by its key, and stays current during
    the round: an object that another link has must not be adopted. `notes` is the adapter's own, to change in
    place: say, what the server can do, or how far its audit log has been read. It is stored with the suspects
    that `survey` returns, and again when the round ends; after a dry run it is thrown away.
    """

    def wants(self, applied: Applied) -> Sequence[Wanted]:
        """Pure, and makes no call."""

    def survey(self) -> Set[str]:
        """The keys of the links whose objects may have changed, at the cost of a listing or two.

        These are only suspects: each is then read. So a listing that is cut or empty costs calls, and does no
        harm. It is not called in a round that only carries a commit.
        """

    def read(self, link: Link, wanted: Wanted | None) -> Remote | None:
        """The object, by the link's id, else its token, else by the wanted name.

        None makes the round create it, so return that only if the server has said that it is not there, never
        because a listing lacks a linked object. Without `wanted` the object is to be deleted, and is not
        looked for by name. Raises `Conflict` if several match.
        """

    def diff(self, wanted: Wanted, remote: Remote | None, link: Link) -> Difference:
        """By meaning. It may read what objects share, such as imports. Raises `Conflict` or `Refusal`."""

    def check(self, wanted: Wanted, remote: Remote | None, steps: Sequence[Step]) -> None:
        """For a dry run: raise the `Refusal` or `Conflict` that reading can foresee. Writes nothing."""

    def apply(self, wanted: Wanted, remote: Remote | None, steps: Sequence[Step], link: Link) -> str:
        """Take these steps, which may be only some of the difference. Returns the object's id.

        It may be stopped between any two calls, and any reply may be lost: so never repeat a write, and leave
        the object such that `read` finds it. With no `remote`, the link has a token.
        """

    def delete(self, remote: Remote) -> None:
        """Afterwards `read` returns None."""


class Pulled(Struct):
    """What a live system holds, as a repository."""

    files: dict[str, str] = {}  # by path, with `/`. Names from the server must have been made safe
    resources: int = 0
    warnings: list[str] = []  # what was left out or changed, and why
