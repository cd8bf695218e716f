"""The plan of one pass: from the files that were read and what is stored, to changes, holds and problems.

Stored state comes in through `Lookups`, a chunk at a time, so that a large pass never holds all of it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct, structs

from trueup.batches import batched
from trueup.documents.problems import Problem
from trueup.planning.files import File
from trueup.planning.holds import Hold, Owned, Stake, find_holds
from trueup.planning.identity import Identities, Resource, identify
from trueup.planning.kinds import RESOURCE_KINDS, resource_kind
from trueup.planning.model import Change, Declaration, Outcome, Stored, Terms
from trueup.planning.policy import Policy


@dataclass(frozen=True)
class Lookups:
    stored: Callable[[Sequence[Resource]], Mapping[str, Stored]]
    facts: Callable[[str, Sequence[Declaration]], Any] = lambda _kind, _declarations: None
    history: Callable[[Declaration, Resource], Sequence[Declaration]] = lambda _declaration, _resource: ()


@dataclass(frozen=True)
class Situation:
    source: str
    files: Mapping[str, File]  # those that this pass judges
    resources: Sequence[Resource]  # as `identify` needs them
    owned: Owned
    terms: Terms
    counts: Mapping[str, int] = field(default_factory=dict)  # of all that the source owns, by kind
    gone: Set[str] = frozenset()  # judged paths with no document any more
    excluded: Set[str] = frozenset()  # those of them that the manifest leaves out
    protected: Set[str] = frozenset()  # paths whose resources may have moved into a broken file
    suspended: Set[str] = frozenset()  # resource ids
    approved: Set[str] = frozenset()  # hold ids


class Planned(Struct, gc=False):
    """A declaration and what is to become of it."""

    declaration: Declaration
    resource: Resource | None
    outcome: Outcome
    denied: frozenset[str] = frozenset()


@dataclass
class Plan:
    accepted: list[Planned] = field(default_factory=list)
    refused: dict[str, list[Problem]] = field(default_factory=dict)  # by path
    deletions: list[Change] = field(default_factory=list)
    orphans: list[Resource] = field(default_factory=list)  # that stay
    released: list[Resource] = field(default_factory=list)
    found: dict[str, Change] = field(default_factory=dict)  # edits made in SQL, by resource id
    held: list[Hold] = field(default_factory=list)
    let_through: list[Hold] = field(default_factory=list)  # approved, or part of a manual plan

    @property
    def changes(self) -> list[Change]:
        return [
            planned.outcome.change for planned in self.accepted if planned.outcome.change
        ] + self.deletions


def plan_pass(situation: Situation, lookups: Lookups, policy: Policy) -> Plan:
    identities = identify(situation.files, situation.resources, situation.source, situation.gone)
    planner = _Planner(situation, lookups, policy)
    planner.plan_declarations(identities)
    # A denied step refuses its file, and a refused file orphans nothing: so those holds come first.
    planner.hold([stake for stake in planner.stakes() if not stake.risk.deletes])
    planner.find_orphans(identities)
    planner.hold_and_prune()
    planner.refuse_what_counts_in_vain()
    return planner.plan


class _Planner:
    def __init__(self, situation: Situation, lookups: Lookups, policy: Policy) -> None:
        self.situation, self.lookups, self.policy = situation, lookups, policy
        self.plan = Plan()
        self.terms: dict[str, Terms] = {}  # by kind

    def plan_declarations(self, identities: Identities) -> None:
        for path, file in self.situation.files.items():
            if problems := file.problems + identities.problems.get(path, []):
                self.plan.refused[path] = problems
                continue
            for declaration in file.declarations:
                resource = identities.matches.get((declaration.kind, declaration.identity))
                self.plan.accepted.append(Planned(declaration, resource, _NOT_PLANNED))
        declarations = [planned.declaration for planned in self.plan.accepted]
        for kind in {each.kind for each in declarations} | {each.kind for each in self.situation.resources}:
            survey = resource_kind(kind).survey(declarations, self.lookups.facts(kind, declarations))
            self.terms[kind] = structs.replace(self.situation.terms, survey=survey)
        self._plan(self.plan.accepted)

    def stakes(self) -> list[Stake]:
        return [
            Stake(planned.resource, planned.declaration.path, risk)
            for planned in self.plan.accepted
            if planned.resource and planned.resource.id not in self.situation.suspended
            for risk in planned.outcome.risks
        ]

    def hold(self, stakes: list[Stake], *, let_through: bool = False) -> Set[str]:
        """Plan again without what has to wait. Returns the ids of the resources concerned."""
        denied: dict[str, set[str]] = {}
        for hold, its_stakes in find_holds(
            self.situation.source, stakes, self.situation.owned, self.policy.limits
        ):
            if let_through or hold.id in self.situation.approved:
                self.plan.let_through.append(hold)
                continue
            self.plan.held.append(hold)
            for stake in its_stakes:
                denied.setdefault(stake.resource.id, set()).add(stake.risk.name)
        again = []
        for planned in self.plan.accepted if denied else ():
            if planned.resource and planned.resource.id in denied:
                planned.denied |= denied[planned.resource.id]
                again.append(planned)
        self._plan(again)
        return denied.keys()

    def find_orphans(self, identities: Identities) -> None:
        situation = self.situation
        matched = {resource.id for resource in identities.matches.values()}
        for resource in situation.resources:
            ours = resource.source == situation.source and RESOURCE_KINDS[resource.kind] in self.policy.kinds
            if not ours or resource.is_pruned or resource.id in matched:
                continue
            if resource.key in identities.declared and resource.key not in identities.matches:
                continue  # a refused file still asks for it
            if resource.path in situation.excluded:
                self.plan.released.append(resource)
            elif resource.path in situation.gone or (
                resource.path in situation.files and resource.path not in self.plan.refused
            ):
                self.plan.orphans.append(resource)

    def hold_and_prune(self) -> None:
        situation = self.situation
        doomed = [
            orphan
            for orphan in self.plan.orphans
            if self.policy.prune
            and orphan.path not in situation.protected
            and orphan.id not in situation.suspended
        ]
        removals = []
        for chunk in batched(doomed):
            stored = self._load(chunk)
            for orphan in chunk:
                if stored[orphan.id].live:
                    risk = resource_kind(orphan.kind).removal_risk(stored[orphan.id], self.terms[orphan.kind])
                    removals.append(Stake(orphan, orphan.path or "", risk))
        stakes = removals + [stake for stake in self.stakes() if stake.risk.deletes]
        waiting = self.hold(stakes, let_through=self.policy.mode == "manual")
        pruned = {stake.resource.id: stake.resource for stake in removals if stake.resource.id not in waiting}
        self.plan.deletions = [
            Change(r.kind, r.identity, r.name, "delete", id=r.id, path=r.path) for r in pruned.values()
        ]
        self.plan.orphans = [orphan for orphan in self.plan.orphans if orphan.id not in pruned]

    def refuse_what_counts_in_vain(self) -> None:
        """Refuse whatever needs another change that is not made after all, and then whatever needs that."""
        plan = self.plan
        while counting := [planned for planned in plan.accepted if planned.outcome.counts_on]:
            made = {(c.kind, c.identity) for c in plan.changes if c.id not in self.situation.suspended}
            unmet = [
                (planned.declaration.path, problem)
                for planned in counting
                for identity, problem in planned.outcome.counts_on
                if (planned.declaration.kind, identity) not in made
            ]
            if not unmet:
                return
            for path, problem in unmet:
                self._refuse(path, [problem])
            self._drop_refused()
            # A refused file orphans nothing, except what is held: approving that may be the way out.
            held = {resource.id for hold in plan.held for resource in hold.resources}
            plan.deletions = [change for change in plan.deletions if change.path not in plan.refused]
            plan.orphans = [each for each in plan.orphans if each.path not in plan.refused or each.id in held]

    def _plan(self, wanted: Iterable[Planned]) -> None:
        for chunk in batched(wanted):
            stored = self._load([planned.resource for planned in chunk if planned.resource])
            for planned in chunk:
                planned.outcome = self._outcome(
                    planned, stored[planned.resource.id] if planned.resource else None
                )
                if problems := planned.outcome.problems:
                    self._refuse(planned.declaration.path, problems)
                if not planned.outcome.risks:
                    planned.declaration.body = b""  # it will not be planned again
        self._drop_refused()

    def _refuse(self, path: str, problems: list[Problem]) -> None:
        self.plan.refused.setdefault(path, []).extend(in_file(problems, path))

    def _drop_refused(self) -> None:
        """One problem refuses all that its file declares."""
        if self.plan.refused:
            self.plan.accepted = [
                p for p in self.plan.accepted if p.declaration.path not in self.plan.refused
            ]

    def _outcome(self, planned: Planned, stored: Stored | None) -> Outcome:
        declaration, resource = planned.declaration, planned.resource
        kind, terms = resource_kind(declaration.kind), self.terms[declaration.kind]
        if resource:
            adopting = resource.source != self.situation.source
            terms = structs.replace(terms, adopting=adopting, denied=terms.denied | planned.denied)
        outcome = kind.plan(declaration, stored, terms)
        if outcome.asks_history and resource and (history := self.lookups.history(declaration, resource)):
            outcome = kind.plan(declaration, stored, structs.replace(terms, history=history))
        if outcome.change:
            outcome.change.id = resource.id if resource else ""
            outcome.change.path = declaration.path
        return outcome

    def _load(self, resources: Sequence[Resource]) -> Mapping[str, Stored]:
        stored = self.lookups.stored(resources) if resources else {}
        self.plan.found |= {id_: entry.found for id_, entry in stored.items() if entry.found}
        return stored


def in_file(problems: Iterable[Problem], path: str) -> list[Problem]:
    return [problem if problem.path else structs.replace(problem, path=path) for problem in problems]


_NOT_PLANNED = Outcome()
