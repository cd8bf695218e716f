"""From declared checks to the checks that they ask for, each with the catalog's verdict."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import UNSET

from trueup.documents.problems import Location, Problem, did_you_mean
from trueup.documents.reading import Document
from trueup.suites.catalog.types import default_dimension
from trueup.suites.catalog.validation import check_fault
from trueup.suites.checks import DeclaredCheck, Fault
from trueup.suites.connections import ORCHESTRATOR_TYPES, Connection
from trueup.suites.model import Check, WantedCheck

IMPORT_INVALID = "suite_import_invalid"
CONNECTION_INVALID = "suite_import_connection_invalid"

Connections = Mapping[tuple[str, str], Connection]

_encode = msgspec.json.Encoder().encode
# Only a server that generates checks may set this key.
_RESERVED_KEY = "inherit_coverage_settings"


def want_check(
    declared: DeclaredCheck,
    document: Document,
    at: Location,
    connection: Connection,
    source: Connection | None = None,
) -> WantedCheck:
    if _RESERVED_KEY in declared.config:
        declared.config = {key: value for key, value in declared.config.items() if key != _RESERVED_KEY}
    dimension = declared.dimension
    check = Check(
        declared.name,
        declared.kind,
        declared.expectation_type,
        default_dimension(declared.expectation_type) if dimension is UNSET else dimension,
        declared.engine,
        _encode(declared.config).decode(),
        source.id if source else None,
        declared.warn_threshold,
        declared.fail_threshold,
        declared.critical_threshold,
        declared.enabled is not False,
    )
    wanted = WantedCheck(check, isinstance(dimension, str), declared.enabled is not UNSET)
    if fault := check_fault(declared, connection, source):
        wanted.problem = problem_of(fault, document, at, declared.name)
    return wanted


def problem_of(fault: Fault, document: Document, at: Location, check_name: str | None = None) -> Problem:
    """Its location is the check's; its line is that of the very field."""
    problem = document.problem((*at, *fault.at), fault.code, fault.message, check_name)
    return msgspec.structs.replace(problem, location=document.problem(at, fault.code, "").location)


def find_source(named: Mapping[str, Any] | None, env: str, connections: Connections) -> Connection | Fault:
    """The connection that a comparison reads its source from."""
    if named is None:
        return Fault(IMPORT_INVALID, "a comparison needs `source_connection: {name: ..., env: ...}`")
    return checkable_connection(named["name"], named.get("env", env), connections, IMPORT_INVALID)


def checkable_connection(name: str, env: str, connections: Connections, code: str) -> Connection | Fault:
    connection = connections.get((name, env))
    if connection is None:
        hint = did_you_mean(name, (known for known, its_env in connections if its_env == env))
        return Fault(
            code, f"there is no connection `{name}` in env `{env}`{hint or '; declare it in trueup.yaml'}"
        )
    if connection.type in ORCHESTRATOR_TYPES:
        return Fault(code, f"`{name}` is an orchestrator ({connection.type}), which holds no data to check")
    return connection
