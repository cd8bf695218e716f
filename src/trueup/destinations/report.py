"""The one shape in which a round is told. It never holds a value of a resource."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from trueup.destinations.links import NEEDS_A_PERSON, STATES, State, StoredLink
from trueup.planning.holds import Hold


class Change(Struct):
    """One that was made, or that a dry run would make."""

    name: str
    path: str
    action: str  # "create", "update", "adopt" or "delete"
    cause: str  # "commit" or "drift"
    steps: Sequence[str]
    ids: dict[str, int]  # the remote's, by version


class Standing(Struct):
    """One remote object."""

    name: str
    resource_id: str
    source: str
    path: str
    state: State | Literal["unverified"]
    message: str
    remote_id: str
    ids: dict[str, int]
    unsupported: Sequence[str]
    unmanaged: Sequence[str]  # deletions that were left undone


class Unsupported(Struct):
    name: str
    path: str
    what: Sequence[str]


class Report(Struct, kw_only=True):
    destination: str
    dry_run: bool
    error: str | None = None  # what ended the round early
    retry_after: float = 0
    resources: dict[str, int] = {}  # by state
    changes: list[Change] = []
    unsettled: list[Standing] = []
    unsupported: list[Unsupported] = []  # only what is new
    held: list[Hold] = []
    calls: int = 0

    @property
    def has_failed(self) -> bool:
        return bool(self.error or self.resources.get("failed"))

    @property
    def needs_a_person(self) -> bool:
        return any(map(self.resources.get, NEEDS_A_PERSON))

    @property
    def has_drift(self) -> bool:
        writes = any(change.steps for change in self.changes)
        return (self.dry_run and writes) or bool(self.resources.get("drifted"))


def standing_of(link: StoredLink) -> Standing:
    return Standing(*(getattr(link, field) for field in Standing.__struct_fields__))


def by_state(links: Collection[StoredLink]) -> dict[str, int]:
    counts = Counter(link.state for link in links)
    return {state: counts[state] for state in STATES}
