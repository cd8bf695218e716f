"""Read one suite: all that its difference depends on, and the notes to keep about it."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, json, structs

from trueup.contracts.model import fingerprint
from trueup.destinations.client import CallFailed, shaped
from trueup.destinations.dataq.api import Api, Definition, RemoteCheck, RemoteSuite, Schedule, suite_path
from trueup.destinations.dataq.claims import Claim
from trueup.destinations.dataq.finding import Match
from trueup.destinations.dataq.pairing import pair_checks, pair_schedules
from trueup.destinations.dataq.wanted import CheckBody, SuiteBody
from trueup.destinations.model import Notes
from trueup.suites.model import THRESHOLDS

_REDACTED = b'"<redacted>"'


class Found(Struct):
    suite: RemoteSuite
    copies: list[str]
    checks: list[RemoteCheck]
    paired: dict[str, RemoteCheck] = {}  # by wanted name
    our_checks: set[str] = set()  # the ids of those that trueup has made or adopted
    dropped: dict[str, str] = {}  # by key: the ids of ours that git no longer has
    # By check id, for one that must lose a threshold on a server where null keeps it: the version to restore.
    restorable: dict[str, int | None] = {}
    schedules: list[Schedule] = []  # read only while git states one, or has just stopped
    our_schedules: list[Schedule | None] = []  # one for each that is wanted; else those that git took back
    has_our_tags: bool = False
    has_our_target: bool = False  # git states one, or the one there is still what git last stated
    can_switch_off: bool = True  # asked only if a check that is switched off is missing

    @property
    def has_foreign_checks(self) -> bool:
        return any(check.id not in self.our_checks and check.origin != "auto" for check in self.checks)


class _PlannedCheck(Struct):
    name: str
    fields: list[str]


class _Plan(Struct):
    checks: list[_PlannedCheck]


def read_suite(api: Api, match: Match, wanted: SuiteBody | None, notes: Notes, claim: Claim) -> Found | None:
    suite = match.suite
    if (checks := api.checks(suite.id)) is None:
        return None
    found = Found(suite, match.copies, checks)
    known, listed = notes.get("checks", {}), {check.id for check in checks}
    claimed = {name for _, name in claim.checks}
    found.our_checks = {*known.values(), *(check.id for check in checks if check.name in claimed)}
    if wanted is None:
        found.dropped = known
        return found

    # What a listing lacks has gone only if the server says so.
    lacking = (known[c.key] for c in wanted.checks if c.key in known and known[c.key] not in listed)
    checks += filter(None, (api.check(suite.id, id_) for id_ in lacking))

    found.paired = pair_checks(wanted, checks, known, claim.checks, api.connection_id)
    left_there = listed - {check.id for check in found.paired.values()}
    found.dropped = {key: id_ for key, id_ in known.items() if id_ in left_there}
    may_be_unlisted = (match.is_foreign or claim.checks) and len(found.paired) < len(wanted.checks)
    if may_be_unlisted and api.exported_checks(suite.id) > len(checks):
        raise CallFailed("the list of its checks lacks some that the server has, so none is created")
    _see_through_redaction(api, found, wanted)
    for each in wanted.checks:
        check = found.paired.get(each.name)
        if check is None and not each.is_enabled:
            found.can_switch_off = checks[0].enabled is not None if checks else api.is_new
        elif check and check.enabled is None and _loses_a_threshold(each, check):
            found.restorable[check.id] = _version_to_restore(api, suite.id, each, check)

    ours = notes.get("schedules", [])
    if wanted.schedules is not None or ours or claim.schedules:
        schedules = api.schedules(suite.id)
        listed = {schedule.id for schedule in schedules}
        found.schedules = [
            *schedules,
            *filter(None, (api.schedule(id_) for id_ in ours if id_ not in listed)),
        ]
        ours = [*ours, *(each.id for each in schedules if (each.cron, each.timezone) in claim.schedules)]
        if wanted.schedules is None:
            found.our_schedules = [schedule for schedule in found.schedules if schedule.id in ours]
        else:
            # Without ids, one of ours that somebody edited looks like a stranger's, unless it alone is new.
            new = listed.difference(notes.get("other_schedules", ()))
            if not api.has_schedule_calls and ours and listed.isdisjoint(ours) and len(new) == 1:
                ours = list(new)
            ours = list(listed) if match.is_foreign else ours  # an adoption that overwrites is held
            found.our_schedules = pair_schedules(wanted.schedules, found.schedules, ours)
    found.has_our_tags = wanted.tags is not None or bool(suite.tags and (claim.tags or "tags" in notes))
    found.has_our_target = bool(wanted.target) or notes.get("target") == short_digest(suite.target)
    return found


def notes_on(found: Found, wanted: SuiteBody | None) -> Notes:
    checks = wanted.checks if wanted else []
    paired = {each.key: found.paired[each.name].id for each in checks if each.name in found.paired}
    notes = {
        "suite": found.suite.id,
        "listed": short_digest(found.suite),
        "shared": found.suite.is_only_shared,
        "checks": found.dropped | paired,
        "schedules": [schedule.id for schedule in found.our_schedules if schedule],
        "other_schedules": [each.id for each in found.schedules if each not in found.our_schedules],
        "scheduled": wanted and wanted.schedules is not None and short_digest(found.schedules),
        "tags": found.has_our_tags,
        "target": found.has_our_target and found.suite.target and short_digest(found.suite.target),
    }
    return {key: value for key, value in notes.items() if value}


def short_digest(listed: Any) -> str:
    return fingerprint(listed)[:16]


def is_redacted(check: RemoteCheck) -> bool:
    return _REDACTED in json.encode(check.config)


def partial_document(found: Found, checks: Sequence[tuple[CheckBody, str]]) -> dict[str, Any]:
    """To apply without pruning: each check under the name that it has there. Nothing else changes."""
    # Not every server that applies documents knows `enabled`.
    switched_on = {"enabled": True} if any(check.enabled is False for check in found.checks) else {}
    entries = [switched_on | check.entry | {"name": name} for check, name in checks]
    return {"name": found.suite.name, "checks": entries}


def _see_through_redaction(api: Api, found: Found, wanted: SuiteBody) -> None:
    """A new server hides the values that a sensitive column is held to, but its dry run compares them."""
    hidden = [
        (each, check.name)
        for each in wanted.checks
        if (check := found.paired.get(each.name)) and check.kind == each.entry["kind"] and is_redacted(check)
    ]
    if not hidden:
        return
    request = {"document": partial_document(found, hidden), "prune": False, "dry_run": True}
    plan = shaped(api.client.ask(suite_path(found.suite.id, "apply"), request), _Plan)
    equal = {planned.name for planned in plan.checks if "config" not in planned.fields}
    for each, name in hidden:
        if name in equal:
            found.paired[each.name] = structs.replace(found.paired[each.name], config=each.entry["config"])


def _loses_a_threshold(wanted: CheckBody, check: Definition) -> bool:
    return any(wanted.entry[field] is None and getattr(check, field) is not None for field in THRESHOLDS)


def _version_to_restore(api: Api, suite_id: str, wanted: CheckBody, check: RemoteCheck) -> int | None:
    """Of those with no threshold too many, the newest with the check's name, or else the newest."""
    fitting = [each for each in api.versions(suite_id, check.id) if not _loses_a_threshold(wanted, each)]
    fitting.sort(key=lambda version: version.name != check.name)
    return fitting[0].version_no if fitting else None
