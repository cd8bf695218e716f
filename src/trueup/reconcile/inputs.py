"""Gather what the pure planner and the gates have to know, from the workspace and the source's history."""

from dataclasses import replace
from functools import cache

from trueup import clock
from trueup.planning.envs import is_later
from trueup.planning.gates import GateInput
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.losses import Owned
from trueup.planning.manifest import Manifest
from trueup.planning.model import Declaration, Past, PlanOptions
from trueup.planning.steps import Lookups, PlanInput, Remembered
from trueup.reconcile.changed_files import ChangedFiles
from trueup.reconcile.checkpoint import decode_checkpoint
from trueup.reconcile.credits import cause_of
from trueup.reconcile.documents import excluded_paths
from trueup.reconcile.earlier_schemas import EarlierSchemas
from trueup.reconcile.pass_state import PassState
from trueup.sources.checkouts import same_repository
from trueup.workspace import counts, holds, resources, sources, teams
from trueup.workspace.database import Db
from trueup.workspace.history import all_states
from trueup.workspace.stores import load_stored, store_for


def plan_input(db: Db, state: PassState, changed: ChangedFiles) -> PlanInput:
    job, reader = state.job, changed.reader
    manifest = reader.discovery.manifest
    options = PlanOptions(
        prune=job.policy.prune,
        governance=job.policy.governance.tightened(manifest.governance),
        today=clock.now()[:10],
        rollback=state.rollback_pending,
    )
    remembered = {
        path: Remembered(status.unsettled_since, status.broken_since, status.all_tolerated())
        for path, status in state.checkpoint.paths.items()
        if changed.has(path)
    }
    at_stake = _resources_at_stake(db, state, changed)
    earlier, later = _other_envs(db, state, manifest, {each.source for each in at_stake})
    return PlanInput(
        source=job.name,
        policy=job.policy,
        options=options,
        files=changed.files,
        resources=at_stake,
        gone=changed.gone,
        excluded=excluded_paths(reader.snapshot, reader.discovery, changed.gone),
        edited=changed.edited,
        marked={mark.resource_id for mark in state.marks},
        remembered=remembered,
        aliases=state.checkpoint.aliases,
        number=state.number,
        earlier_sources=earlier,
        later_sources=later,
        held_by_later={
            each.id for name in later for hold in holds.load_holds(db, name) for each in hold.risks
        },
        manifest=manifest,
        stored_connections=state.connections,
        connections=dict(reader.connections),
    )


def lookups(db: Db, state: PassState, changed: ChangedFiles) -> Lookups:
    earlier_schemas = EarlierSchemas(db, state, changed)

    def past(declaration: Declaration, resource: Resource | None) -> Past:
        if declaration.cumulative or resource is None:
            return earlier_schemas.past(declaration, resource)
        reader, path = changed.reader, declaration.path
        paths = (path, *changed.files[path].needs)
        snapshots = reader.snapshot.history(paths, resource.revision) if resource.revision else ()
        files = (
            replace(reader, snapshot=s).read_here([path])[0] for s in snapshots if s.fingerprints([path])
        )
        earlier = (each for file in files if not file.problems for each in file.declarations)
        return Past(
            [each for each in earlier if (each.kind, each.identity) == resource.key],
            all_states(db, resource.id),
        )

    return Lookups(
        stored=lambda wanted: load_stored(db, wanted),
        facts=lambda kind, declarations: store_for(kind).facts(db, declarations),
        past=past,
    )


def gate_input(db: Db, state: PassState, changed: ChangedFiles) -> GateInput:
    job = state.job
    held = {each.id for hold in state.holds if hold.code != "manual" for each in hold.risks if each.id}
    still_ours = {
        each.id for each in resources.by_ids(db, held) if each.source == job.name and not each.is_pruned
    }
    return GateInput(
        source=job.name,
        policy=job.policy,
        owned=_owned(db, state, changed),
        holds=state.holds,
        let_go=held - still_ours,
        recent=holds.recent_deletions(db, job.name) if job.policy.prune or job.policy.teams else (),
        suspended=state.suspensions.keys(),
        is_from_git=lambda path: cause_of(path, state, changed) != "drift",
        paused=None if job.dry_run else state.paused,  # a plan shows what waits for the pause to end
        relocated=state.relocated,
        rollback_by=state.rolled_back_by if state.rollback_pending else None,
    )


def _owned(db: Db, state: PassState, changed: ChangedFiles) -> Owned:
    source, policy = state.job.name, state.job.policy

    @cache
    def reassigned() -> dict[str, str]:
        return teams.reassigned(db, source, policy.teams) if state.has_new_teams else {}

    def of_team(team: str) -> Owned:
        holdings = counts.Holdings(db, source, policy.kinds, team, reassigned())
        size = sum(changed.owned[team, kind] for kind in KINDS) if not reassigned() else holdings.resources()
        return Owned(size, holdings.checks, holdings.versions, holdings.under, "team")

    whole = counts.Holdings(db, source, policy.kinds)
    return Owned(changed.owned.total(), whole.checks, whole.versions, whole.under, of_team=of_team)


def _resources_at_stake(db: Db, state: PassState, changed: ChangedFiles) -> list[Resource]:
    """The source's resources at the changed paths, and any resource whose identity those files declare."""
    job = state.job
    owned = (
        resources.owned_by(db, job.name, changed.files.keys() | changed.gone)
        if any(changed.owned.values())
        else []
    )
    keys = {(each.kind, each.identity) for file in changed.files.values() for each in file.declarations}
    at_stake = {resource.id: resource for resource in owned + resources.by_keys(db, keys)}
    return [resource for resource in at_stake.values() if KINDS[resource.kind].group in job.policy.kinds]


def _other_envs(
    db: Db, state: PassState, manifest: Manifest, owners: set[str | None]
) -> tuple[set[str], dict[str, str]]:
    """The `owners` that read the same repository for another env: the earlier, and the rest with envs."""
    job, earlier, later = state.job, set(), {}
    ours = state.row.location if job.dry_run else job.source.location  # a plan may read a checkout of it
    for name in owners - {None, job.name}:
        row = sources.find_source(db, name or "")
        if row and row.env != job.policy.env and same_repository(row.location, ours):
            if is_later(job.policy.env, row.env, manifest.envs, decode_checkpoint(row.checkpoint).envs):
                earlier.add(row.name)
            else:
                later[row.name] = row.env
    return earlier, later
