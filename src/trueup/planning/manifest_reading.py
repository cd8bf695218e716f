"""Read and check the manifest. It is apart from `manifest` so that a source without one loads no pydantic."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Annotated, Any

from msgspec import json, structs
from pydantic import Field, ValidationError, create_model

from trueup.documents.problems import Location, Refused, did_you_mean, spell
from trueup.documents.reading import Document, read_document
from trueup.documents.shapes import Shape, editor_schema, misfits, parse_shape
from trueup.planning.kinds import PROJECTS
from trueup.planning.manifest import (
    MANIFEST_INVALID,
    MANIFEST_PATH,
    Binding,
    Manifest,
    ProjectEntry,
    fingerprint_of,
    unknown_env,
)
from trueup.planning.patterns import pattern_fault
from trueup.planning.stated import SETTINGS, restated
from trueup.planning.variables import Budget, Misfit, Scope, define, fill, names_in, scope_of
from trueup.suites.connections import DEFAULT_NAME, GENERIC, TYPES, Connection, connection_named
from trueup.suites.diff import by_new_name
from trueup.suites.envs import DEFAULT_ENVS, ENV_FORM, ENV_NAME
from trueup.suites.model import MAX_CHECK_NAME
from trueup.suites.targets import target_fault

Name = Annotated[str, Field(min_length=1, max_length=128)]
CheckName = Annotated[str, Field(min_length=1, max_length=MAX_CHECK_NAME)]
Pattern = Annotated[str, Field(min_length=1, max_length=1024)]


class ConnectionShape(Shape):
    name: Name
    env: str | None = Field(None, description="Left out: in every env")
    type: str = Field(json_schema_extra={"enum": [*sorted(TYPES)]})


class BindingShape(Shape):
    path: Pattern
    connection: Name = "default"
    target: dict[str, Any] | None = None
    schedule: str | dict[str, Any] | None = None
    tags: Any = None
    editors: list[Name] = Field(default_factory=list)


class EnvShape(Shape):
    vars: dict[str, Any] | None = None


class GovernanceShape(Shape):
    require_owner: bool = False
    require_classification: bool = False
    prevent_deprecated_updates: bool = False
    require_stable_for_prod: bool = False


class RenameShape(Shape):
    suite: Name | None = None
    old: CheckName = Field(alias="from")
    to: CheckName


class ManifestShape(Shape):
    envs: dict[str, EnvShape | None] | None = Field(
        None, min_length=1, description="In the order of promotion"
    )
    vars: dict[str, Any] | None = Field(None, description="For every env that does not say otherwise")
    connections: list[ConnectionShape] | None = None
    suites: list[BindingShape] | None = None
    governance: GovernanceShape | None = None
    include: list[Pattern] | None = None
    exclude: list[Pattern] | None = None
    renames: list[RenameShape] | None = None


@cache
def _shape_with(projects: frozenset[str]) -> type[ManifestShape]:
    """Each project kind adds its key. Only the kinds among `projects` are imported for their entries."""
    entries = {key: PROJECTS[key].reader().entry_shape() if key in projects else Any for key in PROJECTS}
    fields: dict[str, Any] = {key: (list[entry] | None, None) for key, entry in entries.items()}  # type: ignore[valid-type]
    return create_model("ManifestShape", __base__=ManifestShape, **fields)


def read_manifest(content: bytes, env: str | None) -> Manifest:
    """As it reads in `env`, or else in the first that is in use. Raises `Refused`."""
    document, shape = _parsed(content)
    envs = _envs(shape)
    env = env or _envs_in_use(shape)[0]
    if env not in envs:
        raise unknown_env(env, envs, document.line_of(("envs",)))
    scope = _variables(document, shape, env)
    connections = _connections(shape)
    types = {each.name: {each.type} for each in connections if each.env == env}
    check_renames: dict[str, tuple[tuple[str, str], ...]] = {}
    for rename in shape.renames or ():
        if rename.suite:
            check_renames[rename.suite] = (*check_renames.get(rename.suite, ()), (rename.old, rename.to))
    return Manifest(
        fingerprint=fingerprint_of(content),
        envs=envs,
        envs_in_use=_envs_in_use(shape),
        variables={name: variable.value for name, variable in scope.items() if name != "env"},
        variables_used=tuple(sorted(names_in(document.text))),
        connections=connections,
        bindings=tuple(_bindings(document, shape, scope, types)),
        binding_lines=tuple(document.line_of(("suites", i, "path")) for i in range(len(shape.suites or ()))),
        projects=tuple(sorted(_projects(document, shape, scope), key=lambda each: -len(each.folder))),
        governance=(shape.governance or GovernanceShape()).model_dump(),
        include=tuple(shape.include or ()),
        exclude=tuple(shape.exclude or ()),
        suite_renames=by_new_name((each.old, each.to) for each in shape.renames or () if not each.suite),
        check_renames=check_renames,
    )


def json_schema() -> dict[str, Any]:
    return editor_schema(_shape_with(frozenset(PROJECTS)), "trueup manifest")


@lru_cache(maxsize=4)
def _parsed(content: bytes) -> tuple[Document, ManifestShape]:
    """Remembered, because one command may need it for several envs."""
    document = read_document(MANIFEST_PATH, content)
    shape = parse_shape(_shape_with(frozenset(PROJECTS.keys() & document.data)), document, MANIFEST_INVALID)
    if problems := [document.problem(at, MANIFEST_INVALID, message) for at, message in _faults(shape)]:
        raise Refused(*problems)
    return document, shape


def _envs(shape: ManifestShape) -> tuple[str, ...]:
    return tuple(shape.envs or DEFAULT_ENVS)


def _envs_in_use(shape: ManifestShape) -> tuple[str, ...]:
    """The manifest's `envs`, or else those with a connection that suites can land on.

    A connection that only a comparison reads from does not count.
    """
    if shape.envs:
        return tuple(shape.envs)
    bound = {binding.connection for binding in shape.suites or ()} | {DEFAULT_NAME}
    bound |= {entry.connection for _, entry in _project_entries(shape)}
    placed = [each for each in shape.connections or () if each.env]
    used = {each.env for each in placed if each.name in bound} or {each.env for each in placed}
    return tuple(env for env in DEFAULT_ENVS if env in used) or DEFAULT_ENVS[:1]


def _connections(shape: ManifestShape) -> tuple[Connection, ...]:
    """One for each name and env. An entry that names its env beats one that is for every env."""
    declared = sorted(shape.connections or (), key=lambda each: each.env is not None)
    placed = {
        (each.name, env): each.type for each in declared for env in ([each.env] if each.env else _envs(shape))
    }
    return tuple(connection_named(name, env, type_) for (name, env), type_ in placed.items())


def _variables(document: Document, shape: ManifestShape, env: str) -> Scope:
    own = (shape.envs or {}).get(env)
    only_env, budget = scope_of({"env": env}), Budget()
    scope = dict(only_env)
    for at, values in ((("vars",), shape.vars), (("envs", env, "vars"), own and own.vars)):
        try:
            scope |= define(values or {}, only_env, budget)
        except Misfit as misfit:
            raise Refused(document.problem((*at, *misfit.at), MANIFEST_INVALID, misfit.message)) from None
    return scope


def _bindings(
    document: Document, shape: ManifestShape, scope: Scope, types: Mapping[str, set[str]]
) -> Iterator[Binding]:
    budget = Budget()
    for index, written in enumerate(shape.suites or ()):
        binding = Binding(written.path, written.connection, written.target, tuple(written.editors))
        try:
            if _has_variables(written):
                binding = _checked(binding, fill(_settings(written), scope, budget), types)
            elif written.schedule is not None or written.tags is not None:
                binding = restated(binding, _settings(written))
        except Misfit as misfit:
            message = f"{misfit.message} (env `{scope['env'].value}`)"
            problem = document.problem(("suites", index, *misfit.at), misfit.code, message)
            binding = structs.replace(binding, problem=problem)
        yield binding


def _project_entries(shape: ManifestShape) -> Iterator[tuple[tuple[str, int], Any]]:
    return (((key, index), it) for key in PROJECTS for index, it in enumerate(getattr(shape, key) or ()))


def _projects(document: Document, shape: ManifestShape, scope: Scope) -> Iterator[ProjectEntry]:
    budget, folders = Budget(), set()
    for (key, index), written in _project_entries(shape):
        try:
            filled = fill(written.model_dump(by_alias=True, exclude_none=True), scope, budget)
            _check_again(type(written), filled)
            folder = f"{posixpath.normpath(filled.pop('project'))}/".removeprefix("./")
            if folder.startswith("/") or "/." in f"/{folder}" or "\\" in folder:
                raise Misfit(("project",), "`project` is a folder inside the source, and not a hidden one")
            if folder in folders:
                raise Misfit(("project",), "an earlier entry names the same project")
        except Misfit as misfit:
            raise Refused(
                document.problem((key, index, *misfit.at), MANIFEST_INVALID, misfit.message)
            ) from None
        folders.add(folder)
        connection = filled.pop("connection")
        yield ProjectEntry(
            key, folder, connection, filled, spell((key, index)), document.line_of((key, index))
        )


def _check_again(shape: type[Shape], filled: dict[str, Any]) -> None:
    """A variable may have made a value empty, or of another type."""
    try:
        shape.model_validate(filled)
    except ValidationError as error:
        raise Misfit(*misfits(shape, filled, error)[0]) from None


def _settings(binding: BindingShape) -> dict[str, Any]:
    return {key: getattr(binding, key) for key in SETTINGS}


def _has_variables(binding: BindingShape) -> bool:
    return b"${" in json.encode((binding.connection, binding.target, binding.schedule, binding.tags))


def _checked(binding: Binding, settings: Mapping[str, Any], types: Mapping[str, set[str]]) -> Binding:
    """The binding with these settings, if its target suits its connection. Raises `Misfit`.

    `types` are those of each connection, by name.
    """
    binding = restated(binding, settings)
    for type_ in sorted(types.get(binding.connection) or {GENERIC}) if binding.target is not None else ():
        if fault := target_fault(
            _with_a_table(binding.target or {}), Connection("", binding.connection, "", type_)
        ):
            raise Misfit(("target",), fault.message, fault.code)
    return binding


def _with_a_table(target: dict[str, Any]) -> dict[str, Any]:
    """The target, with a stand-in if it has no table: an ODCS file names its own tables."""
    return target if target.get("table") is not None else target | {"table": "any"}


def _faults(shape: ManifestShape) -> Iterator[tuple[Location, str]]:
    """The manifest's faults that are the same in every env."""
    for env in shape.envs or ():
        if not re.fullmatch(ENV_NAME, env):
            yield ("envs", env), f"an env's name {ENV_FORM}"
    declared = set()
    for index, connection in enumerate(shape.connections or ()):
        if connection.type not in TYPES:
            hint = did_you_mean(connection.type, TYPES) or f"; the types are {', '.join(sorted(TYPES))}"
            yield ("connections", index, "type"), f"unknown connection type{hint}"
        if connection.env and connection.env not in _envs(shape):
            yield ("connections", index, "env"), unknown_env(connection.env, _envs(shape)).problems[0].message
        if (connection.name, connection.env) in declared:
            where = f"env `{connection.env}`" if connection.env else "every env"
            yield ("connections", index), f"`{connection.name}` is declared twice for {where}"
        declared.add((connection.name, connection.env))

    patterns: dict[Location, str] = {("suites", i, "path"): b.path for i, b in enumerate(shape.suites or ())}
    patterns |= {("include", index): pattern for index, pattern in enumerate(shape.include or ())}
    patterns |= {("exclude", index): pattern for index, pattern in enumerate(shape.exclude or ())}
    for at, pattern in patterns.items():
        if fault := pattern_fault(pattern):
            yield at, fault

    types: dict[str, set[str]] = defaultdict(set)
    for connection in shape.connections or ():
        types[connection.name] |= {connection.type} & TYPES
    for index, binding in enumerate(shape.suites or ()):
        try:
            if not _has_variables(binding):
                _checked(Manifest.UNBOUND, _settings(binding), types)
        except Misfit as misfit:
            yield ("suites", index, *misfit.at), misfit.message
