"""The suite kind: what a suite document declares. `suite_plan` has the other half."""

from contextlib import suppress
from typing import Any

from msgspec import structs

from trueup.documents.problems import Location, Problem, Refused, spell
from trueup.documents.reading import Document
from trueup.planning.manifest import Binding
from trueup.planning.model import Context, Declaration, Doubt, Reading
from trueup.planning.takebacks import stated_by
from trueup.planning.variables import names_in
from trueup.suites.catalog.validation import ignored_key_warning
from trueup.suites.checks import DeclaredCheck, Fault
from trueup.suites.connections import Connection
from trueup.suites.diff import earlier_names
from trueup.suites.encoding import encode
from trueup.suites.model import MAX_DESCRIPTION, MAX_NAME, Header, WantedCheck, WantedSuite, identity_of
from trueup.suites.targets import target_fault
from trueup.suites.wanted import (
    CONNECTION_INVALID,
    IMPORT_INVALID,
    checkable_connection,
    find_source,
    problem_of,
    want_check,
)


def read(document: Document, context: Context, connection: Connection | None = None) -> Reading:
    """Without a `connection`, the suite lands on the one that the manifest binds it to."""
    binding = binding_of(document, context)
    connection = connection or connection_of(binding, document, context)
    if _lacks_a_table(binding) and (fault := target_fault(binding.target or {}, connection)):
        raise Refused(context.manifest.problem_at(binding, "target", f"{fault.message}, for {document.path}"))
    reading = read_bound(document, context, connection, binding)
    reading.doubts = doubts_about(document, slot="")
    reading.warnings += _variables_as_text(document, context)
    return reading


def _lacks_a_table(binding: Binding) -> bool:
    """Whether its target names no table, which suits only files that name their own."""
    return binding.target is not None and binding.target.get("table") is None


def _variables_as_text(document: Document, context: Context) -> list[Problem]:
    if not (used := sorted(names_in(document.text).intersection(context.manifest.variables))):
        return []
    line = document.text.count("\n", 0, document.text.index(f"${{{used[0]}}}")) + 1
    message = f"`${{{used[0]}}}` is only text in a plain suite; to fill it in, add `kind: Suite`"
    return [Problem(path=document.path, line=line, code="variable_as_text", message=message)]


def read_bound(
    document: Document,
    context: Context,
    connection: Connection,
    binding: Binding,
    slot: str = "",
    *,
    strictly: bool = False,
) -> Reading:
    """`strictly`: a check that the catalog refuses is a problem now, not only once a plan would write it."""
    from trueup.documents.shapes import parse_shape
    from trueup.suites.document import FORMAT_VERSION, SuiteShape

    version = document.data.get("version", FORMAT_VERSION)
    if version is True or version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        message = f"`version` is the document's format, and only {FORMAT_VERSION} is supported"
        message += "; an ODCS file needs `kind: DataContract`" if "apiVersion" in document.data else ""
        raise Refused(problem_of(Fault(IMPORT_INVALID, message, ("version",)), document, ()))
    try:
        shape = parse_shape(SuiteShape, document)
    except Refused as refusal:
        return _misshapen(document, context, connection, refusal.problems)

    checks, reading = _read_checks(document, context, connection, dict(enumerate(shape.get("checks") or ())))
    wanted = WantedSuite(Header(shape["name"], shape.get("description"), connection.id), checks)
    reading.declarations = [_declare(wanted, binding, context, connection, slot)]
    return _with_every_problem(reading, checks) if reading.problems or strictly else reading


def binding_of(document: Document, context: Context) -> Binding:
    binding = context.manifest.binding_for(document.path)
    if binding.problem:
        raise Refused(binding.problem)
    return binding


def connection_of(binding: Binding, document: Document, context: Context, at: Location = ()) -> Connection:
    connection = checkable_connection(
        binding.connection, context.env, context.connections, CONNECTION_INVALID
    )
    if isinstance(connection, Fault):
        raise Refused(document.problem(at, connection.code, connection.message))
    return connection


def doubts_about(document: Document, slot: str | None) -> list[Doubt]:
    if document.data.get("checks", ()) is not None:
        return []
    message = "`checks` has no value; `checks: []` says that the suite has none"
    return [Doubt(document.problem(("checks",), IMPORT_INVALID, message), slot)]


def declare_derived(
    document: Document,
    context: Context,
    at: Location,
    name: str,
    slot: str,
    description: str | None,
    checks: list[tuple[DeclaredCheck, Location]],
    target: dict[str, Any] | None = None,
    binding: Binding | None = None,
) -> Reading:
    """A suite that follows from another kind of document. A check that cannot be had is only a warning."""
    try:
        binding = binding or binding_of(document, context)
        connection = connection_of(binding, document, context)
    except Refused as refusal:
        return Reading(problems=refusal.problems)
    if len(name) > MAX_NAME:
        message = f"the name of the suite that this gives would be longer than {MAX_NAME} characters"
        return Reading(problems=[document.problem(at, IMPORT_INVALID, message)])
    kept, warnings = [], []
    for declared, location in checks:
        entry = want_check(declared, document, location, connection)
        entry.location = spell(location)
        if entry.problem:
            message = f"no check is made for this: {entry.problem.message}"
            warnings.append(document.problem(location, entry.problem.code, message, declared.name))
        else:
            kept.append(entry)
    wanted = WantedSuite(Header(name, (description or "")[:MAX_DESCRIPTION], connection.id), kept)
    if _lacks_a_table(binding) and not {"path", "pattern"} & (binding.target or {}).keys():
        target, binding = (binding.target or {}) | (target or {}), structs.replace(binding, target=None)
    if target and not target_fault(target, connection):
        wanted.target = target
    return Reading([_declare(wanted, binding, context, connection, slot)], warnings=warnings)


