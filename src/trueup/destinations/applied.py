"""What git last declared and a pass applied, told apart from edits in the workspace.

A contract's record keeps that beside its live state. A suite has only its live rows. They are git's word
once a pass has seen every edit and left nothing waiting, less what the checkpoint says that git leaves alone.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec import structs

from trueup.batches import batched
from trueup.config.freeze_windows import why_frozen, window
from trueup.config.guards import decode_guards
from trueup.contracts.model import STAGES, Contract
from trueup.destinations.job import Job
from trueup.destinations.model import Applied, AppliedSuite
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.model import Stored
from trueup.reconcile.checkpoint import Checkpoint, decode_checkpoint
from trueup.suites.catalog.types import default_dimension
from trueup.suites.connections import Connection
from trueup.suites.model import Check, Suite
from trueup.workspace import resources, sources
from trueup.workspace.connections import usable_connections
from trueup.workspace.database import Db
from trueup.workspace.destinations import provenance
from trueup.workspace.stores import load_stored

EDITED = "it was edited in the workspace, and no pass has put that back"


@dataclass(frozen=True, slots=True)
class Candidate:
    """A resource of one of the destination's sources, before its state is loaded."""

    resource: Resource
    source: str
    doubt: str  # why the workspace may not hold what git declares; empty if it does
    is_orphan: bool
    unmanaged: Sequence[str] = ()  # the checks or versions that git does not declare
    switched_off: Sequence[str] = ()  # the checks that somebody disabled, where git does not say

    @property
    def stamp(self) -> str:
        """It moves whenever what is to be published can have."""
        parts = self.source, self.doubt, self.is_orphan or "", *self.unmanaged, "", *self.switched_off
        return "|".join(map(str, (self.resource.generation, *parts)))


@dataclass(frozen=True)
class Loaded:
    applied: Applied | None  # None: it is too early a stage, or has no state that is git's
    doubt: str
    left_out: Sequence[str] = ()  # in words: what may be an edit in the workspace


class Feed:
    """The destination's sources, in one view of the workspace."""

    def __init__(self, db: Db, job: Job, kind: str) -> None:
        self._db, self._kind, self._min_stage = db, kind, job.settings.min_stage
        rows = {row.name: row for row in sources.all_sources(db)}
        self._rows = rows
        self._checkpoints: dict[str, Checkpoint] = {}
        self.sources = [name for name in job.settings.sources if name in rows]
        self.revisions = {name: self._checkpoint(name).revision for name in self.sources}
        self.candidates = {each.resource.id: each for name in self.sources for each in self._of(name)}

    def were_pruned(self, ids: Set[str]) -> set[str]:
        """Of resources that are no candidates. The others were released, or have gone to another source."""
        return set(ids) - {each.id for each in resources.by_ids(self._db, ids) if not each.is_pruned}

    def load(self, ids: Sequence[str]) -> Iterator[tuple[Candidate, Loaded]]:
        for chunk in batched(ids):
            candidates = [self.candidates[id_] for id_ in chunk]
            stored = load_stored(self._db, [each.resource for each in candidates])
            load = self._suites if self._kind == "suite" else self._contracts
            yield from zip(candidates, load(candidates, stored), strict=True)

    def _checkpoint(self, source: str) -> Checkpoint:
        if source not in self._checkpoints:
            self._checkpoints[source] = decode_checkpoint(self._rows[source].checkpoint)
        return self._checkpoints[source]

    def _of(self, source: str) -> Iterator[Candidate]:
        db = self._db
        marked = {mark.resource_id for mark in resources.marks_for(db, source)}
        for it in (
            *resources.owned_by(db, source),
            *resources.by_ids(db, provenance.deferred_by(db, source)),
        ):
            if it.kind != self._kind or it.source not in self._rows or it.is_pruned:
                continue
            checkpoint = self._checkpoint(it.source)
            status = checkpoint.status_of(it.path or "")
            doubts = {
                "the source does not read this kind just now": (
                    checkpoint.policy and KINDS[it.kind].group not in checkpoint.policy.kinds
                ),
                "its file is refused": status.problems,
                EDITED: it.id in marked and it.kind == "suite",
                "it differs from its file, and the pass waits": any(e.id == it.id for e in status.pending),
            }
            yield Candidate(
                it,
                source,
                next((doubt for doubt, holds in doubts.items() if holds), ""),
                it.orphaned or any(each.id == it.id for each in status.orphans),
                [name for entry in status.unmanaged if entry.id == it.id for name in entry.unmanaged],
                [each.check_name or "" for each in status.warnings if each.code == "check_disabled"],
            )

    def _contracts(self, candidates: list[Candidate], stored: Mapping[str, Stored]) -> Iterator[Loaded]:
        for each in candidates:
            it = each.resource
            if (applied := stored[it.id].state.applied) is None:
                yield Loaded(None, EDITED)
                continue
            declared = (
                version for version in applied.contract.versions if version.version not in each.unmanaged
            )
            contract = structs.replace(applied.contract, versions=tuple(declared))
            is_wanted = has_reached(contract, self._min_stage)
            yield Loaded(Applied(it.id, contract.identity, contract) if is_wanted else None, each.doubt)

    def _suites(self, candidates: list[Candidate], stored: Mapping[str, Stored]) -> Iterator[Loaded]:
        connections = {each.id: each for each in usable_connections(self._db).values()}
        redescribed = provenance.with_edited_description(self._db, list(stored))
        dimensions = provenance.dimensions_before_edit(self._db, list(stored))
        for each in candidates:
            it, suite = each.resource, stored[each.resource.id].state
            checks = [check for check in suite.checks if check.name not in each.unmanaged]
            if stored[it.id].sql_edit or not stored[it.id].live:
                yield Loaded(None, EDITED)
            elif not connections_of(suite.header.connection_id, checks) <= connections.keys():
                yield Loaded(None, "the workspace has lost its connection")
            else:
                left_out = ["the description"] if it.id in redescribed else []
                left_out += (f"the dimension of `{check.name}`" for check in checks if check.id in dimensions)
                checks = [_without_edits(check, each, dimensions) for check in checks]
                value = _as_applied(suite, checks, it.stated.split(), connections)
                value = structs.replace(value, description=None) if it.id in redescribed else value
                words = [f"{what}, which was last set in the workspace" for what in left_out]
                yield Loaded(Applied(it.id, value.name, value), each.doubt, words)


