"""The single-file verbs: validate, import, apply and export one suite document."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct, json

from trueup.documents.problems import SHAPE_INVALID, Problem, Refused, in_file
from trueup.documents.reading import MAX_CHARACTERS, TOO_LONG, Document, document_from, read_document
from trueup.planning.files import with_lines
from trueup.planning.kinds import suite as suite_kind
from trueup.planning.kinds import suite_plan
from trueup.planning.manifest import Manifest
from trueup.planning.model import CheckChange, Context, PlanOptions, Reading
from trueup.services.connections import choose_connection
from trueup.services.editing import editing
from trueup.services.errors import Invalid, NotFound, refusal
from trueup.services.offline_pass import Validation
from trueup.services.session import Session, command
from trueup.services.suites import find_suite, get_suite, visible_suites
from trueup.services.suites_editing import live_suite, will_be_put_back
from trueup.suites.connections import DEFAULT_NAME, Connection, connection_named
from trueup.suites.document import to_document
from trueup.suites.model import Check, Header, Suite
from trueup.suites.wanted import CONNECTION_INVALID, Connections, checkable_connection
from trueup.workspace import suites
from trueup.workspace.connections import usable_connections
from trueup.workspace.database import Db
from trueup.workspace.suite_listing import Listed


class Submitted(Struct):
    """A document as text, which is YAML unless `path` ends in .json, or as data."""

    path: str = ""
    text: str | None = None
    data: Any = None

    def parse(self) -> Document:
        if self.text is None and len(json.encode(self.data).decode()) > MAX_CHARACTERS:
            raise refusal([Problem(path=self.path, code="limit_exceeded", message=TOO_LONG)])
        try:
            return (
                document_from(self.data, self.path)
                if self.text is None
                else read_document(self.path, self.text)
            )
        except Refused as refused:
            raise refusal(refused.problems) from None


class SuitePlan(Struct):
    dry_run: bool
    changed: bool
    suite_fields: list[str]
    checks: list[CheckChange]  # in the file's order, unchanged ones too; then the deletions
    unmanaged: list[str]
    warnings: list[Problem] = []


class Exported(Struct):
    suite: Listed
    document: dict[str, Any]
    connections: list[Connection]  # its own, then those that its comparisons read


@command
def validate(
    session: Session, *, submitted: Submitted, connection: str, env: str | None = None
) -> Validation:
    """Whether an import would be accepted. Text that cannot be read at all raises `Invalid`."""
    session.require("member")
    document = submitted.parse()
    checks = document.data.get("checks")
    try:
        with session.workspace.reading() as db:
            [declaration] = _accepted(usable_connections(db), document, connection, env).declarations
        problems = suite_plan.plan(declaration, None, PlanOptions(from_source=False)).problems
    except Invalid as error:
        problems = list(error.problems)
    except NotFound as error:
        problems = [document.problem((), CONNECTION_INVALID, error.message)]
    return Validation(not problems, 1, len(checks) if isinstance(checks, list) else 0, problems)


@command
def import_suite(
    session: Session, *, submitted: Submitted, connection: str, env: str | None = None
) -> Listed:
    """Always makes a new suite."""
    session.require("member")
    document = submitted.parse()
    with _placing_problems_in(document), editing(session, "suite") as edit:
        edited = edit.save(_accepted(edit.connections, document, connection, env).declarations[0])
        return find_suite(session, edit.db, edited.id, "view")


@command
def apply(
    session: Session, *, submitted: Submitted, suite: str, prune: bool = False, dry_run: bool = False
) -> SuitePlan:
    suite_id = get_suite(session, suite=suite, need="edit").id
    document = submitted.parse()
    with _placing_problems_in(document), editing(session, "suite", suite_id, dry_run=dry_run) as edit:
        reading = _accepted(edit.connections, document, live_suite(edit).header.connection_id)
        put_back = [] if dry_run else will_be_put_back(edit)
        edited = edit.save(reading.declarations[0], prune=prune, doubts=reading.doubts)
    change = edited.outcome.change
    steps = {step.name: step for step in change.checks if step.action != "delete"} if change else {}
    names = (entry["name"] for entry in document.data.get("checks") or ())
    checks = [steps.get(name) or CheckChange(name, "unchanged") for name in names]
    checks += [step for step in change.checks if step.action == "delete"] if change else []
    warnings = put_back if change else []
    warnings += with_lines(in_file(edited.outcome.warnings, document.path), document)
    return SuitePlan(
        dry_run,
        bool(change),
        list(change.fields if change else ()),
        checks,
        edited.outcome.unmanaged,
        warnings,
    )


@command
def export(session: Session, *, suites_named: list[str]) -> list[Exported]:
    """Each by id or name, and in one consistent view."""
    with session.workspace.reading() as db:
        by_id = {entry.id: entry for entry in visible_suites(session, db, suites_named)}
        listed = [
            by_id.get(named) or find_suite(session, db, named, "view")
            for named in dict.fromkeys(suites_named)
        ]
        connections = _usable_by_id(db)
        checks = suites.load_checks(db, (entry.id for entry in listed))
    exported = []
    for entry in listed:
        ids = dict.fromkeys((entry.connection_id, *(it.source_connection_id for it in checks[entry.id])))
        used = [connections[id_] for id_ in ids if id_ in connections]
        exported.append(Exported(entry, _document(entry, checks[entry.id], connections), used))
    return exported


def document_of(session: Session, *, suite: str) -> dict[str, Any]:
    """Unlike `export`, it reads the connections only for a comparison."""
    with session.workspace.reading() as db:
        entry = find_suite(session, db, suite, "view")
        checks = suites.load_checks(db, [entry.id])[entry.id]
        compares = any(check.source_connection_id for check in checks)
        return _document(entry, checks, _usable_by_id(db) if compares else {})


def _usable_by_id(db: Db) -> dict[str, Connection]:
    return {connection.id: connection for connection in usable_connections(db).values()}


def _document(entry: Listed, checks: list[Check], connections: dict[str, Connection]) -> dict[str, Any]:
    header = Header(entry.name, entry.description, entry.connection_id)
    return to_document(Suite(header, checks=checks), connections)


@contextmanager
def _placing_problems_in(document: Document) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise refusal(with_lines(in_file(error.problems, document.path), document)) from None


def _accepted(
    connections: Connections, document: Document, reference: str, env: str | None = None
) -> Reading:
    try:
        connection = _datasource(connections, document, reference, env)
    except (NotFound, Invalid):
        # What is wrong on any connection is told first.
        problems = _read(document, connections, connection_named(DEFAULT_NAME, "dev")).problems
        if misshapen := [problem for problem in problems if problem.code == SHAPE_INVALID]:
            raise refusal(misshapen) from None
        raise
    reading = _read(document, connections, connection)
    if reading.problems:
        raise refusal(reading.problems)
    return reading


def _datasource(connections: Connections, document: Document, reference: str, env: str | None) -> Connection:
    connection = choose_connection(connections.values(), reference, env)
    usable = checkable_connection(connection.name, connection.env, connections, CONNECTION_INVALID)
    if not isinstance(usable, Connection):
        raise refusal([document.problem((), usable.code, usable.message)])
    return usable


def _read(document: Document, connections: Connections, connection: Connection) -> Reading:
    try:
        return suite_kind.read(
            document, Context(connection.env, Manifest(), connections, lambda _: None), connection
        )
    except Refused as refused:
        raise refusal(refused.problems) from None
