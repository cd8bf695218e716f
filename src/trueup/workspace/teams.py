"""Each resource's team is stored beside its path, so that lists, counts and access checks need only SQL."""

from collections.abc import Sequence

import sqlalchemy as sa

from trueup.planning.teams import TeamPaths, team_of
from trueup.workspace import suite_index
from trueup.workspace.bulk import update_each
from trueup.workspace.database import Db
from trueup.workspace.tables import resources


def assign_teams(db: Db, source: str, teams: Sequence[TeamPaths]) -> None:
    """For when the configuration has changed. Afterwards the writer keeps them true."""
    stored = sa.select(resources.c.id, resources.c.path, resources.c.team).where(resources.c.source == source)
    rows = db.execute(stored).all()
    moved = [(id_, {"team": team}) for id_, path, was in rows if (team := team_of(teams, path)) != was]
    update_each(db, resources.c.id, moved, generation=resources.c.generation + 1)
    suite_index.refresh(db, (id_ for id_, _ in moved))
