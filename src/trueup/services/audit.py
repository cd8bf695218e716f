"""Read the audit log, and check that it is whole."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from trueup import clock
from trueup.durations import parse_duration
from trueup.services.audit_search import resources_named
from trueup.services.errors import Conflict, Invalid, NotFound
from trueup.services.session import Session, command
from trueup.services.suites import described, listing, visible_suites
from trueup.workspace import audit, sources
from trueup.workspace.audit import Filter, Verdict
from trueup.workspace.connections import usable_connections
from trueup.workspace.database import Db

MAX_PAGE = 1000

Event = dict[str, Any]

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_TIME = re.compile(r"\d{4}-?\d\d-?\d\d(?:[T ](\d\d)(:?\d\d)?(:?\d\d)?([.,]\d+)?(?:Z|[+-][\d:]+)?)?")
# How long the last part of a time lasts, by how many parts follow the date.
_SPANS = [timedelta(**{unit: 1}) for unit in ("days", "hours", "minutes", "seconds", "microseconds")]


@command
def events(
    session: Session,
    *,
    after: int = 0,
    before: int | None = None,
    limit: int = MAX_PAGE,
    newest_first: bool = False,
    only: Filter | None = None,
) -> list[Event]:
    """Those that the caller may see. Fewer than `limit` means that there are no more."""
    limit, found = min(limit, MAX_PAGE), list[Event]()
    size = limit
    with session.workspace.reading() as db:
        while len(found) < limit:
            page = audit.read(
                db, after=after, before=before, limit=size, newest_first=newest_first, only=only or Filter()
            )
            found += page if session.caller.has("admin") else _visible(session, db, page)
            if len(page) < size:
                break
            after, before = (after, page[-1]["seq"]) if newest_first else (page[-1]["seq"], before)
            size = min(2 * size, MAX_PAGE)  # some were hidden
    return found[:limit]


@command
def verify(session: Session, *, anchor: str | None = None) -> Verdict:
    session.require("admin")
    with session.workspace.reading() as db:
        return audit.verify(db, anchor)


@command
def resource_id(session: Session, *, name: str, env: str | None = None, source: str | None = None) -> str:
    """Of the resource that has or had the name. An id stands for itself."""
    if _UUID.fullmatch(name):
        return name.lower()
    if events(session, limit=1, only=Filter(resource_id=name)):
        return name
    named = resources_named(session, name=name)
    with session.workspace.reading() as db:
        envs = {row.name: row.env for row in sources.all_sources(db)}
        live = {suite.id: suite for suite in visible_suites(session, db, [each.id for each in named])}
        connections = [each for each in usable_connections(db).values() if each.name == name]
    found = {it.id: f"env {it.env}, a connection ({it.id})" for it in connections if env in (None, it.env)}
    for each in (each for each in named if source in (None, each.source)):
        suite = live.get(each.id)
        its_env = suite.env if suite else envs.get(each.source or "")
        if each.kind != "suite":
            found[each.id] = f"a {each.kind} ({each.id})"
        elif env in (None, its_env):
            gone = f"env {its_env or 'unknown'}, a deleted suite ({each.id})"
            found[each.id] = described(suite) if suite else gone
    if len(found) > 1:
        message = f"{len(found)} resources have been called `{name}`; give --env or an id"
        raise Conflict("resource_ambiguous", f"{message}: {listing(found.values())}")
    if not found:
        where = (f" in the env `{env}`" if env else "") + (f" of the source `{source}`" if source else "")
        raise NotFound("resource_not_found", f"the audit log has no resource `{name}`{where}")
    return next(iter(found))


def period(since: str | None, until: str | None) -> tuple[str | None, str | None]:
    """The ends of a filter, each from a date, a time, or how long ago."""
    first = _stamp(since.strip(), "since") if since else None
    last = _stamp(until.strip(), "until") if until else None
    if first and last and first > last:
        raise Invalid("validation_error", "`since` is later than `until`")
    return first, last


def _stamp(text: str, name: str) -> str:
    """`until` takes in the whole of the day, hour, minute or second that it names."""
    with suppress(ValueError, OverflowError):
        if parts := _TIME.fullmatch(text.upper()):
            moment = datetime.fromisoformat(text.upper())
            if name == "until":
                moment += _SPANS[parts.lastindex or 0] - _SPANS[-1]
            return clock.stamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC)).zfill(
                len(clock.now())
            )
        if not text.isdigit():  # that may be a year as well as seconds
            return clock.now(plus_seconds=-parse_duration(text))
    examples = "a time such as 2026-03-01T09:30, in UTC, a date, or a duration such as 24h"
    raise Invalid("validation_error", f"`{name}` must be {examples}")


def _visible(session: Session, db: Db, page: list[Event]) -> list[Event]:
    """Tokens, and suites that no source owns, are not everybody's business."""
    me = None if session.caller.is_narrowed else session.caller.name

    def is_private(event: Event) -> bool:
        about, data = event["type"].split(".")[1], event["data"]
        if about == "token":
            return bool(data["name"] != me)
        return about in ("suite", "check") and not data["source"] and data["actor"] != me

    subjects = {event["subject"] for event in page if is_private(event)}
    shown = {suite.id for suite in visible_suites(session, db, sorted(subjects))}
    return [event for event in page if not is_private(event) or event["subject"] in shown]
