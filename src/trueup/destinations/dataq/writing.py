"""Take the steps for one suite. Whichever call is the last, the next round can go on from there."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from trueup.destinations.client import Rejected, shaped
from trueup.destinations.dataq.api import (
    NO_SUCH_ROUTE,
    PREFIX,
    Api,
    Created,
    RemoteSuite,
    Schedule,
    code_of,
    schedule_path,
    suite_path,
)
from trueup.destinations.dataq.claims import marked
from trueup.destinations.dataq.diff import DeleteCheck, ReplaceCheck, SaveCheck, SetField, SetSchedule
from trueup.destinations.dataq.reading import Found, partial_document
from trueup.destinations.dataq.wanted import Fields, SuiteBody, check_fields
from trueup.destinations.model import Refusal
from trueup.suites.model import THRESHOLDS

_WORTH_ONE_CALL = 3  # from this many checks, asking whether the server takes them together saves calls


def import_request(api: Api, wanted: SuiteBody, key: str) -> Fields:
    # An old server would drop `enabled: false`, and run the check.
    entries = [check.entry for check in wanted.checks if check.is_enabled or api.is_new]
    document = {"name": wanted.name, "description": marked(wanted.description, key), "checks": entries}
    return {"connection_id": api.connection_id(*wanted.connection), "document": document}


def create_suite(api: Api, wanted: SuiteBody, key: str, replaced: Found | None) -> str:
    reply = api.client.post(f"{PREFIX}/suites/import", import_request(api, wanted, key))
    suite = shaped(reply, RemoteSuite)
    api.will_write(suite.id)
    if replaced:
        delete_suite(api, replaced.suite.id)

    # An import takes none of these, and the mark has done its work.
    tags = wanted.tags if suite.tags is not None else None
    writes: list[Any] = [SetField("description", wanted.description or "")]
    writes += [SetField(name, value) for name, value in (("target", wanted.target), ("tags", tags)) if value]
    writes += [SetSchedule(None, schedule) for schedule in wanted.schedules or ()]
    update_suite(api, Found(suite, [], []), writes)
    return suite.id


def delete_suite(api: Api, suite_id: str) -> None:
    api.will_write(suite_id)
    api.client.delete(suite_path(suite_id))


def update_suite(api: Api, found: Found, writes: Sequence[Any]) -> None:
    """A refused write keeps back only the deletions, and is raised at the end."""
    suite_id = found.suite.id
    api.will_write(suite_id)
    refusals: list[Refusal] = []
    fields = {write.name: write.value for write in writes if isinstance(write, SetField)}
    # A suite cannot both sample and count rows, so sampling ends before the checks change, and starts after.
    late = {"target": fields.pop("target")} if "sampling" in fields.get("target", ()) else {}
    _set_fields(api, suite_id, fields, refusals)

    saves = [write for write in writes if isinstance(write, SaveCheck)]
    for save in _save_together(api, found, saves):
        with _noting(refusals, f"the check `{save.wanted.name}`"):
            _save_check(api, suite_id, save)
    for each in (write for write in writes if isinstance(write, ReplaceCheck)):
        with _noting(refusals, f"the check `{each.wanted.name}`"):
            _save_check(api, suite_id, SaveCheck(each.wanted))
            api.client.delete(suite_path(suite_id, "checks", each.check.id))
    for write in () if refusals else writes:
        if isinstance(write, DeleteCheck):
            api.client.delete(suite_path(suite_id, "checks", write.check.id))

    _set_fields(api, suite_id, late, refusals)
    with _noting(refusals, "the schedule"):
        _set_schedules(api, found, [write for write in writes if isinstance(write, SetSchedule)])
    if refusals:
        raise refusals[0]


def saves_by_name(found: Found, saves: Sequence[SaveCheck]) -> list[SaveCheck]:
    """Those that a document can carry: `apply` knows checks only by name."""
    holders = Counter(check.name for check in found.checks)
    return [
        save
        for save in saves
        if holders[save.wanted.name] == (1 if save.check else 0)
        and "name" not in save.fields
        and not save.restore
    ]


def apply_request(found: Found, saves: Sequence[SaveCheck], *, dry_run: bool) -> Fields:
    document = partial_document(found, [(save.wanted, save.wanted.name) for save in saves])
    return {"document": document, "prune": False, "dry_run": dry_run}


@contextmanager
def _noting(refusals: list[Refusal], what: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusals.append(Refusal(f"{what}: {refusal}"))


def _set_fields(api: Api, suite_id: str, fields: Fields, refusals: list[Refusal]) -> None:
    if len(fields) > 1:
        try:
            api.client.patch(suite_path(suite_id), fields)
            return
        except Rejected:
            pass  # One at a time then, so that a target that it refuses does not keep the mark in place.
    for name, value in fields.items():
        with _noting(refusals, f"the {name}"):
            api.client.patch(suite_path(suite_id), {name: value})


def _save_together(api: Api, found: Found, saves: list[SaveCheck]) -> list[SaveCheck]:
    """Returns those that are left."""
    together = saves_by_name(found, saves)
    if len(together) < _WORTH_ONE_CALL or not api.is_new:
        return saves
    try:
        api.client.post(suite_path(found.suite.id, "apply"), apply_request(found, together, dry_run=False))
    except Rejected:
        return saves
    done = {save.wanted.name for save in together}
    return [save for save in saves if save.wanted.name not in done]


def _save_check(api: Api, suite_id: str, save: SaveCheck) -> None:
    whole = check_fields(save.wanted, api.connection_id)
    if save.check is None:
        shaped(api.client.post(suite_path(suite_id, "checks"), whole), Created)
        return
    path = suite_path(suite_id, "checks", save.check.id)
    fields = save.fields
    if save.restore:
        api.client.post(f"{path}/versions/{save.restore}/restore", None)
        fields = {key: value for key, value in whole.items() if key not in ("kind", "enabled")}
        fields["dimension"] = whole["dimension"] or save.check.dimension
    # The three are judged together, and to a new server null clears one.
    api.client.patch(path, fields | {field: whole[field] for field in THRESHOLDS})


def _set_schedules(api: Api, found: Found, writes: list[SetSchedule]) -> None:
    if not writes:
        return
    if api.has_schedule_calls is not False:
        try:
            for write in writes:
                _set_schedule(api, found.suite.id, write)
            return
        except Rejected as error:
            if code_of(error) != NO_SUCH_ROUTE:
                raise
            api.has_schedule_calls = False
    replaced = {write.before.id: write.after for write in writes if write.before}
    schedules = [replaced.get(schedule.id, schedule) for schedule in found.schedules]
    schedules += [write.after for write in writes if not write.before]
    settings = {"schedules": [_schedule_fields(schedule) for schedule in schedules if schedule]}
    api.client.patch(suite_path(found.suite.id, "settings"), settings)


def _set_schedule(api: Api, suite_id: str, write: SetSchedule) -> None:
    if write.before and write.after:
        api.client.patch(schedule_path(write.before.id), _schedule_fields(write.after))
    elif write.before:
        api.client.delete(schedule_path(write.before.id))
    elif write.after:
        api.client.post(schedule_path(), _schedule_fields(write.after) | {"suite_id": suite_id})


def _schedule_fields(schedule: Schedule) -> Fields:
    return {"cron": schedule.cron, "timezone": schedule.timezone, "enabled": schedule.enabled}
