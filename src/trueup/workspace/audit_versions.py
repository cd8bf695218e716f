"""The stored versions that audit events stand for. An event holds no value, so values come from these.

A version is stamped when its transaction begins to write, under the resource's lock, and its event when that
ends. So an event's version is among the last ones that were stamped no later than itself.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from trueup.suites.model import Check
from trueup.workspace.bulk import select_in
from trueup.workspace.column_types import PROVENANCE
from trueup.workspace.database import Db
from trueup.workspace.suites import check_columns
from trueup.workspace.tables import check_versions, resource_versions

_check, _state = check_versions.c, resource_versions.c
_CHECKS = sa.select(_check.suite_id, *_check[PROVENANCE], *check_columns(check_versions, _check.version_no))
_STATE_IDS = sa.select(_state.resource_id, *_state[PROVENANCE], _state.id).order_by(_state.id)
_STATES = sa.select(_state.id, _state.state)


class Told(NamedTuple):
    """A change, as its event tells it."""

    resource_id: str
    check: str | None
    provenance: tuple[str, ...]  # action, actor, cause and revision
    time: str


class CheckStep(NamedTuple):
    before: Check | None
    after: Check
    is_live: bool  # the check has not been deleted since


class _Version(NamedTuple):
    provenance: tuple[str, ...]
    time: str
    value: Any


def check_steps(db: Db, told: Collection[Told]) -> dict[Told, CheckStep]:
    """Each check before and after. One is left out if it is erased, or is not the only one of its name."""
    if not told:
        return {}
    in_suites = _check.suite_id.in_({each.resource_id for each in told})
    ever_so_named = sa.select(_check.id).where(in_suites, _check.name.in_({each.check for each in told}))
    query = _CHECKS.where(in_suites, _check.id.in_(ever_so_named.correlate(None))).order_by(_check.version_no)
    histories: dict[str, dict[str, list[_Version]]] = defaultdict(lambda: defaultdict(list))
    for suite_id, action, actor, cause, revision, time, *fields in db.execute(query).all():
        check = Check(*fields)
        histories[suite_id][check.id].append(_Version((action, actor, cause, revision), time, check))
    steps = {}
    for each in told:
        named = (
            it for it in histories[each.resource_id].values() if any(v.value.name == each.check for v in it)
        )
        found = [
            CheckStep(history[at - 1].value if at else None, check, history[-1].provenance[0] != "delete")
            for history in named
            for at in _places(history, each)
            if (check := history[at].value).name == each.check
        ]
        if len(found) == 1:
            steps[each] = found[0]
    return steps


def state_steps(db: Db, told: Collection[Told]) -> dict[Told, tuple[str, str]]:
    """Each resource's state before and after, in its kind's own JSON. Erased ones are left out."""
    histories: dict[str, list[_Version]] = defaultdict(list)
    rows = select_in(db, _STATE_IDS, _state.resource_id, {each.resource_id for each in told})
    for resource_id, *provenance, time, id_ in rows:
        histories[resource_id].append(_Version(tuple(provenance), time, id_))
    pairs = {
        each: (histories[each.resource_id][at - 1].value, histories[each.resource_id][at].value)
        for each in told
        for at in _places(histories[each.resource_id], each)
        if at
    }
    states = dict(select_in(db, _STATES, _state.id, {id_ for pair in pairs.values() for id_ in pair}))
    return {each: (states[before], states[after]) for each, (before, after) in pairs.items()}


def _places(history: Sequence[_Version], told: Told) -> list[int]:
    """Where the event's version is. Time alone does not tell: one pass can record an edit and heal it."""
    last = max((version.time for version in history if version.time <= told.time), default=None)
    return [at for at, it in enumerate(history) if (it.time, it.provenance) == (last, told.provenance)]
