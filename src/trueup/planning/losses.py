"""Whether a plan's deletions, with the unapproved ones of the last day, are too large to go unasked."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct

from trueup.planning.holds import ResourceRisk
from trueup.planning.policy import Limits

WINDOW_HOURS = 24
# The risk of a pruned resource that returns without some of its checks or versions. They went with it, so
# there is nothing left to hold; but they go on counting.
STAYS_AWAY = "stays_away"

_WOULD = "this would delete or move"


class Deletion(Struct, frozen=True, gc=False):
    """One that nobody approved."""

    resource_id: str
    path: str
    resources: int
    checks: int
    versions: int


@dataclass(frozen=True)
class Owned:
    """How much the source owns before the pass. A count takes a query, so it is made only if needed."""

    resources: int
    checks: Callable[[int | None], int]  # it may stop counting at the number given
    versions: Callable[[], int]
    under: Callable[[str], int]  # resources in a folder, at any depth
    owner: str = "source"  # or "destination"


def too_large(
    risks: Sequence[ResourceRisk],
    recent: Sequence[Deletion],
    moves: Iterable[tuple[str, str]],
    owned: Owned,
    limits: Limits,
) -> tuple[str, list[ResourceRisk]]:
    """The reason, and the risks that it holds. `moves` are the old and new paths of resources that stay."""
    if reason := _share_of_source(risks, recent, owned, limits):
        return reason, [
            each for each in risks if each.risk.resources or each.risk.checks or each.risk.versions
        ]
    deleted = [each for each in risks if each.risk.resources and each.risk.effect == "delete"]
    if folders := _emptied_folders(deleted, recent, moves, owned, limits):
        more = f" and {len(folders) - 1:,} more" if len(folders) > 1 else ""
        inside = [each for each in deleted if not folders.isdisjoint(_folders_of(each.path or ""))]
        return f"this would delete everything under {min(folders)}{more}", inside
    return "", []


def _share_of_source(
    risks: Sequence[ResourceRisk], recent: Sequence[Deletion], owned: Owned, limits: Limits
) -> str:
    if 0 < sum(each.risk.resources for each in risks) >= owned.resources:
        return f"{_WOULD} everything that the {owned.owner} owns"
    measures: list[tuple[str, int, Callable[[], int]]] = [
        ("resources", limits.resources, lambda: owned.resources),
        ("checks", limits.checks, lambda: owned.checks(None)),
        ("versions", limits.checks, owned.versions),
    ]
    for what, limit, count_owned in measures:
        now = sum(getattr(each.risk, what) for each in risks)
        lately = sum(getattr(each, what) for each in recent)
        if now and now + lately > limit and now + lately > limits.share * ((count := count_owned()) + lately):
            after = f", after {lately:,} in the last {WINDOW_HOURS} hours" if lately else ""
            return f"{_WOULD} {now:,} of the {owned.owner}'s {count:,} {what}{after}"
    checks = sum(each.risk.checks for each in risks if each.risk.effect == "delete")
    is_every_check = checks and checks >= owned.checks(checks + 1)
    return f"this would delete every check of the {owned.owner}" if is_every_check else ""


def _emptied_folders(
    deleted: Sequence[ResourceRisk],
    recent: Sequence[Deletion],
    moves: Iterable[tuple[str, str]],
    owned: Owned,
    limits: Limits,
) -> set[str]:
    """The outermost ones."""
    now = Counter(folder for each in deleted for folder in _folders_of(each.path or ""))
    lately = Counter(folder for each in recent if each.resources for folder in _folders_of(each.path))
    large = sorted(folder for folder in now if now[folder] + lately[folder] > limits.resources)
    if not large:
        return set()
    moved_out = Counter(
        folder for old, new in moves for folder in _folders_of(old) if not new.startswith(folder)
    )
    emptied: set[str] = set()
    for folder in large:
        if emptied.isdisjoint(_folders_of(folder)) and now[folder] + moved_out[folder] >= owned.under(folder):
            emptied.add(folder)
    return emptied


def _folders_of(path: str) -> Iterator[str]:
    """Each ends in a slash."""
    return (path[: index + 1] for index, character in enumerate(path) if character == "/")
