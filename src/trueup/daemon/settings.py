"""What a daemon is to do."""

from dataclasses import dataclass, field
from pathlib import Path

from trueup.contracts.governance import Governance
from trueup.planning.policy import Policy
from trueup.sources.opening import SourceAddress


@dataclass(frozen=True)
class SourceSettings:
    name: str
    address: SourceAddress
    policy: Policy = field(default_factory=Policy)
    interval: float = 30


@dataclass(frozen=True)
class Settings:
    database: str
    state_dir: Path
    listen: str = "127.0.0.1:8080"
    governance: Governance = field(default_factory=Governance)
    sources: tuple[SourceSettings, ...] = ()
