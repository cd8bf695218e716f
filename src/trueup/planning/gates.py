"""How much of a plan may be written now: holds, manual mode, atomic sources, suspensions and freezes.

Every such decision is made here. Holds go in as they are stored, and come out as they are to be stored.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from trueup.planning.holds import REASONS, ResourceRisk, StoredHold, hold_of, hold_of_plan, risk_to
from trueup.planning.kinds import KINDS
from trueup.planning.losses import STAYS_AWAY, Deletion, Owned, too_large
from trueup.planning.model import HoldCode, Risk
from trueup.planning.plan import Plan, refuse_unmet_dependencies, without_risks
from trueup.planning.policy import Policy
from trueup.planning.steps import Lookups, Step

ATOMIC = "the source is atomic, and a document was refused"
AWAITS_APPROVAL = "the plan waits for approval"

_WHOLE = "delete"  # the name of the risk that takes a whole resource


class Approval(NamedTuple):
    by: str
    hold: str | None = None  # None: confirming a rollback approved its plan


@dataclass(frozen=True)
class GateInput:
    source: str
    policy: Policy
    owned: Owned
    holds: Sequence[StoredHold] = ()
    let_go: Set[str] = frozenset()  # resources in those holds that the source no longer has
    recent: Sequence[Deletion] = ()
    suspended: Set[str] = frozenset()  # resource ids
    paused: str | None = None  # why the source may write nothing: a suspension, a freeze, observe mode
    relocated: bool = False
    rollback_by: str | None = None  # who confirmed a rollback that has yet to be applied


@dataclass(frozen=True)
class Gated:
    source: str
    plan: Plan  # without what is held
    holds: Sequence[StoredHold]  # that remain after the pass
    paused: str | None  # why nothing is written
    suspended: Set[str]
    approvals: Mapping[str | None, Approval]  # that let a resource's risk through, by its id
    approval: Approval | None  # of the whole plan, in manual mode
    unapproved: Sequence[Deletion]  # what goes through because it is small

    def stops(self, resource_id: str | None) -> bool:
        return bool(self.paused) or resource_id in self.suspended

    def waits(self, step: Step) -> bool:
        """Whether there is something to write for the step, and it is not written now."""
        moves = step.resource is not None and step.resource.placement != step.placement(self.source)
        return step.outcome.postponed or (self.stops(step.id) and (moves or step.outcome.change is not None))


def gate(plan: Plan, given: GateInput, lookups: Lookups) -> Gated:
    # A denied step refuses its file, and a refused file orphans nothing: so the holds on steps come first.
    holds = _grouped(_always_held(_risks(plan)), {}, given)
    plan = _without(plan, _unapproved(holds), lookups)

    on_losses = _holds_on_losses(plan, given)
    folded = [hold for hold in on_losses if _is_part_of_manual_plan(hold, given)]
    on_losses = [hold for hold in on_losses if hold not in folded]
    plan = _as_written_without(plan, list(_unapproved(on_losses)), given, lookups)
    holds += on_losses

    paused = given.paused or (ATOMIC if given.policy.atomic and plan.refused else None)
    manual = _manual_hold(plan, given, on_losses, folded, lookups)
    if manual and (paused or not manual.approved_by):
        holds.append(structs.replace(manual, shown=not paused))
        paused = paused or AWAITS_APPROVAL

    applied = [] if paused else [each for each in _risks(plan) if each.id not in given.suspended]
    keys = {each.key for each in applied}
    approvals = {
        each.id: Approval(hold.approved_by, hold.id)
        for hold in holds
        for each in hold.risks
        if hold.approved_by and each.key in keys
    }
    approval = None if paused else _approval_of_plan(manual, given)
    # Nobody is asked twice for a loss in a manual plan that waits, but it must stay held if that plan goes.
    holds += [structs.replace(hold, shown=not (manual and paused)) for hold in folded]
    remaining = [rest for hold in holds if (rest := _rest_of(hold, keys, given, is_used=not paused))]
    unasked = [] if approval and approval.hold else [each for each in applied if each.id not in approvals]
    deletions = deletions_of(unasked, given.recent)
    return Gated(given.source, plan, remaining, paused, given.suspended, approvals, approval, deletions)


def holds_on(
    risks: Sequence[ResourceRisk], given: GateInput, reasons: Mapping[HoldCode, str]
) -> list[StoredHold]:
    """The same holds for a destination, which has risks but no plan of files."""
    losses, reason = _held_losses([each for each in risks if each.risk.effect != "other"], (), given)
    return _grouped(_always_held(risks), reasons, given) + _grouped(
        losses, {**reasons, "too_much": reason}, given
    )


def _risks(plan: Plan) -> Iterator[ResourceRisk]:
    for step in plan.steps:
        for risk in step.outcome.risks:
            if step.resource:
                yield risk_to(step.resource, step.declaration.path, risk)
    for removal in plan.deletions:
        if removal.risk:
            yield risk_to(removal.resource, removal.resource.path, removal.risk)


def _always_held(risks: Iterable[ResourceRisk]) -> dict[HoldCode, list[ResourceRisk]]:
    by_code: dict[HoldCode, list[ResourceRisk]] = defaultdict(list)
    for each in risks:
        if each.risk.effect == "other" and each.risk.hold:
            by_code[each.risk.hold].append(each)
    return by_code


def _holds_on_losses(plan: Plan, given: GateInput) -> list[StoredHold]:
    risks = [each for each in _risks(plan) if each.risk.effect != "other"]
    # An orphan that lingers is as good as gone: it must not make "everything" look like "all but one".
    owned = replace(given.owned, resources=given.owned.resources - len(plan.orphans))
    by_code, reason = _held_losses(risks, _moves(plan), replace(given, owned=owned))
    for code, held in _out_of_sight(plan, given.policy, _waiting(given), risks):
        by_code[code].append(held)
    return _grouped(by_code, {"too_much": reason}, given)


def _held_losses(
    risks: Sequence[ResourceRisk], moves: Iterable[tuple[str, str]], given: GateInput
) -> tuple[dict[HoldCode, list[ResourceRisk]], str]:
    """And why they are too much. A loss that was held stays held, even if it would not be were it new."""
    waiting = _waiting(given)
    reason, large = too_large(risks, given.recent, moves, given.owned, given.policy.limits)
    large_keys = {each.key for each in large}

    by_code: dict[HoldCode, list[ResourceRisk]] = defaultdict(list)
    for each in risks:
        earlier = (code for code, held in waiting.get(each.id, ()) if _is_same_loss(held.risk, each.risk))
        if code := each.risk.hold or next(earlier, None):
            by_code[code].append(each)
        elif given.relocated or each.key in large_keys:
            by_code["relocated" if given.relocated else "too_much"].append(each)
    return by_code, reason


def _waiting(given: GateInput) -> dict[str | None, list[tuple[HoldCode, ResourceRisk]]]:
    """The losses that are held, by resource."""
    waiting = defaultdict(list)
    for hold in given.holds:
        for each in hold.risks:
            if each.risk.effect != "other" and each.id not in given.let_go:
                waiting[each.id].append((hold.code, each))
    return waiting


def _is_same_loss(held: Risk, now: Risk) -> bool:
    """Deleting a resource's checks is part of deleting the resource."""
    return held.name == now.name or _WHOLE in (held.name, now.name)


