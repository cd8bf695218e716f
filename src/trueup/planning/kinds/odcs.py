"""The ODCS kind: one file declares a contract, and a suite for each of its schema objects."""

from collections.abc import Iterable, Iterator
from typing import Any

from trueup.contracts.odcs import standard
from trueup.contracts.odcs.departures import departures
from trueup.contracts.odcs.elements import SchemaObject, read_objects
from trueup.contracts.odcs.nodes import Node, Note, is_number
from trueup.contracts.odcs.places import Place
from trueup.contracts.odcs.stored import stored_contract
from trueup.contracts.odcs.suites import DerivedSuite, derive_suites
from trueup.documents.problems import SHAPE_INVALID, Location, Problem, Refused, spell
from trueup.documents.reading import Document
from trueup.planning.kinds.contract import declare
from trueup.planning.kinds.suite import binding_of, connection_of, declare_derived
from trueup.planning.model import Context, Doubt, Reading
from trueup.suites.connections import DEFAULT_NAME, connection_named

DEPARTURE = "odcs_schema_departure"
NOT_CHECKED = "odcs_not_checked"
NOT_UNDERSTOOD = "odcs_not_understood"

_LONGEST = {"id": 512, "version": 256}
_PLACES: dict[str, Location] = {
    "version": ("version",),
    "status": ("status",),
    "ownerTeam": ("team",),
    "classification": ("schema",),
}
_GIVE_CHECKS = ("apiVersion", "schema", "slaProperties", "slaDefaultElement", "properties", "quality")
_CHECKS_OF_SEVERAL = ("primary key", "duplicate values of")
_APICURIO_FIELDS = ("info", "schemas", "serviceLevel")


def read(document: Document, context: Context) -> Reading:
    root = Node(document.data)
    foreign = _foreign_content(root)
    names, problems = _identifying_fields(document)
    if problems:
        # It declares nothing, not even its contract: which suites it stands for is unknown.
        raise Refused(*_worded(document, NOT_UNDERSTOOD, foreign), *problems)

    objects, left_out = read_objects(root)
    contract, unmapped = stored_contract(names["id"], names["version"], root, objects)
    suites, unchecked = derive_suites(names["id"], root, objects, _place(document, context, objects))
    reading = Reading([declare(contract, document, places=_PLACES)])
    reading.warnings = [
        *_worded(document, NOT_UNDERSTOOD, foreign + left_out + unmapped),
        *_worded(document, DEPARTURE, departures(document.data)),
        *_worded(document, NOT_CHECKED, unchecked),
    ]
    for suite in suites:
        derived = _declare_suite(suite, document, context)
        if derived.problems:
            raise Refused(*derived.problems)
        reading.declarations += derived.declarations
        reading.warnings += derived.warnings
    understood = {spell(note.at) for note in unchecked if note.understood}
    doubtful = (w for w in reading.warnings if w.code != NOT_CHECKED or w.location not in understood)
    reading.doubts = list(_doubts(doubtful, objects, suites))
    reading.warnings.sort(key=lambda warning: warning.line or 0)
    return reading


def json_schema() -> dict[str, Any]:
    return standard.official_schema()


def _identifying_fields(document: Document) -> tuple[dict[str, str], list[Problem]]:
    names, problems = {}, []
    for field, longest in _LONGEST.items():
        value = document.data.get(field)
        text = document.written((field,)) if is_number(value) else value
        if isinstance(text, str) and 0 < len(text.strip()) <= longest and text.strip().isprintable():
            names[field] = text.strip()
        else:
            complaint = (
                "is required" if value is None else f"must be one line of text, of 1 to {longest} characters"
            )
            problems.append(document.problem((field,), SHAPE_INVALID, f"`{field}` {complaint}"))
    return names, problems


def _foreign_content(root: Node) -> list[Note]:
    """A note if the file is in another format that also says `kind: DataContract`."""
    if found := [field for field in _APICURIO_FIELDS if field in root.value and "schema" not in root.value]:
        message = (
            f"the content of `{'`, `'.join(found)}` was not understood: that is Apicurio's dialect, and "
            "ODCS has `version` and `status` at the top and its tables under `schema`"
        )
        return [Note((found[0],), message)]
    if (version := root.text("apiVersion")) and not version.startswith("v3."):
        return [Note(("apiVersion",), "only ODCS v3 is understood; the file is read as if it were that")]
    return []


def _place(document: Document, context: Context, objects: list[SchemaObject]) -> Place:
    if not objects:  # such a contract lands on no connection, so its binding may be anything
        return Place(connection_named(DEFAULT_NAME, context.env), {})
    binding = binding_of(document, context)
    return Place(connection_of(binding, document, context), binding.target or {})


def _declare_suite(suite: DerivedSuite, document: Document, context: Context) -> Reading:
    checks = [(found.check, found.at) for found in suite.checks]
    target = {"table": suite.table} if suite.table else None
    return declare_derived(
        document, context, suite.at, suite.name, suite.slot, suite.description, checks, target
    )


def _doubts(
    warnings: Iterable[Problem], objects: list[SchemaObject], suites: list[DerivedSuite]
) -> Iterator[Doubt]:
    """Each warning, with the checks that the part which it is about could have stood for."""
    parts: dict[str, tuple[str | None, tuple[str, ...]]] = {}
    for table, suite in zip(objects, suites, strict=True):
        # A table with no columns may be another's column that has slipped to the left.
        parts[spell(table.node.at)] = suite.slot if table.properties else None, ("",)
        for column in table.properties.values():
            parts[spell(column.node.at)] = (
                suite.slot,
                (f"{column.name} ", f"{column.name}:", *_CHECKS_OF_SEVERAL),
            )
    for warning in warnings:
        location = warning.location
        while location and location not in parts:
            location = location[: max(location.rfind("."), 0)]
        field = warning.location.partition(".")[0].partition("[")[0]
        if location:
            yield Doubt(warning, *parts[location])
        elif field in _GIVE_CHECKS or field not in standard.official_schema()["properties"]:
            yield Doubt(warning)


def _worded(document: Document, code: str, notes: list[Note]) -> list[Problem]:
    return [document.problem(note.at, code, note.message) for note in notes]
