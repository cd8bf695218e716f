"""Tokens: each names a user, and gives a role until it expires."""

import hashlib
import hmac
import re
import secrets

from msgspec import Struct

from trueup import clock
from trueup.reconcile.job import ACTOR as PASS_ACTOR
from trueup.services.errors import Invalid, NotFound, Unauthenticated
from trueup.services.session import Caller, Role, Session, command
from trueup.workspace import tokens
from trueup.workspace.database import Workspace
from trueup.workspace.tokens import Token
from trueup.workspace.writer import SQL_ACTOR

DAY = 86400
LONGEST_LIFE = 365 * DAY
# The user that the daemon's own admin token acts as. That token is never stored.
FIRST_ADMIN = "admin"

_USER_NAME = re.compile(r"\w[\w.@+-]{0,127}")
_IDENTITY_NAME = re.compile(r"(oidc|workload):[!-~]{1,255}")


class Created(Struct):
    token: str
    record: Token


def authenticate(workspace: Workspace, secret: str, admin_token: str | None) -> Caller:
    """Raises `Unauthenticated`."""
    hash_ = hash_of(secret)
    if admin_token and hmac.compare_digest(hash_, hash_of(admin_token)):
        return Caller(FIRST_ADMIN, "admin", credential="admin-token")
    return caller_by_hash(workspace, hash_)


def caller_by_hash(workspace: Workspace, hash_: str) -> Caller:
    """Raises `Unauthenticated`."""
    with workspace.reading() as db:
        token = tokens.by_hash(db, hash_)
    if token is None or token.revoked_at or token.expires_at <= clock.now():
        raise Unauthenticated("invalid_api_key", "the token is unknown, expired or revoked")
    return Caller(token.user, token.role, credential=token.id, expires_at=token.expires_at)  # type: ignore[arg-type]


def has_expired(caller: Caller) -> bool:
    return caller.expires_at is not None and caller.expires_at <= clock.now()


@command
def create(session: Session, *, user: str, role: Role, seconds: float = 90 * DAY) -> Created:
    """The token itself is returned this once."""
    session.require("admin")
    check_user_name(user)
    if not 0 < seconds <= LONGEST_LIFE:
        raise Invalid("validation_error", "a token lasts for at most 365 days")
    secret = f"trueup_{secrets.token_urlsafe(32)}"
    expires_at = clock.now(plus_seconds=seconds)
    token = Token(secrets.token_hex(6), user, role, session.caller.name, clock.now(), expires_at)
    with session.workspace.writing() as db:
        tokens.add(db, token, hash_of(secret))
        writer = session.writer(db)
        writer.event("token.create", token.id, name=user, role=role, until=expires_at)
        writer.finish()
    return Created(secret, token)


@command
def list_tokens(session: Session) -> list[Token]:
    """An admin sees everybody's, and others their own."""
    with session.workspace.reading() as db:
        return tokens.of_user(db, _only_user(session))


@command
def revoke(session: Session, *, token_id: str) -> Token:
    if session.caller.role == "planner":  # a CI job holds it, and must not be able to end its user's others
        session.require("member")
    with session.workspace.writing() as db:
        token = next((each for each in tokens.of_user(db, _only_user(session)) if each.id == token_id), None)
        if token is None:
            raise NotFound("token_not_found", "no token has that id; `trueup token list` shows the ids")
        if not token.revoked_at:
            writer = session.writer(db)
            token.revoked_at = writer.now
            tokens.revoke(db, token.id, writer.now)
            writer.event("token.revoke", token.id, name=token.user)
            writer.finish()
    return token


def check_caller_name(name: str) -> None:
    """A token's user, or an identity. No token can be made for the latter."""
    if not _IDENTITY_NAME.fullmatch(name):
        check_user_name(name)


def check_user_name(user: str) -> None:
    if not _USER_NAME.fullmatch(user):
        message = "a user's name is up to 128 letters, digits and `_.@+-`, and starts with a letter or digit"
        raise Invalid("validation_error", message)
    if user in (SQL_ACTOR, PASS_ACTOR):
        raise Invalid("validation_error", f"the audit log has its own use for the name `{user}`")


def _only_user(session: Session) -> str | None:
    return None if session.caller.has("admin") else session.caller.name


def hash_of(secret: str) -> str:
    """A token is 256 random bits, so a fast hash with no salt gives nothing away."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
