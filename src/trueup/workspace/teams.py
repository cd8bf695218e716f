"""Each resource's team is stored beside its path, so that lists, counts and access checks need only SQL."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import sqlalchemy as sa
from msgspec import Struct, json

from trueup.planning.holds import split_again
from trueup.planning.model import Credit
from trueup.planning.teams import TeamPaths, team_field, team_finder
from trueup.workspace import holds, suite_index
from trueup.workspace.bulk import lock_in, update_each
from trueup.workspace.database import Db
from trueup.workspace.pass_requests import ask_for_pass
from trueup.workspace.sources import SourceRow
from trueup.workspace.tables import resources, sources
from trueup.workspace.writer import Origin, Writer

_BY_SETTINGS = Credit("config")
_GUARDS = sa.select(sources.c.guards).where(sources.c.name == sa.bindparam("source"))


class _Policy(Struct):
    teams: tuple[TeamPaths, ...] = ()


class _WithPolicy(Struct):
    """As much of a source's guards, or of its checkpoint, as tells its teams."""

    policy: _Policy | None = None


_decode = json.Decoder(_WithPolicy).decode


def teams_of_source(row: SourceRow) -> tuple[TeamPaths, ...]:
    """The teams that its daemon has stored, or else those of its last pass."""
    return _teams_in(row.guards or row.checkpoint)


def teams_by_source(db: Db, names: Collection[str]) -> Iterator[tuple[str, tuple[TeamPaths, ...]]]:
    query = sa.select(sources.c.name, sa.func.coalesce(sources.c.guards, sources.c.checkpoint))
    return ((name, _teams_in(stored)) for name, stored in db.execute(query.where(sources.c.name.in_(names))))


def stored_guards(db: Db, source: str) -> str | None:
    guards: str | None = db.scalar(_GUARDS, {"source": source})
    return guards


def reassigned(db: Db, source: str, teams: Sequence[TeamPaths]) -> dict[str, str]:
    """By id, the new team of each resource whose stored team is not the one that `teams` give it."""
    team_at = team_finder(tuple(teams))
    stored = sa.select(resources.c.id, resources.c.path, resources.c.team).where(resources.c.source == source)
    return {id_: team for id_, path, was in db.execute(stored) if (team := team_at(path)) != was}


def assign_resources(writer: Writer, source: str, teams: Sequence[TeamPaths]) -> None:
    """Store each resource's team by these new `teams`. From then on the writer keeps it true."""
    moved = reassigned(writer.db, source, teams)
    lock_in(writer.db, resources.c.id, moved)
    rows = ((id_, {"team": team}) for id_, team in moved.items())
    update_each(writer.db, resources.c.id, rows, generation=resources.c.generation + 1)
    suite_index.refresh(writer.db, moved)
    for team, count in sorted(Counter(moved.values()).items()):
        writer.event("team.assign", "", _BY_SETTINGS, resources=count, **team_field(team))


def assign_teams(db: Db, source: str, teams: Sequence[TeamPaths]) -> None:
    """For a daemon's new configuration, in the transaction that stores its guards, and as its last step.

    It needs no pass, so it holds while git is down too. A pass that is under way starts again.
    """
    writer = Writer(db, Origin("trueup", source))
    assign_resources(writer, source, teams)
    before = holds.load_holds(db, source)
    if (after := split_again(source, before, team_finder(tuple(teams)))) != before:
        holds.replace_holds(db, source, after)
        for hold in (each for each in after if each.shown and each not in before):
            writer.event("hold.create", "", _BY_SETTINGS, **hold.as_event(with_size=True))
        for hold in (each for each in before if (each.shown or each.approved_by) and each not in after):
            writer.event("hold.lapse", "", _BY_SETTINGS, **hold.as_event())
        ask_for_pass(db, source)
    writer.finish()


def _teams_in(stored: str) -> tuple[TeamPaths, ...]:
    return policy.teams if (policy := _decode(stored).policy) else ()
