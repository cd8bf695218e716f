"""Whether a plan's deletions, with the unapproved ones of the last day, are too large to go unasked."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct, structs

from trueup.planning.handovers import HANDOVER
from trueup.planning.holds import ResourceRisk, by_team
from trueup.planning.policy import Limits
from trueup.planning.teams import NO_TEAM

WINDOW_HOURS = 24
# The risk of a pruned resource that returns without some of its checks or versions. They went with it, so
# there is nothing left to hold; but they go on counting.
STAYS_AWAY = "stays_away"

_WOULD = "this would delete or move"


class Deletion(Struct, frozen=True, gc=False):
    """A recent deletion that nobody approved."""

    resource_id: str
    path: str
    resources: int
    checks: int
    versions: int
    team: str = NO_TEAM
    is_handover: bool = False  # only its team has lost it


@dataclass(frozen=True)
class Owned:
    """How much the source owns before the pass. A count takes a query, so it is made only if needed."""

    resources: int
    checks: Callable[[int | None], int]  # it may stop counting at the number given
    versions: Callable[[], int]
    under: Callable[[str], int]  # resources in a folder, at any depth
    owner: str = "source"  # or "destination", or "team"
    of_team: "Callable[[str], Owned] | None" = None


class Move(NamedTuple):
    """A resource leaves a file without being deleted by this pass. `new` is empty if it goes to no file."""

    old: str
    new: str
    team: str


def too_large(
    risks: Sequence[ResourceRisk],
    recent: Sequence[Deletion],
    moves: Callable[[], Iterable[Move]],
    owned: Owned,
    limits: Limits,
) -> tuple[dict[str, str], list[ResourceRisk]]:
    """The reason for each team, and the risks to hold. The limits apply to the whole, and to each team."""
    risks = list(map(_as_judged, risks))
    lost = [each for each in risks if not (each.team and each.risk.name == HANDOVER)]
    lately = [each for each in recent if not (each.team and each.is_handover)]
    reasons, large = _judged(lost, lately, moves(), owned, limits)
    for team, its in by_team(risks).items():
        if team and owned.of_team:
            lately = [each for each in recent if each.team == team]
            own_moves = (move for move in moves() if move.team == team)
            reason, more = _judged(its, lately, own_moves, owned.of_team(team), limits)
            reasons, large = reasons | reason, large + more
    return reasons, large


def _as_judged(each: ResourceRisk) -> ResourceRisk:
    if each.risk.name != HANDOVER:
        return each
    deletion = structs.replace(each.risk, effect="delete")
    return structs.replace(each, path=each.home or each.path, risk=deletion)


def _judged(
    risks: Sequence[ResourceRisk],
    recent: Sequence[Deletion],
    moves: Iterable[Move],
    owned: Owned,
    limits: Limits,
) -> tuple[dict[str, str], list[ResourceRisk]]:
    if reason := _share_of_all(risks, recent, owned, limits):
        large = [each for each in risks if each.risk.resources or each.risk.checks or each.risk.versions]
        return dict.fromkeys(by_team(large), reason), large
    deleted = [each for each in risks if each.risk.resources and each.risk.effect == "delete"]
    folders = _emptied_folders(deleted, recent, moves, owned, limits)
    inside = [each for each in deleted if not folders.isdisjoint(_folders_of(each.path or ""))]
    return {team: _everything_under(folders, its) for team, its in by_team(inside).items()}, inside


def _everything_under(emptied: set[str], risks: Sequence[ResourceRisk]) -> str:
    """The reason for one team's hold. It names no folder that only another team has."""
    folders = emptied.intersection(folder for each in risks for folder in _folders_of(each.path or ""))
    more = f" and {len(folders) - 1:,} more" if len(folders) > 1 else ""
    return f"{_would(risks)} everything under {min(folders)}{more}"


def _share_of_all(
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
    return f"{_would(risks)} every check of the {owned.owner}" if is_every_check else ""


def _would(risks: Sequence[ResourceRisk]) -> str:
    return _WOULD if any(each.risk.name == HANDOVER for each in risks) else "this would delete"


def _emptied_folders(
    deleted: Sequence[ResourceRisk],
    recent: Sequence[Deletion],
    moves: Iterable[Move],
    owned: Owned,
    limits: Limits,
) -> set[str]:
    """The outermost folders that lose all of their resources, and more than the limit."""
    now = Counter(folder for each in deleted for folder in _folders_of(each.path or ""))
    lately = Counter(folder for each in recent if each.resources for folder in _folders_of(each.path))
    large = sorted(folder for folder in now if now[folder] + lately[folder] > limits.resources)
    if not large:
        return set()
    handed_over = {each.path for each in deleted if each.risk.name == HANDOVER}
    staying = (move for move in moves if move.old not in handed_over)
    moved_out = Counter(
        folder for old, new, _ in staying for folder in _folders_of(old) if not new.startswith(folder)
    )
    emptied: set[str] = set()
    for folder in large:
        if emptied.isdisjoint(_folders_of(folder)) and now[folder] + moved_out[folder] >= owned.under(folder):
            emptied.add(folder)
    return emptied


def _folders_of(path: str) -> Iterator[str]:
    """The folders around a path, the outermost first, each ending in a slash."""
    return (path[: index + 1] for index, character in enumerate(path) if character == "/")
