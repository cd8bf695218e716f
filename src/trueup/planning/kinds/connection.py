"""The connection kind: which connections a source may use, and which of them its pass must write.

The manifest declares them. Sources share them and never prune them, so a connection has a maker but no owner.
"""

from collections.abc import Mapping, Set

from msgspec import json

from trueup.documents.problems import Problem, Refused
from trueup.planning.manifest import MANIFEST_PATH, Manifest
from trueup.planning.model import Change
from trueup.planning.policy import Policy
from trueup.suites.connections import Connection, built_in

KIND = "connection"
RETIRED = ""  # stands for a maker that was released: any source may change its connections

Makers = Mapping[Connection, str | None]  # each stored connection, and the source that made it
Usable = dict[tuple[str, str], Connection]  # by name and env


def usable(stored: Makers, manifest: Manifest, source: str) -> Usable:
    """The connections that the source may use. Raises `Refused`.

    One that the source made and no longer declares is gone, as it would be in a rebuild.
    """
    others = {each.key: each for each, maker in stored.items() if maker != source}
    found = {each.key: each for each in built_in(manifest.envs)} | others
    for declared in manifest.connections:
        if (other := others.get(declared.key)) is None or stored[other] == RETIRED:
            found[declared.key] = declared
        elif other.type != declared.type:
            message = (
                f"the connection `{declared.name}` ({declared.env}) is already in the workspace "
                f"with the type `{other.type}`; declare that type, or pick another name"
            )
            problem = Problem(
                path=MANIFEST_PATH, location="connections", code="connection_conflict", message=message
            )
            raise Refused(problem)
    return found


def plan(stored: Makers, wanted: Usable, policy: Policy, used: Set[str]) -> list[Change]:
    """`used` are the ids that other changes refer to; a comparison may read from any env."""
    types = {connection.id: connection.type for connection in stored}
    changes = []
    for connection in sorted(wanted.values(), key=lambda connection: connection.key):
        in_scope = policy.connections is None or connection.name in policy.connections
        if connection.id in types:
            if types[connection.id] != connection.type and in_scope:
                changes.append(change_to(connection, policy.env, is_new=False))
        elif not connection.is_built_in and (
            connection.id in used or (in_scope and connection.env == policy.env)
        ):
            changes.append(change_to(connection, policy.env, is_new=True))
    return changes


def name_in(env: str, connection: Connection) -> str:
    """What a plan for `env` calls it."""
    return connection.name if connection.env == env else f"{connection.name} ({connection.env})"


def change_to(connection: Connection, env: str, *, is_new: bool) -> Change:
    return Change(
        KIND,
        f"{connection.env}/{connection.name}",
        name_in(env, connection),
        "create" if is_new else "update",
        () if is_new else ("type",),
        state=json.encode(connection),
        id=connection.id,
        path=MANIFEST_PATH,
    )