def declaration_of(wanted: WantedSuite, scope: str = "", *, compactly: bool = False) -> Declaration:
    sources = {entry.check.source_connection_id for entry in wanted.checks}
    return Declaration(
        kind="suite",
        identity=wanted.header.identity,
        name=wanted.header.name,
        scope=scope,
        body=encode(wanted, compactly=compactly),
        connections=(wanted.header.connection_id, *sorted(filter(None, sources))),
        checks=len(wanted.checks),
    )


def json_schema() -> dict[str, Any]:
    from trueup.documents.shapes import editor_schema
    from trueup.suites.catalog.schema import check_json_schema
    from trueup.suites.document import FORMAT_VERSION, SuiteShape

    schema = editor_schema(SuiteShape, "trueup suite")
    del schema["$defs"]
    schema["properties"]["version"] = {"const": FORMAT_VERSION}
    entry = {"$id": "urn:trueup:check", **check_json_schema()}
    schema["properties"]["checks"] = {"type": ["array", "null"], "items": entry}
    return schema


def _declare(
    wanted: WantedSuite, binding: Binding, context: Context, connection: Connection, slot: str
) -> Declaration:
    """Add what the manifest says about the suite."""
    manifest, name = context.manifest, wanted.header.name
    former_names = earlier_names(name, manifest.suite_renames)
    wanted.target = binding.target or wanted.target
    wanted.editors, wanted.tags = binding.editors, binding.tags
    wanted.schedules = (binding.schedule,) if binding.schedule else None
    wanted.renames = sum((manifest.check_renames.get(known, ()) for known in (name, *former_names)), ())
    return structs.replace(
        declaration_of(wanted, connection.name, compactly=context.crowded),
        slot=slot,
        former_names=tuple(former_names),
        former_identities=tuple(identity_of(former, connection.id) for former in former_names),
        stated=stated_by(wanted),
        needs_binding=True,
    )


def _read_checks(
    document: Document, context: Context, connection: Connection, entries: dict[int, Any]
) -> tuple[list[WantedCheck], Reading]:
    """The checks, and those problems that refuse the file even if nothing would change."""
    checks, problems, warnings = [], [], []
    first_use: dict[str, int] = {}
    for index, entry in entries.items():
        at, name = ("checks", index), entry["name"]
        if first_use.setdefault(name, index) != index:
            message = f"checks[{first_use[name]}] has the same name; checks are matched by name"
            problems.append(document.problem(at, IMPORT_INVALID, message, name))
        named_source = entry.pop("source_connection", None)
        source = None
        if entry.get("kind") == "comparison":
            found = find_source(named_source, context.env, context.connections)
            if isinstance(found, Fault):
                problems.append(problem_of(found, document, at, name))
                continue
            source = found
        if entry.get("config") is None:
            entry["config"] = {}
        declared = DeclaredCheck(**entry)
        checks.append(wanted := want_check(declared, document, at, connection, source))
        if not wanted.problem and (typo := ignored_key_warning(declared)):
            warnings.append(problem_of(typo, document, at, name))
    return checks, Reading(problems=problems, warnings=warnings)


def _with_every_problem(reading: Reading, checks: list[WantedCheck]) -> Reading:
    """The file is refused in any case, so one run may as well show all that is wrong with it."""
    reading.problems += [entry.problem for entry in checks if entry.problem]
    reading.problems.sort(key=lambda problem: problem.line or 0)
    return reading


def _with_the_kind_that_has_it(problem: Problem) -> Problem:
    if problem.location not in ("for_each", "use", "envs", "connection", "target", "schedule", "tags"):
        return problem
    return structs.replace(problem, message=f"{problem.message} (a file with `kind: Suite` may have it)")


def _misshapen(
    document: Document, context: Context, connection: Connection, problems: list[Problem]
) -> Reading:
    """Read the parts of a misshapen suite that are sound, to show their problems too."""
    from trueup.documents.shapes import adapter_for
    from trueup.suites.document import CheckShape

    entries, name = document.data.get("checks"), document.data.get("name")
    entries = entries if isinstance(entries, list) else []
    broken = {problem.location.partition(".")[0] for problem in problems}
    sound = {}
    for index, entry in enumerate(entries) if spell(()) not in broken else ():
        with suppress(ValueError):  # it is among the problems
            sound[index] = adapter_for(CheckShape).validate_python(entry)
    checks, reading = _read_checks(document, context, connection, sound)
    reading.problems += map(_with_the_kind_that_has_it, problems)
    if broken.isdisjoint(("name", spell(()))) and isinstance(name, str):
        identity = identity_of(name, connection.id)
        reading.declarations = [Declaration("suite", identity, name, connection.name, checks=len(entries))]
    return _with_every_problem(reading, checks)
