"""How much of a plan may be written now: holds, manual mode, atomic sources, suspensions and freezes.

Every such decision is made here. Holds go in as they are stored, and come out as they are to be stored.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from trueup.planning.followers import ByCode, with_followers
from trueup.planning.handovers import HANDOVER
from trueup.planning.holds import REASONS, ResourceRisk, StoredHold, by_team, hold_of
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.losses import STAYS_AWAY, Deletion, Move, Owned, too_large
from trueup.planning.manifest import MANIFEST_PATH
from trueup.planning.manual import manual_holds, teams_that_wait
from trueup.planning.model import DELETE, HoldCode, Risk
from trueup.planning.plan import Plan, moved_files, refuse_unmet_dependencies, without_risks
from trueup.planning.policy import Policy
from trueup.planning.risks import Ownership, risks_of
from trueup.planning.steps import Lookups, Step
from trueup.planning.teams import NO_TEAM

ATOMIC = "the source is atomic, and a document was refused"
AWAITS_APPROVAL = "the plan waits for approval"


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
    is_from_git: Callable[[str], bool] = lambda _path: True  # what differs at a path is not just drift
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
    part_approvals: Mapping[str, Approval]  # of each team's part of the plan, in manual mode
    unapproved: Sequence[Deletion]  # what goes through because it is small
    waiting_teams: Set[str] = frozenset()  # whose parts wait for approval, while another is written

    @cached_property
    def ownership(self) -> Ownership:
        return Ownership(self.plan)

    @property
    def all_approvals(self) -> set[Approval]:
        return {*self.approvals.values(), *self.part_approvals.values()}

    @property
    def pauses_connections(self) -> bool:
        return self.pauses(None, MANIFEST_PATH)

    def part_approval(self, resource: Resource | None, path: str | None = None) -> Approval | None:
        return self.part_approvals.get(self.ownership.team(resource, path)) if self.part_approvals else None

    def pauses(self, resource: Resource | None, path: str | None = None) -> bool:
        """Whether all of the plan waits, or the part with this resource, which `path` declares."""
        if self.paused or not self.waiting_teams:
            return bool(self.paused)
        return self.ownership.team(resource, path) in self.waiting_teams

    def stops(self, resource: Resource | None, path: str | None = None) -> bool:
        return self.pauses(resource, path) or (resource is not None and resource.id in self.suspended)

    def waits(self, step: Step) -> bool:
        """Whether there is something to write for the step, and it is not written now."""
        if step.outcome.postponed or not self.stops(it := step.resource, step.declaration.path):
            return step.outcome.postponed
        return step.outcome.change is not None or bool(it and it.placement != step.placement(self.source))


def gate(plan: Plan, given: GateInput, lookups: Lookups) -> Gated:
    # A denied step refuses its file, and a refused file orphans nothing: so the holds on steps come first.
    holds = _grouped(_with_followers(_always_held(risks_of(plan)), plan, given, lookups), {}, given)
    plan = _without(plan, _unapproved(holds), lookups)

    on_losses = _holds_on_losses(plan, given, lookups)
    folded = [hold for hold in on_losses if _is_part_of_manual_plan(hold, given)]
    on_losses = [hold for hold in on_losses if hold not in folded]
    plan = _as_written_without(plan, list(_unapproved(on_losses)), given, lookups)
    holds += on_losses

    stopped = given.paused or (_why_not_whole(plan, given) if given.policy.atomic else None)
    parts = _manual_holds(plan, given, on_losses, folded, lookups)
    unapproved = {hold.team for hold in parts if not hold.approved_by}
    waiting = teams_that_wait(plan, unapproved) if unapproved and not stopped else set()
    paused = stopped or (AWAITS_APPROVAL if waiting is None else None)
    gated = Gated(given.source, plan, (), paused, given.suspended, {}, {}, (), waiting or frozenset())

    def waits(team: str) -> bool:
        return bool(paused) or team in gated.waiting_teams

    holds += [structs.replace(hold, shown=not stopped) for hold in parts if waits(hold.team)]
    stored = {it.id: it for it in plan.draft.given.resources}
    applied = [each for each in risks_of(plan) if not gated.stops(stored[each.id or ""], each.path)]
    keys = {each.key for each in applied}
    approvals = {
        each.id: Approval(hold.approved_by, hold.id)
        for hold in holds
        for each in hold.risks
        if hold.approved_by and each.key in keys
    }
    of_parts = {it.team: Approval(it.approved_by or "", it.id) for it in parts if not waits(it.team)}
    unasked = [each for each in applied if each.id not in approvals and each.team not in of_parts]
    if given.rollback_by and given.policy.mode == "manual" and not paused:
        teams = (NO_TEAM, *(each.team for each in given.policy.teams))
        of_parts = dict.fromkeys(teams, Approval(given.rollback_by))
    # Nobody is asked twice for a loss in a manual plan that waits, but it must stay held if that plan goes.
    asked = {hold.team for hold in parts if waits(hold.team)}
    holds += [structs.replace(hold, shown=hold.team not in asked) for hold in folded]
    remaining = [rest for it in holds if (rest := _rest_of(it, keys, given, is_used=not waits(it.team)))]
    deletions = deletions_of(unasked, given.recent)
    return replace(gated, holds=remaining, approvals=approvals, part_approvals=of_parts, unapproved=deletions)


def holds_on(
    risks: Sequence[ResourceRisk], given: GateInput, reasons: Mapping[HoldCode, str]
) -> list[StoredHold]:
    """The same holds for a destination, which has risks but no plan of files."""
    losses, too_much = _held_losses([each for each in risks if each.risk.effect != "other"], tuple, given)
    return _grouped(_always_held(risks), {}, given, reasons) + _grouped(losses, too_much, given, reasons)


def _why_not_whole(plan: Plan, given: GateInput) -> str | None:
    """Why an atomic source could write only a part of what git asks for."""
    if plan.refused:
        return ATOMIC
    if not given.suspended:
        return None
    changed = [*plan.released, *(each.resource for each in plan.deletions)] + [
        step.resource
        for step in plan.steps
        if (step.drift and given.is_from_git(step.declaration.path))
        or (step.resource and step.resource.placement != step.placement(given.source))
    ]
    left_out = [it.name for it in changed if it and it.id in given.suspended]
    if left_out and (plan.connections or len(changed) > len(left_out)):
        return f"the source is atomic, and git changes the suspended suite `{min(left_out)}`"
    return None


def _always_held(risks: Iterable[ResourceRisk]) -> dict[HoldCode, list[ResourceRisk]]:
    by_code: dict[HoldCode, list[ResourceRisk]] = defaultdict(list)
    for each in risks:
        if each.risk.effect == "other" and each.risk.hold:
            by_code[each.risk.hold].append(each)
    return by_code


def _with_followers(
    risks: ByCode, plan: Plan, given: GateInput, lookups: Lookups
) -> dict[HoldCode, list[ResourceRisk]]:
    """Followers are found as if nothing were approved: they are in the id that an approval is under."""
    if not risks:
        return {}
    free = _as_written_without(plan, [], given, lookups)
    shut = _as_written_without(plan, [each for its in risks.values() for each in its], given, lookups)
    return with_followers(risks, free, shut, given.suspended)


def _holds_on_losses(plan: Plan, given: GateInput, lookups: Lookups) -> list[StoredHold]:
    risks, team_at = [each for each in risks_of(plan) if each.risk.effect != "other"], Ownership(plan).team_at
    recent = [structs.replace(each, team=team_at(each.path)) for each in given.recent] if risks else ()
    judged = replace(given, owned=_without_orphans(given.owned, plan), recent=recent)
    by_code, too_much = _held_losses(risks, lambda: _moves(plan), judged)
    by_code = _with_followers(by_code, plan, given, lookups)
    for code, held in _out_of_sight(plan, given.policy, _waiting(given), risks):
        by_code.setdefault(code, []).append(held.under(team_at))
    return _grouped(by_code, too_much, given)


def _without_orphans(owned: Owned, plan: Plan) -> Owned:
    """What the source owns, less its orphans, which would make "everything" look like "all but one"."""
    ownership, of_team = Ownership(plan), owned.of_team
    orphans = Counter(ownership.team(each.resource) for each in plan.orphans)

    def less(all_: Owned, count: int) -> Owned:
        return replace(all_, resources=all_.resources - count)

    return replace(
        less(owned, orphans.total()),
        of_team=(lambda team: less(of_team(team), orphans[team])) if of_team else None,
    )


def _held_losses(
    risks: Sequence[ResourceRisk], moves: Callable[[], Iterable[Move]], given: GateInput
) -> tuple[dict[HoldCode, list[ResourceRisk]], dict[str, str]]:
    """The losses to hold, by code, and for each team the reason why its losses are too much.

    A loss that was held stays held, even if a new one would not be.
    """
    waiting = _waiting(given)
    reasons, large = too_large(risks, given.recent, moves, given.owned, given.policy.limits)
    large_keys = {each.key for each in large}

    by_code: dict[HoldCode, list[ResourceRisk]] = defaultdict(list)
    for each in risks:
        earlier = (code for code, held in waiting.get(each.id, ()) if _is_same_loss(held.risk, each.risk))
        if code := each.risk.hold or next(earlier, None):
            by_code[code].append(each)
        elif given.relocated or each.key in large_keys:
            by_code["relocated" if given.relocated else "too_much"].append(each)
    return by_code, reasons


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
    return held.name == now.name or DELETE in (held.name, now.name)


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


def _moves(plan: Plan) -> Iterator[Move]:
    team_at = Ownership(plan).team_at
    for new, old in moved_files(plan.steps, plan.draft.given.source):
        yield Move(old, new, team_at(old))
    for resource in (*plan.released, *(orphan.resource for orphan in plan.orphans)):
        yield Move(resource.path or "", "", team_at(resource.path))


def _grouped(
    by_code: Mapping[HoldCode, list[ResourceRisk]],
    too_much: Mapping[str, str],
    given: GateInput,
    reasons: Mapping[HoldCode, str] = REASONS,
) -> list[StoredHold]:
    """One hold for each code and team. `too_much` has the reasons for that code, by team."""

    def reason(code: HoldCode, team: str) -> str:
        return (too_much.get(team) if code == "too_much" else reasons.get(code)) or REASONS[code]

    holds = (
        hold_of(given.source, code, reason(code, team), its)
        for code, risks in by_code.items()
        for team, its in by_team(risks).items()
    )
    return sorted((_as_stored(hold, given) for hold in holds), key=lambda hold: (hold.team, hold.reason))


def _as_stored(hold: StoredHold, given: GateInput) -> StoredHold:
    """A hold that is stored already keeps its reason and its approval."""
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
    """Whether a hold on losses is approved with the manual plan, whose approver sees them too.

    A loss that was held by itself before keeps an approval of its own.
    """
    # What is taken from another source is in the taker's part of the plan, and that is not who is asked.
    if given.policy.mode != "manual" or given.rollback_by or any(each.home == "" for each in hold.risks):
        return False
    asked = (other for other in given.holds if other.code != "manual" and (other.shown or other.approved_by))
    held = {each.id for other in asked for each in other.risks if each.risk.effect != "other"} - given.let_go
    return held.isdisjoint(each.id for each in hold.risks)


def _manual_holds(
    plan: Plan, given: GateInput, on_losses: list[StoredHold], folded: list[StoredHold], lookups: Lookups
) -> list[StoredHold]:
    if given.policy.mode != "manual" or given.rollback_by:
        return []
    approved = [each for hold in on_losses if hold.approved_by for each in hold.risks]
    if seen := [each for each in approved if each.risk.effect == "delete"]:
        plan = _as_written_without(plan, seen, given, lookups)
    return [_as_stored(hold, given) for hold in manual_holds(plan, given.suspended, folded)]


def _rest_of(
    hold: StoredHold, applied: Set[tuple[str | None, str]], given: GateInput, *, is_used: bool
) -> StoredHold | None:
    """What remains of a hold after the pass, if anything.

    An approval is used once: what it cannot let through, such as a suspended suite, waits for another.
    """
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
    """The deletions that count towards the day's limits.

    A resource that returns stops counting as lost, and what it returns without counts in its place.
    """
    counted = {each.resource_id for each in recent if each.resources and not each.is_handover}
    return [
        Deletion(
            *(each.id or "", each.home or each.path or ""),
            *(each.risk.resources, each.risk.checks, each.risk.versions),
            each.team,
            is_handover=each.risk.name == HANDOVER,
        )
        for each in risks
        if each.risk.effect == "delete"
        or each.risk.name == HANDOVER
        or (each.risk.name == STAYS_AWAY and each.id in counted)
    ]
