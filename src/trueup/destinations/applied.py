"""What git last declared and a pass applied, told apart from edits in the workspace.

A contract's record keeps that beside its live state. A suite has only its live rows. Those are what git
declares once a pass has seen every edit and left nothing waiting, apart from the fields and checks that the
source's checkpoint lists as not git's.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from trueup.batches import batched
from trueup.contracts import records
from trueup.contracts.model import STAGES, Contract
from trueup.destinations.job import Job
from trueup.destinations.model import Applied, AppliedContract, AppliedSuite
from trueup.planning.holds import StoredHold
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.model import Leftovers, Stored
from trueup.planning.takebacks import settings_in
from trueup.reconcile.checkpoint import Checkpoint, decode_checkpoint
from trueup.suites.catalog.types import default_dimension
from trueup.suites.connections import Connection
from trueup.suites.model import Check, Header, Suite
from trueup.workspace import resources, sources
from trueup.workspace.connections import usable_connections
from trueup.workspace.database import Db
from trueup.workspace.destinations import provenance
from trueup.workspace.holds import load_holds
from trueup.workspace.stores import load_stored

EDITED = "it was edited in the workspace, and no pass has put that back"
_REFUSED = "its file is refused"
_PASS_WAITS = "it differs from its file, and the pass waits"
_NOT_COMPARED = "a later env has changed it, and no pass of its own source has followed"


@dataclass(frozen=True, slots=True)
class Candidate:
    """A resource of one of the destination's sources, before its state is loaded."""

    resource: Resource
    source: str
    doubt: str  # why the workspace may not hold what git declares; empty if it does
    is_orphan: bool
    unmanaged: Sequence[str] = ()  # the checks or versions that git does not declare
    leftovers: Leftovers | None = None
    is_another_copy: bool = False  # the workspace holds a later env's, which is known to differ
    held: str = ""  # in words, if the source would delete what is `unmanaged` but for a hold

    @property
    def stamp(self) -> str:
        """It changes whenever what is to be published may have changed."""
        parts = self.source, self.doubt, self.is_orphan or "", *self.unmanaged, "", self.leftovers or ""
        return "|".join(map(str, (self.resource.generation, *parts))) + self.held


@dataclass(frozen=True)
class Loaded:
    applied: Applied | None  # None: it is too early a stage, or has no state that is git's
    doubt: str


class _LastPass:
    """What a source's last pass left undone or alone."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, statuses = checkpoint, checkpoint.paths.values()
        self.pending = {entry.id for status in statuses for entry in status.pending}
        self._moved = checkpoint.refused_elsewhere()
        self.orphans = {each.id for status in statuses for each in status.orphans} - self._moved.keys()
        self.unmanaged = {entry.id: entry.unmanaged for status in statuses for entry in status.unmanaged}
        self.leftovers = {id_: each for status in statuses for id_, each in status.leftovers.items()}

    def doubt_about(self, it: Resource) -> str:
        policy = self.checkpoint.policy
        if policy and KINDS[it.kind].group not in policy.kinds:
            return "its source does not read this kind just now"
        if it.kind == "suite" and not self.checkpoint.has_leftovers:
            return "no pass of this release has read its file yet"
        if self.checkpoint.status_of(it.path or "").problems or it.id in self._moved:
            return _REFUSED
        return _PASS_WAITS if it.id in self.pending else ""


class Feed:
    """The destination's sources, in one view of the workspace."""

    def __init__(self, db: Db, job: Job, kind: str) -> None:
        self._db, self._kind, self._min_stage = db, kind, job.settings.min_stage
        rows = {row.name: row for row in sources.all_sources(db)}
        self._rows = rows
        self._last_passes: dict[str, _LastPass] = {}
        self.sources = [name for name in job.settings.sources if name in rows]
        self.revisions = {name: self._last_pass_of(name).checkpoint.revision for name in self.sources}
        self.generations = {name: rows[name].generation for name in self.sources}
        self._deferrals = {name: provenance.deferred_by(db, name) for name in self.sources}
        # A resource goes out as its owner's if that is listed, or else as a source's that agrees with it.
        deferred = (each for name in self.sources for each in self._deferred_by(name))
        owned = (each for name in self.sources for each in self._owned_by(name))
        ranked = (*sorted(deferred, key=lambda each: not each.doubt), *owned)
        self.candidates = {each.resource.id: each for each in ranked}

    def doubt_about_gone(self, id_: str, source: str, path: str) -> str:
        """Why a resource that is no candidate may still be declared by the source, at this path."""
        if any(id_ in deferred for deferred in self._deferrals.values()):
            return _NOT_COMPARED
        if source not in self.sources:
            return ""
        checkpoint = self._last_pass_of(source).checkpoint
        # A refused file of an earlier env has no deferrals, and no resources of its own either.
        return _REFUSED if checkpoint.envs and checkpoint.status_of(path).problems else ""

    def doubt_about_deletion(self, id_: str, source: str, path: str) -> str:
        """Why git may have brought back a resource that was pruned from this path."""
        left = self._last_pass_of(source)
        status = left.checkpoint.status_of(path)
        return _REFUSED if status.problems else _PASS_WAITS if status.pending or id_ in left.pending else ""

    def were_pruned(self, ids: Set[str]) -> set[str]:
        """Which of these former candidates were pruned, and not just released or moved to another source."""
        return set(ids) - {each.id for each in resources.by_ids(self._db, ids) if not each.is_pruned}

    def load(self, ids: Sequence[str]) -> Iterator[tuple[Candidate, Loaded]]:
        for chunk in batched(ids):
            candidates = [self.candidates[id_] for id_ in chunk]
            stored = load_stored(self._db, [each.resource for each in candidates])
            load = self._suites if self._kind == "suite" else self._contracts
            yield from zip(candidates, load(candidates, stored), strict=True)

    def _last_pass_of(self, source: str) -> _LastPass:
        if source not in self._last_passes:
            self._last_passes[source] = _LastPass(decode_checkpoint(self._rows[source].checkpoint))
        return self._last_passes[source]

    def _owned_by(self, source: str) -> Iterator[Candidate]:
        db, left = self._db, self._last_pass_of(source)
        marked = (
            {mark.resource_id for mark in resources.marks_for(db, source)} if self._kind == "suite" else ()
        )
        prunes = left.checkpoint.policy and left.checkpoint.policy.prune
        held = _held_deletions(load_holds(db, source)) if prunes and left.unmanaged else {}
        for it in resources.owned_by(db, source):
            if it.kind == self._kind:
                yield Candidate(
                    it,
                    source,
                    left.doubt_about(it) or (EDITED if it.id in marked else ""),
                    it.orphaned or it.id in left.orphans,
                    left.unmanaged.get(it.id, ()),
                    left.leftovers.get(it.id),
                    held=held.get(it.id, ""),
                )

    def _deferred_by(self, source: str) -> Iterator[Candidate]:
        """The workspace has only the later env's copy. It stands for this source's while the two agree."""
        deferrals, left = self._deferrals[source], self._last_pass_of(source)
        for owners in resources.by_ids(self._db, deferrals):
            if owners.kind == self._kind and not owners.is_pruned:
                path, generation = deferrals[owners.id]
                it = structs.replace(owners, path=path)
                warnings = left.checkpoint.status_of(path).warnings
                difference = next((each.message for each in warnings if each.code == "waits_for_env"), "")
                doubt = difference or (_NOT_COMPARED if generation != it.generation else left.doubt_about(it))
                yield Candidate(it, source, doubt, is_orphan=False, is_another_copy=bool(difference))

    def _contracts(self, candidates: list[Candidate], stored: Mapping[str, Stored]) -> Iterator[Loaded]:
        never_in_git = provenance.versions_never_in_git(self._db, list(stored))
        for each in candidates:
            it = each.resource
            if (applied := stored[it.id].state.applied) is None:
                yield Loaded(None, each.doubt or EDITED)
                continue
            value = applied_contract(applied, [*each.unmanaged, *never_in_git.get(it.id, ())])
            is_wanted = has_reached(value.contract, self._min_stage)
            yield Loaded(Applied(it.id, value.contract.identity, value) if is_wanted else None, each.doubt)

    def _suites(self, candidates: list[Candidate], stored: Mapping[str, Stored]) -> Iterator[Loaded]:
        connections = {each.id: each for each in usable_connections(self._db).values()}
        for each in candidates:
            it = stored[each.resource.id]
            yield _suite(each, it.state, connections) if it.live and not it.sql_edit else Loaded(None, EDITED)


