"""Validate files with no workspace and no network: each source among them, in each of its envs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from msgspec import structs

from trueup.documents.problems import Problem, Refused, did_you_mean
from trueup.documents.reading import read_document
from trueup.errors import CannotRun
from trueup.planning.bindings import unused_bindings
from trueup.planning.files import File, read_kind
from trueup.planning.manifest import MANIFEST_PATH
from trueup.planning.model import Context, Reading
from trueup.planning.variables import UNUSED
from trueup.reconcile.documents import list_documents
from trueup.reconcile.reading import Progress, Reader, load_manifest, silent
from trueup.services.consequences import of_source, within
from trueup.services.local_sources import (
    LocalSource,
    absolute,
    nested_warnings,
    root_of,
    sources_at,
)
from trueup.services.offline_pass import Validation, offline_reader, validate_env
from trueup.sources.opening import commit_snapshot, folder_snapshot
from trueup.sources.snapshot import Snapshot


def validate_paths(paths: Sequence[Path], base: str | None = None, progress: Progress = silent) -> Validation:
    sources = sources_at(paths)
    total = Validation()
    for source in sources:
        found = _validate_source(source, base, progress)
        # An editor or a pull request wants paths from here; elsewhere those of the source read better.
        here = source.root.is_relative_to(Path.cwd()) or Path.cwd().is_relative_to(source.root)
        prefix = source.root if here or len(sources) > 1 else Path.cwd()
        total.document_count += found.document_count
        total.check_count += found.check_count
        total.problems += _shown_from_here(found.problems, prefix)
        total.warnings += _shown_from_here(found.warnings, prefix)
        if found.changes:
            total.changes = [*(total.changes or ()), *of_source(os.path.relpath(prefix), found.changes)]
    total.valid = not total.problems
    return total


def read_alone(path: Path, ref: str | None = None) -> tuple[Reading, Context]:
    """One file, on disk or at a commit, with its manifest and what it needs. Raises `Refused`."""
    root = root_of(absolute(path))
    with commit_snapshot(root, ref) if ref else nullcontext(folder_snapshot(root)) as snapshot:
        if snapshot is None:
            raise CannotRun(f"there is no such file: {path}")
        return _read_alone(snapshot, root, path)


def _read_alone(snapshot: Snapshot, root: Path, path: Path) -> tuple[Reading, Context]:
    manifest = load_manifest(snapshot, None)
    context = offline_reader(snapshot, manifest, manifest.envs_in_use[0], frozenset()).context(set())
    relative = absolute(path).relative_to(root).as_posix()
    if (content := context.read_file(relative)) is None:
        raise CannotRun(f"there is no such file: {path}")
    reading = read_kind(read_document(relative, content), context)
    if reading.problems:
        raise Refused(*reading.problems)
    return reading, context


def read_source(
    path: Path, env: str | None, progress: Progress
) -> tuple[LocalSource, Reader, dict[str, File]]:
    """Raises `Refused` unless every document at the path is valid in that env."""
    source = sources_at([path])[0]
    manifest = load_manifest(source.snapshot, env)
    reader = offline_reader(
        source.snapshot, manifest, env or manifest.envs_in_use[0], source.files - {MANIFEST_PATH}
    )
    found, files = validate_env(reader, source, None, progress)
    if found.problems or not files:
        raise Refused(*(found.problems or [_nothing_found(reader, source)]))
    return source, reader, files


def _validate_source(source: LocalSource, base: str | None, progress: Progress) -> Validation:
    snapshot, result = source.snapshot, Validation()
    problems, warnings = {}, {}
    try:
        envs = list(load_manifest(snapshot, None).envs_in_use)
        with commit_snapshot(source.root, base) if base else nullcontext() as earlier:
            about_nested = nested_warnings(source, earlier)
            for env in envs:
                reader = offline_reader(
                    snapshot, load_manifest(snapshot, env), env, source.files - {MANIFEST_PATH}
                )
                found, files = validate_env(reader, source, earlier, progress, has_base=bool(base))
                result.document_count = max(result.document_count, found.document_count)
                result.check_count = max(result.check_count, found.check_count)
                problems[env], warnings[env] = found.problems, found.warnings
                if "" in source.folders and not found.problems:
                    warnings[env] += _unread_variables(reader, files.values())
                result.changes = [*(result.changes or ()), *(found.changes or ())]
                envs += dict.fromkeys(
                    each for file in files.values() for each in file.envs if each not in envs
                )
    except Refused as refusal:
        return Validation(problems=refusal.problems)
    result.problems, result.warnings = _once_each(problems), _once_each(warnings) + about_nested
    manifest = reader.discovery.manifest
    if "" not in source.folders and any(result.changes or ()):
        # Only the whole source shows what has merely moved, and how large a share of it a deletion is.
        whole = _validate_source(sources_at([source.root])[0], base, progress)
        result.changes = [within(source.folders, each) for each in whole.changes or ()]
    if manifest.bindings and ("" in source.folders or MANIFEST_PATH in source.files):
        result.warnings += unused_bindings(manifest, list_documents(snapshot, reader.discovery))
    if source.folders and not (result.document_count or result.problems or source.nested):
        result.problems.append(_nothing_found(reader, source))
    return result


def _unread_variables(reader: Reader, files: Iterable[File]) -> list[Problem]:
    """A misspelt one leaves an env with the manifest's value."""
    manifest, env = reader.discovery.manifest, reader.policy.env
    read = set(manifest.variables_used).union(*(file.variables for file in files))
    if not (unread := manifest.variables.keys() - read):
        return []
    document = read_document(MANIFEST_PATH, reader.context(set()).read_file(MANIFEST_PATH) or b"")
    own = ((document.data.get("envs") or {}).get(env) or {}).get("vars") or ()
    return [
        document.problem(
            ("envs", env, "vars", name) if name in own else ("vars", name),
            UNUSED,
            f"nothing reads `{name}`{did_you_mean(name, read)}",
        )
        for name in sorted(unread)
    ]


def _nothing_found(reader: Reader, source: LocalSource) -> Problem:
    if source.nested:
        message = f"each of these is a source of its own, so name one: {', '.join(source.nested[:10])}"
        return Problem(code="no_documents", message=message)
    where = ", ".join(str(source.root / folder) for folder in source.folders)
    return reader.discovery.nothing_found(filter(source.covers, source.snapshot.paths()), where)


def _once_each(by_env: Mapping[str, list[Problem]]) -> list[Problem]:
    """A place that several envs find fault with is told once, as the first one met it."""
    met: dict[tuple[object, ...], dict[str, list[Problem]]] = {}
    for env, problems in by_env.items():
        for each in problems:
            met.setdefault((each.path, each.line, each.location, each.code), {}).setdefault(env, []).append(
                each
            )
    found = []
    for (_, told), *others in map(dict.items, met.values()):
        worded_otherwise = [f"`{env}`" for env, its in others if its != told]
        also = f"; also in {' and '.join(worded_otherwise)}" if worded_otherwise else ""
        found += [structs.replace(each, message=each.message + also) for each in told]
    return found


def _shown_from_here(problems: list[Problem], root: Path) -> list[Problem]:
    return [
        structs.replace(p, path=os.path.relpath(root / p.path)) if p.path else p
        for p in dict.fromkeys(problems)
    ]
