"""What a daemon stores of its configuration, for commands and other replicas to go by."""

from collections.abc import Sequence

from msgspec import json, structs

from trueup.config.guards import decode_guards, encode_guards
from trueup.config.settings import SourceSettings
from trueup.planning.model import Credit
from trueup.planning.teams import TeamPaths
from trueup.reconcile.job import ACTOR
from trueup.reconcile.pass_state import WrongEnv
from trueup.workspace import sources
from trueup.workspace.database import Db
from trueup.workspace.sources import SourceRow
from trueup.workspace.teams import assign_teams, stored_guards
from trueup.workspace.writer import Origin, Writer


def enrol_source(db: Db, source: SourceSettings, location: str) -> bool:
    """Store the source and its guards, so that it can be seen and suspended before its first pass ends.

    Returns whether its guards have changed. Raises `WrongEnv`.
    """
    name, env = source.name, source.policy.env
    if (row := sources.find_source(db, name)) is None:
        sources.add_source(db, SourceRow(name, env, location))
    elif row.generation and row.env != env:
        raise WrongEnv(
            f"the source `{name}` feeds env `{row.env}`, and that never changes; "
            f"pick another --name (`name`, in a configuration file) for env `{env}`"
        )
    elif not row.generation:
        sources.locate_unread(db, name, env, location)
    guards = encode_guards(source)
    if is_changed := not row or row.guards != guards:
        sources.update_source(db, name, guards=guards)
    return is_changed


def give_teams(db: Db, name: str, teams: tuple[TeamPaths, ...]) -> None:
    """Set the teams of a source that has left the configuration. Its other guards stay as they were."""
    if (stored := stored_guards(db, name)) and (guards := decode_guards(stored)).policy.teams != teams:
        guards.policy = structs.replace(guards.policy, teams=teams)
        sources.update_source(db, name, guards=json.encode(guards).decode())
        assign_teams(db, name, teams)


def record_reload(db: Db, changes: Sequence[str]) -> None:
    writer = Writer(db, Origin(ACTOR))
    writer.event("config.reload", credit=Credit("config"), fields=changes)
    writer.finish()
