"""The optional `trueup.yaml` at a source's root: connections, bindings, discovery and renames."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from trueup.suites.connections import DEFAULT_NAME, Connection

MANIFEST_PATH = "trueup.yaml"


@dataclass(frozen=True)
class Binding:
    path: str
    connection: str = DEFAULT_NAME
    target: dict[str, Any] | None = None
    editors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Manifest:
    fingerprint: str = ""
    connections: tuple[Connection, ...] = ()
    bindings: tuple[Binding, ...] = ()
    governance: dict[str, bool] = field(default_factory=dict)
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    suite_renames: tuple[tuple[str, str], ...] = ()
    check_renames: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)  # by suite name

    def binding_for(self, path: str) -> Binding:
        """The first binding that matches. One that names a single file is looked up, not tried in turn."""
        exact, patterned = self._bindings_by_form
        limit = exact.get(path, len(self.bindings))
        for index in patterned:
            if index < limit and matcher((self.bindings[index].path,))(path):
                return self.bindings[index]
        return self.bindings[limit] if path in exact else Binding(path)

    @cached_property
    def _bindings_by_form(self) -> tuple[dict[str, int], list[int]]:
        exact: dict[str, int] = {}
        patterned = []
        for index, binding in enumerate(self.bindings):
            if _names_one_file(binding.path):
                exact.setdefault(binding.path.removeprefix("/"), index)
            else:
                patterned.append(index)
        return exact, patterned


def _names_one_file(pattern: str) -> bool:
    literal = not any(character in pattern for character in "*?[\\!#")
    return literal and "/" in pattern and pattern.lower().endswith((".yaml", ".yml", ".json"))


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a path matches, by the rules of .gitignore."""
    if not patterns:
        return lambda _path: False
    import pathspec

    return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
