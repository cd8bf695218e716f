"""The plan of one pass: from the files that were read and what is stored, to changes and problems.

It says what git asks for. `gates` then decides how much of that may be written now.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from trueup.documents.problems import Problem, in_file
from trueup.planning.bindings import lost_bindings
from trueup.planning.doubts import costly_doubts
from trueup.planning.envs import waits_for
from trueup.planning.identity import Identities, Resource, identify
from trueup.planning.kinds import KINDS, connection
from trueup.planning.model import ADOPT, Change, PlanOptions, Risk
from trueup.planning.orphans import Shelter, shelter, undeclared
from trueup.planning.scopes import group_covers
from trueup.planning.steps import Lookups, PlanInput, Removal, Step, plan_removals, plan_steps

Problems = dict[str, list[Problem]]  # by path


@dataclass(frozen=True)
class Draft:
    """Each resource planned by itself. Kept, so that one can be planned again without the others."""

    given: PlanInput
    identities: Identities
    options: Mapping[str, PlanOptions]  # by kind
    problems: Problems  # that were plain before anything stored was looked at
    steps: Sequence[Step]
    removals: Sequence[Removal]
    deferred: Sequence[Step]  # to a later env; their outcomes are only compared


@dataclass(frozen=True)
class Plan:
    draft: Draft
    steps: Sequence[Step]  # of the files that are accepted
    refused: Problems
    deletions: Sequence[Removal]
    orphans: Sequence[Removal]  # that stay
    released: Sequence[Resource]
    shelter: Shelter

    @cached_property
    def connections(self) -> list[Change]:
        given = self.draft.given
        used = {id_ for step in self.steps if step.outcome.change for id_ in step.declaration.connections}
        return connection.plan(given.stored_connections, given.connections, given.policy, used)

    @property
    def deferred(self) -> Iterator[tuple[str, Resource, list[Problem]]]:
        """The path, resource and warnings of each declaration that is left to a later env."""
        for step in self.draft.deferred:
            if (it := step.resource) and step.declaration.path not in self.refused:
                yield (
                    step.declaration.path,
                    it,
                    waits_for(step, self.draft.given.later_sources[it.source or ""]),
                )

    @property
    def changes(self) -> list[Change]:
        declared = (step.outcome.change for step in self.steps if step.outcome.change)
        return [*self.connections, *declared, *(removal.change for removal in self.deletions)]


def plan_changes(given: PlanInput, lookups: Lookups) -> Plan:
    siblings = {*given.earlier_sources, *given.later_sources}
    identities = identify(given.files, given.resources, given.source, given.gone, siblings, given.aliases)
    read = {path: file.problems for path, file in given.files.items()}
    # Nobody can mend the commit that a rollback goes to, and whoever asks for it has seen its plan.
    unbound = {} if given.options.rollback else lost_bindings(given.files, identities, given.manifest)
    problems = _merged(read, identities.problems, unbound)
    declarations = [
        each for path, file in given.files.items() if path not in problems for each in file.declarations
    ]
    options = {
        kind: structs.replace(
            given.options,
            survey=KINDS[kind].rules().survey(declarations, lookups.facts(kind, declarations)),
            teams=given.policy.teams,
        )
        for kind in {each.kind for each in declarations} | {each.kind for each in given.resources}
    }
    matched = (Step(each, identities.matches.get((each.kind, each.identity))) for each in declarations)
    steps: list[Step] = []
    deferred: list[Step] = []
    for step in plan_steps(matched, given.source, options, lookups):
        it = step.resource
        is_theirs = (
            it and it.source in given.later_sources and (not it.orphaned or it.id in given.held_by_later)
        )
        (deferred if is_theirs else steps).append(step)
    dropped = undeclared(given, identities)
    # Without pruning, orphans may pile up for years, so only an edit is worth loading one for.
    to_load = {
        it.id: it
        for it in dropped
        if given.options.prune or it.id in given.marked or given.releases_from_team(it)
    }
    removals = [
        *plan_removals(to_load.values(), given, options, lookups),
        *(Removal(it) for it in dropped if it.id not in to_load),
    ]
    return _assembled(Draft(given, identities, options, problems, steps, removals, deferred))


def without_risks(plan: Plan, denied: Mapping[str | None, Set[str]], lookups: Lookups) -> Plan:
    """Plan again without the `denied` risks, which are names by the id of their resource."""
    if not denied:
        return plan
    draft = plan.draft
    steps = [structs.replace(s, denied=s.denied | denied[s.id]) for s in draft.steps if s.id in denied]
    kept = [
        structs.replace(each, risk=None, is_held=True)
        for each in draft.removals
        if each.resource.id in denied
    ]
    return _with(draft, plan_steps(steps, draft.given.source, draft.options, lookups), kept)


def replan(plan: Plan, edited: Mapping[str, Resource], lookups: Lookups) -> Plan:
    """Plan again those resources, by id, that somebody has written since. Their files are not read again."""
    draft = plan.draft
    resources = [edited.get(resource.id, resource) for resource in draft.given.resources]
    draft = replace(draft, given=replace(draft.given, resources=resources))
    steps = (Step(step.declaration, edited[step.id]) for step in draft.steps if step.id and step.id in edited)
    dropped = (edited[each.resource.id] for each in draft.removals if each.resource.id in edited)
    return _with(
        draft,
        plan_steps(steps, draft.given.source, draft.options, lookups),
        plan_removals(dropped, draft.given, draft.options, lookups),
    )


def refuse_unmet_dependencies(plan: Plan, suspended: Set[str], held: Set[str | None]) -> Plan:
    """Refuse whatever needs another change that is not made after all, and then whatever needs that."""
    while dependents := [step for step in plan.steps if step.outcome.depends_on]:
        made = {(change.kind, change.identity) for change in plan.changes if change.id not in suspended}
        unmet: Problems = defaultdict(list)
        for step in dependents:
            kind, path = step.declaration.kind, step.declaration.path
            needs = step.outcome.depends_on
            if problems := [problem for identity, problem in needs if (kind, identity) not in made]:
                unmet[path] += in_file(problems, path)
        if not unmet:
            break
        # A refused file orphans nothing, except what is held: approving that may be the way out.
        plan = replace(
            plan,
            steps=[step for step in plan.steps if step.declaration.path not in unmet],
            refused=_merged(plan.refused, unmet),
            deletions=[each for each in plan.deletions if each.resource.path not in unmet],
            orphans=[it for it in plan.orphans if it.resource.path not in unmet or it.resource.id in held],
        )
    return plan


def moved_files(steps: Iterable[Step], source: str) -> Iterator[tuple[str, str]]:
    """Each file that one of the source's resources moves into, and the one that it leaves."""
    for step in steps:
        it, path = step.resource, step.declaration.path
        if it and it.source == source and not it.is_pruned and it.path and it.path != path:
            yield path, it.path


