"""A browser's sign-in. A row says who signed in; what they may do is worked out at each request."""

import hmac
import secrets

from msgspec import json, structs

from trueup import clock
from trueup.config.settings import Settings
from trueup.config.sign_in import OidcSettings
from trueup.identities.callers import Person, caller_of_person
from trueup.identities.outages import hiding_the_workspace
from trueup.services import tokens
from trueup.services.errors import Forbidden, Unauthenticated
from trueup.services.session import Caller, Session
from trueup.workspace import sign_ins
from trueup.workspace.database import Workspace
from trueup.workspace.sign_ins import SignIn

SECONDS_SIGNED_IN = 12 * 3600


@hiding_the_workspace()
def begin_with_token(workspace: Workspace, settings: Settings, token: str) -> str:
    """The cookie's value. Raises `Unauthenticated` or `Forbidden`."""
    caller = tokens.authenticate(workspace, token, settings.admin_token)
    Session(workspace, caller).refuse_a_runner()
    cookie = secrets.token_urlsafe(32)
    if token == settings.admin_token:
        return _begin(workspace, cookie, "admin", caller.credential, _keyed(cookie, token))
    return _begin(workspace, cookie, "token", caller.credential, tokens.hash_of(token))


@hiding_the_workspace()
def begin_as_person(workspace: Workspace, oidc: OidcSettings, person: Person) -> str:
    """The cookie's value. Raises `Forbidden`."""
    caller_of_person(oidc, person, clock.now())
    cookie, described = secrets.token_urlsafe(32), json.encode(person).decode()
    return _begin(workspace, cookie, "person", person.credential, _keyed(cookie, _terms(oidc)), described)


@hiding_the_workspace()
def authenticate(workspace: Workspace, settings: Settings, cookie: str) -> Caller:
    """Raises `Unauthenticated`."""
    with workspace.reading() as db:
        row = sign_ins.by_hash(db, tokens.hash_of(cookie))
    if row and row.expires_at > clock.now() and (caller := _caller(workspace, settings, cookie, row)):
        return structs.replace(caller, expires_at=min(row.expires_at, caller.expires_at or row.expires_at))
    raise Unauthenticated("unauthenticated", "your sign-in has ended")


@hiding_the_workspace()
def end(workspace: Workspace, cookie: str) -> None:
    with workspace.writing() as db:
        sign_ins.remove(db, tokens.hash_of(cookie))


def _begin(
    workspace: Workspace, cookie: str, kind: str, credential: str, proof: str, person: str | None = None
) -> str:
    expires_at = clock.now(plus_seconds=SECONDS_SIGNED_IN)
    with workspace.writing() as db:
        sign_ins.add(db, SignIn(tokens.hash_of(cookie), kind, credential, proof, person, expires_at))
        sign_ins.sweep(db, credential, clock.now())
    return cookie


def _caller(workspace: Workspace, settings: Settings, cookie: str, row: SignIn) -> Caller | None:
    admin_token, oidc = settings.admin_token, settings.oidc
    if row.kind == "token":
        return tokens.caller_by_hash(workspace, row.proof)
    if row.kind == "admin" and admin_token and row.proof == _keyed(cookie, admin_token):
        return tokens.authenticate(workspace, admin_token, admin_token)
    if row.person and oidc and row.proof == _keyed(cookie, _terms(oidc)):
        try:
            return caller_of_person(oidc, json.decode(row.person, type=Person), row.expires_at)
        except Forbidden:
            return None
    return None


def _terms(oidc: OidcSettings) -> str:
    """A stored name and groups mean what they did only while these stay the same."""
    return json.encode([oidc.issuer.url, oidc.client_id, oidc.groups_claim, oidc.user_claim]).decode()


def _keyed(cookie: str, text: str) -> str:
    """The cookie is never stored, so the database gives no way to try guesses at the admin token."""
    return hmac.new(cookie.encode(errors="replace"), text.encode(errors="replace"), "sha256").hexdigest()
