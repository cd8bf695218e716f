"""Which suites have had a check edited. Only DataQ's audit log shows that, and only to an admin."""

import secrets
from typing import Any

from msgspec import Struct

from trueup import clock
from trueup.destinations.client import Client, Rejected, shaped
from trueup.destinations.dataq.api import PREFIX
from trueup.destinations.model import Notes

# An event is dated by the start of its transaction, and by the server's clock, so it can appear in the past.
_OVERLAP_SECONDS = 600
_PAGE, _MOST_PAGES = 200, 25


class _Event(Struct):
    id: str
    request_id: str | None = None
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None


class _Page(Struct):
    events: list[_Event]
    truncated: bool


def sign_requests(client: Client, notes: Notes, *, has_published: bool) -> None:
    """The log keeps each request's id, so this publisher can pass over its own writes."""
    if "signature" not in notes:
        notes["signature"] = f"trueup-{secrets.token_hex(8)}-"
        notes["log_read_at"] = None if has_published else clock.now()
    client.headers["X-Request-ID"] = notes["signature"] + secrets.token_hex(4)


def edited_suites(client: Client, notes: Notes) -> set[str] | None:
    """The ids of those edited since the last call. None: any may have been. Empty if the log is closed."""
    now, last = clock.now(), notes["log_read_at"]
    try:
        events = _events_since(client, clock.later(last or now, -_OVERLAP_SECONDS))
    except Rejected as error:
        if error.status not in (403, 404):
            raise
        events, last = [], now
    by_others = [
        event for event in events or () if not (event.request_id or "").startswith(notes["signature"])
    ]
    seen = set(notes.get("events_seen", ()))
    notes |= {"log_read_at": now, "events_seen": [event.id for event in by_others]}
    if events is None or last is None:
        return None
    return {
        str((each.after or each.before or {}).get("suite_id")) for each in by_others if each.id not in seen
    }


def _events_since(client: Client, since: str) -> list[_Event] | None:
    """None if there are too many. The newest come first, so one that arrives meanwhile makes us skip none."""
    query = {"action_class": "config", "entity_type": "check", "since": since, "limit": str(_PAGE)}
    events: list[_Event] = []
    for _ in range(_MOST_PAGES):
        page = shaped(client.get(f"{PREFIX}/admin/audit-events", query | {"offset": str(len(events))}), _Page)
        events += page.events
        if not page.truncated:
            return events
    return None
