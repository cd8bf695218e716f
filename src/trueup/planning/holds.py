"""A hold: a part of a plan that waits for a person.

Its id is a digest of exactly what it would do, so an approval survives unrelated commits, and dies with the
hold when the part changes. Each hold is one team's, and the team is in the digest too.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct, json, structs

from trueup.planning.model import Change, HoldCode, Risk
from trueup.planning.teams import NO_TEAM, TeamFinder, team_field

REASONS: dict[HoldCode, str] = {
    "too_much": "this is what remains of a large deletion that was held",
    "relocated": "the source's URL or path has changed, and this would delete what the old one declared",
    "inherited": (
        "these checks were in the workspace before their suite was adopted, and git never declared them"
    ),
    "in_use": "this would delete a contract that is STABLE or pinned, or one of its versions",
    "lifecycle": (
        "a contract's status or stage would take a step that is not allowed; approve it to undo a mistake"
    ),
    "undo": "a contract would return to an earlier state against its rules; approve it to undo a mistake",
    "private": "this would adopt somebody's private suite, which differs from the file, and show it to all",
    "handover": "this would take from its team a resource that is in use, or that another source has",
    "manual": "the source is in manual mode",
}
_SPLIT = "this is all or part of a large deletion that was held before the teams changed"


class Held(Struct):
    kind: str
    name: str
    id: str | None
    path: str | None
    changes: list[str]


class ResourceRisk(Struct, frozen=True, gc=False, omit_defaults=True):
    """One risk to one resource."""

    kind: str
    identity: str
    name: str
    id: str | None  # None for one that is yet to be made
    path: str | None
    risk: Risk
    team: str = NO_TEAM
    home: str | None = None  # the file that gives it that team, unless `path` does; empty if no file does
    follows: tuple[Held, ...] = ()  # what waits with it, and is written when it is

    def under(self, team_at: TeamFinder) -> "ResourceRisk":
        """The same risk, with the team that has its file now."""
        return self if self.home == "" else structs.replace(self, team=team_at(self.home or self.path))

    @property
    def key(self) -> tuple[str | None, str]:
        return self.id, self.risk.name


class Hold(Struct):
    """A hold as a report shows it."""

    id: str
    reason: str
    resources: list[Held]
    code: str = ""
    approved_by: str | None = None
    team: str = ""
    follows: list[Held] = []  # what else the approval lets through

    @property
    def lets_through(self) -> list[Held]:
        return [*self.resources, *self.follows]


class StoredHold(Struct, frozen=True):
    id: str
    code: HoldCode
    reason: str
    risks: Sequence[ResourceRisk]
    approved_by: str | None = None
    # False while no approval would make a difference: it has one, or the source does not prune just now.
    shown: bool = True
    team: str = ""  # whose approvers may approve it; with none, only an admin may

    def as_shown(self) -> Hold:
        resources, follows = list(map(_held, self.risks)), _followers(self.risks)
        return Hold(self.id, self.reason, resources, self.code, self.approved_by, self.team, follows)

    def as_event(self, *, with_size: bool = False) -> dict[str, Any]:
        size = {"resources": len(self.risks)} if with_size else {}
        return {"hold": self.id, "reason": self.reason, **size, **team_field(self.team)}


def shown(holds: Iterable[StoredHold]) -> list[Hold]:
    return [hold.as_shown() for hold in holds if hold.shown]


def by_team(risks: Iterable[ResourceRisk]) -> dict[str, list[ResourceRisk]]:
    grouped = defaultdict(list)
    for each in risks:
        grouped[each.team].append(each)
    return dict(grouped)


def hold_of(source: str, code: HoldCode, reason: str, risks: Iterable[ResourceRisk]) -> StoredHold:
    """`risks` are all of one team."""
    ordered = sorted(risks, key=lambda each: (each.kind, each.identity, each.risk.name))
    team = ordered[0].team
    parts = ((each.id, each.risk.name, each.risk.items) for each in ordered)
    digest = _digest(source, team, *parts, *((it.kind, it.name, it.changes) for it in _followers(ordered)))
    return StoredHold(digest, code, reason, ordered, team=team)


def hold_of_plan(
    source: str,
    team: str,
    changes: Iterable[tuple[Change, str | None]],
    new_owners: Sequence[ResourceRisk],
    reasons: Iterable[str],
) -> StoredHold:
    """One team's hold in manual mode. Each change comes with its home, the file that decides its team.

    Values are in the digest, so what is approved is what was seen.
    """
    ordered = sorted(changes, key=lambda each: (each[0].kind, each[0].identity))
    digest = _digest(
        source,
        team,
        *((c.kind, c.identity, c.action, hashlib.sha256(c.state).digest()) for c, _ in ordered),
        *map(_held, new_owners),
    )
    risks = [
        ResourceRisk(
            *(c.kind, c.identity, c.name, c.id or None, c.path),
            Risk("manual", in_words(c), effect="other"),
            team,
            None if home == c.path else home,
        )
        for c, home in ordered
    ]
    reason = "; ".join((REASONS["manual"], *reasons))
    return StoredHold(digest, "manual", reason, [*risks, *new_owners], team=team)


def split_again(source: str, holds: Sequence[StoredHold], team_at: TeamFinder) -> list[StoredHold]:
    """Regroup stored holds after the teams have changed, without planning again.

    A hold that gains or loses a resource loses its approval too.
    """
    groups: dict[tuple[HoldCode, str], list[tuple[StoredHold, ResourceRisk]]] = defaultdict(list)
    for hold in holds:
        for each in hold.risks:
            each = each.under(team_at)
            groups[hold.code, each.team].append((hold, each))
    if all(hold.team == each.team for group in groups.values() for hold, each in group):
        return list(holds)
    split = {}
    for (code, team), group in groups.items():
        first = group[0][0]
        if first.team == team and len(first.risks) == len(group) and all(it is first for it, _ in group):
            split[first.id] = first
        else:
            reason = _SPLIT if code == "too_much" else REASONS[code]
            hold = hold_of(source, code, reason, (each for _, each in group))
            split[hold.id] = structs.replace(hold, shown=any(it.shown or it.approved_by for it, _ in group))
    return list(split.values())


def _held(each: ResourceRisk) -> Held:
    return Held(each.kind, each.name, each.id, each.path, list(each.risk.items))


def _followers(risks: Iterable[ResourceRisk]) -> list[Held]:
    return [follower for each in risks for follower in each.follows]


def in_words(change: Change) -> tuple[str, ...]:
    def with_fields(words: str, fields: Sequence[str]) -> str:
        return f"{words} ({', '.join(fields)})" if fields else words

    checks = change.checks if change.action == "update" else ()
    steps = tuple(with_fields(f"{check.action} the check {check.name}", check.fields) for check in checks)
    return steps if steps and not change.fields else (with_fields(change.action, change.fields), *steps)


def _digest(source: str, team: str, *parts: object) -> str:
    """A hold's id. Stored approvals are under it, so an upgrade must not change how it is made."""
    return hashlib.sha256(json.encode([(source, team) if team else source, *parts])).hexdigest()[:16]