def _out_of_sight(
    plan: Plan,
    policy: Policy,
    waiting: Mapping[str | None, list[tuple[HoldCode, ResourceRisk]]],
    risks: Iterable[ResourceRisk],
) -> Iterator[tuple[HoldCode, ResourceRisk]]:
    """Held losses that this plan does not have, although git has not taken them back.

    Their file is refused, they may have moved into a broken one, or the pass does not prune.
    """
    if not waiting:
        return
    settled = {step.id for step in plan.steps if policy.prune or not step.outcome.unmanaged}
    settled |= {resource.id for resource in plan.released}
    settled |= {orphan.resource.id for orphan in plan.orphans if not orphan.is_live}
    cannot_move = {step.id for step in plan.steps} | {orphan.resource.id for orphan in plan.orphans}
    planned = defaultdict(list)
    for each in risks:
        planned[each.id].append(each.risk)
    for id_ in waiting.keys() - settled:
        for code, held in waiting[id_]:
            is_planned = any(_is_same_loss(held.risk, risk) for risk in planned[id_])
            if not is_planned and not (held.risk.effect == "move" and id_ in cannot_move):
                yield code, held


def _moves(plan: Plan) -> Iterator[tuple[str, str]]:
    source = plan.draft.given.source
    for step in plan.steps:
        if (it := step.resource) and it.source == source and it.path and not it.is_pruned:
            yield it.path, step.declaration.path
    for resource in (*plan.released, *(orphan.resource for orphan in plan.orphans)):
        yield resource.path or "", ""


def _grouped(
    by_code: Mapping[HoldCode, list[ResourceRisk]], reasons: Mapping[HoldCode, str], given: GateInput
) -> list[StoredHold]:
    holds = (
        hold_of(given.source, code, reasons.get(code) or REASONS[code], its) for code, its in by_code.items()
    )
    return sorted((_as_stored(hold, given) for hold in holds), key=lambda hold: hold.reason)


