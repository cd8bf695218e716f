"""Pure: which risks of a round wait for a person. The rules are those of a source, in `planning.gates`."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set

from trueup.destinations.ledger import Event
from trueup.destinations.links import StoredLink
from trueup.planning.gates import GateInput, holds_on
from trueup.planning.holds import ResourceRisk, StoredHold
from trueup.planning.losses import Deletion, Owned
from trueup.planning.model import HoldCode, Risk
from trueup.planning.policy import Limits, Policy

_REASONS: dict[HoldCode, str] = {
    "inherited": "this would overwrite or delete what was at the destination before trueup, and is not in git"
}


def approvals(holds: Sequence[StoredHold]) -> dict[tuple[str | None, Risk], StoredHold]:
    """An approval lasts until each of its risks has been taken or has changed: a round can be cut short."""
    return {(each.id, each.risk): hold for hold in holds if hold.approved_by for each in hold.risks}


def owned_at(links: Collection[StoredLink]) -> Owned:
    ours = [link for link in links if link.remote_id or link.token]
    return Owned(
        resources=len(ours),
        checks=lambda _enough: sum(link.checks for link in ours),
        versions=lambda: sum(link.versions for link in ours),
        under=lambda folder: sum(link.path.startswith(folder) for link in ours),
        owner="destination",
    )


def new_holds(
    holder: str,
    risks: Sequence[ResourceRisk],
    unread: Set[str],
    stored: Sequence[StoredHold],
    recent: Sequence[Deletion],
    owned: Owned,
    limits: Limits,
) -> list[StoredHold]:
    """Those that wait for approval. What was held of the `unread` links stays held."""
    approved = approvals(stored)
    waiting = [hold for hold in stored if not hold.approved_by]
    asked = [each for each in risks if (each.id, each.risk) not in approved]
    asked += (each for hold in waiting for each in hold.risks if each.id in unread)
    # A loss that has changed since its approval is not let through for being small.
    changed = [hold for hold in stored if hold.approved_by]
    given = GateInput(holder, Policy(limits=limits), owned, [*waiting, *changed], recent=recent)
    return holds_on(asked, given, _REASONS)


def hold_events(before: Sequence[StoredHold], after: Sequence[StoredHold]) -> Iterator[Event]:
    known, remaining = {hold.id for hold in before}, {hold.id for hold in after}
    for hold in after:
        if hold.id not in known:
            yield Event("hold.create", {"hold": hold.id, "reason": hold.reason, "resources": len(hold.risks)})
    for hold in before:
        if hold.id not in remaining and not hold.approved_by:
            yield Event("hold.lapse", {"hold": hold.id, "reason": hold.reason})


def by_link(holds: Sequence[StoredHold]) -> Mapping[str | None, list[tuple[StoredHold, ResourceRisk]]]:
    found: dict[str | None, list[tuple[StoredHold, ResourceRisk]]] = {}
    for hold in holds:
        for each in hold.risks:
            found.setdefault(each.id, []).append((hold, each))
    return found
