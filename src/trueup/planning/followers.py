"""What waits with a held risk, and is written when that is approved.

A file is accepted or refused as a whole, and one contract may need what another gives up. So a hold can stop
more than it is about. All of that is shown with the hold, and is in its id.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from msgspec import structs

from trueup.planning.holds import Held, ResourceRisk, by_team, in_words
from trueup.planning.model import Change, HoldCode
from trueup.planning.plan import Plan, moved_files

ByCode = Mapping[HoldCode, Sequence[ResourceRisk]]

# The fields that a risk's own words tell of, by its name.
_TOLD = {"lifecycle": {"status", "stage", "stableDate", "deprecatedDate"}, "move": {"connection"}}


def with_followers(
    risks: ByCode, free: Plan, shut: Plan, suspended: Set[str]
) -> dict[HoldCode, list[ResourceRisk]]:
    """The risks, each with the changes that wait for it.

    `free` is the plan as it would be written with all of these risks, and `shut` with none.
    """
    waiting = _Waiting(free, shut, {each.id for its in risks.values() for each in its}, suspended)
    return {
        code: [each for of_hold in by_team(its).values() for each in waiting.behind(of_hold)]
        for code, its in risks.items()
    }


class _Waiting:
    def __init__(self, free: Plan, shut: Plan, held: Set[str | None], suspended: Set[str]) -> None:
        self._refused = shut.refused.keys() - free.refused.keys()
        self._stops_all = free.draft.given.policy.atomic and not free.refused
        postponed = {step.id for step in shut.steps if step.outcome.postponed}
        deleted = {each.resource.id for each in shut.deletions}
        self._own: dict[str | None, Change] = {}
        self._others: list[Change] = []
        self._by_path: dict[str | None, list[Change]] = defaultdict(list)
        for change in free.changes:
            if change.action == "unchanged" or change.id in suspended:
                continue
            is_deletion = change.action == "delete"
            is_stopped = change.path in self._refused or change.id in postponed
            if change.id not in held:
                self._others.append(change)
                if change.id not in deleted if is_deletion else is_stopped:
                    self._by_path[change.path].append(change)
            elif is_stopped and not is_deletion:
                self._own[change.id] = change
        self._left: dict[str | None, set[str]] = defaultdict(set)
        for path, old in moved_files(free.draft.steps, free.draft.given.source):
            if path in self._refused:
                self._left[path].add(old)
        self._needing: dict[tuple[str, str], list[str]] = defaultdict(list)
        for step in (step for step in free.steps if step.declaration.path in self._refused):
            for identity, _ in step.outcome.depends_on:
                self._needing[step.declaration.kind, identity].append(step.declaration.path)

    def behind(self, of_hold: Sequence[ResourceRisk]) -> Iterator[ResourceRisk]:
        """One hold's risks, with their followers. A follower goes with the first risk that stops it."""
        seen: set[str | None] = set()
        stops_all = self._stops_all and any(self._refused.intersection(self._files(it)) for it in of_hold)
        everything = iter(self._others)
        for each in sorted(of_hold, key=lambda each: (each.kind, each.identity, each.risk.name)):
            others = everything if stops_all else self._reached(self._files(each), seen)
            changes = (*self._untold(each), *sorted(others, key=lambda it: (it.kind, it.identity)))
            follows = tuple(Held(c.kind, c.name, c.id or None, c.path, list(in_words(c))) for c in changes)
            yield structs.replace(each, follows=follows) if follows else each

    def _files(self, each: ResourceRisk) -> list[str | None]:
        return [each.path, *self._needing.get((each.kind, each.identity), ())]

    def _reached(self, paths: list[str | None], seen: set[str | None]) -> Iterator[Change]:
        while paths:
            if (path := paths.pop()) not in seen:
                seen.add(path)
                paths += self._left.get(path, ())
                for change in self._by_path.get(path, ()):
                    yield change
                    paths += self._needing.get((change.kind, change.identity), ())

    def _untold(self, each: ResourceRisk) -> Iterator[Change]:
        """The part of the resource's own change that the risk's words leave out.

        An undo has none, as it names the whole state. Nor has a private suite, whose content is secret.
        """
        if (change := self._own.get(each.id)) and each.risk.hold not in ("undo", "private"):
            fields = [field for field in change.fields if field not in _TOLD.get(each.risk.name, ())]
            if fields or change.checks:
                yield structs.replace(change, fields=fields)
