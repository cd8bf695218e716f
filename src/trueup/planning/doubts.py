"""What is not understood is not deleted: a doubt that would cost a check refuses its file.

Real files carry doubts for years, and must still be able to drop a check. So a pass *tolerates* the doubts
that a file had, and the checks that it had already let go of, when it was last accepted.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import structs

from trueup.documents.problems import Problem
from trueup.planning.files import File
from trueup.planning.identity import Resource
from trueup.planning.model import Doubt
from trueup.planning.steps import PlanInput, Removal, Step


def tolerating(warnings: Iterable[Problem], unmanaged: Iterable[tuple[str | None, str]]) -> list[str]:
    """What is tolerated of a file whose warnings are known, but not its doubts.

    `unmanaged` are the ids of suites, each with the name of a check.
    """
    return [warning.message for warning in warnings] + [f"{id_} {name}" for id_, name in unmanaged]


def tolerating_doubts(file: File, unmanaged: Iterable[tuple[str | None, str]]) -> list[str]:
    """What to remember of an accepted file: the same typo on another column is a new doubt."""
    return [*map(_with_its_place, _shown(file)), *tolerating((), unmanaged)]


def may_hide_resources(file: File) -> bool:
    """Whether a doubt may stand for a whole resource, and not just for checks of one that is declared."""
    declared = {each.slot for each in file.declarations}
    return any(doubt.slot is None or doubt.slot not in declared for doubt in file.doubts)


def _shown(file: File) -> list[Doubt]:
    warnings = {(warning.location, warning.message) for warning in file.warnings}
    return [each for each in file.doubts if (each.problem.location, each.problem.message) in warnings]


def _with_its_place(doubt: Doubt) -> str:
    """A key for a doubt. It has the column's name, as a position changes with the neighbours."""
    return repr((doubt.problem.message, doubt.slot, doubt.checks[0]))


def _new_doubts(doubts: Sequence[Doubt], tolerated: Counter[str]) -> list[Doubt]:
    placed = Counter(map(_with_its_place, doubts)) - tolerated
    unknown = [doubt for doubt in doubts if _with_its_place(doubt) in placed]
    new = Counter(doubt.problem.message for doubt in unknown) - tolerated
    return [doubt for doubt in unknown if doubt.problem.message in new]


def costly_doubts(
    given: PlanInput, steps: Sequence[Step], removals: Sequence[Removal]
) -> dict[str, list[Problem]]:
    """By path, a problem for each new doubt that may stand for a check or resource that the plan drops."""
    doubtful: dict[str, list[Step]] = {
        path: []
        for path, file in given.files.items()
        if file.doubts and not (file.declarations or file.problems)
    }
    for step in steps:
        if given.files[step.declaration.path].doubts:
            doubtful.setdefault(step.declaration.path, []).append(step)
    dropped = _Dropped(each.resource for each in removals if not each.resource.orphaned)

    problems: dict[str, list[Problem]] = {}
    for path, its_steps in doubtful.items():
        ours = (step.resource for step in its_steps if step.resource and step.resource.source == given.source)
        places = sorted({path, *(resource.path or "" for resource in ours)})  # it may have moved
        tolerated = Counter(
            each
            for place in places
            if place in given.remembered
            for each in given.remembered[place].tolerated
        )
        checks = [
            (step.declaration.slot, name)
            for step in its_steps
            for name in step.outcome.undeclared
            if f"{step.id} {name}" not in tolerated
        ]
        doubts = _new_doubts(given.files[path].doubts, tolerated)
        problems[path] = refusals(doubts, checks, dropped.hidden_by(given, path, places))
    return problems


class _Dropped:
    """The resources that this pass finds undeclared."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        self._by_path: dict[str | None, list[Resource]] = defaultdict(list)
        self._by_slot: dict[str | None, Resource] = {}
        for resource in resources:
            self._by_path[resource.path].append(resource)
            if resource.slot:
                self._by_slot.setdefault(resource.slot, resource)

    def hidden_by(
        self, given: PlanInput, path: str, places: Sequence[str]
    ) -> Callable[[Doubt], Resource | None]:
        """A function from a doubt of this file to the dropped resource that it most likely stands for.

        `places` are the paths that the file has had.
        """
        if not self._by_path:
            return lambda _doubt: None
        file, earlier = given.files[path], given.remembered.get(path)
        declared = {each.slot for each in file.declarations}
        own = {it.slot: it for place in places for it in self._by_path.get(place, ())}
        # An edit may have brought in what another file has lost. That holds for as long as it is refused.
        others = self._by_slot if path in given.edited or (earlier and earlier.broken_since) else {}
        shown = set(_shown(file))

        def find(doubt: Doubt) -> Resource | None:
            if doubt.slot is not None and doubt.slot in declared:
                return None
            if doubt.slot and (same := own.get(doubt.slot) or others.get(doubt.slot)):
                return same
            return next(iter((own or (others if doubt in shown else {})).values()), None)

        return find


def refusals(
    doubts: Sequence[Doubt],
    checks: Sequence[tuple[str | None, str]],
    hidden_by: Callable[[Doubt], Resource | None] = lambda _doubt: None,
) -> list[Problem]:
    """A problem for each doubt that may stand for a resource, or for one of `checks` (a slot and a name)."""
    names: dict[str | None, list[str]] = defaultdict(list)  # by slot, and all of them under None
    for slot, name in sorted(checks, key=lambda check: check[1]):
        for key in {slot, None}:
            names[key].append(name)
    problems: dict[Problem, Problem] = {}
    for doubt in doubts:
        if resource := hidden_by(doubt):
            cost = f"the {resource.kind} `{resource.name}`"
        elif (found := _first_starting_with(doubt.checks, names[doubt.slot])) is not None:
            cost = f"the check `{found}`"
        else:
            continue
        way_out = "mend this; or, if that is meant to go, remove it in a commit without this change"
        message = f"{doubt.problem.message} (this may cost {cost}: {way_out})"
        problems.setdefault(doubt.problem, structs.replace(doubt.problem, message=message))
    return list(problems.values())


def _first_starting_with(starts: Iterable[str], ordered: Sequence[str]) -> str | None:
    for start in starts:
        index = bisect_left(ordered, start)
        if index < len(ordered) and ordered[index].startswith(start):
            return ordered[index]
    return None
