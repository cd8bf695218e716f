"""What the list of suites is searched, filtered and sorted by: one narrow row for each live suite.

The rows lie in the order of their names, so any page costs about one short scan, with no join and no sort.
They only choose the suites: what is shown of each is read from the tables that they were copied from.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct

from trueup.batches import batched
from trueup.documents.folding import folded
from trueup.suites.health import FAILING, STATES, State, state_of
from trueup.suites.results import STATUSES, Status
from trueup.workspace.bulk import delete_in, insert_rows, select_in
from trueup.workspace.database import Db
from trueup.workspace.runs.tables import run_queue, suite_health, suite_index
from trueup.workspace.tables import connections, resources, suite_shares, suites
from trueup.workspace.word_search import has_every_word

HealthFilter = Literal["error", "fail", "overdue", "warn", "not_run", "pass"]
Order = Literal["name", "health"]
_Condition = sa.ColumnElement[bool]


class Filter(Struct, frozen=True):
    text: str = ""  # each word must be in the name or the path
    source: str = ""
    team: str = ""
    env: str = ""
    health: HealthFilter | None = None


def scheduled_for(suite_id: sa.ColumnElement[str]) -> sa.ScalarSelect[str]:
    """When the suite's schedule is next due."""
    its_turn = run_queue.c.suite_id == suite_id, run_queue.c.reason == "schedule", run_queue.c.run_id == ""
    return sa.select(run_queue.c.due_at).where(*its_turn).scalar_subquery()


_row = suite_index.c
_DUE_AT = scheduled_for(resources.c.id)
_WORST = sa.case(*((suite_health.c[f"{it}_checks"] > 0, it) for it in reversed(STATUSES)), else_="not_run")
_FAILING = sa.func.coalesce(sum(suite_health.c[f"{it}_checks"] for it in FAILING), 0)
_COPIED = ("name", "suite_id", "status", "failing_checks", "due_at", "source", "team", "env", "created_by")
_COLUMNS = (*_COPIED, "words")
_STORED = sa.select(*_row[_COLUMNS])
_ORIGINALS = (
    sa.select(
        *(resources.c.name, resources.c.id, _WORST, _FAILING, _DUE_AT, resources.c.source, resources.c.team),
        *(connections.c.env, resources.c.created_by, resources.c.path),
    )
    .join(suites, suites.c.id == resources.c.id)
    .outerjoin(connections, connections.c.id == suites.c.connection_id)
    .outerjoin(suite_health, suite_health.c.suite_id == resources.c.id)
)
_UPDATE = suite_index.update().where(_row.suite_id == sa.bindparam("of"))


def refresh(db: Db, suite_ids: Iterable[str]) -> None:
    """Copy their rows again, after these suites were written, moved or deleted. They must be locked."""
    for chunk in batched(suite_ids):
        delete_in(db, _row.suite_id, chunk)
        add(db, chunk)


def add(db: Db, suite_ids: Iterable[str]) -> None:
    """Like `refresh`, for suites that have no row yet."""
    for chunk in batched(suite_ids):
        insert_rows(db, suite_index, _rows_for(db, chunk), columns=_COLUMNS)


def outdated(db: Db, suite_ids: Sequence[str]) -> set[str]:
    """The suites among these whose row is missing, wrong or left over."""
    stored = set(map(tuple, select_in(db, _STORED, _row.suite_id, suite_ids)))
    return {suite_id for _name, suite_id, *_ in stored ^ set(_rows_for(db, suite_ids))}


def delete_rows_of_no_suite(db: Db) -> None:
    is_a_suite = sa.exists().where(resources.c.id == _row.suite_id, resources.c.kind == "suite")
    db.execute(suite_index.delete().where(~is_a_suite))


def _rows_for(db: Db, suite_ids: Iterable[str]) -> list[tuple[Any, ...]]:
    originals = select_in(db, _ORIGINALS, resources.c.id, suite_ids)
    return [(name, *rest, folded(f"{name} {path or ''}")) for name, *rest, path in originals]