def _held_deletions(holds: Sequence[StoredHold]) -> dict[str | None, str]:
    """By resource: what its deletion waits for in the source."""
    return {
        each.id: "the deletion is approved in its source, and no pass has followed"
        if hold.approved_by
        else f"its source holds the deletion until `trueup approve {hold.id}`"
        for hold in holds
        for each in hold.risks
        if each.risk.effect == "delete"
    }


def _suite(candidate: Candidate, suite: Suite, connections: Mapping[str, Connection]) -> Loaded:
    it, leftovers, checks = candidate.resource, candidate.leftovers or Leftovers(), []
    header = structs.replace(suite.header, description=None) if leftovers.description else suite.header
    dimensions, switched_off = set(leftovers.dimensions), set(leftovers.switched_off)
    for check in (each for each in suite.checks if each.name not in candidate.unmanaged):
        check = structs.replace(check, position=0, version=0)
        check.enabled |= check.name in switched_off
        if check.name in dimensions:
            check.dimension = default_dimension(check.expectation_type)
        checks.append(check)
    stated = {name: getattr(suite.settings, name) for name in settings_in(it.stated)}
    try:
        value = applied_suite(header, checks, stated, connections)
    except KeyError:
        return Loaded(None, "the workspace has lost its connection")
    return Loaded(Applied(it.id, header.name, value), candidate.doubt)


def applied_suite(
    header: Header, checks: list[Check], stated: Mapping[str, Any], connections: Mapping[str, Connection]
) -> AppliedSuite:
    """`stated` has the settings that git states, and `connections` are by id."""
    others = {id_: connections[id_] for check in checks if (id_ := check.source_connection_id)}
    settings = (stated.get(name) for name in ("target", "schedules", "tags"))
    return AppliedSuite(
        header.name, connections[header.connection_id], header.description, checks, others, *settings
    )


def applied_contract(applied: records.Applied, unmanaged: Sequence[str]) -> AppliedContract:
    """The contract without its `unmanaged` versions, and its level if the file states one."""
    contract = applied.contract
    versions = tuple(it for it in contract.versions if it.version not in unmanaged)
    is_stated = contract.compatibility != "BACKWARD" or applied.receipt.states_backward
    return AppliedContract(
        structs.replace(contract, versions=versions), contract.compatibility if is_stated else None
    )


def has_reached(contract: Contract, min_stage: str | None) -> bool:
    return min_stage is None or contract.metadata.stage in STAGES[STAGES.index(min_stage) :]
