"""A suite as the workspace holds it, and as somebody wants it."""

from typing import Any

import msgspec
from msgspec import Struct

from trueup.documents.problems import Problem

MAX_NAME = 128
MAX_DESCRIPTION = 1024
MAX_CHECK_NAME = 256
MAX_TAG, MAX_TAGS = 128, 100
# The slot of a suite from `for_each` begins with this. That of a suite from a contract never does.
ENTRY_SLOT = " "
THRESHOLDS = ("warn_threshold", "fail_threshold", "critical_threshold")


class Check(Struct, array_like=True, gc=False):
    """Each field but `version` is a column of `checks`."""

    name: str
    kind: str
    expectation_type: str
    dimension: str | None
    engine: str
    config: str  # JSON: nearly every comparison is settled without decoding it
    source_connection_id: str | None
    warn_threshold: float | None
    fail_threshold: float | None
    critical_threshold: float | None
    enabled: bool
    position: int = 0
    id: str = ""  # empty until it is stored
    version: int = 0  # the number of its newest version

    @property
    def thresholds(self) -> tuple[float | None, float | None, float | None]:
        return self.warn_threshold, self.fail_threshold, self.critical_threshold

    def config_data(self) -> Any:
        """Text that is not JSON, which an edit in SQL can leave, stays text."""
        try:
            return msgspec.json.decode(self.config)
        except msgspec.DecodeError:
            return self.config


class Settings(Struct, frozen=True, omit_defaults=True):
    """What belongs to the suite in the workspace, not to its document. It outlives a deletion."""

    target: dict[str, Any] | None = None
    tags: tuple[str, ...] = ()
    contract: dict[str, Any] | None = None
    schedules: tuple[dict[str, Any], ...] = ()
    triggers: tuple[dict[str, Any], ...] = ()
    notifications: dict[str, Any] | None = None
    results_kept: int = 100  # for each check
    editors: tuple[str, ...] = ()  # from the manifest
    inherited: tuple[str, ...] = ()  # ids of checks from before adoption that git has never declared


class Header(Struct, frozen=True):
    """Each field is a column of `suites`."""

    name: str
    description: str | None
    connection_id: str

    @property
    def identity(self) -> str:
        return identity_of(self.name, self.connection_id)


def identity_of(name: str, connection_id: str) -> str:
    return f"{connection_id}/{name}"


class Suite(Struct):
    header: Header
    settings: Settings = Settings()
    checks: list[Check] = []
    removed: list[Check] = []  # deleted, but their history is still kept; the most recent last
    former: list[Check] = []  # earlier versions of `checks` that had another name or kind


class WantedCheck(Struct, array_like=True, gc=False):
    check: Check  # as it would be created
    states_dimension: bool = False
    states_enabled: bool = False
    problem: Problem | None = None  # counts only if the check is to be created or changed
    location: str = ""  # when it is not `checks[i]`


class WantedSuite(Struct, array_like=True):
    header: Header  # a description of None keeps the stored one
    checks: list[WantedCheck]
    renames: tuple[tuple[str, str], ...] = ()  # of checks: (from, to)
    target: dict[str, Any] | None = None  # None: git does not state one
    editors: tuple[str, ...] = ()  # only a source sets them
    settings: Settings | None = None  # replaces the stored ones; a file never has any
    only_check: str | None = None  # an id: `checks` speaks of that check alone, whatever it is called
    schedules: tuple[dict[str, Any], ...] | None = None  # None for these two: git does not state them
    tags: tuple[str, ...] | None = None

    def stated(self) -> dict[str, Any]:
        """The fields of `Settings` that git sets."""
        settings: dict[str, Any] = {"target": self.target or None, "editors": self.editors or None}
        settings |= {"schedules": self.schedules, "tags": self.tags}
        return {name: value for name, value in settings.items() if value is not None}


class SuiteEdit(Struct, array_like=True):
    """The rows that a change to one suite writes."""

    header: Header
    settings: Settings | None = None  # None: as they are
    created: list[Check] = []  # one that has an id is coming back
    updated: list[Check] = []
    deleted: list[Check] = []