def set_statuses(db: Db, statuses: Sequence[tuple[str, Status, int]]) -> None:
    """Each is a suite's id, its status, and how many of its checks fail."""
    if statuses:
        db.execute(_UPDATE, [{"of": id_, "status": it, "failing_checks": n} for id_, it, n in statuses])


def set_due(db: Db, suite_id: str, due_at: str | None) -> None:
    db.execute(_UPDATE, {"of": suite_id, "due_at": due_at})


def find(
    db: Db, only: Filter, order: Order, *, user: str | None, late_by: str, offset: int, limit: int
) -> tuple[list[str], int]:
    """The ids of one page, and how many match in all.

    With `user`, a suite that no source owns counts only if they made it or it is shared with them.
    """
    conditions = _conditions(db, only, late_by) + _visible_to(user)
    counting = sa.select(sa.func.count()).select_from(suite_index).where(*conditions)
    by_name = sa.select(_row.suite_id).where(*conditions).order_by(_row.name, _row.suite_id)
    if order == "name":
        ids = list(db.scalars(by_name.offset(offset).limit(limit)))
        is_last_page = len(ids) < limit and (ids or not offset)
        return ids, offset + len(ids) if is_last_page else db.execute(counting).scalar_one()
    # Counting each state, and then reading only those that the page falls in, spares a sort.
    groups = [_is_in(state, late_by) for state in STATES]
    sizes = db.execute(counting.with_only_columns(*(sa.func.count().filter(it) for it in groups))).one()
    ids = []
    for group, size in zip(groups, sizes, strict=True):
        if (wanted := min(limit - len(ids), size - offset)) > 0:
            ids += db.scalars(by_name.where(group).offset(offset).limit(wanted))
        offset = max(0, offset - size)
    return ids, sum(sizes)


def first_by_name(db: Db, only: Filter, *, user: str | None, late_by: str, limit: int) -> list[str]:
    """As `find`, for a caller that has counted already."""
    conditions = _conditions(db, only, late_by) + _visible_to(user)
    query = sa.select(_row.suite_id).where(*conditions).order_by(_row.name, _row.suite_id)
    return list(db.scalars(query.limit(limit)))


def envs(db: Db) -> list[str]:
    return list(db.scalars(sa.select(connections.c.env).distinct().order_by(connections.c.env)))


def _conditions(db: Db, only: Filter, late_by: str) -> list[_Condition]:
    conditions = [_row[name] == value for name in ("source", "team", "env") if (value := getattr(only, name))]
    match only.health:
        case "overdue":  # failing ones too, as the metrics count them
            conditions.append(_row.due_at <= late_by)
        case "fail":  # also where another check errs
            conditions.append(_row.failing_checks > 0)
        case state if state:
            conditions.append(_is_in(state, late_by))
    return conditions + has_every_word(db, _row.words, folded(only.text))


def _is_in(state: State, late_by: str) -> _Condition:
    """`state_of`, as SQL."""
    when_late, on_time = (
        [status for status in STATUSES if state_of(status, is_overdue=is_late) == state]
        for is_late in (True, False)
    )
    if when_late == on_time:
        return _row.status == state
    if when_late:
        return (_row.due_at <= late_by) & sa.or_(*(_row.status == status for status in when_late))
    return (_row.status == state) & (_row.due_at.is_(None) | (_row.due_at > late_by))


def _visible_to(user: str | None) -> list[_Condition]:
    if user is None:
        return []
    shared = sa.select(suite_shares.c.suite_id).where(suite_shares.c.user_name == user)
    return [_row.source.is_not(None) | (_row.created_by == user) | _row.suite_id.in_(shared)]


def count_troubles(db: Db, only: Filter, *, user: str | None, late_by: str) -> dict[str, int]:
    """What `find` would give in all for each of these values of `health`, in one scan."""
    troubles: tuple[HealthFilter, ...] = ("fail", "error", "overdue")
    each_of = [sa.and_(*_conditions(db, Filter(health=each), late_by)) for each in troubles]
    conditions = [sa.or_(*each_of), *_conditions(db, only, late_by), *_visible_to(user)]
    query = sa.select(*(sa.func.count().filter(each) for each in each_of)).select_from(suite_index)
    return dict(zip(troubles, db.execute(query.where(*conditions)).one(), strict=True))
