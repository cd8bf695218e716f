"""What an identity is called, and which role the configuration gives it.

Access goes by a caller's name. So only a verified e-mail address stands as it is. Every other name has a
prefix with a colon, which no token's user can have.
"""

import re
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import quote

from msgspec import Struct

from trueup.config.sign_in import OidcSettings, Workload
from trueup.services.errors import Forbidden
from trueup.services.session import ROLES, Caller, Role

Claims = Mapping[str, Any]

_EMAIL = re.compile(r"\w[\w.+-]{0,63}@[\w.-]{1,63}", re.ASCII)


class Person(Struct, frozen=True):
    """As the provider described them."""

    name: str
    credential: str
    groups: frozenset[str]


def person_of(oidc: OidcSettings, claims: Claims) -> Person:
    """Raises `Forbidden`."""
    listed = _claim(claims, oidc.groups_claim)
    groups = listed if isinstance(listed, list) else [listed]
    return Person(_name(oidc, claims), _credential(claims), frozenset(filter(_is_text, groups)))


def caller_of_person(oidc: OidcSettings, person: Person, expires_at: str) -> Caller:
    """With the highest role that a group gives. Raises `Forbidden` if none does."""
    groups = person.groups | {"*"}
    for role in reversed(ROLES):
        if not groups.isdisjoint(oidc.roles.get(role, ())):
            return Caller(
                person.name, role, groups=person.groups, credential=person.credential, expires_at=expires_at
            )
    hint = "" if person.groups else f"; the provider named no groups in the claim `{oidc.groups_claim}`"
    raise Forbidden("no_role", f"you are {person.name}, who is in no group with a role here{hint}")


def caller_of_workload(workload: Workload, claims: Claims, expires_at: str) -> Caller:
    """Its groups are the configuration's alone: a job can often choose what its JWT says of groups."""
    name, role = f"workload:{workload.name}", cast(Role, workload.role)
    return Caller(name, role, groups=workload.groups, credential=_credential(claims), expires_at=expires_at)


def has_claims(workload: Workload, claims: Claims) -> bool:
    return all(_as_text(_claim(claims, name)) in values for name, values in workload.claims.items())


def _name(oidc: OidcSettings, claims: Claims) -> str:
    email = claims.get("email")
    is_verified = _as_text(claims.get("email_verified")) == "true"
    if not oidc.user_claim and is_verified and isinstance(email, str) and _EMAIL.fullmatch(email):
        return email.lower()
    if not _is_text(value := _claim(claims, oidc.user_claim or "sub")):
        raise Forbidden("no_role", f"the provider did not give the claim `{oidc.user_claim}`")
    return f"oidc:{_printable(value)}"


def _credential(claims: Claims) -> str:
    return f"{claims['iss']}#{_printable(claims['sub'])}"


def _printable(text: str) -> str:
    """Escaped so that different texts give names that also look different."""
    return quote(text, safe="@:/|+=,")


def _claim(claims: Claims, name: str) -> Any:
    """A name that is not there as it stands may lead into a mapping, as `realm_access.roles` does."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.rpartition(".")
    found = _claim(claims, outer) if outer else None
    return found.get(inner) if isinstance(found, dict) else None


def _as_text(value: Any) -> str | None:
    if isinstance(value, int):
        return str(value).lower()
    return value if isinstance(value, str) else None


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)