def _with(draft: Draft, steps: Iterable[Step], removals: Iterable[Removal]) -> Plan:
    new_steps = {step.id: step for step in steps}
    new_removals = {removal.resource.id: removal for removal in removals}
    return _assembled(
        replace(
            draft,
            steps=[new_steps.get(step.id, step) for step in draft.steps],
            removals=[new_removals.get(each.resource.id, each) for each in draft.removals],
        )
    )


def _assembled(draft: Draft) -> Plan:
    """The plan that a draft comes to. A problem refuses its whole file, and that file orphans nothing."""
    given = draft.given
    planned: Problems = defaultdict(list)
    for step in draft.steps:
        if step.outcome.problems:
            planned[step.declaration.path] += in_file(step.outcome.problems, step.declaration.path)
    doubted = _merged(costly_doubts(given, draft.steps, draft.removals))
    if given.options.rollback and doubted:
        draft, doubted = _with_deletions_held(draft, doubted.keys()), {}
    refused = _merged(draft.problems, planned, doubted)

    removals = [each for each in draft.removals if each.resource.path not in refused]
    released = [it.resource for it in removals if it.resource.path in given.excluded and not it.is_held]
    removals = [it for it in removals if it.resource.path not in given.excluded or it.is_held]
    # A file that only waits for approval is understood. If it sheltered orphans, approving would delete them.
    waiting = refused.keys() & {step.declaration.path for step in draft.steps if step.denied}
    unclear = refused.keys() - waiting
    sheltered = shelter(given, draft.identities, unclear, [each.resource for each in removals])
    # A suite that gives way to a user's stays until that one has been adopted.
    replaced = {
        step.declaration.path for step in draft.steps if step.outcome.postponed and ADOPT in step.denied
    }
    # What a waiting file has dropped as it moved waits with it.
    if waiting:
        replaced |= {old for path, old in moved_files(draft.steps, given.source) if path in waiting}
    spared = sheltered.resources | {
        it.id for each in removals if (it := each.resource).path in replaced or not _is_in_scope(it, given)
    }
    deletions = [each for each in removals if each.risk and each.resource.id not in spared]
    orphans = [each for each in removals if not each.risk or each.resource.id in spared]
    steps = [step for step in draft.steps if step.declaration.path not in refused]
    return Plan(draft, steps, _merged(refused, sheltered.problems), deletions, orphans, released, sheltered)


def _with_deletions_held(draft: Draft, paths: Set[str]) -> Draft:
    """In a rollback, what would refuse a file is for a person to approve: the file cannot be mended."""

    def held(risk: Risk) -> Risk:
        return structs.replace(risk, hold=risk.hold or "undo") if risk.effect == "delete" else risk

    steps = [
        structs.replace(
            step, outcome=structs.replace(step.outcome, risks=list(map(held, step.outcome.risks)))
        )
        if step.declaration.path in paths
        else step
        for step in draft.steps
    ]
    # A file that has moved leaves what it no longer declares at its old path.
    places = {
        *paths,
        *(it.path for step in steps if step.declaration.path in paths and (it := step.resource)),
    }
    removals = [
        structs.replace(each, risk=held(each.risk)) if each.risk and each.resource.path in places else each
        for each in draft.removals
    ]
    return replace(draft, steps=steps, removals=removals)


def _is_in_scope(resource: Resource, given: PlanInput) -> bool:
    """Whether the source may write to it, going by the connection or group that starts its identity."""
    scope = KINDS[resource.kind].scope
    if (allowed := getattr(given.policy, scope)) is None:
        return True
    if scope == "groups":
        return any(group_covers(entry, resource.identity) for entry in allowed)
    ids = (each.id for each in given.stored_connections if each.name in allowed)
    return resource.identity.startswith(tuple(f"{each}/" for each in ids))


def _merged(*several: Mapping[str, list[Problem]]) -> Problems:
    merged: Problems = {}
    for by_path in several:
        merged |= {path: merged.get(path, []) + problems for path, problems in by_path.items() if problems}
    return merged
