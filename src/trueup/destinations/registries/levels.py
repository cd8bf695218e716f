"""Compatibility levels, which a registry holds each new version to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def lifted(set_level: Callable[[str], None], level: str, *, when: bool) -> Iterator[None]:
    """For a break that git declares: few registries know compatibility groups.

    If the round is killed meanwhile, the next one finds the level as drift.
    """
    if not when or level == "NONE":
        yield
        return
    set_level("NONE")
    try:
        yield
    finally:
        set_level(level)


def is_tighter(level: str, than: str) -> bool:
    """Whether it refuses all that the other does, and more."""
    return _demands(level) > _demands(than)


def _demands(level: str) -> set[tuple[str, bool]]:
    direction, _, transitive = level.partition("_")
    ways = {"FULL": ("BACKWARD", "FORWARD"), "NONE": ()}.get(direction, (direction,))
    return {(way, reach) for way in ways for reach in (False, bool(transitive))}
