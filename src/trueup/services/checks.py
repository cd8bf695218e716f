"""Read and edit one check at a time, and its versions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from msgspec import UNSET, Struct

from trueup.documents.problems import Problem
from trueup.documents.reading import document_from
from trueup.services.connections import find_connection
from trueup.services.editing import Edit, editing
from trueup.services.errors import Conflict, Invalid, NotFound
from trueup.services.session import Session
from trueup.services.suites import find_suite, get_suite
from trueup.services.suites_editing import live_suite, save_suite
from trueup.suites.catalog.types import CHECK_TYPES
from trueup.suites.catalog.validation import check_fault
from trueup.suites.checks import DeclaredCheck
from trueup.suites.connections import ORCHESTRATOR_TYPES, Connection
from trueup.suites.model import Check, Suite, WantedCheck, WantedSuite
from trueup.suites.wanted import want_check
from trueup.workspace.check_history import versions_of_check
from trueup.workspace.database import Db, Stale
from trueup.workspace.ids import new_ids
from trueup.workspace.suites import load_live


class Definition(Struct):
    name: str
    kind: str
    engine: str
    expectation_type: str
    config: Any  # an object, unless an edit in SQL left something else
    warn_threshold: float | None
    fail_threshold: float | None
    critical_threshold: float | None
    dimension: str | None
    source_connection_id: str | None
    enabled: bool


class CheckView(Definition):
    id: str
    suite_id: str


class CheckVersion(Definition):
    version_no: int
    action: str  # create, update or delete
    cause: str  # commit, drift or api
    revision: str | None  # the commit, if a pass made it
    changed_by: str
    changed_by_name: str
    created_at: str


Saved = tuple[CheckView, list[Problem]]  # the check, and warnings


def list_checks(session: Session, *, suite: str) -> list[CheckView]:
    with session.workspace.reading() as db:
        return checks_of(db, find_suite(session, db, suite, "view").id)


def get_check(session: Session, *, suite: str, check_id: str) -> CheckView:
    with session.workspace.reading() as db:
        return find_check(session, db, suite, check_id)


def list_versions(session: Session, *, suite: str, check_id: str) -> list[CheckVersion]:
    """The newest first."""
    with session.workspace.reading() as db:
        suite_id = find_check(session, db, suite, check_id).suite_id
        recorded = versions_of_check(db, suite_id, check_id)
    return [
        CheckVersion(
            **_definition(version.check),
            version_no=version.check.version,
            action=version.action,
            cause=version.cause,
            revision=version.revision or None,
            changed_by=version.actor,
            changed_by_name=version.actor,
            created_at=version.created_at,
        )
        for version in recorded
    ]


def create_check(session: Session, *, suite: str, fields: Mapping[str, Any]) -> Saved:
    """`fields` are those of `Definition`; one that is left out gets its default."""
    suite_id, check_id = get_suite(session, suite=suite, need="edit").id, next(new_ids())
    with _editing_check(session, suite_id) as edit:
        return _save(edit, check_id, _wanted(edit.db, live_suite(edit), fields))


def update_check(session: Session, *, suite: str, check_id: str, fields: Mapping[str, Any]) -> Saved:
    """Replace each of `fields`. The check is judged as a whole afterwards."""
    suite_id = get_suite(session, suite=suite, need="edit").id
    with _editing_check(session, suite_id) as edit:
        stored = live_suite(edit)
        check = live_check(stored, suite_id, check_id)
        return _save(edit, check_id, _wanted(edit.db, stored, {**_definition(check), **fields}, check))


def restore_version(session: Session, *, suite: str, check_id: str, version_no: int) -> Saved:
    """As a new version. The check stays on or off as it is."""
    suite_id = get_suite(session, suite=suite, need="edit").id
    with _editing_check(session, suite_id) as edit:
        stored = live_suite(edit)
        check = live_check(stored, suite_id, check_id)
        for version in versions_of_check(edit.db, suite_id, check_id):
            if version.check.version == version_no:
                fields = _definition(version.check) | {"enabled": check.enabled}
                return _save(edit, check_id, _wanted(edit.db, stored, fields, check))
    message = "the check has no such version"
    raise NotFound("check_version_not_found", message, check_id=check_id, version_no=version_no)


def delete_check(session: Session, *, suite: str, check_id: str) -> list[Problem]:
    """Returns warnings."""
    suite_id = get_suite(session, suite=suite, need="edit").id
    with editing(session, "suite", suite_id) as edit:
        stored = live_suite(edit)
        without = WantedSuite(stored.header, [], only_check=live_check(stored, suite_id, check_id).id)
        return save_suite(edit, without, prune=True)


def checks_of(db: Db, suite_id: str) -> list[CheckView]:
    return [_view(check, suite_id) for check in load_live(db, [suite_id])[suite_id].checks]


def find_check(session: Session, db: Db, suite: str, check_id: str) -> CheckView:
    suite_id = find_suite(session, db, suite, "view").id
    return _view(live_check(load_live(db, [suite_id])[suite_id], suite_id, check_id), suite_id)


@contextmanager
def _editing_check(session: Session, suite_id: str) -> Iterator[Edit]:
    try:
        with editing(session, "suite", suite_id) as edit:
            yield edit
    except Stale:
        raise Conflict("check_edit_conflict", "another edit came first, and nothing was written") from None


def _save(edit: Edit, check_id: str, entry: WantedCheck) -> Saved:
    assert edit.resource
    entry.check.id = check_id
    warnings = save_suite(edit, WantedSuite(live_suite(edit).header, [entry], only_check=check_id))
    return _view(entry.check, edit.resource.id), warnings


def _wanted(db: Db, suite: Suite, fields: Mapping[str, Any], stored: Check | None = None) -> WantedCheck:
    given = dict(fields)
    source_id = given.pop("source_connection_id", None)
    declared = DeclaredCheck(**given)
    if not isinstance(declared.config, dict):
        raise Invalid("check_config_invalid", "the stored `config` is no object; send a new one")
    # Held to a document's limits, so that the suite's export can be imported again.
    document = document_from({"checks": [{"config": declared.config}]})
    connection = find_connection(db, suite.header.connection_id)
    source = _source(db, source_id) if declared.kind == "comparison" else None
    entry = want_check(declared, document, (), connection, source)
    entry.states_dimension = declared.dimension is not UNSET
    if stored and stored.expectation_type == declared.expectation_type not in CHECK_TYPES:
        # A check of a retired type can still be switched off, renamed or given other thresholds.
        fault = check_fault(declared, connection, source)
        if fault and fault.at == ("expectation_type",):
            entry.problem = None
    return entry


def _source(db: Db, connection_id: str | None) -> Connection:
    try:
        source = find_connection(db, connection_id or "")
    except NotFound:
        source = None
    if source is None or source.type in ORCHESTRATOR_TYPES:
        raise Invalid("check_config_invalid", "a comparison needs the `source_connection_id` of a datasource")
    return source


def live_check(suite: Suite, suite_id: str, check_id: str) -> Check:
    if check := next((check for check in suite.checks if check.id == check_id), None):
        return check
    raise NotFound("check_not_found", "the suite has no such check", suite_id=suite_id, check_id=check_id)


def _definition(check: Check) -> dict[str, Any]:
    fields = {field: getattr(check, field) for field in Definition.__struct_fields__}
    return fields | {"config": check.config_data()}


def _view(check: Check, suite_id: str) -> CheckView:
    return CheckView(**_definition(check), id=check.id, suite_id=suite_id)
