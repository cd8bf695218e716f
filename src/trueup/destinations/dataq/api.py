"""DataQ's replies, and the calls that read them. No server tells its version, so each feature is probed."""

from collections import Counter
from functools import cached_property
from typing import Any

from msgspec import Struct, structs

from trueup.destinations.client import CallFailed, Client, Rejected, segment, shaped
from trueup.destinations.model import Refusal
from trueup.suites.connections import Connection

PREFIX = "/api/v1"
NO_SUCH_ROUTE = "http_error"

_NIL = "00000000-0000-0000-0000-000000000000"


class RemoteSuite(Struct, frozen=True):
    id: str
    name: str
    connection_id: str
    description: str | None = None
    target: dict[str, Any] | None = None
    tags: list[str] | None = None  # None: this server has no tags
    my_permission: str | None = None
    origin: str | None = None  # "auto" if the server generates it
    updated_at: str | None = None  # only trueup lists it; there it follows checks and schedules too

    @property
    def is_only_shared(self) -> bool:
        return self.my_permission in ("view", "edit")


class Definition(Struct, frozen=True, kw_only=True):
    name: str
    kind: str
    expectation_type: str
    config: dict[str, Any]
    engine: str = "gx"
    dimension: str | None = None
    source_connection_id: str | None = None
    warn_threshold: float | None = None
    fail_threshold: float | None = None
    critical_threshold: float | None = None


class RemoteCheck(Definition, frozen=True, kw_only=True):
    id: str
    enabled: bool | None = None  # None: this server cannot switch a check off
    origin: str | None = None


class Version(Definition, frozen=True, kw_only=True):
    version_no: int


class Schedule(Struct, frozen=True):
    cron: str = ""
    timezone: str = "UTC"
    enabled: bool = True
    id: str = ""
    suite_id: str = ""


class _Settings(Struct):
    schedules: list[dict[str, Any]]


class _Export(Struct):
    checks: list[Any]


class _Connection(Struct):
    id: str
    name: str
    env: str
    type: str


class Created(Struct):
    id: str


def suite_path(suite_id: str, *steps: str) -> str:
    return "/".join((f"{PREFIX}/suites", *map(segment, (suite_id, *steps))))


def schedule_path(*schedule_id: str) -> str:
    return "/".join((f"{PREFIX}/schedules", *map(segment, schedule_id)))


def code_of(error: Rejected) -> str:
    """Empty if the reply is not DataQ's own, such as a proxy's 404."""
    envelope = error.body.get("error") if isinstance(error.body, dict) else None
    return str(envelope.get("code")) if isinstance(envelope, dict) else ""


class Api:
    """It remembers listings, so it serves one round."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.listing: dict[str, RemoteSuite] | None = None  # by id, once `suites` has been called
        # trueup has no `/schedules`, and keeps them in a suite's settings. None: not known yet.
        self.has_schedule_calls: bool | None = None
        self._schedules: dict[str, list[Schedule]] | None = None  # by suite id
        self._written: set[str] = set()

    def will_write(self, suite_id: str) -> None:
        """From now on the listings do not speak for this suite."""
        self._written.add(suite_id)

    @cached_property
    def connections(self) -> dict[str, Connection]:
        listed = shaped(self.client.get(f"{PREFIX}/connections"), list[_Connection])
        return {c.id: Connection(c.id, c.name, c.env, c.type) for c in listed}

    def connection_id(self, name: str, env: str) -> str:
        if found := self._connection_ids.get((name, env)):
            return found
        raise Refusal(f"the server has no connection `{name}` in env `{env}`; an admin can add it there")

    @cached_property
    def _connection_ids(self) -> dict[tuple[str, str], str]:
        return {connection.key: connection.id for connection in self.connections.values()}

    @cached_property
    def is_new(self) -> bool:
        """Whether it validates and applies documents. It refuses this empty body, or else the route."""
        try:
            self.client.ask(suite_path(_NIL, "apply"), {})
        except Rejected as error:
            if code_of(error) in (NO_SUCH_ROUTE, "validation_error", "suite_not_found"):
                return code_of(error) != NO_SUCH_ROUTE
            raise
        raise CallFailed("the server took an empty document; is `url` the address of DataQ?")

    def suites(self) -> dict[str, RemoteSuite]:
        if self.listing is None:
            # If it is wrongly empty, nothing else may show that, so an empty one is asked for twice.
            data = self.client.get(f"{PREFIX}/suites") or self.client.get(f"{PREFIX}/suites")
            listed = shaped(data, list[RemoteSuite])
            self.listing = {suite.id: suite for suite in listed}
        return self.listing

    def suite(self, suite_id: str) -> RemoteSuite | None:
        if self.listing and suite_id in self.listing and suite_id not in self._written:
            return self.listing[suite_id]
        data = self._find(suite_path(suite_id), "suite_not_found")
        return None if data is None else shaped(data, RemoteSuite)

    def checks(self, suite_id: str) -> list[RemoteCheck] | None:
        """None if the suite has gone."""
        data = self._find(suite_path(suite_id, "checks"), "suite_not_found")
        return None if data is None else shaped(data, list[RemoteCheck])

    def check(self, suite_id: str, check_id: str) -> RemoteCheck | None:
        data = self._find(suite_path(suite_id, "checks", check_id), "check_not_found")
        return None if data is None else shaped(data, RemoteCheck)

    def exported_checks(self, suite_id: str) -> int:
        return len(shaped(self.client.get(suite_path(suite_id, "export")), _Export).checks)

    def versions(self, suite_id: str, check_id: str) -> list[Version]:
        """The newest first."""
        return shaped(self.client.get(suite_path(suite_id, "checks", check_id, "versions")), list[Version])

    def all_schedules(self) -> dict[str, list[Schedule]] | None:
        """By suite id; None if the server cannot list them."""
        if self._schedules is None and (listed := self._list_schedules({})) is not None:
            self._schedules = {}
            for schedule in listed:
                self._schedules.setdefault(schedule.suite_id, []).append(schedule)
        return self._schedules

    def schedules(self, suite_id: str) -> list[Schedule]:
        if self._schedules is not None and suite_id not in self._written:
            return self._schedules.get(suite_id, [])
        if (listed := self._list_schedules({"suite_id": suite_id})) is not None:
            return [schedule for schedule in listed if schedule.suite_id == suite_id]
        settings = shaped(self.client.get(suite_path(suite_id, "settings")), _Settings)
        # These have no ids, so what they say serves as one.
        schedules, seen = [], Counter[str]()
        for schedule in shaped(settings.schedules, list[Schedule]):
            seen[said := f"{schedule.cron} {schedule.timezone}"] += 1
            schedules.append(structs.replace(schedule, id=f"{said} {seen[said]}"))
        return schedules

    def schedule(self, schedule_id: str) -> Schedule | None:
        if not self.has_schedule_calls:
            return None
        data = self._find(schedule_path(schedule_id), "schedule_not_found")
        return None if data is None else shaped(data, Schedule)

    def _list_schedules(self, only: dict[str, str]) -> list[Schedule] | None:
        if self.has_schedule_calls is False:
            return None
        data = self._find(schedule_path(), NO_SUCH_ROUTE, only)
        self.has_schedule_calls = data is not None
        return None if data is None else sorted(shaped(data, list[Schedule]), key=lambda each: each.id)

    def _find(self, path: str, code: str, params: dict[str, str] | None = None) -> Any:
        """None only after this very error: a 404 may also mean an unknown route, or come from a proxy."""
        try:
            return self.client.get(path, params)
        except Rejected as error:
            if code_of(error) == code:
                return None
            raise
