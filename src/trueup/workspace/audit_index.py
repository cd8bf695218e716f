"""Which events match a filter. `audit_runs` has a row for each run of events that no filter tells apart."""

from collections.abc import Iterator
from typing import Annotated, Any

import sqlalchemy as sa
from msgspec import Meta, Struct

from trueup.workspace.audit_labels import LONGEST, folded
from trueup.workspace.database import Db
from trueup.workspace.tables import audit_runs

Span = tuple[int, int]  # the first and the last number of some consecutive events

# So many runs next to a cursor are looked through before the index by time is asked.
_NEARBY_RUNS = 20_000

_run = audit_runs.c

# This hops through the index from each author to the next. DISTINCT would read every run.
_least_author = sa.select(sa.func.min(_run.author).label("author")).where(_run.author.is_not(None))
_hops = _least_author.cte("authors", recursive=True)
_next_author = _least_author.where(_run.author > _hops.c.author).scalar_subquery()
_AUTHORS = sa.select(_hops.union_all(sa.select(_next_author).where(_hops.c.author.is_not(None))))


class Filter(Struct, frozen=True):
    source: str | None = None
    resource_id: str | None = None
    actor: str | None = None
    cause: str | None = None
    since: str | None = None
    until: str | None = None
    team: str | None = None  # empty for the events of no team
    token: str | None = None
    author: str | None = None  # a commit author's name or address; failing that, a part of either
    resource_ids: Annotated[tuple[str, ...], Meta(max_length=100)] = ()  # any of them


def matching_spans(db: Db, only: Filter, within: Span, limit: int, newest_first: bool) -> list[Span]:
    """The spans that hold the first `limit` matching events, in the order of reading."""
    lowest, highest = within
    conditions = list(_conditions(db, only))
    if not (conditions or only.since or only.until):
        return [within]
    last_run = db.scalar(sa.select(sa.func.min(_run.last_seq)).where(_run.last_seq >= highest)) or highest
    candidates = (
        sa.select(_run.last_seq, _run.first_seq)
        .where(*conditions)
        .order_by(_run.last_seq.desc() if newest_first else _run.last_seq)
    )
    if only.since or only.until:
        runs = _runs_in_period(db, candidates, only, (lowest, last_run), limit + 1)
    else:
        runs = list(db.execute(candidates.where(_run.last_seq.between(lowest, last_run)).limit(limit + 1)))
    spans: list[Span] = []
    for last, first in runs:
        if spans and (first == spans[-1][1] + 1 or last == spans[-1][0] - 1):
            spans[-1] = min(first, spans[-1][0]), max(last, spans[-1][1])  # neighbours take one query
        else:
            spans.append((first, last))
    return [(max(first, lowest), min(last, highest)) for first, last in spans]


def _conditions(db: Db, only: Filter) -> Iterator[sa.ColumnElement[bool]]:
    for field in ("source", "resource_id", "actor", "cause"):
        if value := getattr(only, field):
            yield _run[field] == value
    for label in ("team", "token"):
        if value := getattr(only, label):
            yield _run[label] == value[:LONGEST]
    if only.team == "":
        yield _run.team.is_(None)
    if only.author:
        authors = _authors_called(db, only.author)
        yield _run.author.in_(authors) if authors else sa.false()
    if only.resource_ids:
        yield _run.resource_id.in_(only.resource_ids)


def _authors_called(db: Db, text: str) -> list[str]:
    """A whole name wins, so that Ann is not given the changes of Joanna."""
    wanted = folded(text.strip()[:LONGEST])
    known = {author: folded(author) for author in db.scalars(_AUTHORS) if author}
    partly = [author for author, spelled in known.items() if wanted in spelled]
    wholly = [it for it in partly if wanted in (known[it], *known[it].removesuffix(">").rsplit(" <", 1))]
    return wholly or partly


def _runs_in_period(
    db: Db, candidates: sa.Select[int, int], only: Filter, within: Span, limit: int
) -> list[Any]:
    """A clock may have been wrong, so the order of times says nothing about the order of events.

    Each run is therefore judged by its own time. Most pages are filled by the runs next to the cursor. For
    the others, the index by time says between which numbers to look.
    """

    def in_period(time: sa.ColumnElement[str]) -> list[sa.ColumnElement[bool]]:
        return [time >= (only.since or ""), *([time <= only.until] if only.until else [])]

    def walk(first: int, last: int) -> list[Any]:
        # An expression has no index, so the runs are read in order and not sorted.
        query = candidates.where(_run.last_seq.between(first, last), *in_period(_run.time + ""))
        return list(db.execute(query.limit(limit)))

    ahead = candidates.with_only_columns(_run.last_seq).where(_run.last_seq.between(*within)).limit(1)
    far = db.scalar(ahead.offset(_NEARBY_RUNS))
    if far is None:
        return walk(*within)
    if len(runs := walk(*sorted((db.scalar(ahead) or far, far)))) == limit:
        return runs
    seq = _run.last_seq + 0  # or the ends would be sought by walking the whole log
    ends = sa.select(sa.func.min(seq), sa.func.max(seq)).where(*in_period(_run.time), seq.between(*within))
    first, last = db.execute(ends).one()
    return walk(first, last) if first else []
