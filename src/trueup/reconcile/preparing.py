"""The reading half of a pass: everything up to a decision, outside any lock."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version

from trueup import clock
from trueup.batches import batched
from trueup.documents.problems import Problem, Refused
from trueup.planning.discovery import Discovery
from trueup.planning.holds import TOO_MUCH, Owned
from trueup.planning.identity import Resource
from trueup.planning.kinds import RESOURCE_KINDS
from trueup.planning.manifest import MANIFEST_PATH, Manifest
from trueup.planning.model import Change, Declaration, Terms
from trueup.planning.plan import Lookups, Situation, plan_pass
from trueup.reconcile.deciding import Circumstances, Decision, broken_since, decide
from trueup.reconcile.job import Job
from trueup.reconcile.looking import Judged, digest, judge, look
from trueup.reconcile.reading import Reader, load_manifest
from trueup.reconcile.standing import Standing
from trueup.sources.snapshot import Snapshot
from trueup.suites.connections import Connection
from trueup.workspace import audit, resources, sources, suites
from trueup.workspace.connections import stored_connections, usable_connections
from trueup.workspace.database import Db
from trueup.workspace.sources import SourceRow, Suspension
from trueup.workspace.stores import load_stored, store_for


@dataclass
class Prepared:
    decision: Decision
    judged: Judged
    found: list[tuple[Resource, Change]]  # edits made in SQL
    connections: list[Connection]  # that must exist
    marks: set[int]
    approved: set[str]


def prepare(db: Db, job: Job, row: SourceRow, before: Standing, snapshot: Snapshot) -> Prepared | None:
    """None if nothing has changed since the last pass. Raises `Refused` if the source as a whole is."""
    marks = resources.marks_for(db, job.name)
    active = sources.active_suspensions(db)
    suspensions = {subject: each for (kind, subject), each in active.items() if kind == "suite"}
    paused = _why_paused(job, active.get(("source", job.name)))
    settings, conditions = (
        digest(_release(), job.policy, job.source.location),
        digest(paused, sorted(suspensions)),
    )
    full = job.full or settings != before.settings
    unsettled, seq = before.unsettled_paths(), audit.last_seq(db)
    quiet = not (full or marks or conditions != before.conditions or (unsettled and seq != before.seen_seq))
    if quiet and snapshot.commit and snapshot.commit == before.commit:
        return None

    manifest = load_manifest(snapshot)
    rules_changed = (settings, manifest.fingerprint) != (before.settings, before.manifest)
    full = full or rules_changed
    reader = Reader(
        snapshot, Discovery(manifest, snapshot.root_name), _connections(db, job, manifest), job.policy
    )
    seen = look(db, job.name, reader, before, full=full)
    if quiet and not (full or seen.changed or snapshot.commit or before.problems):
        return None

    owned = resources.owned_by(db, job.name) if full else []
    also = unsettled | {path for _, _, path in marks if path} | {r.path for r in owned if r.path}
    judged = judge(
        db, job.name, reader, seen, also | seen.now.keys() if full else also, before.documents, job.progress
    )
    number, counts = row.generation + 1, resources.count_owned(db, job.name)
    counts = {kind: count for kind, count in counts.items() if RESOURCE_KINDS[kind] in job.policy.kinds}
    relocated = before.relocated or (row.generation > 0 and row.location != job.source.location)
    situation = Situation(
        source=job.name,
        files=judged.files,
        resources=_resources_at_stake(db, job, judged, owned if full else None),
        owned=_owned(db, job, before, sum(counts.values()), relocated, settings),
        terms=Terms(
            job.policy.prune,
            governance=job.policy.governance.tightened(manifest.governance),
            today=clock.now()[:10],
        ),
        gone=judged.gone,
        excluded=_excluded(reader, judged.gone),
        protected=_protected(judged, before, number),
        suspended=suspensions.keys(),
        approved=sources.approved_holds(db, job.name),
    )
    job.progress("Planning", 0, 0)
    plan = plan_pass(situation, _lookups(db, reader, judged), job.policy)
    found = _edits_in_sql(db, {id_ for _, id_, _ in marks}, plan.found)
    decision = decide(
        plan,
        situation,
        judged,
        reader,
        Circumstances(number, before, paused, suspensions, counts, rules_changed),
    )

    standing = decision.standing
    standing.settings, standing.manifest, standing.conditions = settings, manifest.fingerprint, conditions
    standing.revision, standing.commit, standing.documents = (
        judged.revision,
        snapshot.commit,
        judged.documents,
    )
    standing.seen_seq = seq
    standing.relocated = relocated and any(n.unmanaged or n.unsettled_since for n in standing.notes.values())
    if any(TOO_MUCH in hold.reason for hold in standing.held):
        standing.owned_when_held = situation.owned.resources, situation.owned.count_checks()
    if not judged.documents:
        standing.problems = [reader.discovery.nothing_found(snapshot.paths(), job.source.location)]
    declared = {connection.id for connection in manifest.connections if connection.env == job.policy.env}
    wanted = decision.connections | (set() if standing.paused else declared)
    return Prepared(
        decision,
        judged,
        found,
        [connection for connection in reader.connections.values() if connection.id in wanted],
        {id_ for id_, _, _ in marks} | resources.marks_on(db, decision.touched),
        set(situation.approved),
    )


@cache
def _release() -> str:
    return version("trueup")


def _why_paused(job: Job, suspension: Suspension | None) -> str | None:
    if job.dry_run:
        return None
    if suspension:
        return f"suspended by {suspension.actor}: {suspension.reason}"
    return "the source only observes" if job.policy.mode == "observe" else job.frozen


def _connections(db: Db, job: Job, manifest: Manifest) -> dict[tuple[str, str], Connection]:
    usable = usable_connections(db)
    makers = {stored.id: stored.source for stored in stored_connections(db)} if manifest.connections else {}
    for declared in manifest.connections:
        stored = usable.get((declared.name, declared.env))
        if stored and stored.id in makers and stored.type == declared.type:
            continue
        if stored and makers.get(stored.id, job.name) != job.name:
            message = (
                f"the connection `{declared.name}` ({declared.env}) is already in the workspace "
                f"with the type `{stored.type}`; declare that type, or pick another name"
            )
            raise Refused(
                Problem(
                    path=MANIFEST_PATH, location="connections", code="connection_conflict", message=message
                )
            )
        usable[declared.name, declared.env] = declared
    return usable


def _owned(db: Db, job: Job, before: Standing, count: int, relocated: bool, settings: str) -> Owned:
    resources_then, checks_then = before.owned_when_held or (count, sys.maxsize)
    return Owned(
        min(count, resources_then),
        lambda: min(suites.count_checks(db, job.name), checks_then),
        relocated,
        before.held if settings == before.settings else (),
    )


def _resources_at_stake(db: Db, job: Job, judged: Judged, owned: list[Resource] | None) -> list[Resource]:
    keys = {(d.kind, d.identity) for file in judged.files.values() for d in file.declarations}
    if owned is None:
        owned = resources.owned_by(db, job.name, judged.files.keys() | judged.gone)
    keys -= {resource.key for resource in owned if not resource.orphaned}
    at_stake = {resource.id: resource for resource in owned + resources.by_keys(db, keys)}
    return [resource for resource in at_stake.values() if RESOURCE_KINDS[resource.kind] in job.policy.kinds]


def _excluded(reader: Reader, gone: set[str]) -> set[str]:
    """Paths that the manifest has stopped taking, as against files that were deleted."""
    left_out = {path for path in gone if not reader.discovery.is_document(path)}
    return set(filter(reader.discovery.excludes, left_out)) | reader.snapshot.fingerprints(left_out).keys()


def _protected(judged: Judged, before: Standing, number: int) -> set[str]:
    """Paths that were last in order before a broken file changed: what they declared may now be in it."""
    last_break = max((broken_since(path, judged, before, number) for path in judged.files), default=0)
    since = {path: note.unsettled_since for path, note in before.notes.items()}
    return {path for path in judged.gone | judged.files.keys() if (since.get(path) or number) <= last_break}


def _lookups(db: Db, reader: Reader, judged: Judged) -> Lookups:
    def history(declaration: Declaration, resource: Resource) -> Sequence[Declaration]:
        path = declaration.path
        paths = (path, *judged.files[path].needs)
        snapshots = reader.snapshot.history(paths, resource.revision) if resource.revision else ()
        files = (
            replace(reader, snapshot=s).read_here([path])[0] for s in snapshots if s.fingerprints([path])
        )
        earlier = (each for file in files if not file.problems for each in file.declarations)
        return [each for each in earlier if (each.kind, each.identity) == resource.key]

    return Lookups(
        stored=lambda wanted: load_stored(db, wanted),
        facts=lambda kind, declarations: store_for(kind).facts(db, declarations),
        history=history,
    )


def _edits_in_sql(db: Db, marked: set[str], found: dict[str, Change]) -> list[tuple[Resource, Change]]:
    """Also those to resources that were not planned: unowned ones, orphans, those of a refused file."""
    edited = resources.by_ids(db, marked | found.keys())
    for chunk in batched(resource for resource in edited if resource.id not in found):
        found |= {id_: stored.found for id_, stored in load_stored(db, chunk).items() if stored.found}
    return [(resource, found[resource.id]) for resource in edited if resource.id in found]
