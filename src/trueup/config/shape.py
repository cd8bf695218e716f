"""The shape of the configuration file. A key that has a flag has the flag's name.

A secret `x` is given as one of `x`, `x_file` and `x_env`.
"""

from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from trueup.config import freeze_windows, settings
from trueup.config.destinations import DestinationShape
from trueup.config.fields import Duration, Name, Text
from trueup.config.github_apps import GitHubAppShape
from trueup.config.identities import OidcShape, WorkloadShape
from trueup.config.teams import TeamShape
from trueup.contracts.governance import Governance
from trueup.documents.problems import did_you_mean
from trueup.documents.shapes import Shape, matching
from trueup.planning.policy import KIND_GROUPS, Policy
from trueup.runs import datasources
from trueup.sources.address import SourceAddress
from trueup.suites.envs import ENV_FORM, ENV_NAME

_POLICY, _ADDRESS, _GOVERNANCE = Policy(), SourceAddress(""), Governance()


def _time_zone(name: str) -> str:
    if name not in (known := available_timezones()):
        raise ValueError("must be a time zone such as Europe/Paris" + did_you_mean(name, known))
    return name


def _address(text: str) -> str:
    _, has_port, port = text.rpartition(":")
    if not (has_port and port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise ValueError("must be HOST:PORT")
    return text


_KindGroup: Any = Literal[KIND_GROUPS]


class GovernanceShape(Shape):
    require_owner: bool = _GOVERNANCE.require_owner
    require_classification: bool = _GOVERNANCE.require_classification
    prevent_deprecated_updates: bool = _GOVERNANCE.prevent_deprecated_updates
    require_stable_for_prod: bool = _GOVERNANCE.require_stable_for_prod


class ScopeShape(Shape):
    """What a source may write to. A key that is left out allows all."""

    groups: list[Text] | None = None
    subjects: list[Text] | None = None
    connections: list[Text] | None = None


class WindowShape(Shape):
    """A time at which drift is reported, and nothing is applied."""

    cron: Annotated[str, AfterValidator(lambda cron: freeze_windows.window(cron).cron)]
    duration: Duration
    time_zone: Annotated[str, AfterValidator(_time_zone)] = "UTC"


class SourceShape(Shape):
    name: Name = "default"
    url: Text | None = None
    url_file: Text | None = None
    url_env: Text | None = None
    ref: Text | None = None
    semver: Text | None = None
    path: str = ""
    env: Annotated[str, matching(ENV_NAME, ENV_FORM)] = _POLICY.env
    interval: Duration = settings.INTERVAL_SECONDS
    mode: Literal["auto", "manual", "observe"] = _POLICY.mode
    kinds: list[_KindGroup] = Field(default=list(KIND_GROUPS), min_length=1)
    prune: bool = _POLICY.prune
    atomic: bool = _POLICY.atomic
    scope: ScopeShape = Field(default_factory=ScopeShape)
    freeze_windows: list[WindowShape] = Field(default_factory=list)

    keep_pruned_days: float = Field(default=_POLICY.keep_pruned_days, ge=0, le=3650)
    hold_resources: int = Field(default=_POLICY.limits.resources, ge=0)
    hold_checks: int = Field(default=_POLICY.limits.checks, ge=0)
    hold_share: float = Field(default=_POLICY.limits.share, ge=0, le=1)
    max_documents: int = Field(default=_POLICY.max_documents, ge=1)
    git_timeout: Duration = _ADDRESS.timeout
    first_fetch_timeout: Duration = _ADDRESS.first_fetch_timeout

    token: Text | None = None
    token_file: Text | None = None
    token_env: Text | None = None
    username: Text | None = None
    github_app: GitHubAppShape | None = None
    ssh_key_file: Text | None = None
    known_hosts_file: Text | None = None
    ca_file: Text | None = None
    trusted_ssh_keys_file: Text | None = None
    trusted_gpg_keys_file: Text | None = None
    webhook_secret: Text | None = None
    webhook_secret_file: Text | None = None
    webhook_secret_env: Text | None = None


class SinkShape(Shape):
    name: Name
    type: Literal["webhook", "log", "slack", "github", "gitlab", "gitea"]
    url: Text | None = None
    url_file: Text | None = None
    url_env: Text | None = None
    secret: Text | None = None
    secret_file: Text | None = None
    secret_env: Text | None = None
    token: Text | None = None
    token_file: Text | None = None
    token_env: Text | None = None
    ca_file: Text | None = None
    batch_size: int = Field(default=settings.BATCH_SIZE, ge=1, le=10_000)
    source: Name | None = None
    repository: Annotated[str, matching(r"[\w.-]+(/[\w.-]+)+", "must be OWNER/NAME")] | None = None
    api_url: Annotated[str, matching(r"https?://[^\s/]\S*", "must be an http or https URL")] | None = None
    sources: list[Name] | None = Field(default=None, min_length=1)
    teams: list[Name] | None = Field(default=None, min_length=1)
    events: list[Text] | None = Field(default=None, min_length=1)


class DatasourceShape(Shape):
    """Where a connection's data is. With no `env`, it serves the connection in every one."""

    connection: Text
    env: Annotated[str, matching(ENV_NAME, ENV_FORM)] | None = None
    url: Text | None = None
    url_file: Text | None = None
    url_env: Text | None = None
    timeout: Duration = datasources.TIMEOUT_SECONDS
    concurrency: int = Field(default=datasources.CONCURRENCY, ge=1, le=256)
    on_change: bool = False
    unowned: bool = False


class ConfigShape(Shape):
    """The configuration file of `trueup run` and `trueup worker`."""

    database: Text | None = None
    database_file: Text | None = None
    database_env: Text | None = None
    admin_token: Text | None = None
    admin_token_file: Text | None = None
    admin_token_env: Text | None = None
    oidc: OidcShape | None = None
    workload_identities: list[WorkloadShape] = Field(default_factory=list)
    state_dir: Text = ".trueup"
    listen: Annotated[str, AfterValidator(_address)] = settings.LISTEN
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    lease: Duration = Field(default=settings.LEASE_SECONDS, ge=1)
    run_lease: Duration = Field(default=settings.RUN_LEASE_SECONDS, ge=1, le=3600)
    governance: GovernanceShape = Field(default_factory=GovernanceShape)
    sources: list[SourceShape] = Field(default_factory=list)
    teams: list[TeamShape] = Field(default_factory=list)
    sinks: list[SinkShape] = Field(default_factory=list)
    destinations: list[DestinationShape] = Field(default_factory=list)
    datasources: list[DatasourceShape] = Field(default_factory=list)
