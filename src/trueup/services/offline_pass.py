"""A pass over one env of local files, with no workspace: against nothing, or against an earlier commit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import UNSET, Struct, UnsetType

from trueup import clock
from trueup.documents.problems import Problem, Refused, in_file
from trueup.planning.bindings import rebound, same_but_for_bindings
from trueup.planning.discovery import Discovery
from trueup.planning.doubts import tolerating_doubts
from trueup.planning.files import File, warnings_beside
from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.manifest import Manifest
from trueup.planning.model import PlanOptions, Stored
from trueup.planning.plan import Plan, plan_changes
from trueup.planning.policy import Policy
from trueup.planning.steps import Lookups, PlanInput, Remembered
from trueup.reconcile.documents import check_document_count, list_documents, needed_by, sort_out_others
from trueup.reconcile.reading import Progress, Reader, load_manifest
from trueup.services.consequences import Consequences, consequences_of
from trueup.services.local_sources import LocalSource, nested_sources
from trueup.sources.snapshot import Snapshot
from trueup.suites.connections import built_in

_SOURCE = "files"


class Validation(Struct):
    valid: bool = True
    document_count: int = 0
    check_count: int = 0
    problems: list[Problem] = []
    warnings: list[Problem] = []
    changes: list[Consequences] | UnsetType = UNSET  # since a base


def validate_env(
    reader: Reader, source: LocalSource, earlier: Snapshot | None, progress: Progress, has_base: bool = False
) -> tuple[Validation, dict[str, File]]:
    files = reader.read(_documents(reader, source), progress)
    before = read_earlier(reader, source, earlier, files) if earlier else {}
    edited = {path for path, file in files.items() if before.get(path) is not file}
    held = {path for path, file in before.items() if file.declarations}
    files = sort_out_others(files, reader.discovery, reader.policy, needed_by(files.values()), held)
    warned, plan, lookups = _plan(reader, files, before, edited)
    changes = [consequences_of(plan, lookups, before, reader)] if has_base and source.folders else []
    old = set()
    if before and plan.refused:
        # What was already wrong is not this change's fault.
        before = sort_out_others(before, reader.discovery, reader.policy, needed_by(before.values()), set())
        refused = _plan(reader, before, {}, set())[1].refused
        old = {_gist(path, problem) for path, its in refused.items() for problem in its}

    def refusals(*, are_old: bool) -> list[Problem]:
        by_path = {
            path: [p for p in its if (_gist(path, p) in old) == are_old] for path, its in plan.refused.items()
        }
        return _with_lines(reader, _by_first_user(by_path))

    problems, warnings = refusals(are_old=False), _with_lines(reader, warned) + refusals(are_old=True)
    documents = [file for file in files.values() if file.declarations or file.problems]
    checks = sum(declaration.checks for file in documents for declaration in file.declarations)
    return Validation(not problems, len(documents), checks, problems, warnings, changes), files


def _documents(reader: Reader, source: LocalSource) -> list[str]:
    snapshot, discovery = reader.snapshot, reader.discovery
    paths = set(snapshot.fingerprints(discovery.named))
    if source.folders:
        paths.update(filter(source.covers, list_documents(snapshot, discovery)))
    check_document_count(len(paths), reader.policy)
    return sorted(paths)


def read_earlier(
    reader: Reader, source: LocalSource, snapshot: Snapshot, files: Mapping[str, File]
) -> dict[str, File]:
    """The files at an earlier commit. One with no change in it or its inputs is the object from `files`."""
    current = reader.discovery.manifest
    try:
        manifest = load_manifest(snapshot, reader.policy.env, current)
    except Refused as refusal:
        if refusal.problems[0].code == "env_unknown":
            return {}
        manifest = current
    earlier = offline_reader(snapshot, manifest, reader.policy.env, reader.discovery.named)
    # A file that is named alone may have been moved, and what it declares be found elsewhere in the base.
    moved = reader.discovery.named - snapshot.fingerprints(reader.discovery.named).keys()
    folders = ("",) if moved else source.folders
    paths = _documents(earlier, replace(source, folders=folders, nested=nested_sources(snapshot, folders)[0]))

    both = files.keys() & paths if same_but_for_bindings(manifest, current) else set()
    inputs = both | needed_by(files[path] for path in both)
    differing = {
        path for path, _ in earlier.fingerprints(inputs).items() ^ reader.fingerprints(inputs).items()
    }
    differing |= rebound(manifest, current, both)
    same = {path: files[path] for path in both if differing.isdisjoint((path, *files[path].needs))}
    return same | earlier.read([path for path in paths if path not in same])


def _plan(
    reader: Reader,
    files: Mapping[str, File],
    before: Mapping[str, File],
    edited: set[str],
) -> tuple[dict[str, list[Problem]], Plan, Lookups]:
    """The warnings by path, and the plan."""
    manifest = reader.discovery.manifest
    governance = reader.policy.governance.tightened(manifest.governance)
    options = PlanOptions(governance=governance, today=clock.now()[:10], denied=frozenset({"lifecycle"}))
    earlier = {
        f"{d.kind} {d.identity}": d
        for file in before.values()
        if not file.problems
        for d in file.declarations
    }

    def stored(wanted: Sequence[Resource]) -> dict[str, Stored]:
        # An unchanged file is planned as if it were new, which is quicker and finds the same.
        differing = (each for each in wanted if each.path in edited or each.path not in files)
        return {each.id: KINDS[each.kind].rules().as_stored(earlier[each.id], options) for each in differing}

    given = PlanInput(
        _SOURCE,
        reader.policy,
        options,
        files,
        resources=[
            Resource(id_, d.kind, d.identity, d.name, _SOURCE, d.path, d.slot, stated=d.stated)
            for id_, d in earlier.items()
        ],
        gone=before.keys() - files.keys(),
        edited=edited,
        remembered={
            path: Remembered(tolerated=tolerating_doubts(it, ())) for path, it in before.items() if it.doubts
        },
        manifest=manifest,
    )
    plan = plan_changes(given, Lookups(stored))
    warnings = {path: warnings_beside(plan.refused.get(path, ()), file) for path, file in files.items()}
    for step in plan.steps:
        path = step.declaration.path
        warnings[path] += in_file(step.outcome.notices, path)
    return warnings, plan, Lookups(stored)


def _with_lines(reader: Reader, by_path: Mapping[str, list[Problem]]) -> list[Problem]:
    return [problem for path in sorted(by_path) for problem in reader.add_lines(path, by_path[path])]


def _by_first_user(refused: Mapping[str, list[Problem]]) -> dict[str, list[Problem]]:
    """A fault in a template or a schema refuses every file that uses it, and is mended once."""
    first: dict[tuple[object, ...], str] = {}
    return {
        path: [
            each
            for each in refused[path]
            if first.setdefault((each.path, each.line, each.location, each.code), path) == path
        ]
        for path in sorted(refused)
    }


def offline_reader(snapshot: Snapshot, manifest: Manifest, env: str, named: frozenset[str]) -> Reader:
    connections = {each.key: each for each in (*built_in(manifest.envs), *manifest.connections)}
    return Reader(snapshot, Discovery(manifest, snapshot.root_name, named), connections, Policy(env=env))


def _gist(refused_path: str, problem: Problem) -> tuple[object, ...]:
    """What stays the same when lines are added above it."""
    return refused_path, problem.path, problem.check_name or problem.location, problem.code, problem.message
