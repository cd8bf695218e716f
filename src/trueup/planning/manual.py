"""Manual mode: each team's part of a plan, and which parts cannot be written without another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from trueup.planning.handovers import HANDOVER
from trueup.planning.holds import ResourceRisk, StoredHold, by_team, hold_of_plan
from trueup.planning.manifest import MANIFEST_PATH
from trueup.planning.model import Change, Risk
from trueup.planning.plan import Plan
from trueup.planning.risks import Ownership


def manual_holds(plan: Plan, suspended: Set[str], folded: Sequence[StoredHold]) -> list[StoredHold]:
    """One for each team that has something to approve. `folded` are the holds on losses that they show."""
    given, ownership = plan.draft.given, Ownership(plan)
    stored = {it.id: it for it in given.resources}
    changes: dict[str, list[tuple[Change, str | None]]] = defaultdict(list)
    for change in plan.changes:
        if change.action != "unchanged" and change.id not in suspended:
            home = ownership.home(stored.get(change.id), change.path)
            changes[ownership.team_at(home)].append((change, home))
    moves = (each for each in _changes_of_owner(plan, ownership) if each.id not in suspended)
    owners = by_team(sorted(moves, key=lambda each: each.id or ""))
    return [
        hold_of_plan(
            given.source,
            team,
            changes[team],
            owners.get(team, ()),
            (hold.reason for hold in folded if hold.team == team),
        )
        for team in sorted(changes.keys() | owners.keys())
    ]


def teams_that_wait(plan: Plan, unapproved: Set[str]) -> set[str] | None:
    """The unapproved teams, and each whose part needs one of theirs. None if the whole plan waits."""
    policy, waiting = plan.draft.given.policy, set(unapproved)
    if policy.atomic or not policy.teams:
        return None
    makers: dict[object, set[str]] = defaultdict(set)
    needs: dict[str, set[object]] = defaultdict(set)
    for team, made, needed in _parts(plan):
        needs[team].update(needed)
        for each in made:
            makers[each].add(team)
    others = {team: {it for each in needed for it in makers.get(each, ())} for team, needed in needs.items()}
    while more := {team for team in others.keys() - waiting if others[team] & waiting}:
        waiting |= more
    return waiting if needs.keys() - waiting else None


def _changes_of_owner(plan: Plan, ownership: Ownership) -> Iterator[ResourceRisk]:
    for step in plan.steps:
        if (it := step.resource) and not step.outcome.postponed:
            handover = next((risk.items for risk in step.outcome.risks if risk.name == HANDOVER), ())
            if words := ("adopt",) if it.source != plan.draft.given.source else handover:
                yield ownership.risk_to(it, step.declaration.path, Risk("manual", words, effect="other"))
    for it in plan.released:
        yield ownership.risk_to(it, it.path, Risk("manual", ("release",), effect="other"))


def _parts(plan: Plan) -> Iterator[tuple[str, list[object], list[object]]]:
    """For each thing to write: its team, what it changes, and what must not be left half changed."""
    ownership, source = Ownership(plan), plan.draft.given.source
    for change in plan.connections:
        yield ownership.team_at(MANIFEST_PATH), [change.id], []
    for step in plan.steps:
        it, declared = step.resource, step.declaration
        if step.outcome.change or (it and it.placement != step.placement(source)):
            made = [declared.path, _subject(declared.kind, declared.identity)]
            made += [ownership.home(it, declared.path), _subject(it.kind, it.identity)] if it else []
            holders = (_subject(declared.kind, identity) for identity, _ in step.outcome.depends_on)
            yield ownership.team(it, declared.path), made, [*made, *declared.connections, *holders]
    for it in (*plan.released, *(each.resource for each in plan.deletions)):
        made = [it.path, _subject(it.kind, it.identity)]
        yield ownership.team(it), made, made


def _subject(kind: str, identity: str) -> object:
    """A contract is planned against its pins as the plan leaves them, so the two count as one."""
    return ("contract", identity.rpartition("/")[0]) if kind == "pin" else (kind, identity)
