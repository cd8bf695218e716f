"""Create, change and delete a suite itself: its name, and the settings that the workspace owns."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import convert, json, structs, to_builtins

from trueup.cron import MOST_SCHEDULES, schedule_fault, timetable_of
from trueup.documents.problems import Problem
from trueup.planning.kinds.suite import declaration_of
from trueup.services.connections import find_connection
from trueup.services.editing import Edit, editing
from trueup.services.errors import Invalid, NotFound
from trueup.services.session import Session
from trueup.services.suites import find_suite, get_suite, no_such_suite
from trueup.suites.catalog.validation import sampling_fault
from trueup.suites.connections import ORCHESTRATOR_TYPES, Connection
from trueup.suites.model import Header, Settings, Suite, WantedSuite
from trueup.suites.targets import TARGET_INVALID, target_fault
from trueup.workspace.sources import active_suspensions
from trueup.workspace.suite_listing import Listed
from trueup.workspace.suite_settings import load_settings

MAX_SETTINGS_BYTES = 65536

_HEADER_FIELDS = ("name", "description")


def create_suite(session: Session, *, connection_id: str, fields: Mapping[str, Any]) -> Listed:
    """`fields` are as for `update_suite`, and hold a name."""
    session.require("member")

    with editing(session, "suite") as edit:
        try:
            connection = find_connection(edit.db, connection_id)
        except NotFound as error:
            raise Invalid("suite_connection_invalid", error.message, **error.detail) from None
        if connection.type in ORCHESTRATOR_TYPES:
            message = "this connection is an orchestrator, which holds no data to check"
            raise Invalid(
                "suite_connection_invalid", message, connection_id=connection.id, type=connection.type
            )
        created = edit.save(
            declaration_of(_with_fields(Suite(Header("", None, connection.id)), fields, connection))
        )
        return find_suite(session, edit.db, created.id, "view")


def update_suite(session: Session, *, suite: str, fields: Mapping[str, Any]) -> tuple[Listed, list[Problem]]:
    """Replace each of `fields`: the name, the description, or one of `Settings`. Also returns warnings."""
    suite_id = get_suite(session, suite=suite, need="edit").id
    with editing(session, "suite", suite_id) as edit:
        _, warnings = _set_fields(edit, fields)
        return find_suite(session, edit.db, suite_id, "view"), warnings


def get_settings(session: Session, *, suite: str) -> Settings:
    """Only for those who may edit: where a notification goes is often a secret."""
    with session.workspace.reading() as db:
        suite_id = find_suite(session, db, suite, "edit").id
        return load_settings(db, [suite_id]).get(suite_id, Settings())


def update_settings(session: Session, *, suite: str, fields: Mapping[str, Any]) -> Settings:
    with editing(session, "suite", get_suite(session, suite=suite, need="edit").id) as edit:
        wanted, _ = _set_fields(edit, fields)
    assert wanted.settings
    return wanted.settings


def schedules_that_never_fire(schedules: Sequence[Mapping[str, Any]]) -> list[Problem]:
    """Warnings, since they are stored all the same: they may be meant for another program."""
    timetable = timetable_of(schedules)
    faults = [schedule_fault(*each) for each in timetable[:MOST_SCHEDULES]]
    faults += [f"only the first {MOST_SCHEDULES} count"] if len(timetable) > MOST_SCHEDULES else []
    messages = (f"a schedule will never fire: {fault}" for fault in dict.fromkeys(faults) if fault)
    return [Problem(path="", code="schedule_invalid", message=message) for message in messages]


def delete_suite(session: Session, *, suite: str) -> list[Problem]:
    """Returns warnings."""
    with editing(session, "suite", get_suite(session, suite=suite, need="admin").id) as edit:
        warnings = will_be_put_back(edit)
        edit.delete()
    return warnings


def live_suite(edit: Edit) -> Suite:
    assert edit.resource
    if not (edit.stored and edit.stored.live):
        raise no_such_suite(edit.resource.id)
    suite: Suite = edit.stored.state
    return suite


def save_suite(edit: Edit, wanted: WantedSuite, *, prune: bool = False) -> list[Problem]:
    """Returns warnings."""
    warnings = will_be_put_back(edit)
    change = edit.save(declaration_of(wanted), prune=prune).outcome.change
    # A pass leaves alone the settings that git does not state.
    from_git = {*_HEADER_FIELDS, *(edit.resource.stated.split() if edit.resource else ())}
    return warnings if change and (change.checks or from_git.intersection(change.fields)) else []


def will_be_put_back(edit: Edit) -> list[Problem]:
    """A warning, if the next pass would undo this edit."""
    resource = edit.resource
    if resource is None or not resource.source or resource.orphaned:
        return []
    if ("suite", resource.id) in active_suspensions(edit.db):
        return []
    message = (
        f"this suite comes from {resource.path} in the source `{resource.source}`, and the next pass "
        "puts back what that file states; to keep an emergency edit: "
        f"trueup suspend --suite {resource.id} --reason TEXT --for 8h"
    )
    return [Problem(path=resource.path or "", code="owned_by_source", message=message)]


def _set_fields(edit: Edit, fields: Mapping[str, Any]) -> tuple[WantedSuite, list[Problem]]:
    suite = live_suite(edit)
    wanted = _with_fields(suite, fields, find_connection(edit.db, suite.header.connection_id))
    return wanted, save_suite(edit, wanted)


def _with_fields(suite: Suite, fields: Mapping[str, Any], connection: Connection) -> WantedSuite:
    header = structs.replace(suite.header, **{key: fields[key] for key in _HEADER_FIELDS if key in fields})
    given = {key: value for key, value in fields.items() if key not in _HEADER_FIELDS}
    if given.get("target") is not None:
        given["target"] = _accepted_target(given["target"], suite, connection)
    merged = to_builtins(suite.settings) | given
    settings = convert({key: value for key, value in merged.items() if value is not None}, Settings)
    if len(json.encode(given)) > MAX_SETTINGS_BYTES:
        raise Invalid(
            "limit_exceeded", f"the settings are larger than the limit of {MAX_SETTINGS_BYTES:,} bytes"
        )
    return WantedSuite(header, [], settings=settings, only_check="")


def _accepted_target(target: dict[str, Any], suite: Suite, connection: Connection) -> dict[str, Any]:
    if fault := target_fault(target, connection):
        raise Invalid(TARGET_INVALID, fault.message)
    for check in suite.checks:
        if fault := sampling_fault(check.expectation_type, target):
            raise Invalid(TARGET_INVALID, f"in the check `{check.name}`, {fault.message}")
    return _without_nulls(target)


def _without_nulls(mapping: dict[str, Any]) -> dict[str, Any]:
    kept = ((key, value) for key, value in mapping.items() if value is not None)
    return {key: _without_nulls(value) if isinstance(value, dict) else value for key, value in kept}
