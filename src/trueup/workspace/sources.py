"""What the workspace keeps about each source: its state, past passes and suspensions."""

from typing import Any

import sqlalchemy as sa
from msgspec import Struct, structs

from trueup import clock
from trueup.workspace.bulk import delete_in, insert_rows
from trueup.workspace.columns import columns_for
from trueup.workspace.database import Db, Stale
from trueup.workspace.tables import (
    deferrals,
    deletions,
    files,
    holds,
    manifests,
    needs,
    passes,
    sources,
    suspensions,
)

PASSES_KEPT = 1000

_ADD = sa.text(
    "INSERT INTO sources (name, env, location) VALUES (:name, :env, :location) ON CONFLICT (name) DO NOTHING"
)


class SourceRow(Struct):
    name: str
    env: str
    location: str
    generation: int = 0  # moves whenever `checkpoint` does; 0 until a pass has finished
    pinned_revision: str | None = None  # by a rollback
    pinned_by: str | None = None
    rollback_pending: bool = False  # no pass has applied it yet
    guards: str | None = None  # JSON: what the source's daemon holds every pass to
    last_attempt_at: str | None = None
    last_success_at: str | None = None
    error: str | None = None
    checkpoint: str = "{}"  # JSON, in the reconciler's shape
    is_unconfigured: bool = False  # a daemon has had it, and none that is running has it now


class PassRow(Struct):
    source: str
    result: str
    at: str
    seconds: float
    repeats: int
    error: str | None
    commit: str | None  # JSON
    report: str  # JSON


class Suspension(Struct, frozen=True):
    kind: str  # "source" or "suite"
    subject: str  # its name or id
    reason: str
    actor: str
    until: str | None = None


_OUTLINES = sa.select(
    sa.select(sa.func.max(passes.c.id)).where(passes.c.source == sources.c.name).scalar_subquery(),
    *(sources.c[field] for field in SourceRow.__struct_fields__ if field != "checkpoint"),
).order_by(sources.c.name)


def find_source(db: Db, name: str) -> SourceRow | None:
    row = db.execute(sa.select(sources).where(sources.c.name == name)).first()
    return SourceRow(**row._asdict()) if row else None


def all_sources(db: Db) -> list[SourceRow]:
    return [SourceRow(**row._asdict()) for row in db.execute(sa.select(sources).order_by(sources.c.name))]


def source_names(db: Db) -> list[str]:
    return list(db.scalars(sa.select(sources.c.name).order_by(sources.c.name)))


def of_daemons(db: Db) -> dict[str, bool]:
    """The sources that a daemon has had, each with whether it is marked as unconfigured."""
    query = sa.select(sources.c.name, sources.c.is_unconfigured).where(sources.c.guards.is_not(None))
    return {row.name: row.is_unconfigured for row in db.execute(query)}


def has_guards(db: Db, name: str) -> bool:
    return db.scalar(sa.select(sources.c.guards).where(sources.c.name == name)) is not None


def add_source(db: Db, row: SourceRow) -> None:
    """One that another replica has just added stays as it is."""
    db.execute(_ADD, {"name": row.name, "env": row.env, "location": row.location})


def locate_unread(db: Db, name: str, env: str, location: str) -> None:
    """Until a pass has finished, a source may still change its env."""
    unread = sources.update().where(sources.c.name == name, sources.c.generation == 0)
    db.execute(unread.values(env=env, location=location))


def outlines(db: Db) -> list[tuple[SourceRow, int | None]]:
    """Each source without its checkpoint, and the id of the newest pass in its history."""
    return [(SourceRow(*fields), newest) for newest, *fields in db.execute(_OUTLINES)]


def claim_source(db: Db, seen: SourceRow) -> None:
    """Lock the source's row. Raises `Stale` if another pass, or a person, has moved it on since `seen`."""
    query = sa.select(sources.c.generation).where(sources.c.name == seen.name).with_for_update()
    generation = db.scalar(query)
    if (generation or 0) != seen.generation:
        raise Stale(f"another pass of the source `{seen.name}` finished first")
    if generation is None:
        db.execute(sources.insert().values(structs.asdict(seen)))


