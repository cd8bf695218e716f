"""The steps from a suite that was read to the one that is wanted. Pure."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from trueup.destinations.dataq.api import RemoteCheck, Schedule
from trueup.destinations.dataq.claims import Claim, mark_in, unmarked
from trueup.destinations.dataq.reading import Found
from trueup.destinations.dataq.wanted import (
    CheckBody,
    ConnectionId,
    Fields,
    SuiteBody,
    changed_fields,
    folded_tags,
    same_schedule,
    without_nulls,
)
from trueup.destinations.model import Conflict, Difference, Step


class CreateSuite(Struct):
    """If a suite was read, it takes that one's place."""


class DeleteCopy(Struct):
    suite_id: str


class SetField(Struct):
    name: str
    value: Any


class SaveCheck(Struct):
    wanted: CheckBody
    check: RemoteCheck | None = None  # None creates one
    fields: Fields = {}  # those that differ
    restore: int | None = None  # a version to go through first


class ReplaceCheck(Struct):
    wanted: CheckBody
    check: RemoteCheck


class DeleteCheck(Struct):
    check: RemoteCheck


class SetSchedule(Struct):
    """No `before` adds one, and no `after` deletes it."""

    before: Schedule | None
    after: Schedule | None


def difference(wanted: SuiteBody, found: Found | None, connection_id: ConnectionId) -> Difference:
    place = connection_id(*wanted.connection)
    if found is None:
        return Difference([Step("create the suite", data=CreateSuite(), claim=_whole_claim(wanted, place))])
    steps = [
        Step("delete a copy that an interrupted round left", "overwrite", data=DeleteCopy(id_))
        for id_ in found.copies
    ]
    if found.suite.connection_id != place:
        if found.suite.is_only_shared:
            raise Conflict("it is on another connection there, and only its owner or an admin can replace it")
        what = f"make the suite again on the connection `{wanted.connection[0]}`"
        step = _recreation(what, len(found.checks), CreateSuite(), _whole_claim(wanted, place))
        return Difference([*steps, step])
    steps += _suite_steps(wanted, found)
    steps += _check_steps(wanted, found, connection_id)
    steps += _schedule_steps(wanted, found)
    return Difference(steps, list(_unsupported(wanted, found)), list(_conflicts(wanted, found)))


def _recreation(what: str, checks: int, data: Any, claim: str) -> Step:
    """Git has asked for no deletion, and results were never trueup's, so this always waits for a person."""
    return Step(
        f"{what}, which erases its results", "recreate", checks, data=data, claim=claim, is_adoption=True
    )


def _whole_claim(wanted: SuiteBody, connection_id: str) -> str:
    checks = [(check.key, check.name) for check in wanted.checks]
    schedules = [(each.cron, each.timezone) for each in wanted.schedules or ()]
    return Claim([(connection_id, wanted.name)], checks, schedules, wanted.tags is not None).encoded()


def _suite_steps(wanted: SuiteBody, found: Found) -> Iterator[Step]:
    suite = found.suite

    def step(field: str, value: Any, droppable: str = "", claim: str = "") -> Step:
        effect: Any = "overwrite" if getattr(suite, field) else "add"
        return Step(f"set the {field}", effect, droppable=droppable, data=SetField(field, value), claim=claim)

    if suite.name != wanted.name:
        yield step("name", wanted.name)
    if wanted.description is not None and wanted.description != (suite.description or ""):
        yield step("description", wanted.description)
    elif wanted.description is None and mark_in(suite.description):
        yield step("description", unmarked(suite.description))
    if wanted.target and wanted.target != without_nulls(suite.target or {}):
        yield step("target", wanted.target, "a part of the target")
    tags = wanted.tags or []
    if found.has_our_tags and suite.tags is not None and folded_tags(tags) != folded_tags(suite.tags):
        yield step("tags", tags, "some of the tags", Claim(tags=True).encoded())


def _check_steps(wanted: SuiteBody, found: Found, connection_id: ConnectionId) -> Iterator[Step]:
    for each in wanted.checks:
        if check := found.paired.get(each.name):
            yield from _update_steps(each, check, changed_fields(each, check, connection_id), found)
        elif found.can_switch_off or each.is_enabled:
            yield Step(f"add the check `{each.name}`", data=SaveCheck(each), claim=_claim_on(each))
    taken = {check.id for check in found.paired.values()}
    for check in sorted(found.checks, key=lambda check: check.name):
        # The server would only generate its own again.
        if check.id not in taken and check.origin != "auto":
            what, is_foreign = f"delete the check `{check.name}`", check.id not in found.our_checks
            yield Step(what, "delete", checks=1, data=DeleteCheck(check), is_foreign=is_foreign)


def _claim_on(check: CheckBody) -> str:
    return Claim(checks=[(check.key, check.name)]).encoded()


def _update_steps(wanted: CheckBody, check: RemoteCheck, fields: Fields, found: Found) -> Iterator[Step]:
    restore = found.restorable.get(check.id)
    if "kind" in fields or (check.id in found.restorable and restore is None):
        why = "as another kind" if "kind" in fields else "since this server cannot clear a threshold"
        what = f"make the check `{wanted.name}` again {why}"
        yield _recreation(what, 1, ReplaceCheck(wanted, check), _claim_on(wanted))
    elif fields:
        # To the server, as to Python, `true` is 1, so it sees nothing to write.
        is_unseen = fields.keys() == {"config"} and fields["config"] == check.config
        yield Step(
            f"update the check `{wanted.name}` ({', '.join(fields)})",
            "overwrite",
            droppable=f"a change between a boolean and a number in `{wanted.name}`" if is_unseen else "",
            data=SaveCheck(wanted, check, fields, restore),
            is_adoption=check.id not in found.our_checks,
        )


def _schedule_steps(wanted: SuiteBody, found: Found) -> Iterator[Step]:
    if wanted.schedules is None:
        for ours in found.our_schedules:
            yield Step("remove the schedule", "overwrite", data=SetSchedule(ours, None))
        return
    for each, ours in zip(wanted.schedules, found.our_schedules, strict=True):
        claim = Claim(schedules=[(each.cron, each.timezone)]).encoded()
        if ours is None:
            yield Step("add the schedule", data=SetSchedule(None, each), claim=claim)
        elif not same_schedule(each, ours):
            yield Step("set the schedule", "overwrite", data=SetSchedule(ours, each), claim=claim)
    for schedule in found.schedules:
        if schedule not in found.our_schedules:
            what = "delete a schedule that git does not state"
            yield Step(what, "delete", data=SetSchedule(schedule, None), is_foreign=True)


def _unsupported(wanted: SuiteBody, found: Found) -> Iterator[str]:
    if wanted.tags and found.suite.tags is None:
        yield "tags"
    for each in wanted.checks:
        if not (each.is_enabled or each.name in found.paired or found.can_switch_off):
            yield f"switching a check off: `{each.name}` is left out"


def _conflicts(wanted: SuiteBody, found: Found) -> Iterator[str]:
    if found.has_our_target and not wanted.target:
        yield (
            "DataQ cannot remove a target, so the checks there still run on the one that git has dropped: "
            "state a target in git, or set another there"
        )
    for each in wanted.checks:
        if not each.is_enabled and (check := found.paired.get(each.name)) and check.enabled is None:
            yield f"this server cannot switch a check off, so `{each.name}` still runs there: delete it there"
