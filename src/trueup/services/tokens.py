"""Tokens: each names a user, and gives a role until it expires."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterator
from typing import Any, cast

from msgspec import Struct

from trueup import clock
from trueup.documents.problems import did_you_mean
from trueup.planning.policy import SOURCE_NAME
from trueup.reconcile.job import ACTOR as PASS_ACTOR
from trueup.services.access import has_files_in
from trueup.services.errors import Invalid, NotFound, Unauthenticated
from trueup.services.session import Caller, Role, Session, command
from trueup.workspace import sources, tokens
from trueup.workspace.database import Db, Workspace
from trueup.workspace.teams import teams_of_source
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
    notes: list[str] = []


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
    return caller_of(token)


def caller_of(token: Token) -> Caller:
    """The one way from a stored token to a caller, so that no other can forget how it is narrowed."""
    return Caller(
        token.user,
        cast(Role, token.role),
        credential=token.id,
        expires_at=token.expires_at,
        by_stored_token=True,
        team=token.team,
        source=token.source,
    )


def has_expired(caller: Caller) -> bool:
    return caller.expires_at is not None and caller.expires_at <= clock.now()


@command
def create(
    session: Session,
    *,
    user: str,
    role: Role,
    seconds: float = 90 * DAY,
    team: str | None = None,
    source: str | None = None,
) -> Created:
    """The token itself is returned this once."""
    session.require("narrowed admin")
    if not session.access.reaches(source, team):
        raise session.out_of_reach("the new token would be wider than this one")
    check_user_name(user)
    if not 0 < seconds <= LONGEST_LIFE:
        raise Invalid("validation_error", "a token lasts for at most 365 days")
    notes = list(_check_narrowing(session, team, source))
    secret = f"trueup_{secrets.token_urlsafe(32)}"
    expires_at = clock.now(plus_seconds=seconds)
    if (latest := _latest_expiry(session.caller, user, role)) and latest < expires_at:
        expires_at = latest
        notes.append("it expires sooner than was asked, together with the token or sign-in that made it")
    made = session.caller.name, clock.now(), expires_at
    token = Token(secrets.token_hex(6), user, role, *made, team=team, source=source)
    with session.workspace.writing() as db:
        tokens.add(db, token, hash_of(secret))
        writer = session.writer(db)
        only = ("only_team", team), ("only_source", source)
        narrowing: dict[str, Any] = {key: name for key, name in only if name}
        writer.event("token.create", token.id, name=user, role=role, until=expires_at, **narrowing)
        writer.finish()
    return Created(secret, token, notes)


@command
def list_tokens(session: Session, *, team: str | None = None) -> list[Token]:
    """An admin sees everybody's, and others their own."""
    with session.workspace.reading() as db:
        return [each for each in _visible(session, db) if team in (None, each.team or "")]


@command
def revoke(session: Session, *, token_id: str) -> Token:
    if session.caller.role == "planner":  # a CI job holds it, and must not be able to end its user's others
        session.require("member")
    with session.workspace.writing() as db:
        token = next((each for each in _visible(session, db) if each.id == token_id), None)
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
    """Accept a token's user, or an identity such as `oidc:NAME`, for which no token can be made."""
    if not _IDENTITY_NAME.fullmatch(name):
        check_user_name(name)


def check_user_name(user: str) -> None:
    if not _USER_NAME.fullmatch(user):
        message = "a user's name is up to 128 letters, digits and `_.@+-`, and starts with a letter or digit"
        raise Invalid("validation_error", message)
    if user in (SQL_ACTOR, PASS_ACTOR):
        raise Invalid("validation_error", f"the audit log has its own use for the name `{user}`")


def _visible(session: Session, db: Db) -> list[Token]:
    """A narrowed token neither sees nor ends a wider one, even of its own user."""
    stored = tokens.of_user(db, None if session.caller.role == "admin" else session.caller.name)
    return [each for each in stored if session.access.reaches(each.source, each.team)]


def _latest_expiry(caller: Caller, user: str, role: Role) -> str | None:
    """When a new token must expire, so that no narrowed or signed-in admin can prolong their access."""
    prolongs_a_sign_in = not caller.by_stored_token and (role == "admin" or user == caller.name)
    return caller.expires_at if caller.is_narrowed or prolongs_a_sign_in else None


def _check_narrowing(session: Session, team: str | None, source: str | None) -> Iterator[str]:
    """Without a daemon an unknown name is only noted, since tokens are often made before its first start."""
    if team is None and source is None:
        return
    with session.workspace.reading() as db:
        rows = sources.all_sources(db)
    stored_teams = {each.team for row in rows for each in teams_of_source(row)}
    teams = {each.name for each in session.teams} if session.has_daemon else stored_teams
    for kind, name, known in (("team", team, teams), ("source", source, {row.name for row in rows})):
        if name is None or name in known:
            continue
        if not re.fullmatch(SOURCE_NAME, name):
            raise Invalid("validation_error", f"a {kind}'s name is 1 to 63 letters, digits and `._-`")
        hint = did_you_mean(name, sorted(known))
        if not session.has_daemon:
            yield f"the workspace knows no {kind} `{name}` yet{hint}"
        elif kind == "team" or not _is_configured(session, name):
            raise NotFound(f"{kind}_not_found", f"there is no {kind} `{name}`{hint}")
    if source and any(each.name == team and not has_files_in(each, source) for each in session.teams):
        raise Invalid("validation_error", f"the team `{team}` has nothing in the source `{source}`")


def _is_configured(session: Session, source: str) -> bool:
    with session.daemons_job(source) as job:
        return job is not None


def hash_of(secret: str) -> str:
    """A token is 256 random bits, so a fast hash with no salt gives nothing away."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
