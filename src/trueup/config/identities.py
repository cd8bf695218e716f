"""`oidc:` and `workload_identities:` in the configuration file, and the settings that they load to."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from trueup.config.fields import Name, Text
from trueup.config.parts import Part
from trueup.config.secret import Secret
from trueup.config.sign_in import CALLBACK_PATH, IssuerSettings, OidcSettings, Workload
from trueup.documents.reading import Document
from trueup.documents.shapes import Shape, matching
from trueup.errors import CannotRun
from trueup.outbound import header_secret, is_private_channel, public_url
from trueup.outbound.tls import trusting

# Every JWT has these, whoever asked for it.
_COMMON_CLAIMS = {"iss", "aud", "exp", "iat", "nbf", "jti"}
# These sign for anybody with an account, who also chooses the names of branches and environments.
_CLAIMS_OF_OWNERSHIP = {
    "https://token.actions.githubusercontent.com": (
        *("repository", "repository_id", "repository_owner", "repository_owner_id"),
        *("enterprise", "enterprise_id", "workflow_ref", "sub"),
    ),
    "https://gitlab.com": ("project_path", "project_id", "namespace_path", "namespace_id", "sub"),
}


def _plain_url(url: str) -> str:
    """Kept as it is written, because a provider compares it letter by letter."""
    try:
        public_url(url)
    except CannotRun as error:
        raise ValueError(str(error)) from None
    return url.strip()


def _private(url: str) -> str:
    if not is_private_channel(url):
        raise ValueError("must be https, or on loopback: anybody on the way could swap its keys")
    return url


_Issuer = Annotated[str, AfterValidator(_plain_url), AfterValidator(_private)]
_Callback = Annotated[
    str,
    AfterValidator(_plain_url),
    matching(f"https?://[^/]+{CALLBACK_PATH}", f"must be the dashboard's address and then {CALLBACK_PATH}"),
]
_Exact = Annotated[Text, matching(r"[^*]*", "is compared exactly, and is no pattern; list the values")]


class RolesShape(Shape):
    """The groups that have each role. `*` is everybody who can sign in at the provider."""

    admin: list[Text] = Field(default_factory=list)
    member: list[Text] = Field(default_factory=list)
    planner: list[Text] = Field(default_factory=list)
    viewer: list[Text] = Field(default_factory=list)


class OidcShape(Shape):
    """The OpenID Connect provider that people sign in with."""

    issuer: _Issuer
    ca_file: Text | None = None
    client_id: Text
    client_secret: Text | None = None
    client_secret_file: Text | None = None
    client_secret_env: Text | None = None
    cli_client_id: Text | None = None
    audience: Text | None = None
    redirect_url: _Callback | None = None
    scopes: list[Annotated[str, matching(r"[!-~]+", "must be one word")]] | None = None
    groups_claim: Text = "groups"
    user_claim: Text | None = None
    roles: RolesShape


class WorkloadShape(Shape):
    """CI jobs or pods whose JWTs have all these claims."""

    name: Name | None = None
    issuer: _Issuer
    ca_file: Text | None = None
    issuer_token_file: Text | None = None
    audience: Text
    claims: dict[str, _Exact | Annotated[list[_Exact], Field(min_length=1)]]
    role: Literal["runner", "viewer", "planner", "member", "admin"]
    groups: list[Text] = Field(default_factory=list)


def oidc_from(part: Part[OidcShape]) -> OidcSettings:
    oidc = part.shape
    roles = {role: frozenset(groups) for role, groups in oidc.roles if groups}
    if not roles:
        part.refuse("roles", "`roles` lists no group, so nobody could sign in")
    return OidcSettings(
        IssuerSettings(oidc.issuer, _ca_file(part)),
        oidc.client_id,
        roles,
        client_secret=part.secret("client_secret"),
        cli_client_id=oidc.cli_client_id,
        audience=oidc.audience,
        redirect_url=oidc.redirect_url,
        scopes=None if oidc.scopes is None else tuple(oidc.scopes),
        groups_claim=oidc.groups_claim,
        user_claim=oidc.user_claim,
    )


def workloads_from(
    document: Document, shapes: list[WorkloadShape], oidc: OidcSettings | None
) -> tuple[Workload, ...]:
    workloads: dict[str, Workload] = {}
    for index, shape in enumerate(shapes):
        part = Part(shape, document, ("workload_identities", index))
        workload = _workload(part)
        if workloads.setdefault(workload.name, workload) is not workload:
            message = f"two workload identities are called `{workload.name}`; give each its own `name`"
            part.refuse("name", message)
        if oidc and workload.issuer.url == oidc.issuer.url and workload.audience in oidc.audiences:
            message = "`oidc` takes this audience too, so a job without the claims would count as a person"
            part.refuse("audience", message)
    return tuple(workloads.values())


def _workload(part: Part[WorkloadShape]) -> Workload:
    shape = part.shape
    claims = {name: (it,) if isinstance(it, str) else tuple(it) for name, it in shape.claims.items()}
    if not claims.keys() - _COMMON_CLAIMS:
        message = "`claims` must say whose jobs these are, as `sub` does, or all of the issuer's would get in"
        part.refuse("claims", message)
    telling = _CLAIMS_OF_OWNERSHIP.get(shape.issuer.rstrip("/"))
    if telling and claims.keys().isdisjoint(telling):
        part.refuse("claims", f"anybody's job can have these claims; add one of: {', '.join(telling)}")
    token = Secret(file=shape.issuer_token_file) if shape.issuer_token_file else None
    if token:
        part.check_files("issuer_token_file", lambda: header_secret(token.read()))
    name = shape.name or ",".join(value for values in claims.values() for value in values)
    issuer = IssuerSettings(shape.issuer, _ca_file(part), token)
    return Workload(name, issuer, shape.audience, claims, shape.role, frozenset(shape.groups))


def _ca_file(part: Part[Any]) -> str | None:
    if ca_file := part.file("ca_file"):
        part.check_files("ca_file", lambda: trusting(ca_file))
    return ca_file
