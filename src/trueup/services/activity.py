"""What has happened lately, in brief."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any

from msgspec import Raw, Struct, json

from trueup.reconcile.report import Report, Summary
from trueup.services.cache import remembered
from trueup.services.errors import NotFound
from trueup.services.session import Session
from trueup.sources.snapshot import Commit
from trueup.workspace import activity, resources, sources
from trueup.workspace.database import Db

RESULTS = ("applied", "unchanged", "failed")
_BRIEFS_KEPT = 61  # of each source


class Day(Struct):
    date: date  # in UTC
    passes: dict[str, int]  # by result


class BriefPass(Struct):
    id: int
    result: str
    at: str
    seconds: float
    repeats: int
    error: str | None
    commit: Commit | None
    summary: Summary
    holds: int
    has_refusals: bool
    authors: Sequence[str]  # of the commits that its changes were traced to
    rolled_back_by: str | None


class _Gist(Struct):
    """A report may list thousands of checks, which this skips over."""

    summary: Summary
    held: list[Raw] = []
    problems: list[Raw] = []
    waivable: list[Raw] = []
    authors: Sequence[str] = ()
    rolled_back_by: str | None = None


_decode_gist = json.Decoder(_Gist).decode
_decode_commit = json.Decoder(Commit).decode


def recent_days(session: Session, *, name: str | None = None, days: int = 14) -> list[Day]:
    """The passes that history keeps, of one source or of all. Today comes last."""
    today = datetime.now(UTC).date()
    dates = [today - timedelta(days=ago) for ago in reversed(range(days))]
    with session.workspace.reading() as db:
        counts = activity.passes_by_day(db, name, dates[0].isoformat())
    return [Day(day, {each: counts.get((day.isoformat(), each), 0) for each in RESULTS}) for day in dates]


def brief_history(session: Session, *, name: str, limit: int, before: int | None = None) -> list[BriefPass]:
    """The newest first."""
    with session.workspace.reading() as db:
        return [
            remembered(
                session.workspace,
                ("pass", name, id_ % _BRIEFS_KEPT),
                (id_, at),
                partial(_brief, db, name, id_),
            )
            for id_, at in sources.pass_times(db, name, limit, before)
        ]


def past_pass(session: Session, *, name: str, pass_id: int) -> tuple[BriefPass, Report]:
    with session.workspace.reading() as db:
        found = sources.pass_times(db, name, 1, pass_id + 1)
        if pass_id not in dict(found):
            raise NotFound("pass_not_found", "the history has no such pass; the audit log goes back further")

        def read() -> tuple[BriefPass, Report]:
            return _brief(db, name, pass_id), json.decode(_row(db, name, pass_id).report, type=Report)

        return remembered(session.workspace, ("report", name), found, read)


def still_there(session: Session, *, ids: Iterable[str | None]) -> set[str]:
    """Those of these resources that have not been deleted since."""
    with session.workspace.reading() as db:
        return {it.id for it in resources.by_ids(db, filter(None, ids)) if not it.deleted}


def commits(session: Session, *, name: str, revisions: Collection[str | None]) -> dict[str, Commit]:
    """By id, those that the source's history still knows."""
    with session.workspace.reading() as db:
        known = map(_decode_commit, activity.commits_read(db, name))
    return {commit.id: commit for commit in known if commit.id in revisions}


def source_locations(session: Session) -> dict[str, str]:
    """Where each source is, by its name."""
    with session.workspace.reading() as db:
        return activity.source_locations(db)


def at_destination(data: Mapping[str, Any]) -> str:
    """What a destination's event adds to its type and name. Empty for any other event."""
    if "destination" not in data:
        return ""
    dropped = [f"goes without {what}" for what in data.get("what", ())]
    details = data.get("steps") or dropped or filter(None, [data.get("reason") or data.get("error")])
    return ": ".join(filter(None, (f"at {data['destination']}", "; ".join(details))))


def _row(db: Db, name: str, id_: int) -> sources.PassRow:
    [(_, row)] = sources.past_passes(db, name, 1, id_ + 1)
    return row


def _brief(db: Db, name: str, id_: int) -> BriefPass:
    row = _row(db, name, id_)
    commit, gist = _decode_commit(row.commit) if row.commit else None, _decode_gist(row.report)
    facts = row.result, row.at, row.seconds, row.repeats, row.error
    has_refusals = len(gist.problems) > len(gist.waivable)
    found = gist.summary, len(gist.held), has_refusals, gist.authors, gist.rolled_back_by
    return BriefPass(id_, *facts, commit, *found)
