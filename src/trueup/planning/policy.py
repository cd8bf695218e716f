"""The settings that decide what a pass over one source may do."""

from typing import Literal

from msgspec import Struct

from trueup.contracts.governance import Governance
from trueup.planning.teams import TeamPaths

KIND_GROUPS = ("suites", "contracts")
# It goes into URLs, metric labels and the name of a cache folder.
SOURCE_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}"


class Limits(Struct, frozen=True):
    """Removing more than a count, and more than `share` of all, waits for a person."""

    resources: int = 5
    checks: int = 50
    share: float = 0.3


class Policy(Struct, frozen=True):
    env: str = "dev"
    kinds: tuple[str, ...] = KIND_GROUPS
    prune: bool = False
    atomic: bool = False  # a refusal, or a suspended part of a commit, stops the whole pass
    mode: Literal["auto", "manual", "observe"] = "auto"
    governance: Governance = Governance()
    connections: tuple[str, ...] | None = None  # the names that the source may write to; None: all
    groups: tuple[str, ...] | None = None
    limits: Limits = Limits()
    keep_pruned_days: float = 30.0
    max_documents: int = 100_000
    teams: tuple[TeamPaths, ...] = ()
    subjects: tuple[str, ...] | None = None  # patterns for those that its contracts may list; None: all
