"""What a daemon is to do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.config.datasources import Datasources
from trueup.config.freeze_windows import Window
from trueup.config.secret import Secret
from trueup.config.sign_in import OidcSettings, Workload
from trueup.contracts.governance import Governance
from trueup.planning.policy import Policy
from trueup.planning.routes import Route
from trueup.planning.teams import TeamPaths
from trueup.sources.address import GitHubApp, SourceAddress

if TYPE_CHECKING:  # it loads pydantic
    from trueup.config.destinations import DestinationSettings

INTERVAL_SECONDS = 30
LEASE_SECONDS = 12
RUN_LEASE_SECONDS = 30  # longer, since a run is stopped when its lease cannot be renewed
LISTEN = "127.0.0.1:8080"
BATCH_SIZE = 500


@dataclass(frozen=True)
class SourceSettings:
    name: str
    address: SourceAddress
    policy: Policy = field(default_factory=Policy)
    interval: float = INTERVAL_SECONDS
    freeze_windows: tuple[Window, ...] = ()
    webhook_secret: Secret | None = None
    given: frozenset[str] = frozenset()  # the settings that somebody gave, even if as their defaults

    @property
    def lease(self) -> str:
        return f"source {self.name}"


@dataclass(frozen=True)
class Team:
    name: str
    paths: tuple[str, ...] = ()  # with none, it has its sources whole
    sources: tuple[str, ...] = ()  # with none, its paths count in every source
    approvers: frozenset[str] = frozenset()  # `group:NAME` and `user:NAME`
    members: frozenset[str] = frozenset()


def teams_in(source: str, teams: Sequence[Team]) -> tuple[TeamPaths, ...]:
    return tuple(TeamPaths(it.name, it.paths) for it in teams if not it.sources or source in it.sources)


@dataclass(frozen=True)
class SinkSettings:
    """Each type uses only some of these."""

    name: str
    type: str
    url: Secret = field(default_factory=Secret)
    secret: Secret = field(default_factory=Secret)
    token: Secret = field(default_factory=Secret)
    github_app: GitHubApp | None = field(default=None, kw_only=True)  # its source's, if it has no token
    ca_file: str | None = None
    batch_size: int = BATCH_SIZE
    source: str = ""
    repository: str = ""
    api_url: str | None = None
    route: Route = field(default_factory=Route)

    @property
    def status_name(self) -> str:
        """The name of its commit status. One for some teams must not replace the whole source's."""
        return "/".join(filter(None, ("trueup", self.source, "+".join(self.route.teams))))

    @property
    def lease(self) -> str:
        return f"sink {self.name}"


@dataclass(frozen=True)
class Settings:
    database: str = field(repr=False)
    state_dir: Path
    listen: str = LISTEN
    governance: Governance = field(default_factory=Governance)
    sources: tuple[SourceSettings, ...] = ()
    teams: tuple[Team, ...] = ()
    sinks: tuple[SinkSettings, ...] = ()
    destinations: tuple["DestinationSettings", ...] = ()
    lease: float = LEASE_SECONDS
    run_lease: float = RUN_LEASE_SECONDS
    datasources: Datasources = field(default_factory=Datasources)
    log_level: str = "info"
    admin_token: str | None = field(default=None, repr=False)
    oidc: OidcSettings | None = None
    workload_identities: tuple[Workload, ...] = ()

    def published_to(self, source: str) -> list[str]:
        """The destinations that a commit of the source is written to, and not only compared with."""
        if any(each.name == source and each.policy.mode == "observe" for each in self.sources):
            return []
        return [each.name for each in self.destinations if source in each.sources and each.mode != "observe"]
