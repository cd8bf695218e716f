"""A suite as DataQ should have it, and how what a server has differs from that in meaning."""

import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from msgspec import Struct, structs

from trueup.destinations.dataq.api import RemoteCheck, Schedule
from trueup.destinations.model import AppliedSuite
from trueup.documents.json_values import same_value
from trueup.suites.model import THRESHOLDS

Fields = dict[str, Any]
ConnectionId = Callable[[str, str], str]  # the server's, by name and env


class CheckBody(Struct, frozen=True):
    key: str  # a rename keeps it
    entry: Fields  # as in a document that creates it; it has `enabled` only to switch the check off

    @property
    def name(self) -> str:
        return str(self.entry["name"])

    @property
    def is_enabled(self) -> bool:
        return "enabled" not in self.entry


class SuiteBody(Struct, frozen=True):
    """None: git does not say."""

    name: str
    connection: tuple[str, str]  # its name and env
    description: str | None
    checks: list[CheckBody]
    target: Fields | None
    schedules: list[Schedule] | None
    tags: list[str] | None


def body_of(suite: AppliedSuite) -> SuiteBody:
    checks = []
    for check in suite.checks:
        entry = {field: getattr(check, field) for field in ("name", "kind", "expectation_type", "engine")}
        entry |= {field: getattr(check, field) for field in ("dimension", *THRESHOLDS)}
        entry["config"] = _as_stored(check.config_data())
        if source := suite.source_connections.get(check.source_connection_id or ""):
            entry["source_connection"] = {"name": source.name, "env": source.env}
        if not check.enabled:
            entry["enabled"] = False
        checks.append(CheckBody(check.id, entry))
    return SuiteBody(
        suite.name,
        suite.connection.key,
        suite.description,
        checks,
        without_nulls(suite.target) if suite.target else None,
        None if suite.schedules is None else [Schedule(s["cron"], s["timezone"]) for s in suite.schedules],
        None if suite.tags is None else list(suite.tags),
    )


def check_fields(wanted: CheckBody, connection_id: ConnectionId) -> Fields:
    """As the calls for one check take it, which name a comparison's source by its id."""
    fields = dict(wanted.entry)
    if source := fields.pop("source_connection", None):
        fields["source_connection_id"] = connection_id(source["name"], source["env"])
    return fields


def changed_fields(wanted: CheckBody, check: RemoteCheck, connection_id: ConnectionId) -> Fields:
    """The wanted value of each field that differs, and that this server has."""
    fields = check_fields(wanted, connection_id)
    fields["enabled"] = None if check.enabled is None else wanted.is_enabled
    fields["dimension"] = fields["dimension"] or check.dimension  # no server can clear it
    there = structs.asdict(check) | {"config": _as_stored(check.config)}
    return {key: value for key, value in fields.items() if not same_value(value, there[key])}


def _as_stored(value: Any) -> Any:
    """PostgreSQL keeps `1e23` as a 1 and 23 zeros, which no float equals, even to the server itself."""
    if isinstance(value, dict):
        return {key: _as_stored(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_stored(item) for item in value]
    return int(Decimal(repr(value))) if isinstance(value, float) and abs(value) >= 1e16 else value


def without_nulls(mapping: Fields) -> Fields:
    kept = ((key, value) for key, value in mapping.items() if value is not None)
    return {key: without_nulls(value) if isinstance(value, dict) else value for key, value in kept}


def folded_tags(tags: Iterable[str]) -> set[str]:
    return {unicodedata.normalize("NFC", " ".join(tag.split()).casefold()) for tag in tags} - {""}


def same_schedule(left: Schedule, right: Schedule) -> bool:
    same_cron = left.cron.lower().split() == right.cron.lower().split()
    return same_cron and (left.timezone, left.enabled) == (right.timezone, right.enabled)
