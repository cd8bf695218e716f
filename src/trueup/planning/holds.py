"""Which risky parts of a plan wait for a person.

A hold's id is a digest of exactly what it would do, so an approval survives unrelated commits and lapses
when the part changes.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct, json

from trueup.planning.identity import Resource
from trueup.planning.model import Change, Risk
from trueup.planning.policy import Limits

RELOCATED = "the source's URL or path has changed, and this would delete what the old one declared"
TOO_MUCH = "this would delete or move"
MANUAL = "the source is in manual mode"

_Step = tuple[str | None, tuple[str, ...]]  # a resource's id, and what would be done to it


class Held(Struct):
    kind: str
    name: str
    id: str | None
    path: str | None
    changes: list[str]


class Hold(Struct):
    id: str
    reason: str
    resources: list[Held]


class Stake(Struct):
    """One risk to one resource."""

    resource: Resource
    path: str
    risk: Risk


class Owned(Struct):
    """How much the source owns. Counting checks is slow, so it is done only if it can matter."""

    resources: int
    count_checks: Callable[[], int]
    relocated: bool = False
    held: Sequence[Hold] = ()  # by the last pass, under the same settings


def find_holds(
    source: str, stakes: Sequence[Stake], owned: Owned, limits: Limits
) -> list[tuple[Hold, list[Stake]]]:
    too_much = _too_much([stake.risk for stake in stakes], owned, limits)
    still_held = _still_held(stakes, owned.held)
    by_reason: dict[str, list[Stake]] = defaultdict(list)
    for stake in stakes:
        risk = stake.risk
        weighs = risk.resources or risk.checks
        reason = risk.reason or (owned.relocated and risk.deletes and RELOCATED) or (weighs and too_much)
        if reason := reason or still_held.get((stake.resource.id, risk.items), ""):
            by_reason[reason].append(stake)
    return [(_hold(source, reason, group), group) for reason, group in sorted(by_reason.items())]


def hold_everything(
    source: str, changes: Sequence[Change], handovers: Sequence[Held], reasons: Iterable[str]
) -> Hold:
    """Manual mode. Values are in the digest, so what is approved is what was seen."""
    changes = sorted(changes, key=lambda change: (change.kind, change.identity))
    digest = _digest(
        source,
        *((c.kind, c.identity, c.action, hashlib.sha256(c.state).digest()) for c in changes),
        *handovers,
    )
    resources = [Held(c.kind, c.name, c.id or None, c.path, _in_words(c)) for c in changes]
    return Hold(digest, "; ".join((MANUAL, *reasons)), [*resources, *handovers])


def _still_held(stakes: Sequence[Stake], earlier: Sequence[Hold]) -> dict[_Step, str]:
    """A part waits until it changes, even if what else was applied has since taken away the reason."""
    wanted = {(stake.resource.id, stake.risk.items) for stake in stakes}
    reasons: dict[_Step, str] = {}
    for hold in earlier:
        steps = {(held.id, tuple(held.changes)) for held in hold.resources}
        if steps <= wanted and not hold.reason.startswith(MANUAL):
            reasons |= dict.fromkeys(steps, hold.reason)
    return reasons


def _too_much(risks: list[Risk], owned: Owned, limits: Limits) -> str:
    resources, checks = sum(risk.resources for risk in risks), sum(risk.checks for risk in risks)
    if resources and resources >= owned.resources:
        return f"{TOO_MUCH} everything that the source owns"
    if resources > limits.resources and resources > limits.share * owned.resources:
        return f"{TOO_MUCH} {resources:,} of the source's {owned.resources:,} resources"
    if checks > limits.checks and checks > limits.share * (all_checks := owned.count_checks()):
        return f"{TOO_MUCH} {checks:,} of the source's {all_checks:,} checks"
    return ""


def _hold(source: str, reason: str, stakes: list[Stake]) -> Hold:
    stakes = sorted(stakes, key=lambda stake: (stake.resource.kind, stake.resource.identity, stake.risk.name))
    digest = _digest(source, *((stake.resource.id, stake.risk.name, stake.risk.items) for stake in stakes))
    held = [Held(s.resource.kind, s.resource.name, s.resource.id, s.path, list(s.risk.items)) for s in stakes]
    return Hold(digest, reason, held)


def _in_words(change: Change) -> list[str]:
    def with_fields(words: str, fields: Sequence[str]) -> str:
        return f"{words} ({', '.join(fields)})" if fields else words

    checks = change.checks if change.action == "update" else ()
    steps = [with_fields(f"{check.action} the check {check.name}", check.fields) for check in checks]
    return steps if steps and not change.fields else [with_fields(change.action, change.fields), *steps]


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.encode(parts)).hexdigest()[:16]