def has_reached(contract: Contract, min_stage: str | None) -> bool:
    return min_stage is None or contract.metadata.stage in STAGES[STAGES.index(min_stage) :]


def connections_of(own: str, checks: Sequence[Check]) -> set[str]:
    return {own, *(check.source_connection_id for check in checks if check.source_connection_id)}


def why_stopped(db: Db, job: Job) -> dict[str, str]:
    """Why nothing of a source, or of a suite, may be written now: by the source's name or the suite's id."""
    if job.settings.mode == "observe":
        return dict.fromkeys(job.settings.sources, "the destination only observes")
    stopped = {}
    for name, encoded in provenance.guards_of(db, job.settings.sources).items():
        guards = decode_guards(encoded) if encoded else None
        windows = [window(*each) for each in guards.freeze_windows] if guards else []
        if frozen := why_frozen([*windows, *job.freeze_windows.get(name, ())], datetime.now(UTC)):
            stopped[name] = frozen
        if guards and guards.policy.mode == "observe":
            stopped[name] = "the source only observes"
    for (_, subject), suspension in sources.active_suspensions(db).items():
        stopped[subject] = f"suspended by {suspension.actor}: {suspension.reason}"
    return stopped


def _without_edits(check: Check, candidate: Candidate, dimensions: Mapping[str, str | None]) -> Check:
    dimension = check.dimension
    if check.id in dimensions:
        dimension = dimensions[check.id] or default_dimension(check.expectation_type)
    enabled = check.enabled or check.name in candidate.switched_off
    return structs.replace(check, dimension=dimension, enabled=enabled, position=0, id="", version=0)


def _as_applied(
    suite: Suite, checks: list[Check], stated: Sequence[str], connections: Mapping[str, Connection]
) -> AppliedSuite:
    header = suite.header
    others = {id_: connections[id_] for check in checks if (id_ := check.source_connection_id)}
    settings = {
        name: getattr(suite.settings, name) for name in ("target", "schedules", "tags") if name in stated
    }
    return AppliedSuite(
        header.name, connections[header.connection_id], header.description, checks, others, **settings
    )
