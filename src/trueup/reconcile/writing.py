"""The writing half of a pass: one transaction."""

from dataclasses import replace

from msgspec import json, structs

from trueup.planning.gates import Gated
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.reconcile import history
from trueup.reconcile.changed_files import ChangedFiles
from trueup.reconcile.job import ACTOR, Result
from trueup.reconcile.pass_state import PassState
from trueup.reconcile.results import result_of
from trueup.reconcile.statuses import next_checkpoint
from trueup.reconcile.writes import Writes, built_in_used
from trueup.workspace import deferrals, holds, inventory, resources, sources, teams
from trueup.workspace.connections import connection_makers, store_built_in, write_connections
from trueup.workspace.database import Db, Stale
from trueup.workspace.pass_requests import ask_for_pass
from trueup.workspace.retention import erase_expired
from trueup.workspace.stores import store_for
from trueup.workspace.writer import Origin, Writer


def lock(db: Db, state: PassState, gated: Gated, writes: Writes) -> dict[str, Resource]:
    """Keep other writers from all that the pass writes. Returns what they have written since it was read.

    Raises `Stale` if more has happened than an edit: planning one resource again would not do.
    """
    sources.claim_source(db, state.row)
    if teams.stored_guards(db, state.job.name) != state.row.guards:
        raise Stale("the source's daemon changed its settings while the pass was planned")
    raced = resources.lock(db, writes.touched.values())
    seen = {mark.id for mark in state.marks}
    raced |= {mark.resource_id for mark in resources.marks_on(db, writes.touched) if mark.id not in seen}
    now = {resource.id: resource for resource in resources.by_ids(db, raced)}
    planned = gated.plan.draft.given
    has_moved = (it.id in now and now[it.id].placement != it.placement for it in planned.resources)
    if raced != now.keys() or any(has_moved):
        raise Stale("a resource changed hands while the pass was planned")
    relied_on = {each for each in planned.stored_connections if each.id in writes.used_connections}
    if relied_on and not relied_on <= connection_makers(db).keys():
        raise Stale("a connection changed while the pass was planned")
    return now


def write(
    db: Db, state: PassState, changed: ChangedFiles, gated: Gated, writes: Writes, started: float
) -> Result:
    job = state.job
    checkpoint = next_checkpoint(state, changed, gated)
    writer = Writer(
        db, Origin(ACTOR, job.name, changed.revision, job.policy.keep_pruned_days, job.policy.teams)
    )
    if state.has_new_teams:
        teams.assign_resources(writer, job.name, job.policy.teams)
    writer.record(writes.sql_edits)
    write_connections(writer, writes.connections)
    store_built_in(writer, built_in_used(changed, gated))
    for move in writes.moves:
        if move.action:
            it, path = move.resource, move.placement.path or move.resource.path
            writer.event(f"{it.kind}.{move.action}", it.id, move.credit, name=move.name, path=path)
    writes = replace(writes, changes=writer.apply(writes.changes))
    writer.place((move.resource, move.placement) for move in writes.moves)
    for news in writes.news:
        writer.event(news.type, "", news.credit, **news.data)

    _remember_files(db, job.name, changed)
    deferred = ((path, resource) for path, resource, _ in gated.plan.deferred)
    deferrals.replace(db, job.name, changed.remembered, state.outdated_deferrals, deferred)
    adopted = (move.resource for move in writes.moves if move.action == "adopt")
    deferrals.announce_takeovers(db, (it for it in adopted if it.source and not it.orphaned))
    if state.checkpoint.envs not in ((), checkpoint.envs):
        deferrals.announce_new_order(db, job.name)
    resources.delete_marks(db, (mark.id for mark in state.marks))
    if list(gated.holds) != list(state.holds):
        holds.replace_holds(db, job.name, gated.holds)
    restored = [it for it in writes.changes if it.action == "create" and it.id in writes.touched]
    team_at = gated.ownership.team_at
    elsewhere = (it.id for it in restored if team_at(it.path) != team_at(writes.touched[it.id].path))
    holds.count_as_handed_over(db, job.name, elsewhere)
    holds.record_deletions(db, job.name, gated.unapproved, (it.id for it in restored))
    erase_expired(db)
    _mend_derived_tables(writer, state)

    if writes.changes or writes.moves:  # an earlier env may have been waiting for just this
        for earlier in deferrals.sources_with_news(db, besides=job.name):
            ask_for_pass(db, earlier)

    events = writer.finish()
    # The plan allowed for our own changes, but not for a deletion freeing what a refused file asks for.
    frees = any(change.action == "delete" for change in writes.changes)
    if events and events.start == checkpoint.seen_seq + 1 and not frees:
        checkpoint = structs.replace(checkpoint, seen_seq=events[-1])
    sources.update_source(
        db,
        job.name,
        env=job.policy.env,
        generation=state.number,
        rollback_pending=state.row.rollback_pending and bool(gated.paused),
        checkpoint=json.encode(checkpoint).decode(),
    )
    result = result_of(state, changed, gated, writes, checkpoint)
    history.record_success(db, state, result, started, eventful=bool(events))
    return result


def _mend_derived_tables(writer: Writer, state: PassState) -> None:
    """An edit to an index leaves one mark for all sources, and this pass deletes it: so it mends for all."""
    if any(not mark.resource_id for mark in state.marks):
        names = sources.source_names(writer.db)
    else:
        names = [state.job.name] if state.job.full else []
    for name in names:
        for kind in KINDS:
            store_for(kind).mend(writer, name)


def _remember_files(db: Db, source: str, changed: ChangedFiles) -> None:
    needs = (
        (path, needed, changed.fingerprints.get(needed, ""))
        for path, file in changed.files.items()
        for needed in file.needs
    )
    fingerprints = {path: changed.fingerprints[path] for path in changed.files}
    inventory.replace(db, source, changed.remembered, fingerprints, needs)
    if changed.manifest_is_new and (manifest := changed.reader.discovery.manifest).fingerprint:
        inventory.replace_manifest(db, source, json.encode(manifest).decode())
