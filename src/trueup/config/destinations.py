"""One entry of `destinations:` in the configuration file, and the settings that it loads to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from trueup.config.fields import Duration, Name, Text
from trueup.config.parts import Part
from trueup.config.secret import Secret
from trueup.documents.problems import did_you_mean
from trueup.documents.shapes import Shape, matching
from trueup.errors import CannotRun
from trueup.outbound import header_secret, public_url
from trueup.outbound.tls import trusting
from trueup.planning.policy import Limits

INTERVAL_SECONDS = 300
TIMEOUT_SECONDS = 30
# Calls a second. Confluent Cloud allows all its clients 25 writes together, and DataQ allows a token 5 calls.
RATES = {"confluent": 10.0, "apicurio": 20.0, "dataq": 2.5}

_LIMITS = Limits()
_HeaderValue = Annotated[str, matching(r"[\w.-]+", "must be an id of letters, digits and dashes")]
# A key on the left makes no sense without the one on the right.
_NEEDS = {
    "username": "token",
    "oauth_url": "client_id",
    "client_id": "client_secret",
    "client_secret": "oauth_url",
    "oauth_scope": "oauth_url",
    "key_file": "cert_file",
}
_ONLY_FOR = {
    "min_stage": ("confluent", "apicurio"),
    "cluster_id": ("confluent",),
    "identity_pool_id": ("confluent",),
}


class ServerShape(Shape):
    """A live system, and how to sign in to it."""

    type: Literal["confluent", "apicurio", "dataq"]
    url: Text
    rate: float | None = Field(default=None, gt=0)
    timeout: Duration = TIMEOUT_SECONDS

    username: Text | None = None
    token: Text | None = None
    token_file: Text | None = None
    token_env: Text | None = None
    oauth_url: Text | None = None
    oauth_scope: Text | None = None
    client_id: Text | None = None
    client_secret: Text | None = None
    client_secret_file: Text | None = None
    client_secret_env: Text | None = None
    cluster_id: _HeaderValue | None = None
    identity_pool_id: _HeaderValue | None = None
    cert_file: Text | None = None
    key_file: Text | None = None
    ca_file: Text | None = None


class DestinationShape(ServerShape):
    name: Name
    sources: list[Name] = Field(min_length=1)
    min_stage: Literal["DEV", "STAGE", "PROD"] | None = None
    mode: Literal["auto", "observe"] = "auto"
    prune: bool = False
    interval: Duration = INTERVAL_SECONDS
    hold_resources: int = Field(default=_LIMITS.resources, ge=0)
    hold_checks: int = Field(default=_LIMITS.checks, ge=0)
    hold_share: float = Field(default=_LIMITS.share, ge=0, le=1)


@dataclass(frozen=True)
class OAuth:
    """The client credentials grant."""

    url: str
    client_id: str
    client_secret: Secret
    scope: str | None = None


@dataclass(frozen=True)
class Server:
    """With a `username`, the token is a password for Basic authentication; without, it is a bearer token."""

    type: str
    url: str  # holds no secret
    rate: float | None = None  # None: the type's own
    timeout: float = TIMEOUT_SECONDS
    username: str | None = None
    token: Secret | None = None
    oauth: OAuth | None = None
    headers: dict[str, str] = field(default_factory=dict)
    cert_file: str | None = None
    key_file: str | None = None
    ca_file: str | None = None


@dataclass(frozen=True)
class DestinationSettings:
    name: str
    server: Server
    sources: tuple[str, ...]
    min_stage: str | None = None
    mode: Literal["auto", "observe"] = "auto"
    prune: bool = False
    interval: float = INTERVAL_SECONDS
    limits: Limits = _LIMITS

    @property
    def lease(self) -> str:
        return f"destination {self.name}"


def destination_from(part: Part[DestinationShape], sources: Sequence[str]) -> DestinationSettings:
    """With no `sources` in the file, any name will do: `trueup sync` may be what feeds them."""
    it = part.shape
    for source in it.sources:
        if sources and source not in sources:
            part.refuse("sources", f"there is no source `{source}`{did_you_mean(source, sources)}")
    limits = Limits(it.hold_resources, it.hold_checks, it.hold_share)
    return DestinationSettings(
        it.name, server_from(part), tuple(it.sources), it.min_stage, it.mode, it.prune, it.interval, limits
    )


def server_from(part: Part[ServerShape] | Part[DestinationShape]) -> Server:
    it = part.shape
    token, client_secret = part.secret("token", header_secret), part.secret("client_secret")
    given = {**dict(it), "token": token, "client_secret": client_secret}
    for key, needed in _NEEDS.items():
        if given[key] and not given[needed]:
            part.refuse(key, f"`{key}` needs `{needed}`")
    for key, types in _ONLY_FOR.items():
        if given.get(key) and it.type not in types:
            part.refuse(key, f"a {it.type} destination takes no `{key}`")
    if token and it.oauth_url:
        part.refuse("oauth_url", "give `token` or `oauth_url`, not both")

    def url(key: str) -> str:
        try:
            return public_url(given[key])
        except CannotRun as error:
            part.refuse(key, f"`{key}` {error}")
            return ""

    files = {key: part.file(key) for key in ("cert_file", "key_file", "ca_file")}
    if it.ca_file:
        part.check_files("ca_file", lambda: trusting(files["ca_file"]))
    if it.cert_file:
        part.check_files("cert_file", lambda: trusting(**files))
    oauth = None
    if it.client_id and client_secret and it.oauth_url:
        oauth = OAuth(url("oauth_url"), it.client_id, client_secret, it.oauth_scope)
    cloud = {"target-sr-cluster": it.cluster_id, "Confluent-Identity-Pool-Id": it.identity_pool_id}
    headers = {name: value for name, value in cloud.items() if value}
    base = url("url").rstrip("/")
    return Server(it.type, base, it.rate, it.timeout, it.username, token, oauth, headers, **files)
