"""Pure: which risks of a round wait for a person. The rules are those of a source, in `planning.gates`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from functools import cache

from msgspec import structs

from trueup.destinations.ledger import Event
from trueup.destinations.links import StoredLink
from trueup.destinations.proposals import Proposal
from trueup.planning.gates import GateInput, holds_on
from trueup.planning.holds import ResourceRisk, StoredHold
from trueup.planning.losses import Owned
from trueup.planning.model import HoldCode
from trueup.planning.policy import Policy

_RiskKey = tuple[str | None, str, tuple[str, ...]]  # all of a risk that a hold's id stands for

_REASONS: dict[HoldCode, str] = {
    "inherited": "this would overwrite or delete something at the destination that git cannot bring back",
    "in_use": "this would delete a subject or a version of a contract that is, or may be, STABLE",
    "handover": "this would take from its team something that it still has at the destination",
}


class Holding:
    """The holds of one round. An approval lasts until each of its risks is taken or changes.

    Unlike a pass, a round can be cut short, and nobody should be asked twice.
    """

    def __init__(self, stored: Sequence[StoredHold]) -> None:
        self._stored = stored
        self._approved = {_key_of(each): hold for hold in stored if hold.approved_by for each in hold.risks}
        self._open: set[_RiskKey] = set()  # the approved risks that have yet to be taken
        self._held: set[_RiskKey] = set()
        self._waiting: list[StoredHold] = []

    @property
    def approved_links(self) -> set[str | None]:
        return {key for key, *_ in self._approved}

    @property
    def remaining(self) -> list[StoredHold]:
        in_use = {self._approved[each].id for each in self._open}
        return [*self._waiting, *(hold for hold in self._stored if hold.id in in_use)]

    def judge(
        self,
        risks: Sequence[ResourceRisk],
        is_out_of_sight: Callable[[ResourceRisk], bool],
        team_of: Callable[[str], str],
        given: GateInput,
    ) -> Iterator[Event]:
        """Decide which risks wait. Returns the events of the holds that begin or lapse.

        A held risk stays held if this round has merely not seen it, as `is_out_of_sight` tells.
        `team_of` takes a link's key. An approval does not go with an object that passes to another team.
        """
        seen = {each.key for each in risks}
        unseen = (each for hold in self._stored for each in hold.risks if each.key not in seen)
        found = (*risks, *filter(is_out_of_sight, unseen))
        every = [structs.replace(each, team=team_of(each.id or "")) for each in found]
        self._approved = {
            it: hold for it, hold in self._approved.items() if hold.team == team_of(it[0] or "")
        }
        self._open = set(map(_key_of, every)) & self._approved.keys()
        waiting = holds_on([each for each in every if not self.approval_of(each)], given, _REASONS)
        self._waiting = [structs.replace(hold, shown=_matters(hold, given.policy)) for hold in waiting]
        self._held = {_key_of(each) for hold in self._waiting for each in hold.risks}
        return _news(self._stored, self._waiting)

    def holds_back(self, risk: ResourceRisk) -> bool:
        return _key_of(risk) in self._held

    def approval_of(self, risk: ResourceRisk) -> StoredHold | None:
        return self._approved.get(_key_of(risk))

    def note_taken(self, risks: Iterable[ResourceRisk]) -> None:
        self._open -= set(map(_key_of, risks))


def risks_of(
    proposals: Sequence[Proposal], kind: str, in_use_among: Callable[[Set[str]], Set[str]]
) -> Iterator[ResourceRisk]:
    """However small, a deletion from a contract that is in use is held. `in_use_among` takes their ids."""
    risks = [(it.link.resource_id, each) for it in proposals for each in it.risks(kind)]
    losing = {id_ for id_, each in risks if kind == "contract" and not each.risk.hold}
    in_use = in_use_among(losing)
    for id_, each in risks:
        is_held = id_ in in_use and not each.risk.hold
        yield structs.replace(each, risk=structs.replace(each.risk, hold="in_use")) if is_held else each


def owned_at(links: Collection[StoredLink], team_of: Callable[[StoredLink], str]) -> Owned:
    ours = [link for link in links if link.is_ours]

    @cache
    def by_team() -> dict[str, list[StoredLink]]:
        grouped = defaultdict(list)
        for link in ours:
            grouped[team_of(link)].append(link)
        return grouped

    return replace(_owned(ours, "destination"), of_team=lambda team: _owned(by_team().get(team, []), "team"))


def _owned(ours: Sequence[StoredLink], owner: str) -> Owned:
    return Owned(
        resources=len(ours),
        checks=lambda _enough: sum(link.checks for link in ours),
        versions=lambda: sum(link.versions for link in ours),
        under=lambda folder: sum(link.path.startswith(folder) for link in ours),
        owner=owner,
    )


def _matters(hold: StoredHold, policy: Policy) -> bool:
    """Whether approving it would let anything through just now."""
    return policy.mode != "observe" and any(policy.prune or it.risk.effect != "delete" for it in hold.risks)


def _key_of(each: ResourceRisk) -> _RiskKey:
    return each.id, each.risk.name, each.risk.items


def _news(before: Sequence[StoredHold], after: Sequence[StoredHold]) -> Iterator[Event]:
    known, remaining = {hold.id for hold in before}, {hold.id for hold in after}
    for hold in after:
        if hold.id not in known:
            yield Event("hold.create", hold.as_event(with_size=True))
    for hold in before:
        if hold.id not in remaining and not hold.approved_by:
            yield Event("hold.lapse", hold.as_event())
