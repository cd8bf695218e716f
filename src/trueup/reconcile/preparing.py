"""The reading half of a pass: everything up to a decision, outside any lock."""

from dataclasses import dataclass

from trueup.batches import batched
from trueup.documents.problems import Problem, Refused
from trueup.planning.discovery import Discovery
from trueup.planning.files import NOT_A_DOCUMENT
from trueup.planning.identity import Resource
from trueup.planning.manifest import MANIFEST_PATH, Manifest
from trueup.planning.model import Change
from trueup.planning.plan import plan_pass
from trueup.planning.policy import Policy
from trueup.reconcile.circumstances import Circumstances
from trueup.reconcile.deciding import Decision, decide
from trueup.reconcile.job import Job
from trueup.reconcile.looking import Judged, judge
from trueup.reconcile.reading import Reader, load_manifest
from trueup.reconcile.situation import lookups_in, situation_of
from trueup.reconcile.standing import Standing
from trueup.sources.snapshot import Snapshot
from trueup.suites.connections import Connection
from trueup.workspace import resources
from trueup.workspace.connections import stored_connections, usable_connections
from trueup.workspace.database import Db
from trueup.workspace.stores import load_stored


@dataclass
class Prepared:
    decision: Decision
    judged: Judged
    found: list[tuple[Resource, Change]]  # edits made in SQL
    connections: list[Connection]  # that must exist
    marks: set[int]
    approved: set[str]


def prepare(db: Db, job: Job, snapshot: Snapshot, now: Circumstances) -> Prepared | None:
    """None if nothing has changed since the last pass. Raises `Refused` if the source as a whole is."""
    if now.is_quiet and not job.full and snapshot.commit and snapshot.commit == now.before.commit:
        return None
    manifest = load_manifest(snapshot)
    discovery = Discovery(manifest, snapshot.root_name)
    reader = Reader(snapshot, discovery, _connections(db, job, manifest), job.policy, now.before.documents)
    judged = judge(db, job, reader, now)
    if judged is None:
        return None

    job.progress("Planning", 0, 0)
    situation = situation_of(db, job, reader, judged, now)
    plan = plan_pass(situation, lookups_in(db, reader, judged), job.policy)
    found = _edits_in_sql(db, {mark.resource_id for mark in now.marks}, plan.found)
    decision = decide(plan, situation, judged, reader, now)
    if judged.documents == _count_strays(decision.standing):
        decision.standing.problems = [discovery.nothing_found(snapshot.paths(), job.source.location)]

    wanted = decision.connections | (set() if decision.standing.paused else _declared(manifest, job.policy))
    connections = [connection for connection in reader.connections.values() if connection.id in wanted]
    marks = {mark.id for mark in now.marks} | resources.marks_on(
        db, decision.touched.keys() | plan.found.keys()
    )
    return Prepared(decision, judged, found, connections, marks, set(situation.approved))


def _count_strays(standing: Standing) -> int:
    return sum(
        warning.code == NOT_A_DOCUMENT for note in standing.notes.values() for warning in note.warnings
    )


def _declared(manifest: Manifest, policy: Policy) -> set[str]:
    """The ids of the connections that are made even if no suite lands on them."""
    in_scope = (c for c in manifest.connections if policy.connections is None or c.name in policy.connections)
    return {connection.id for connection in in_scope if connection.env == policy.env}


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


def _edits_in_sql(db: Db, marked: set[str], found: dict[str, Change]) -> list[tuple[Resource, Change]]:
    """Also those to resources that were not planned: unowned ones, orphans, those of a refused file."""
    edited = resources.by_ids(db, marked | found.keys())
    for chunk in batched(resource for resource in edited if resource.id not in found):
        found |= {id_: stored.found for id_, stored in load_stored(db, chunk).items() if stored.found}
    return [(resource, found[resource.id]) for resource in edited if resource.id in found]
