"""Each check's results, from runs and from pipelines. A result holds verdicts and counts, never data."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from uuid import UUID

import sqlalchemy as sa
from msgspec import Struct

from trueup.batches import batched
from trueup.suites.results import Status
from trueup.workspace.bulk import insert_rows, select_in
from trueup.workspace.columns import columns_for
from trueup.workspace.database import Db
from trueup.workspace.ids import new_ids
from trueup.workspace.tables import check_results, checks


class Result(Struct):
    check_id: str
    run_id: str
    name: str  # of the check, at the time
    status: Status
    reason: str | None
    metric: float | None
    element_count: int | None
    unexpected_count: int | None
    reported_by: str
    reported_at: str
    check_version: int | None = None
    revision: str | None = None  # the commit that was read when the suite last changed
    seconds: float | None = None  # of the whole run
    detail: str | None = None
    definition: str | None = None  # see `runs.digests`


_result, _other = check_results.c, check_results.alias("other").c
_COLUMNS = columns_for(Result, check_results, run_id=sa.func.coalesce(_result.queued_run_id, _result.run_id))
_AS_THEY_ARE = tuple(field for field in Result.__struct_fields__ if field != "run_id")
_newest = (
    sa.select(sa.func.max(_other.run_id))
    .where(_other.suite_id == checks.c.suite_id, _other.check_id == checks.c.id)
    .correlate(checks)
    .scalar_subquery()
)
_of_check = (_result.suite_id == checks.c.suite_id) & (_result.check_id == checks.c.id)
_IN_ORDER = (
    sa.select(checks.c.suite_id, *_COLUMNS).select_from(checks).order_by(checks.c.position, checks.c.id)
)
_LATEST = _IN_ORDER.join(check_results, _of_check & (_result.run_id == _newest))
_OF_BATCH = _IN_ORDER.join(check_results, _of_check & (_result.run_id == sa.bindparam("batch")))
_LAST_BATCH = (
    sa.select(sa.func.max(_newest)).select_from(checks).where(checks.c.suite_id == sa.bindparam("of"))
)
_its = sa.bindparam("of_suite", type_=sa.Text), sa.bindparam("of_check", type_=sa.Text)
_newest_dropped = (
    sa.select(_other.run_id)
    .where(_other.suite_id == _its[0], _other.check_id == _its[1])
    .order_by(_other.run_id.desc())
    .offset(sa.bindparam("keep", type_=sa.Integer))
    .limit(1)
)
_TRIM = check_results.delete().where(
    _result.suite_id == _its[0],
    _result.check_id == _its[1],
    _result.run_id <= _newest_dropped.scalar_subquery(),
)


def next_batch(db: Db, suite_id: str) -> str:
    """An id above those of the suite's earlier results, even if they came from a clock that is ahead."""
    fresh, last = next(new_ids()), db.scalar(_LAST_BATCH, {"of": suite_id})
    return fresh if last is None or last < fresh else str(UUID(int=UUID(last).int + 1))


def add(db: Db, suite_id: str, batch_id: str, results: Sequence[Result], keep: int) -> None:
    """Each of these checks is left with its newest `keep` results."""
    values = attrgetter(*_AS_THEY_ARE)
    rows = (
        (suite_id, batch_id, None if result.run_id == batch_id else result.run_id, *values(result))
        for result in results
    )
    insert_rows(db, check_results, rows, columns=("suite_id", "run_id", "queued_run_id", *_AS_THEY_ARE))
    if results:
        db.execute(_TRIM, [{"of_suite": suite_id, "of_check": it.check_id, "keep": keep} for it in results])


def outdate_those_without_definition(db: Db, suite_ids: Iterable[str]) -> None:
    """Results from release 0.1.0 do not say what was checked, so any change to a suite outdates them."""
    for chunk in batched(suite_ids):
        theirs = check_results.c.suite_id.in_(chunk) & check_results.c.definition.is_(None)
        db.execute(check_results.update().where(theirs).values(definition=""))


def latest(db: Db, suite_ids: Iterable[str]) -> defaultdict[str, list[Result]]:
    """By suite: of each live check that has one, in the suite's order."""
    found = defaultdict(list)
    for suite_id, *fields in select_in(db, _LATEST, checks.c.suite_id, suite_ids):
        found[suite_id].append(Result(*fields))
    return found


def of_batch(db: Db, suite_id: str, batch_id: str) -> list[Result]:
    """Those that are still kept, of live checks."""
    rows = select_in(db, _OF_BATCH, checks.c.suite_id, [suite_id], batch=batch_id)
    return [Result(*fields) for _, *fields in rows]


def of_check(db: Db, suite_id: str, check_id: str) -> list[Result]:
    """The newest first."""
    query = sa.select(*_COLUMNS).where(_result.suite_id == suite_id, _result.check_id == check_id)
    return [Result(*row) for row in db.execute(query.order_by(_result.run_id.desc()))]
