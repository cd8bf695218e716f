"""The optional `trueup.yaml` at a source's root: connections, bindings, discovery and renames."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import takewhile
from typing import Any

from trueup.suites.connections import DEFAULT_NAME, Connection

MANIFEST_PATH = "trueup.yaml"
_IS_LITERAL = re.compile(r"[^*?[\\!#]*[^*?[\\!#\s]").fullmatch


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
    suite_renames: dict[str, list[str]] = field(default_factory=dict)  # old names, by the new one
    check_renames: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)  # by suite name

    def binding_for(self, path: str) -> Binding:
        """The first binding that matches. Only those are tried that start as the path does."""
        steps = path.split("/")
        starts = ("/".join(steps[:length]) for length in range(len(steps) + 1))
        candidates = sorted((index, start) for start in starts for index in self._by_start.get(start, ()))
        for index, start in candidates:
            binding = self.bindings[index]
            if start == path == binding.path or matcher((binding.path,))(path):
                return binding
        return Binding(path)

    @cached_property
    def _by_start(self) -> dict[str, list[int]]:
        indexes: dict[str, list[int]] = {}
        for index, binding in enumerate(self.bindings):
            indexes.setdefault(_fixed_start(binding.path), []).append(index)
        return indexes


def _fixed_start(pattern: str) -> str:
    """The steps with which every matching path begins. Without a `/` inside, it matches at any depth."""
    if "/" not in pattern.rstrip("/ "):
        return ""
    return "/".join(takewhile(_IS_LITERAL, pattern.removeprefix("/").split("/")))


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a path matches, by the rules of .gitignore."""
    if not patterns:
        return lambda _path: False
    import pathspec

    return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
