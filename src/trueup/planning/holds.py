"""A hold: a part of a plan that waits for a person.

Its id is a digest of exactly what it would do, so an approval survives unrelated commits, and dies with the
hold when the part changes.
"""

import hashlib
from collections.abc import Iterable, Sequence

from msgspec import Struct, json

from trueup.planning.identity import Resource
from trueup.planning.model import Change, HoldCode, Risk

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
    "manual": "the source is in manual mode",
}


class ResourceRisk(Struct, frozen=True, gc=False):
    """One risk to one resource."""

    kind: str
    identity: str
    name: str
    id: str | None  # None for one that is yet to be made
    path: str | None
    risk: Risk

    @property
    def key(self) -> tuple[str | None, str]:
        return self.id, self.risk.name


class Held(Struct):
    kind: str
    name: str
    id: str | None
    path: str | None
    changes: list[str]


class Hold(Struct):
    """As a report shows it."""

    id: str
    reason: str
    resources: list[Held]
    code: str = ""
    approved_by: str | None = None
    team: str = ""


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
        return Hold(
            self.id, self.reason, list(map(_held, self.risks)), self.code, self.approved_by, self.team
        )


def risk_to(resource: Resource, path: str | None, risk: Risk) -> ResourceRisk:
    return ResourceRisk(resource.kind, resource.identity, resource.name, resource.id, path, risk)


def shown(holds: Iterable[StoredHold]) -> list[Hold]:
    return [hold.as_shown() for hold in holds if hold.shown]


def hold_of(source: str, code: HoldCode, reason: str, risks: Iterable[ResourceRisk]) -> StoredHold:
    ordered = sorted(risks, key=lambda each: (each.kind, each.identity, each.risk.name))
    digest = _digest(source, *((each.id, each.risk.name, each.risk.items) for each in ordered))
    return StoredHold(digest, code, reason, ordered)


def hold_of_plan(
    source: str, changes: Iterable[Change], handovers: Sequence[ResourceRisk], reasons: Iterable[str]
) -> StoredHold:
    """Manual mode. Values are in the digest, so what is approved is what was seen."""
    ordered = sorted(changes, key=lambda change: (change.kind, change.identity))
    digest = _digest(
        source,
        *((c.kind, c.identity, c.action, hashlib.sha256(c.state).digest()) for c in ordered),
        *map(_held, handovers),
    )
    risks = [
        ResourceRisk(
            c.kind, c.identity, c.name, c.id or None, c.path, Risk("manual", _in_words(c), effect="other")
        )
        for c in ordered
    ]
    return StoredHold(digest, "manual", "; ".join((REASONS["manual"], *reasons)), [*risks, *handovers])


def _held(each: ResourceRisk) -> Held:
    return Held(each.kind, each.name, each.id, each.path, list(each.risk.items))


def _in_words(change: Change) -> tuple[str, ...]:
    def with_fields(words: str, fields: Sequence[str]) -> str:
        return f"{words} ({', '.join(fields)})" if fields else words

    checks = change.checks if change.action == "update" else ()
    steps = tuple(with_fields(f"{check.action} the check {check.name}", check.fields) for check in checks)
    return steps if steps and not change.fields else (with_fields(change.action, change.fields), *steps)


def _digest(*parts: object) -> str:
    """A stored format: ids outlive an upgrade."""
    return hashlib.sha256(json.encode(parts)).hexdigest()[:16]
