"""The optional `trueup.yaml` at a source's root, as it reads in one env."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any, ClassVar

from msgspec import Struct

from trueup.documents.problems import Problem, Refused
from trueup.planning.patterns import fixed_start, is_literal, matcher
from trueup.planning.variables import Variable, scope_of
from trueup.suites.connections import DEFAULT_NAME, Connection
from trueup.suites.envs import DEFAULT_ENVS

MANIFEST_PATH = "trueup.yaml"
MANIFEST_INVALID = "manifest_invalid"


class Binding(Struct, frozen=True, array_like=True, gc=False):
    path: str
    connection: str = DEFAULT_NAME
    target: dict[str, Any] | None = None
    editors: tuple[str, ...] = ()
    schedule: dict[str, str] | None = None
    tags: tuple[str, ...] | None = None
    problem: Problem | None = None  # with its variables in this env; it refuses the files that it binds

    @property
    def effect(self) -> tuple[object, ...]:
        return self.connection, self.target, self.editors, self.schedule, self.tags, self.problem

    def matches(self, path: str) -> bool:
        # Most name one file, and compiling thousands of patterns takes a second.
        return (path == self.path and is_literal(path)) or matcher((self.path,))(path)


@dataclass(frozen=True)
class ProjectEntry:
    """A folder of another tool's, which is read by that tool's rules."""

    kind: str  # its key in the manifest
    folder: str  # ends in a slash, and the root is empty
    connection: str
    settings: dict[str, Any]  # the rest of the entry, with its variables filled in
    location: str = field(default="", compare=False)
    line: int | None = field(default=None, compare=False)

    def problem(self, message: str) -> Problem:
        return Problem(
            path=MANIFEST_PATH, line=self.line, location=self.location, code=MANIFEST_INVALID, message=message
        )


@dataclass(frozen=True)
class Manifest:
    UNBOUND: ClassVar[Binding] = Binding("")

    fingerprint: str = ""
    envs: tuple[str, ...] = DEFAULT_ENVS  # in the order of promotion
    envs_in_use: tuple[str, ...] = DEFAULT_ENVS[:1]  # those that it names, or else has connections for
    variables: dict[str, Any] = field(default_factory=dict)
    variables_used: tuple[str, ...] = ()  # by its own bindings
    connections: tuple[Connection, ...] = ()
    bindings: tuple[Binding, ...] = ()
    # Of each binding's path, so that a warning about one need not parse the file again.
    binding_lines: tuple[int | None, ...] = ()
    projects: tuple[ProjectEntry, ...] = ()  # an inner one before the one around it
    governance: dict[str, bool] = field(default_factory=dict)
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    suite_renames: dict[str, list[str]] = field(default_factory=dict)  # old names, by the new one
    check_renames: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)  # by suite name

    def binding_for(self, path: str) -> Binding:
        """The first binding that matches. Only those are tried that start as the path does."""
        steps = path.split("/")
        starts = ("/".join(steps[:length]) for length in range(len(steps) + 1))
        candidates = sorted(index for start in starts for index in self._by_start.get(start, ()))
        return next((self.bindings[i] for i in candidates if self.bindings[i].matches(path)), self.UNBOUND)

    def project_at(self, path: str) -> ProjectEntry | None:
        return next((each for each in self.projects if f"{path}/".startswith(each.folder)), None)

    def problem_at(self, binding: Binding, key: str, message: str) -> Problem:
        index = self.bindings.index(binding)
        line, location = self.binding_lines[index], f"suites[{index}].{key}"
        return Problem(
            path=MANIFEST_PATH, line=line, location=location, code=MANIFEST_INVALID, message=message
        )

    def scope_in(self, env: str) -> dict[str, Variable]:
        """The variables in that env. Every file shares the result, so never change it."""
        if env not in self._scopes:
            self._scopes[env] = scope_of(self.variables | {"env": env})
        return self._scopes[env]

    @cached_property
    def _scopes(self) -> dict[str, dict[str, Variable]]:
        return {}

    @cached_property
    def _by_start(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index, binding in enumerate(self.bindings):
            indexes.setdefault(fixed_start(binding.path), []).append(index)
        return indexes


def unknown_env(env: str, envs: tuple[str, ...], line: int | None = None) -> Refused:
    way_out = "" if envs != DEFAULT_ENVS else f"; name others under `envs` in {MANIFEST_PATH}"
    message = f"unknown env `{env[:80]}`; the envs are {', '.join(envs)}{way_out}"
    return Refused(Problem(path=MANIFEST_PATH, line=line, code="env_unknown", message=message))


def fingerprint_of(content: bytes) -> str:
    return sha256(content).hexdigest()
