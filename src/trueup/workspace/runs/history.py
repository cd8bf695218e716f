"""Each run, from when it is asked for or taken until it is too old to keep."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa
from msgspec import Struct, json, structs

from trueup.workspace.bulk import select_in
from trueup.workspace.database import Db
from trueup.workspace.runs.tables import run_queue, run_totals, runs

Ending = Literal["succeeded", "failed", "cancelled"]
ENDINGS: tuple[Ending, ...] = get_args(Ending)
Trigger = Literal["schedule", "change", "request", "command"]

NOTHING_JUDGED = "no check was judged"
RUNS_KEPT = 100  # of each suite
BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)  # seconds
_BEYOND = 2**31 - 1

_OPEN = sa.select(runs).where(runs.c.finished_at.is_(None))
_COUNT = sa.text(
    "INSERT INTO run_totals (status, bucket, number, seconds) VALUES (:status, :bucket, :number, :seconds) "
    "ON CONFLICT (status, bucket) DO UPDATE "
    "SET number = run_totals.number + :number, seconds = run_totals.seconds + :seconds"
)


class StoredRun(Struct):
    """Each field is a column of `runs`."""

    id: str
    suite_id: str
    status: Literal["queued", "running", Ending]
    trigger: Trigger
    triggered_by: str | None
    created_at: str
    started_at: str | None = None
    finished_at: str | None = None
    lapses: int = 0
    claimed: str | None = None
    batch_id: str | None = None
    counts: dict[str, int] = {}
    failure_reason: str | None = None


class Total(NamedTuple):
    status: str
    within: float  # seconds
    number: int
    seconds: float


def find(db: Db, run_id: str) -> StoredRun | None:
    row = db.execute(sa.select(runs).where(runs.c.id == run_id)).first()
    return _run(row) if row else None


def of_suite(db: Db, suite_id: str) -> list[StoredRun]:
    """The newest first."""
    query = sa.select(runs).where(runs.c.suite_id == suite_id)
    return [_run(row) for row in db.execute(query.order_by(runs.c.created_at.desc(), runs.c.id.desc()))]


def requested_after(db: Db, suite_id: str, time: str) -> StoredRun | None:
    asked = (run for run in of_suite(db, suite_id) if run.trigger == "request" and run.created_at > time)
    return next((run for run in asked if run.status != "cancelled"), None)


def open_runs(db: Db, suite_ids: Iterable[str]) -> list[StoredRun]:
    return [_run(row) for row in select_in(db, _OPEN, runs.c.suite_id, suite_ids)]


def cancelled_among(db: Db, run_ids: Iterable[str]) -> set[str]:
    query = sa.select(runs.c.id).where(runs.c.id.in_(list(run_ids)), runs.c.status == "cancelled")
    return set(db.scalars(query))


def add(db: Db, run: StoredRun) -> None:
    """Add the run, and delete the suite's oldest beyond `RUNS_KEPT`."""
    db.execute(runs.insert(), _values(run))
    its = sa.select(runs.c.id).where(runs.c.suite_id == run.suite_id).order_by(runs.c.created_at.desc())
    in_queue = sa.select(run_queue.c.run_id).where(run_queue.c.suite_id == run.suite_id)
    if old := list(db.scalars(its.offset(RUNS_KEPT))):
        db.execute(runs.delete().where(runs.c.id.in_(old), runs.c.id.not_in(in_queue)))


def save(db: Db, run: StoredRun) -> None:
    db.execute(runs.update().where(runs.c.id == sa.bindparam("run_id")), _values(run) | {"run_id": run.id})


def count(db: Db, status: Ending, seconds: float, number: int = 1) -> None:
    """Every run locks one of a few rows here, so call this just before the events are appended."""
    bucket = next((round(bound * 1000) for bound in BUCKETS if seconds <= bound), _BEYOND)
    db.execute(_COUNT, {"status": status, "bucket": bucket, "number": number, "seconds": seconds})


def totals(db: Db) -> list[Total]:
    return [
        Total(row.status, row.bucket / 1000, row.number, row.seconds)
        for row in db.execute(sa.select(run_totals))
    ]


def _values(run: StoredRun) -> dict[str, object]:
    return structs.asdict(run) | {"counts": json.encode(run.counts).decode()}


def _run(row: sa.Row[*tuple[object, ...]]) -> StoredRun:
    return StoredRun(**row._asdict() | {"counts": json.decode(row.counts)})
