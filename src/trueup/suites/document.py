"""The suite document: its shape, and the way from a stored suite back to it."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired

from pydantic import BeforeValidator, Field, Strict, with_config
from typing_extensions import TypedDict

from trueup.documents.shapes import STRICT
from trueup.suites.catalog.types import default_dimension
from trueup.suites.connections import Connection
from trueup.suites.model import MAX_CHECK_NAME, MAX_DESCRIPTION, MAX_NAME, THRESHOLDS, Check, Suite

FORMAT_VERSION = 1


def _finite_number(value: Any) -> Any:
    """Exports spell thresholds as text, so text that is a number counts as one."""
    if value is None:
        return None
    try:
        if not isinstance(value, bool) and "_" not in str(value) and math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("must be a number")


Threshold = Annotated[float | None, BeforeValidator(_finite_number)]


@with_config(STRICT)
class ConnectionName(TypedDict):
    name: Annotated[str, Field(min_length=1, max_length=128)]
    env: NotRequired[Annotated[str, Field(min_length=1, max_length=16)]]


@with_config(STRICT)
class CheckShape(TypedDict):
    name: Annotated[str, Field(min_length=1, max_length=MAX_CHECK_NAME)]
    kind: NotRequired[str]
    expectation_type: Annotated[str, Field(min_length=1)]
    dimension: NotRequired[str | None]
    engine: NotRequired[str]
    config: NotRequired[dict[str, Any] | None]
    source_connection: NotRequired[ConnectionName | None]
    warn_threshold: NotRequired[Threshold]
    fail_threshold: NotRequired[Threshold]
    critical_threshold: NotRequired[Threshold]
    # `no` and `off` are text, and can mean only one thing.
    enabled: NotRequired[Annotated[bool, Strict(False)]]


@with_config(STRICT)
class SuiteShape(TypedDict):
    version: NotRequired[Any]
    name: Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
    description: NotRequired[Annotated[str, Field(max_length=MAX_DESCRIPTION)] | None]
    checks: NotRequired[list[CheckShape] | None]


def to_document(suite: Suite, connections: Mapping[str, Connection]) -> dict[str, Any]:
    """The shortest document that means this suite: applying it is no drift, and importing it a copy."""
    document: dict[str, Any] = {"version": FORMAT_VERSION, "name": suite.header.name}
    if suite.header.description is not None:
        document["description"] = suite.header.description
    return document | {"checks": [_entry(check, connections) for check in suite.checks]}


def _entry(check: Check, connections: Mapping[str, Connection]) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": check.name}
    if check.kind != "expectation":
        entry["kind"] = check.kind
    entry["expectation_type"] = check.expectation_type
    if check.dimension != default_dimension(check.expectation_type):
        entry["dimension"] = check.dimension
    if check.engine != "gx":
        entry["engine"] = check.engine
    entry["config"] = check.config_data()
    if source := connections.get(check.source_connection_id or ""):
        entry["source_connection"] = {"name": source.name, "env": source.env}
    for field in THRESHOLDS:
        if (threshold := getattr(check, field)) is not None:
            entry[field] = int(threshold) if threshold.is_integer() and abs(threshold) < 2**53 else threshold
    if not check.enabled:
        entry["enabled"] = False
    return entry