def update_source(db: Db, name: str, **values: Any) -> None:
    db.execute(sources.update().where(sources.c.name == name).values(**values))


def record_success(db: Db, name: str, location: str, now: str) -> bool:
    """Returns whether the last pass had failed."""
    ours = sources.update().where(sources.c.name == name)
    done = ours.values(location=location, last_attempt_at=now, last_success_at=now, error=None)
    if db.execute(done.where(sources.c.error.is_(None))).rowcount:  # the usual case takes one statement
        return False
    return bool(db.execute(done).rowcount)


def interrupt_passes(db: Db, name: str, **values: Any) -> None:
    """Update the source so that a pass which has already planned plans again."""
    update_source(db, name, generation=sources.c.generation + 1, **values)


def forget_source(db: Db, name: str) -> None:
    for table in (files, needs, manifests, holds, deletions, deferrals):
        delete_in(db, table.c.source, [name])
    delete_in(db, sources.c.name, [name])
    lift_suspension(db, "source", name)


def record_pass(db: Db, row: PassRow, *, is_repeat: bool = False) -> None:
    """The same failure again only adds to the count of the last one."""
    ours = passes.c.source == row.source
    newest = sa.select(passes.c.id, passes.c.error).where(ours).order_by(passes.c.id.desc())
    last = db.execute(newest.limit(1)).first()
    if is_repeat and last and last.error == row.error:
        db.execute(
            passes.update().where(passes.c.id == last.id).values(at=row.at, repeats=passes.c.repeats + 1)
        )
        return
    insert_rows(db, passes, [structs.astuple(row)], columns=row.__struct_fields__)
    oldest_kept = newest.with_only_columns(passes.c.id).offset(PASSES_KEPT - 1).limit(1).scalar_subquery()
    db.execute(passes.delete().where(ours, passes.c.id < oldest_kept))


def past_passes(
    db: Db, source: str | None, limit: int, before: int | None = None
) -> list[tuple[int, PassRow]]:
    """The newest first, each with its id."""
    query = sa.select(passes.c.id, *columns_for(PassRow, passes)).order_by(passes.c.id.desc()).limit(limit)
    query = query.where(passes.c.source == source) if source else query
    query = query.where(passes.c.id < before) if before else query
    return [(id_, PassRow(*fields)) for id_, *fields in db.execute(query)]


def first_report_since(db: Db, source: str, time: str) -> str | None:
    query = sa.select(passes.c.report).where(passes.c.source == source, passes.c.at >= time)
    report: str | None = db.scalar(query.order_by(passes.c.id).limit(1))
    return report


def pass_times(db: Db, source: str, limit: int, before: int | None = None) -> list[tuple[int, str]]:
    """The id and time of each of `past_passes`. A pass whose time is the same has not changed."""
    query = sa.select(passes.c.id, passes.c.at).where(passes.c.source == source).order_by(passes.c.id.desc())
    query = query.where(passes.c.id < before) if before else query
    return [(id_, at) for id_, at in db.execute(query.limit(limit))]


def active_suspensions(db: Db) -> dict[tuple[str, str], Suspension]:
    """By kind and subject."""
    query = sa.select(suspensions).where(suspensions.c.until.is_(None) | (suspensions.c.until > clock.now()))
    return {(row.kind, row.subject): Suspension(**row._asdict()) for row in db.execute(query)}


def put_suspension(db: Db, suspension: Suspension) -> None:
    lift_suspension(db, suspension.kind, suspension.subject)
    insert_rows(db, suspensions, [structs.astuple(suspension)], columns=suspension.__struct_fields__)


def lift_suspension(db: Db, kind: str, subject: str) -> None:
    delete_in(db, suspensions.c.subject, [subject], suspensions.c.kind == kind)
