"""Tell a JWT from one of our tokens. No JOSE library is loaded unless an issuer is configured."""

import hmac
import re
from concurrent.futures import Future

from trueup.config.settings import Settings
from trueup.identities.outages import hiding_the_workspace
from trueup.services import tokens
from trueup.services.session import Caller
from trueup.workspace.database import Workspace

_JWT = re.compile(r"[\w-]+\.[\w-]+\.[\w-]*", re.ASCII)


def is_jwt(settings: Settings, secret: str) -> bool:
    if not (settings.oidc or settings.workload_identities) or not _JWT.fullmatch(secret):
        return False
    return not hmac.compare_digest(secret.encode(), (settings.admin_token or "").encode(errors="replace"))


def fetch_for(settings: Settings, jwt: str) -> Future[None] | None:
    from trueup.identities import jwts

    return jwts.fetch_for(settings, jwt)


def authenticate(workspace: Workspace, settings: Settings, secret: str) -> Caller:
    """It never waits for an issuer: see `fetch_for`."""
    if not is_jwt(settings, secret):
        with hiding_the_workspace():
            return tokens.authenticate(workspace, secret, settings.admin_token)
    from trueup.identities import jwts

    return jwts.authenticate(settings, secret)
