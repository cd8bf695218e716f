"""What is not understood is not deleted: a doubt that would cost a check refuses its file.

Real files carry doubts for years, and must still be able to drop a check. So a pass *tolerates* the doubts
that a file had, and the checks that it had already let go of, when it was last accepted.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import structs

from trueup.documents.problems import Problem
from trueup.planning.files import File
from trueup.planning.model import Doubt
from trueup.planning.steps import PlanInput, Removal, Step


def tolerating(warnings: Iterable[Problem], unmanaged: Iterable[tuple[str | None, str]]) -> list[str]:
    """Where only a file's warnings are known. `unmanaged` are the ids of suites and the names of checks."""
    return [warning.message for warning in warnings] + [f"{id_} {name}" for id_, name in unmanaged]


def tolerating_doubts(file: File, unmanaged: Iterable[tuple[str | None, str]]) -> list[str]:
    """What to remember of an accepted file: the same typo on another column is a new doubt."""
    warnings = {(warning.location, warning.message) for warning in file.warnings}
    shown = (each for each in file.doubts if (each.problem.location, each.problem.message) in warnings)
    return [*map(_with_its_place, shown), *tolerating((), unmanaged)]


def _with_its_place(doubt: Doubt) -> str:
    """By name, because a column's position changes with its neighbours."""
    return repr((doubt.problem.message, doubt.slot, doubt.checks[0]))


def _new_doubts(doubts: Sequence[Doubt], tolerated: Counter[str]) -> list[Doubt]:
    placed = Counter(map(_with_its_place, doubts)) - tolerated
    unknown = [doubt for doubt in doubts if _with_its_place(doubt) in placed]
    new = Counter(doubt.problem.message for doubt in unknown) - tolerated
    return [doubt for doubt in unknown if doubt.problem.message in new]


def costly_doubts(
    given: PlanInput, steps: Sequence[Step], removals: Sequence[Removal]
) -> dict[str, list[Problem]]:
    """By path."""
    doubtful: dict[str, list[Step]] = {
        path: []
        for path, file in given.files.items()
        if file.doubts and not (file.declarations or file.problems)
    }
    for step in steps:
        if given.files[step.declaration.path].doubts:
            doubtful.setdefault(step.declaration.path, []).append(step)
    dropped: dict[str | None, list[str]] = defaultdict(list)
    for resource in (removal.resource for removal in removals if not removal.resource.orphaned):
        dropped[resource.path].append(f"the {resource.kind} `{resource.name}`")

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
        resources = [name for place in places for name in dropped.get(place, ())]
        problems[path] = refusals(_new_doubts(given.files[path].doubts, tolerated), checks, resources)
    return problems


def refusals(
    doubts: Sequence[Doubt], checks: Sequence[tuple[str | None, str]], resources: Sequence[str] = ()
) -> list[Problem]:
    """A problem for each doubt that may stand for one of `resources`, or of `checks` (a slot and a name)."""
    problems = []
    for doubt in doubts if checks or resources else ():
        names = (
            name for slot, name in checks if doubt.slot in (None, slot) and name.startswith(doubt.checks)
        )
        if doubt.slot is None and resources:
            cost = resources[0]
        elif (name := next(names, None)) is not None:
            cost = f"the check `{name}`"
        else:
            continue
        message = f"{doubt.problem.message} (this may cost {cost}: mend it, or drop that separately)"
        problems.append(structs.replace(doubt.problem, message=message))
    return problems
