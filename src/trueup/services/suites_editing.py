"""Create, change and delete a suite itself: its name, and the settings that the workspace owns."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import convert, json, structs, to_builtins

from trueup.documents.problems import Problem
from trueup.planning.kinds.suite import declaration_of
from trueup.planning.model import Declaration
from trueup.services import editing
from trueup.services.connections import find_connection
from trueup.services.editing import Edited, Editing
from trueup.services.errors import Invalid, NotFound
from trueup.services.session import Session
from trueup.services.suites import find_suite, get_suite, no_such_suite
from trueup.suites.catalog.validation import sampling_fault
from trueup.suites.connections import ORCHESTRATOR_TYPES, Connection
from trueup.suites.model import Header, Settings, Suite, WantedSuite
from trueup.suites.targets import TARGET_INVALID, target_fault
from trueup.workspace.database import Db
from trueup.workspace.suite_listing import Listed
from trueup.workspace.suites import load_settings

MAX_SETTINGS_BYTES = 65536

_HEADER_FIELDS = ("name", "description")


def create_suite(session: Session, *, connection_id: str, fields: Mapping[str, Any]) -> Listed:
    """`fields` are as for `update_suite`, and hold a name."""
    session.require("member")

    def declare(opened: Editing) -> Declaration:
        try:
            connection = find_connection(opened.db, connection_id)
        except NotFound as error:
            raise Invalid("suite_connection_invalid", error.message, **error.detail) from None
        if connection.type in ORCHESTRATOR_TYPES:
            message = "this connection is an orchestrator, which holds no data to check"
            raise Invalid(
                "suite_connection_invalid", message, connection_id=connection.id, type=connection.type
            )
        return declaration_of(_with_fields(Suite(Header("", None, connection.id)), fields, connection))

    return get_suite(session, suite=editing.edit(session, "suite", None, declare).id)


def update_suite(session: Session, *, suite: str, fields: Mapping[str, Any]) -> tuple[Listed, list[Problem]]:
    """Replace each of `fields`: the name, the description, or one of `Settings`. Also returns warnings."""
    listed = get_suite(session, suite=suite, need="edit")
    wanted, edited = _set_fields(session, listed.id, fields)
    assert wanted.settings
    shown = {field: getattr(wanted.settings, field) for field in ("target", "tags", "contract")}
    header = {field: getattr(wanted.header, field) for field in _HEADER_FIELDS}
    # A pass leaves settings alone, so only a new name or description would be put back.
    change = edited.outcome.change
    warnings = edited.warnings if change and set(change.fields) & set(_HEADER_FIELDS) else []
    return structs.replace(listed, **header, **shown), warnings


def get_settings(session: Session, *, suite: str) -> Settings:
    """Only for those who may edit: where a notification goes is often a secret."""
    with session.workspace.reading() as db:
        suite_id = find_suite(session, db, suite, "edit").id
        return load_settings(db, [suite_id]).get(suite_id, Settings())


def update_settings(session: Session, *, suite: str, fields: Mapping[str, Any]) -> Settings:
    wanted, _ = _set_fields(session, get_suite(session, suite=suite, need="edit").id, fields)
    assert wanted.settings
    return wanted.settings


def delete_suite(session: Session, *, suite: str) -> list[Problem]:
    """Returns warnings."""
    return editing.delete(session, "suite", get_suite(session, suite=suite, need="admin").id)


def edit_suite(
    session: Session, suite_id: str, want: Callable[[Db, Suite], WantedSuite], *, prune: bool = False
) -> tuple[WantedSuite, Edited]:
    """Bring a suite to what `want` makes of it as it is under the lock. Access is the caller's to check."""
    wanted: list[WantedSuite] = []

    def declare(opened: Editing) -> Declaration:
        wanted.append(want(opened.db, live_suite(opened, suite_id)))
        return declaration_of(wanted[-1])

    edited = editing.edit(session, "suite", suite_id, declare, prune=prune)
    return wanted[-1], edited


def live_suite(opened: Editing, suite_id: str) -> Suite:
    if not (opened.stored and opened.stored.live):
        raise no_such_suite(suite_id)
    suite: Suite = opened.stored.state
    return suite


def _set_fields(session: Session, suite_id: str, fields: Mapping[str, Any]) -> tuple[WantedSuite, Edited]:
    return edit_suite(
        session,
        suite_id,
        lambda db, suite: _with_fields(suite, fields, find_connection(db, suite.header.connection_id)),
    )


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
