"""What a row of the catalog is made of."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from trueup.suites.checks import Fault
from trueup.suites.connections import Connection

CONFIG_INVALID = "check_config_invalid"
SQL_INVALID = "custom_sql_invalid"

Config = dict[str, Any]
Thresholds = Literal["optional", "required", "refused"]


class Value(Struct, frozen=True):
    """What one key may hold, said three ways: to the program, to a person and to an editor."""

    accepts: Callable[[Any], object]
    expected: str  # completes "`key` must be ..."
    schema: dict[str, Any]


class Rule(Struct, frozen=True):
    """A demand on a config whose keys are each already known to be of the right sort."""

    says: str  # for the docs
    fault: Callable[[Config, Connection], Fault | None]


class Limit(Struct, frozen=True):
    """Connections on which a check type cannot run."""

    says: str  # completes "`type` ..."
    refuses: Callable[[Connection], bool]


class CheckType(Struct, frozen=True):
    name: str
    summary: str
    example: Config
    required: dict[str, Value]
    optional: dict[str, Value]
    dimension: str | None
    kind: str = "expectation"
    engines: tuple[str, ...] = ("gx",)
    thresholds: Thresholds = "optional"
    shared: dict[str, Value] = {}  # optional keys that its whole family takes
    ignores_unknown_keys: bool = False
    rules: tuple[Rule, ...] = ()
    limit: Limit | None = None
    needs_every_row: bool = False  # so a sampled target would give a wrong result
    code: str = CONFIG_INVALID

    def known_keys(self) -> dict[str, Value]:
        return self.required | self.optional | self.shared


def config_fault(key: str, complaint: str, code: str = CONFIG_INVALID) -> Fault:
    return Fault(code, f"`{key}` {complaint}", ("config", key))
