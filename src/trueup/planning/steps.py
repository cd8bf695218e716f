"""Plan each declaration against its stored resource. This is the costly part of planning.

Stored state comes in through `Lookups`, a chunk at a time, so that a large pass never holds all of it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct, structs

from trueup.batches import batched
from trueup.planning.files import File
from trueup.planning.handovers import handover_risk, with_handover
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.kinds.connection import Makers, Usable
from trueup.planning.manifest import Manifest
from trueup.planning.model import Change, Declaration, Outcome, Past, Placement, PlanOptions, Risk, Stored
from trueup.planning.policy import Policy
from trueup.planning.teams import team_of


class Remembered(Struct, frozen=True):
    """What earlier passes left at one path."""

    unsettled_since: int = 0  # the number of a pass
    broken_since: int = 0
    tolerated: Sequence[str] = ()  # see `doubts`


@dataclass(frozen=True)
class PlanInput:
    source: str
    policy: Policy
    options: PlanOptions
    files: Mapping[str, File]  # those that this pass plans; any other still declares what it did
    resources: Sequence[Resource] = ()  # the source's own at these paths, and any with a declared identity
    gone: Set[str] = frozenset()  # paths with no document any more
    excluded: Set[str] = frozenset()  # those of them that the manifest leaves out
    edited: Set[str] = frozenset()  # files whose content has changed since the last pass
    marked: Set[str] = frozenset()  # the ids of resources that were edited in the workspace
    remembered: Mapping[str, Remembered] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)  # see `identity.identify`
    number: int = 1  # of this pass
    # The sources that read this repository for another env: those to take over from, and each other's env.
    earlier_sources: Set[str] = frozenset()
    later_sources: Mapping[str, str] = field(default_factory=dict)
    held_by_later: Set[str | None] = frozenset()  # resources whose deletion one of those waits to make
    manifest: Manifest = field(default_factory=Manifest)
    stored_connections: Makers = field(default_factory=dict)
    connections: Usable = field(default_factory=dict)

    def releases_from_team(self, undeclared: Resource) -> bool:
        return undeclared.path in self.excluded and bool(team_of(self.policy.teams, undeclared.path))


@dataclass(frozen=True)
class Lookups:
    stored: Callable[[Sequence[Resource]], Mapping[str, Stored]]
    facts: Callable[[str, Sequence[Declaration]], Any] = lambda _kind, _declarations: None
    past: Callable[[Declaration, Resource | None], Past] = lambda _declaration, _resource: Past()


class Step(Struct, frozen=True, gc=False):
    """A declaration, and what is to become of it."""

    declaration: Declaration
    resource: Resource | None
    denied: frozenset[str] = frozenset()
    outcome: Outcome = msgspec.field(default_factory=Outcome)
    sql_edit: Change | None = None

    @property
    def id(self) -> str | None:
        return self.resource.id if self.resource else None

    @property
    def drift(self) -> Change | None:
        """Its change, unless that alters only bookkeeping and nothing that a report shows."""
        change = self.outcome.change
        return change if change and change.action != "unchanged" else None

    def placement(self, source: str) -> Placement:
        declared = self.declaration
        return Placement(declared.identity, source, declared.path, declared.slot, declared.stated)


class Removal(Struct, frozen=True, gc=False):
    """A resource that git no longer declares."""

    resource: Resource
    risk: Risk | None = None  # of pruning or releasing it; None if there is none, or it is denied
    sql_edit: Change | None = None
    is_held: bool = False

    @property
    def is_live(self) -> bool:
        return self.sql_edit.action != "delete" if self.sql_edit else not self.resource.deleted

    @property
    def change(self) -> Change:
        it = self.resource
        return Change(it.kind, it.identity, it.name, "delete", id=it.id, path=it.path)


def plan_steps(
    steps: Iterable[Step], source: str, options: Mapping[str, PlanOptions], lookups: Lookups
) -> Iterator[Step]:
    """The steps, each with its outcome filled in. `options` are by kind."""
    for chunk in batched(steps):
        resources = [step.resource for step in chunk if step.resource]
        stored = lookups.stored(resources) if resources else {}
        for step in chunk:
            found = stored.get(step.id or "")
            outcome = _outcome(step, found, source, options[step.declaration.kind], lookups)
            yield structs.replace(step, outcome=outcome, sql_edit=found.sql_edit if found else None)


def plan_removals(
    resources: Iterable[Resource], given: PlanInput, options: Mapping[str, PlanOptions], lookups: Lookups
) -> Iterator[Removal]:
    for chunk in batched(resources):
        stored = lookups.stored(chunk)
        for resource in chunk:
            found, of_kind = stored[resource.id], options[resource.kind]
            risk = None
            if found.live and given.releases_from_team(resource):
                risk = handover_risk("release from its source and team", resource, found, of_kind)
            elif found.live and of_kind.prune:
                risk = KINDS[resource.kind].rules().removal_risk(found, of_kind)
            yield Removal(resource, risk, found.sql_edit)


def _outcome(
    step: Step, stored: Stored | None, source: str, options: PlanOptions, lookups: Lookups
) -> Outcome:
    declaration, resource = step.declaration, step.resource
    rules = KINDS[declaration.kind].rules()
    if resource:
        options = structs.replace(
            options,
            denied=options.denied | step.denied,
            adopting=resource.source != source,
            takes_over=resource.source not in (source, None) and not resource.orphaned,
            private=resource.source is None and resource.created_by is not None,
            pruned=resource.is_pruned,
            stated=resource.stated,
        )
    outcome = rules.plan(declaration, stored, options)
    if outcome.asks_past:
        past = lookups.past(declaration, resource)
        outcome = rules.plan(declaration, stored, structs.replace(options, past=past))
    if resource and stored:
        outcome = with_handover(outcome, declaration, resource, stored, options)
    if outcome.change is None:
        return outcome
    placement = None if resource else step.placement(source)
    change = structs.replace(outcome.change, id=step.id or "", path=declaration.path, placement=placement)
    return structs.replace(outcome, change=change)
