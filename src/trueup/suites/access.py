"""What a user may do to a suite."""

from collections.abc import Collection
from typing import Literal, get_args

Permission = Literal["view", "edit", "admin", "owner"]
PERMISSIONS: tuple[Permission, ...] = get_args(Permission)


def permission_of(
    user: str,
    role: str,
    *,
    from_source: bool,
    created_by: str | None,
    shared: Permission | None,
    editors: Collection[str],
    has_team: bool = False,
    in_its_team: bool = False,
) -> Permission | None:
    """Once a source has adopted a suite, having created it counts for nothing."""
    granted: list[Permission] = [shared] if shared else []
    if from_source:
        # Any commit can name `editors`, so they give no say over what a team has.
        may_edit = in_its_team if has_team else is_among(user, editors)
        granted.append("edit" if may_edit else "view")
    elif user == created_by:
        granted.append("owner")
    if role == "admin":
        granted.append("admin")
    if granted and role not in ("member", "admin"):
        return "view"
    return max(granted, key=PERMISSIONS.index, default=None)


def is_among(user: str, names: Collection[str], prefix: str = "") -> bool:
    """Signing in puts an address in lower case, however the provider and our own lists spell it."""
    if prefix + user in names:
        return True
    return "@" in user and ":" not in user and any(name.lower() == prefix + user for name in names)


def allows(have: Permission, need: Permission) -> bool:
    return PERMISSIONS.index(have) >= PERMISSIONS.index(need)
