"""What a change to files creates, updates and deletes, and what a daemon that prunes would hold of it.

The workspace is taken to be what the earlier commit declares, and the limits to be the default ones.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import Struct, structs

from trueup.planning.files import File
from trueup.planning.gates import GateInput, gate
from trueup.planning.holds import Held, shown
from trueup.planning.kinds import KINDS
from trueup.planning.losses import Owned
from trueup.planning.model import Declaration
from trueup.planning.plan import Plan, replan
from trueup.planning.renames import Rename, likely_renames
from trueup.planning.steps import Lookups
from trueup.reconcile.documents import excluded_paths
from trueup.reconcile.reading import Reader


class Item(Struct, frozen=True):
    kind: str
    name: str
    path: str
    part: str | None = None  # such as `check NAME` or `version 2`; None for the whole resource


class WouldHold(Struct):
    """It has no id: that follows from the ids in a workspace."""

    code: str
    reason: str
    resources: list[Held]


class Consequences(Struct):
    envs: list[str]
    root: str  # the source's folder, which its paths start from
    created: list[Item]
    deleted: list[Item]
    moved: list[Item]  # to another connection
    held: list[WouldHold]
    renames: list[Rename]
    updated: list[Item] = []

    def __bool__(self) -> bool:
        return bool(self.created or self.updated or self.deleted or self.moved or self.held)


def consequences_of(plan: Plan, lookups: Lookups, before: Mapping[str, File], reader: Reader) -> Consequences:
    """`plan` is that of the change without pruning, and `before` are the earlier commit's files."""
    earlier = [each for file in before.values() if not file.problems for each in file.declarations]
    pruning = _with_pruning(plan, lookups, reader)
    given = pruning.draft.given
    gated = gate(pruning, GateInput(given.source, given.policy, _owned(earlier)), lookups)
    held = [
        WouldHold(hold.code, hold.reason, [structs.replace(each, id=None) for each in hold.resources])
        for hold in shown(gated.holds)
    ]
    created, deleted = list(_created(plan, before)), list(_deleted(plan, pruning))
    moves = (step.declaration for step in plan.steps if step.drift and "connection" in step.drift.fields)
    moved = [Item(each.kind, each.name, each.path, f"to {each.scope}") for each in moves]
    renames = likely_renames(pruning, lookups)
    return Consequences([given.policy.env], "", created, deleted, moved, held, renames, list(_updated(plan)))


def of_source(root: str, by_env: Iterable[Consequences]) -> list[Consequences]:
    """Envs in which the same happens are told together."""
    found: list[Consequences] = []
    for each in by_env:
        each = structs.replace(each, root=root)
        if same := [it for it in found if structs.replace(it, envs=each.envs) == each]:
            same[0].envs = same[0].envs + each.envs
        else:
            found.append(each)
    return found


def within(folders: Sequence[str], whole: Consequences) -> Consequences:
    """A hold that reaches into the folders is told whole."""

    def is_inside(each: Item | Held) -> bool:
        return (each.path or "").startswith(tuple(folders))

    created, deleted = list(filter(is_inside, whole.created)), list(filter(is_inside, whole.deleted))
    old_names, new_names = {each.name for each in deleted}, {each.name for each in created}
    return structs.replace(
        whole,
        created=created,
        deleted=deleted,
        updated=list(filter(is_inside, whole.updated)),
        moved=list(filter(is_inside, whole.moved)),
        held=[hold for hold in whole.held if any(map(is_inside, hold.resources))],
        renames=[each for each in whole.renames if each.old in old_names or each.to in new_names],
    )


def _with_pruning(plan: Plan, lookups: Lookups, reader: Reader) -> Plan:
    """Only what would lose something, or was refused a step that a person can approve, is planned again."""
    draft, given = plan.draft, plan.draft.given
    options = {
        kind: structs.replace(its, prune=True, denied=frozenset()) for kind, its in draft.options.items()
    }
    policy = structs.replace(given.policy, prune=True)
    given = replace(
        given, policy=policy, excluded=excluded_paths(reader.snapshot, reader.discovery, given.gone)
    )
    again = [step.resource for step in draft.steps if step.outcome.unmanaged or step.outcome.problems]
    again += [removal.resource for removal in draft.removals]
    plan = replace(plan, draft=replace(draft, given=given, options=options))
    return replan(plan, {it.id: it for it in again if it}, lookups) if again else plan


def _owned(earlier: Sequence[Declaration]) -> Owned:
    return Owned(
        len(earlier),
        checks=lambda _up_to: sum(each.checks for each in earlier),
        versions=lambda: sum(len(_versions(each)) for each in earlier),
        under=lambda folder: sum(each.path.startswith(folder) for each in earlier),
    )


def _versions(declaration: Declaration) -> list[str]:
    if declaration.kind != "contract":
        return []
    listed = KINDS["contract"].rules().fields_of(declaration).get(("", "versions"), ())
    return [each["version"] for each in listed]


def _created(plan: Plan, before: Mapping[str, File]) -> Iterator[Item]:
    for step in plan.steps:
        declared, resource, change = step.declaration, step.resource, step.drift
        about = declared.kind, declared.name, declared.path
        if resource is None:
            # A file that is only mended may have declared it long ago.
            if not (declared.path in before and before[declared.path].problems):
                yield Item(*about)
        elif change and change.action == "update":
            yield from (Item(*about, f"check {it.name}") for it in change.checks if it.action == "create")
            if "versions" in change.fields:
                was = (it for it in before[resource.path or ""].declarations if it.kind == declared.kind)
                had = {version for it in was for version in _versions(it)}
                yield from (Item(*about, f"version {it}") for it in _versions(declared) if it not in had)


def _updated(plan: Plan) -> Iterator[Item]:
    for step in plan.steps:
        declared, change = step.declaration, step.drift
        if step.resource and change and change.action == "update":
            about = declared.kind, declared.name, declared.path
            # New versions and moves have lists of their own.
            if fields := [each for each in change.fields if each not in ("versions", "connection")]:
                yield Item(*about, ", ".join(fields))
            for check in change.checks:
                if check.action == "update":
                    yield Item(*about, f"check {check.name} ({', '.join(check.fields)})")


def _deleted(plan: Plan, pruning: Plan) -> Iterator[Item]:
    for it in sorted((each.resource for each in pruning.deletions), key=lambda it: (it.path, it.name)):
        yield Item(it.kind, it.name, it.path or "")
    for step in plan.steps:
        declared = step.declaration
        part = "check" if declared.kind == "suite" else "version"
        for name in step.outcome.unmanaged:
            yield Item(declared.kind, declared.name, declared.path, f"{part} {name}")
