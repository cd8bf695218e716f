"""A Great Expectations suite, 0.18 or 1.x, as a suite document. Whatever is not carried is reported."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from trueup.documents.json_values import first_forbidden, without_repeats
from trueup.documents.problems import Location, Problem, Refused, did_you_mean
from trueup.documents.reading import MAX_CHARACTERS, UNREADABLE, Document, decode, read_document
from trueup.documents.yaml_events import MAX_DEPTH
from trueup.suites.catalog.gx_keys import BOOKKEEPING, LABELS
from trueup.suites.catalog.types import CHECK_TYPES, GX_TYPES
from trueup.suites.catalog.validation import check_fault
from trueup.suites.checks import DeclaredCheck
from trueup.suites.connections import DEFAULT_NAME, connection_named
from trueup.suites.gx.exporting import NAME_KEY, SUITE_KEY
from trueup.suites.gx.names import made_unique, suggested_name
from trueup.suites.model import MAX_DESCRIPTION, MAX_NAME

_ANY_CONNECTION = connection_named(DEFAULT_NAME, "dev")
_CONFIG_DEPTH = 3  # a config lies in the document, in its `checks` and in a check


class Conversion(Struct, frozen=True):
    document: dict[str, Any]
    losses: list[Problem]  # `expectation_left_out`, or `detail_left_out` for a part of what was carried


class _CannotCarry(Exception):
    pass


def read_suite(path: str, content: bytes) -> Document:
    """Lets through values that no document may hold, such as the `Infinity` that Python writes in JSON.

    Each costs only the expectation that has it. Raises `Refused`.
    """
    text = decode(path, content)
    with suppress(ValueError, RecursionError):
        data = json.loads(text, object_pairs_hook=without_repeats)
        if isinstance(data, dict) and len(text) <= MAX_CHARACTERS and first_forbidden(data, MAX_DEPTH):
            return Document(path, data, text, is_json=True)
    return read_document(path, content)


def convert_suite(file: Document) -> Conversion:
    """Raises `Refused` if the file is no Great Expectations suite."""
    suite = file.data
    name = suite.get("expectation_suite_name") or suite.get("name")
    if not isinstance(suite.get("expectations"), list) or not isinstance(name, str) or not name:
        message = "not a Great Expectations suite, which has a name and a list of `expectations`"
        raise Refused(file.problem((), "document_shape_invalid", message))
    losses: list[Problem] = []

    def lose(at: Location, message: str) -> None:
        losses.append(file.problem(at, "detail_left_out", message))

    document: dict[str, Any] = {"version": 1, "name": _shortened("name", name, MAX_NAME, lose)}
    if notes := _notes(suite):
        document["description"] = _shortened("description", notes, MAX_DESCRIPTION, lose)
    if forbidden := first_forbidden(document, MAX_DEPTH):
        raise Refused(file.problem((), UNREADABLE, f"the suite's {forbidden[0][0]}: {forbidden[1]}"))
    if extras := _mapping(suite.get("meta")).keys() - {
        "notes",
        "great_expectations_version",
        "trueup_left_out",
    }:
        lose(("meta",), f"a suite document has no place for the suite's `meta` ({_listed(extras)})")

    parameters = _mapping(suite.get("suite_parameters") or suite.get("evaluation_parameters"))
    checks = []
    for index, expectation in enumerate(suite["expectations"]):
        try:
            check, details = _check(_mapping(expectation), parameters)
        except _CannotCarry as reason:
            losses.append(
                file.problem(("expectations", index), "expectation_left_out", f"left out: {reason}")
            )
            continue
        checks.append(check)
        for key, message in details.items():
            lose(("expectations", index, "kwargs", key), message)
    names = made_unique([check["name"] for check in checks])
    document["checks"] = [check | {"name": name} for check, name in zip(checks, names, strict=True)]
    return Conversion(document, losses)


def _check(expectation: dict[str, Any], parameters: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The check, and by key what was lost on the way."""
    type_name = expectation.get("type") or expectation.get("expectation_type")
    if not isinstance(type_name, str):
        raise _CannotCarry("it has no type")
    if type_name not in GX_TYPES:
        raise _CannotCarry(f"there is no check type `{type_name[:80]}`")
    written = _mapping(expectation.get("kwargs")) | {
        key: expectation[key] for key in LABELS if expectation.get(key)
    }
    meta = dict(_mapping(written.get("meta")))
    own_name = meta.pop(NAME_KEY, None)
    meta.pop(SUITE_KEY, None)
    written["meta"] = meta or None
    if written.get("severity") == "critical":  # the default, which 1.x writes everywhere
        del written["severity"]

    known = CHECK_TYPES[type_name].known_keys() | LABELS
    config, details = {}, {}
    for key, value in written.items():
        if value is None or key in BOOKKEEPING:
            continue
        if key not in known:
            details[key] = f"`{key[:80]}` is dropped, as this type has no such key{did_you_mean(key, known)}"
        elif key in LABELS and not LABELS[key].accepts(value):
            details[key] = f"`{key}` is dropped, as it is not {LABELS[key].expected}"
        elif key in LABELS and (forbidden := first_forbidden({key: value}, MAX_DEPTH, _CONFIG_DEPTH)):
            details[key] = f"`{key}` is dropped, as {forbidden[1]}"
        elif isinstance(value, dict) and "$PARAMETER" in value:
            config[key] = _parameter(key, value["$PARAMETER"], parameters)
            details[key] = f"`{key}` was a parameter, and is now fixed at the value that the suite gives it"
        else:
            config[key] = value
    if forbidden := first_forbidden(config, MAX_DEPTH, _CONFIG_DEPTH):
        raise _CannotCarry(f"in `{forbidden[0][0]}`, {forbidden[1]}")
    if fault := check_fault(DeclaredCheck("unnamed", type_name, config=config), _ANY_CONNECTION):
        raise _CannotCarry(fault.message)
    is_named = own_name and isinstance(own_name, str) and not first_forbidden([own_name], MAX_DEPTH)
    name = own_name if is_named else suggested_name(type_name, config)
    return {"name": name, "expectation_type": type_name, "config": _columns_first(config)}, details


def _parameter(key: str, name: Any, parameters: dict[str, Any]) -> Any:
    if not isinstance(name, str) or name not in parameters:
        raise _CannotCarry(f"`{key}` is a parameter whose value is known only at run time")
    return parameters[name]


def _columns_first(config: dict[str, Any]) -> dict[str, Any]:
    """Great Expectations sorts its keys, which puts the maximum before the minimum."""
    leading = ("column", "column_A", "column_B", "column_list", "min_value", "max_value")
    return {key: config[key] for key in leading if key in config} | config


def _notes(suite: dict[str, Any]) -> str:
    notes = suite.get("notes") or _mapping(suite.get("meta")).get("notes")
    if isinstance(notes, dict):
        notes = notes.get("content")
    paragraphs = notes if isinstance(notes, list) else [notes]
    return "\n".join(paragraph for paragraph in paragraphs if isinstance(paragraph, str)).strip()


def _shortened(field: str, text: str, most: int, lose: Callable[[Location, str], None]) -> str:
    if len(text) > most:
        lose((), f"the suite's {field} is cut to {most:,} characters")
    return text[:most]


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(keys: set[str]) -> str:
    return ", ".join(f"`{key[:80]}`" for key in sorted(keys)[:5])
