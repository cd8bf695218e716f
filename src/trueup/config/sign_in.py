"""Whose word the daemon takes for who a caller is."""

from collections.abc import Mapping
from dataclasses import dataclass

from trueup.config.secret import Secret

CALLBACK_PATH = "/sign-in/callback"


@dataclass(frozen=True)
class IssuerSettings:
    url: str
    ca_file: str | None = None
    token: Secret | None = None  # for one that does not show strangers its keys, as Kubernetes


@dataclass(frozen=True)
class OidcSettings:
    issuer: IssuerSettings
    client_id: str
    roles: Mapping[str, frozenset[str]]  # the groups of each
    client_secret: Secret | None = None
    cli_client_id: str | None = None
    audience: str | None = None
    redirect_url: str | None = None
    scopes: tuple[str, ...] | None = None
    groups_claim: str = "groups"
    user_claim: str | None = None

    @property
    def audiences(self) -> frozenset[str]:
        return frozenset(filter(None, (self.client_id, self.cli_client_id, self.audience)))


@dataclass(frozen=True)
class Workload:
    name: str
    issuer: IssuerSettings
    audience: str
    claims: Mapping[str, tuple[str, ...]]  # the values that each may have
    role: str
    groups: frozenset[str] = frozenset()
