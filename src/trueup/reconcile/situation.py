"""Gather what the pure planner has to know, from the workspace and from the source's history."""

import sys
from collections.abc import Sequence
from dataclasses import replace

from trueup import clock
from trueup.planning.holds import Owned
from trueup.planning.identity import Resource
from trueup.planning.kinds import RESOURCE_KINDS
from trueup.planning.model import Declaration, Terms
from trueup.planning.plan import Lookups, Situation
from trueup.reconcile.circumstances import Circumstances
from trueup.reconcile.job import Job
from trueup.reconcile.looking import Judged
from trueup.reconcile.reading import Reader
from trueup.workspace import resources, sources, suites
from trueup.workspace.database import Db
from trueup.workspace.stores import load_stored, store_for


def situation_of(db: Db, job: Job, reader: Reader, judged: Judged, now: Circumstances) -> Situation:
    governance = job.policy.governance.tightened(reader.discovery.manifest.governance)
    counts = resources.count_owned(db, job.name)
    counts = {kind: count for kind, count in counts.items() if RESOURCE_KINDS[kind] in job.policy.kinds}
    return Situation(
        source=job.name,
        files=judged.files,
        resources=_resources_at_stake(db, job, judged, owns_any=any(counts.values())),
        counts=counts,
        owned=_owned(db, job, now, sum(counts.values())),
        terms=Terms(job.policy.prune, governance=governance, today=clock.now()[:10]),
        gone=judged.gone,
        excluded=_excluded(reader, judged.gone),
        protected=_protected(judged, now),
        suspended=now.suspensions.keys(),
        approved=sources.approved_holds(db, job.name),
    )


def lookups_in(db: Db, reader: Reader, judged: Judged) -> Lookups:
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


def _resources_at_stake(db: Db, job: Job, judged: Judged, *, owns_any: bool) -> list[Resource]:
    """The source's own at the judged paths, and any other that has a declared identity."""
    owned = resources.owned_by(db, job.name, judged.files.keys() | judged.gone) if owns_any else []
    keys = {(d.kind, d.identity) for file in judged.files.values() for d in file.declarations}
    keys -= {resource.key for resource in owned if not resource.orphaned}
    at_stake = {resource.id: resource for resource in owned + resources.by_keys(db, keys)}
    return [resource for resource in at_stake.values() if RESOURCE_KINDS[resource.kind] in job.policy.kinds]


def _owned(db: Db, job: Job, now: Circumstances, count: int) -> Owned:
    resources_then, checks_then = now.before.owned_when_held or (count, sys.maxsize)
    return Owned(
        min(count, resources_then),
        lambda: min(suites.count_checks(db, job.name), checks_then),
        now.relocated,
        now.before.held if now.settings == now.before.settings else (),
    )


def _excluded(reader: Reader, gone: set[str]) -> set[str]:
    """Paths that the manifest has stopped taking, as against files that were deleted."""
    left_out = {path for path in gone if not reader.discovery.is_document(path)}
    return set(filter(reader.discovery.excludes, left_out)) | reader.snapshot.fingerprints(left_out).keys()


def _protected(judged: Judged, now: Circumstances) -> set[str]:
    """Paths that were last in order before a broken file changed: what they declared may now be in it."""
    last_break = max((judged.broken_since(path, now) for path in judged.files), default=0)
    since = {path: note.unsettled_since for path, note in now.before.notes.items()}
    return {
        path for path in judged.gone | judged.files.keys() if (since.get(path) or now.number) <= last_break
    }
