"""How many resources, checks and contract versions a source owns, and each of its teams."""

from collections import Counter
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from trueup.planning.kinds import KINDS
from trueup.workspace.contracts.tables import contract_versions
from trueup.workspace.database import Db
from trueup.workspace.resources import is_owned_by
from trueup.workspace.tables import checks, resources

_C = resources.c


def count_owned(db: Db, source: str, groups: Collection[str]) -> Counter[tuple[str, str]]:
    """By team and kind, for the kinds in those groups."""
    query = sa.select(_C.team, _C.kind, sa.func.count()).where(is_owned_by(source)).group_by(_C.team, _C.kind)
    return Counter({(team, kind): n for team, kind, n in db.execute(query) if KINDS[kind].group in groups})


class Holdings:
    """Counts for a source, or for one team in it. `reassigned`: by id, teams that are not stored yet."""

    def __init__(
        self,
        db: Db,
        source: str,
        groups: Collection[str],
        team: str | None = None,
        reassigned: Mapping[str, str] | None = None,
    ) -> None:
        self._db, self._source, self._team, self._reassigned = db, source, team, reassigned or {}
        self._kinds = [kind for kind, spec in KINDS.items() if spec.group in groups]

    def resources(self, *conditions: sa.ColumnElement[bool]) -> int:
        ours = is_owned_by(self._source), _C.kind.in_(self._kinds), *self._of_team()
        return self._db.execute(sa.select(sa.func.count()).where(*ours, *conditions)).scalar_one()

    def under(self, folder: str) -> int:
        """`folder` ends in a slash, which `0` follows in the order of paths."""
        return self.resources(_C.path > folder, _C.path < f"{folder[:-1]}0")

    def checks(self, up_to: int | None) -> int:
        return self._parts(checks.c.suite_id, up_to)

    def versions(self) -> int:
        return self._parts(contract_versions.c.contract_id, None)

    def _parts(self, owner: sa.Column[str], up_to: int | None) -> int:
        rows = sa.select(owner).join(resources, _C.id == owner).where(_C.source == self._source)
        counted = rows.where(*self._of_team()).limit(up_to).subquery()
        return self._db.execute(sa.select(sa.func.count()).select_from(counted)).scalar_one()

    def _of_team(self) -> list[sa.ColumnElement[bool]]:
        if self._team is None:
            return []
        if not self._reassigned:
            return [_C.team == self._team]
        joined = [id_ for id_, team in self._reassigned.items() if team == self._team]
        return [((_C.team == self._team) & ~_is_among(self._reassigned)) | _is_among(joined)]


def _is_among(ids: Collection[str]) -> sa.ColumnElement[bool]:
    """Written out, since there may be more than a statement takes parameters."""
    return _C.id.in_(sa.bindparam(None, list(ids), expanding=True, literal_execute=True))
