"""A check, as a file declares it."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType


class DeclaredCheck(Struct):
    """One entry of `checks`, of the right shape but not yet held to the catalog's rules."""

    name: str
    expectation_type: str
    kind: str = "expectation"
    engine: str = "gx"
    config: dict[str, Any] = {}
    warn_threshold: float | None = None
    fail_threshold: float | None = None
    critical_threshold: float | None = None
    dimension: str | UnsetType | None = UNSET
    enabled: bool | UnsetType = UNSET


class Fault(Struct, frozen=True):
    """Why the catalog refuses a check or a target. The message quotes no config value."""

    code: str
    message: str
    at: tuple[str | int, ...] = ()  # inside the check, such as ("config", "mostly"): it gives the line
