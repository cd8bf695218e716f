"""Patterns for paths, by the rules of .gitignore: in the manifest, for teams and in .dbtignore."""

import re
from collections.abc import Callable
from functools import cache
from itertools import takewhile

_LITERAL = re.compile(r"[^*?[\\!#]*[^*?[\\!#\s]").fullmatch


def fixed_start(pattern: str) -> str:
    """The steps with which every matching path begins. Without a `/` inside, it matches at any depth."""
    if "/" not in pattern.rstrip("/ "):
        return ""
    pattern = pattern.removeprefix("/")
    if is_literal(pattern) and " /" not in pattern and "//" not in pattern:
        return pattern.rstrip("/")
    return "/".join(takewhile(is_literal, pattern.split("/")))


def is_literal(pattern: str) -> bool:
    return _LITERAL(pattern) is not None


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a path matches, by the rules of .gitignore. Raises `ValueError` for a bad pattern."""
    if not patterns:
        return lambda _path: False
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except re.error as error:  # such as the range in `[z-a]`
        raise ValueError(str(error)) from None


def pattern_fault(pattern: str) -> str | None:
    # Either would match nothing, and a suite would quietly land on the wrong connection.
    if pattern.startswith(("./", "../")):
        return "a pattern starts from the source's root; write it without `./` or `../`"
    if any(after.isalnum() for after in (part[:1] for part in pattern.split("\\")[1:])):
        return "a pattern separates folders with `/`"
    if is_literal(pattern):
        return None
    try:
        matcher((pattern,))
    except ValueError:
        return "not a valid .gitignore pattern"
    return None
