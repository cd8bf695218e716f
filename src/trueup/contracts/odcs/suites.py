"""One suite for each schema object, with names that are unique and that last.

A check keeps its results and history for as long as it keeps its name, so no name depends on where a
rule stands in the file.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, structs

from trueup.contracts.odcs.constraints import constraint_checks
from trueup.contracts.odcs.derived import Derived, unchecked
from trueup.contracts.odcs.elements import SchemaObject
from trueup.contracts.odcs.freshness import freshness_checks
from trueup.contracts.odcs.nodes import Node, Note, is_number
from trueup.contracts.odcs.places import Place
from trueup.contracts.odcs.quality import quality_checks
from trueup.contracts.odcs.relationships import References, relationship_checks
from trueup.documents.problems import Location
from trueup.suites.catalog.types import CUSTOM_SQL
from trueup.suites.model import MAX_CHECK_NAME, MAX_NAME
from trueup.suites.sql_text import VARIABLES

_ROOM_FOR_NUMBER = len(" (999999)")

_VARIABLE = re.compile(rb"\$\{[A-Za-z_]").search


class DerivedSuite(Struct):
    at: Location
    name: str
    description: str
    table: str | None
    slot: str  # finds the suite again after a rename: the object's `id` if it has one, or else its name
    checks: list[Derived]


def derive_suites(
    contract_id: str, root: Node, objects: list[SchemaObject], place: Place
) -> tuple[list[DerivedSuite], list[Note]]:
    """The suites, and a note for everything in the contract that they do not check."""
    notes: list[Note] = []
    references, tables = References(objects), {table.table.lower(): table for table in objects}
    related = (each for table in objects for each in relationship_checks(table, references, place))
    assigned: dict[str, list[Derived]] = defaultdict(list)
    for each in (*freshness_checks(root, objects), *related):
        if isinstance(each, Note):
            notes.append(each)
        else:
            assigned[each[0]].append(each[1])
    ids = Counter(table.node.text("id") for table in objects)
    suites = []
    for table in objects:
        checks = []
        for found in (
            *constraint_checks(table),
            *quality_checks(table, tables, place),
            *assigned[table.name],
        ):
            if isinstance(found, Note):
                notes.append(found)
            elif _VARIABLE(msgspec.json.encode(found.check.config)):
                notes.append(unchecked(found.at, f"`{found.check.name}`", VARIABLES))
            else:
                checks.append(found)
        object_id = table.node.text("id")
        suite = DerivedSuite(
            at=table.node.at,
            name=_shortened(f"{contract_id}/{table.name}", MAX_NAME),
            description=table.node.text("description"),
            table=None if _VARIABLE(table.table.encode()) else table.table,
            slot=_shortened(f"#{object_id}" if ids[object_id] == 1 and object_id else table.name, MAX_NAME),
            checks=list(_with_unique_names(checks, notes)),
        )
        suites.append(suite)
    return suites, notes


def _with_unique_names(checks: list[Derived], notes: list[Note]) -> Iterator[Derived]:
    namesakes: dict[str, list[Derived]] = defaultdict(list)
    for found in checks:
        found.check.name = _shortened(" ".join(found.check.name.split()), MAX_CHECK_NAME - _ROOM_FOR_NUMBER)
        namesakes[found.check.name].append(found)
    for name, group in namesakes.items():
        if len(group) == 1:
            yield group[0]
            continue
        distinct = {msgspec.json.encode(found.check, order="sorted"): found for found in reversed(group)}
        first, *others = sorted(distinct.values(), key=_precedence)
        yield first
        number = 1
        for found in others:
            number += 1
            while f"{name} ({number})" in namesakes:
                number += 1
            numbered = f"{name} ({number})"
            advice = "give each an `id` of its own, so that an edit cannot swap their histories"
            notes.append(
                Note(found.at, f"two rules share the name `{name}`, so this is `{numbered}`; {advice}")
            )
            yield Derived(structs.replace(found.check, name=numbered), found.at)


def _precedence(found: Derived) -> tuple[bool, Any]:
    """SQL comes last. Whether a rule gets it depends on the connection, which must rename no other check."""
    return found.check.expectation_type == CUSTOM_SQL, _rank(msgspec.to_builtins(found.check))


def _rank(value: Any) -> tuple[int, Any]:
    """An order on any data in which numbers go by size, so that namesakes swap only if their bounds cross."""
    if isinstance(value, dict):
        return 2, sorted((key, _rank(item)) for key, item in value.items())
    return (0, value) if is_number(value) else (1, repr(value))


def _shortened(name: str, limit: int) -> str:
    if len(name) <= limit:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{name[: limit - len(digest) - 1]}~{digest}"