def _as_stored(hold: StoredHold, given: GateInput) -> StoredHold:
    """The same hold as before keeps its reason and its approval."""
    stored = next((each for each in given.holds if each.id == hold.id), hold)
    return structs.replace(hold, reason=stored.reason, approved_by=stored.approved_by)


def _unapproved(holds: Iterable[StoredHold]) -> Iterator[ResourceRisk]:
    return (each for hold in holds if not hold.approved_by for each in hold.risks)


def _without(plan: Plan, risks: Iterable[ResourceRisk], lookups: Lookups) -> Plan:
    denied: dict[str | None, set[str]] = defaultdict(set)
    for each in risks:
        denied[each.id].add(each.risk.name)
    return without_risks(plan, denied, lookups)


def _as_written_without(plan: Plan, losses: list[ResourceRisk], given: GateInput, lookups: Lookups) -> Plan:
    held = {each.id for each in losses}
    return refuse_unmet_dependencies(_without(plan, losses, lookups), given.suspended, held)


def _is_part_of_manual_plan(hold: StoredHold, given: GateInput) -> bool:
    """Whoever approves a manual plan sees its losses too. One that is held already keeps its own approval."""
    if given.policy.mode != "manual" or given.rollback_by:
        return False
    asked = (other for other in given.holds if other.code != "manual" and (other.shown or other.approved_by))
    held = {each.id for other in asked for each in other.risks if each.risk.effect != "other"} - given.let_go
    return held.isdisjoint(each.id for each in hold.risks)


def _manual_hold(
    plan: Plan, given: GateInput, on_losses: list[StoredHold], folded: list[StoredHold], lookups: Lookups
) -> StoredHold | None:
    if given.policy.mode != "manual" or given.rollback_by:
        return None
    approved = [each for hold in on_losses if hold.approved_by for each in hold.risks]
    if seen := [each for each in approved if each.risk.effect == "delete"]:
        plan = _as_written_without(plan, seen, given, lookups)
    changes = [c for c in plan.changes if c.action != "unchanged" and c.id not in given.suspended]
    handovers = sorted(_handovers(plan, given), key=lambda each: each.id or "")
    if not (changes or handovers):
        return None
    return _as_stored(hold_of_plan(given.source, changes, handovers, (h.reason for h in folded)), given)


def _handovers(plan: Plan, given: GateInput) -> Iterator[ResourceRisk]:
    for step in plan.steps:
        adopts = step.resource and step.resource.source != given.source and not step.outcome.postponed
        if step.resource and adopts and step.id not in given.suspended:
            yield risk_to(step.resource, step.declaration.path, Risk("manual", ("adopt",), effect="other"))
    for resource in plan.released:
        if resource.id not in given.suspended:
            yield risk_to(resource, resource.path, Risk("manual", ("release",), effect="other"))


def _approval_of_plan(manual: StoredHold | None, given: GateInput) -> Approval | None:
    if manual and manual.approved_by:
        return Approval(manual.approved_by, manual.id)
    return Approval(given.rollback_by) if given.rollback_by and given.policy.mode == "manual" else None


def _rest_of(
    hold: StoredHold, applied: Set[tuple[str | None, str]], given: GateInput, *, is_used: bool
) -> StoredHold | None:
    """An approval is used once: what it cannot let through, such as a suspended suite, waits for another."""
    rest = [each for each in hold.risks if each.key not in applied]
    if not rest:
        return None
    if len(rest) < len(hold.risks):
        hold = hold_of(given.source, hold.code, REASONS[hold.code], rest)
    elif is_used and any(each.id in given.suspended for each in rest):
        hold = structs.replace(hold, approved_by=None)
    matters = any(_could_be_applied(each, given.policy) for each in rest)
    return structs.replace(hold, shown=hold.shown and matters and not hold.approved_by)


def _could_be_applied(each: ResourceRisk, policy: Policy) -> bool:
    is_left_out = each.kind in KINDS and KINDS[each.kind].group not in policy.kinds
    return not is_left_out and (policy.prune or each.risk.effect != "delete")


def deletions_of(risks: Iterable[ResourceRisk], recent: Sequence[Deletion]) -> list[Deletion]:
    """A resource that returns stops counting as lost, and what it returns without counts in its place."""
    counted = {each.resource_id for each in recent if each.resources}
    return [
        Deletion(each.id or "", each.path or "", each.risk.resources, each.risk.checks, each.risk.versions)
        for each in risks
        if each.risk.effect == "delete" or (each.risk.name == STAYS_AWAY and each.id in counted)
    ]
