"""Compatibility levels, which a registry holds each new version to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import structs

from trueup.destinations.model import Difference, Link
from trueup.destinations.registries.history import claimed

_CLAIM = "the level "


def level_if_unstated(there: str, link: Link, inherited: Callable[[], str]) -> str:
    """The level for a file without `compatibility`: the one that is `there`, unless that is `NONE`.

    That may be our own, from a round that was killed while the level was lifted: its claim has the old one.
    """
    if there != "NONE":
        return there
    before = [line.removeprefix(_CLAIM) for line in claimed(link) if line.startswith(_CLAIM)]
    level = before[-1] if before else inherited()
    return "BACKWARD" if level == "NONE" else level


def claiming_level(difference: Difference, level: str) -> Difference:
    """Git cannot bring back a level that it does not state, so it is stored before any step is taken."""
    steps = [structs.replace(step, claim=f"{step.claim}\n{_CLAIM}{level}") for step in difference.steps]
    return difference if level == "NONE" else structs.replace(difference, steps=steps)


@contextmanager
def lifted(set_level: Callable[[str], None], level: str, *, when: bool) -> Iterator[None]:
    """Set the level to `NONE` meanwhile, for a break that git declares: few registries know groups.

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
