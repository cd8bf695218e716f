"""What has happened lately, in brief."""

from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

from msgspec import Raw, Struct, json

from trueup.reconcile.report import Report, Summary
from trueup.services.cache import remembered
from trueup.services.errors import NotFound
from trueup.services.session import Session
from trueup.sources.snapshot import Commit
from trueup.workspace import activity, sources, stamps

RESULTS = ("applied", "unchanged", "failed")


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
    has_problems: bool


class _Gist(Struct):
    """A report may list thousands of checks, which this skips over."""

    summary: Summary
    held: list[Raw] = []
    problems: list[Raw] = []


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

        def read() -> list[BriefPass]:
            rows = sources.past_passes(db, name, limit, before)
            return [_brief(id_, row, _decode_gist(row.report)) for id_, row in rows]

        stamp = stamps.of_sources(db).get(name)
        return remembered(session.workspace, ("history", name), (stamp, limit, before), read) if stamp else []


def past_pass(session: Session, *, name: str, pass_id: int) -> tuple[BriefPass, Report]:
    with session.workspace.reading() as db:
        found = dict(sources.past_passes(db, name, 1, pass_id + 1))
    if pass_id not in found:
        raise NotFound("pass_not_found", "the history has no such pass; the audit log goes back further")
    report = json.decode(found[pass_id].report, type=Report)
    return _brief(pass_id, found[pass_id], report), report


def commits(session: Session, *, name: str, revisions: Collection[str | None]) -> dict[str, Commit]:
    """By id, those that the source's history still knows."""
    with session.workspace.reading() as db:
        known = map(_decode_commit, activity.commits_read(db, name))
    return {commit.id: commit for commit in known if commit.id in revisions}


def source_locations(session: Session) -> dict[str, str]:
    """By name."""
    with session.workspace.reading() as db:
        return activity.source_locations(db)


def at_destination(data: Mapping[str, Any]) -> str:
    """What a destination's event adds to its type and name. Empty for any other event."""
    if "destination" not in data:
        return ""
    dropped = [f"goes without {what}" for what in data.get("what", ())]
    details = data.get("steps") or dropped or filter(None, [data.get("reason") or data.get("error")])
    return ": ".join(filter(None, (f"at {data['destination']}", "; ".join(details))))


def _brief(id_: int, row: sources.PassRow, gist: _Gist | Report) -> BriefPass:
    commit = _decode_commit(row.commit) if row.commit else None
    facts = row.result, row.at, row.seconds, row.repeats, row.error
    return BriefPass(id_, *facts, commit, gist.summary, len(gist.held), bool(gist.problems))
