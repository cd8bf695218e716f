"""The manifest's bindings: those that changed, match nothing, or were left behind by a file that moved."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from trueup.documents.problems import Problem
from trueup.planning.files import File
from trueup.planning.identity import Identities, Resource
from trueup.planning.manifest import MANIFEST_PATH, Binding, Manifest
from trueup.planning.model import Declaration
from trueup.planning.patterns import fixed_start
from trueup.planning.takebacks import settings_in


def same_but_for_bindings(old: Manifest, new: Manifest) -> bool:
    of_bindings = ("fingerprint", "bindings", "binding_lines", "variables_used")
    return old == replace(new, **{field: getattr(old, field) for field in of_bindings})


def rebound(old: Manifest, new: Manifest, documents: Collection[str]) -> set[str]:
    """Those of `documents` that the two manifests bind differently."""
    if old.bindings == new.bindings:
        return set()
    return {path for path in documents if old.binding_for(path).effect != new.binding_for(path).effect}


def unused_bindings(manifest: Manifest, documents: Collection[str]) -> list[Problem]:
    paths = sorted(documents)
    return [
        Problem(
            path=MANIFEST_PATH,
            line=line,
            location=f"suites[{index}].path",
            code="binding_unused",
            message=f"`{binding.path}` matches no document",
        )
        for index, (binding, line) in enumerate(zip(manifest.bindings, manifest.binding_lines, strict=True))
        if not any(map(binding.matches, _starting_with(fixed_start(binding.path), paths)))
    ]


def lost_bindings(
    files: Mapping[str, File], identities: Identities, manifest: Manifest
) -> dict[str, list[Problem]]:
    """Problems by path: a file that moves without its binding would land on another connection or table."""
    problems = {}
    for declaration in (each for file in files.values() for each in file.declarations):
        resource = identities.matches.get((declaration.kind, declaration.identity))
        if (
            resource
            and _has_moved(declaration, resource)
            and _has_lost_binding(declaration, resource, manifest)
        ):
            message = (
                f"the {resource.kind} `{resource.name}` has moved here from {resource.path} without its "
                f"binding; in {MANIFEST_PATH}, give that binding this path (or bind the file to `default`)"
            )
            problem = Problem(
                path=declaration.path, line=declaration.line, code="binding_lost", message=message
            )
            problems[declaration.path] = [problem]
    return problems


def _has_moved(declaration: Declaration, resource: Resource) -> bool:
    is_owned = resource.path is not None and not resource.orphaned
    return declaration.needs_binding and is_owned and resource.path != declaration.path


def _has_lost_binding(declaration: Declaration, resource: Resource, manifest: Manifest) -> bool:
    old, new = manifest.binding_for(resource.path or ""), manifest.binding_for(declaration.path)
    if new is Manifest.UNBOUND:
        same_connection = resource.identity.partition("/")[0] == declaration.identity.partition("/")[0]
        lost = set(settings_in(resource.stated)) - set(settings_in(declaration.stated))
        if old.target is None and declaration.slot and manifest.project_at(declaration.path):
            lost.discard("target")  # the project gave it, and no binding
        return not same_connection or bool(lost)
    return (
        _names_only(old, resource.path or "")
        and not _names_only(new, declaration.path)
        and old.effect != new.effect
    )


def _names_only(binding: Binding, path: str) -> bool:
    return binding.path.removeprefix("/") in (path, path.rpartition("/")[2])


def _starting_with(start: str, paths: Sequence[str]) -> Iterator[str]:
    for index in range(bisect_left(paths, start), len(paths)):
        if not paths[index].startswith(start):
            return
        yield paths[index]
