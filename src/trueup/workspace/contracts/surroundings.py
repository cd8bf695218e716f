"""What other tables know of one contract."""

from collections.abc import Iterator
from itertools import count

import sqlalchemy as sa

from trueup.contracts.model import Metadata
from trueup.contracts.records import decode_metadata
from trueup.workspace.database import Db
from trueup.workspace.tables import resource_versions, resources

_STATES_AT_ONCE = 20


def team_of(db: Db, id_: str) -> str:
    return db.scalar(sa.select(resources.c.team).where(resources.c.id == id_)) or ""


def recorded_metadata(db: Db, id_: str) -> Iterator[Metadata]:
    """The metadata of each recorded state, oldest first."""
    entry = resource_versions.c
    query = sa.select(entry.state).where(entry.resource_id == id_).order_by(entry.id).limit(_STATES_AT_ONCE)
    for offset in count(0, _STATES_AT_ONCE):
        if not (states := db.scalars(query.offset(offset)).all()):
            return
        yield from (decode_metadata(state)[0] for state in states)
