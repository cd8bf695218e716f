"""One Slack message for each pass, round or edit that the audit log tells of."""

import time
from collections import Counter
from functools import partial
from html import escape

from msgspec import json

from trueup import clock
from trueup.config.settings import SinkSettings
from trueup.daemon.sinks.model import Event, Parcel, next_transaction
from trueup.daemon.sinks.posting import Poster
from trueup.documents.escaping import plain
from trueup.services.activity import at_destination
from trueup.services.destinations import counts_by_state
from trueup.workspace.audit import TYPE_PREFIX
from trueup.workspace.database import Db
from trueup.workspace.destinations.store import holder_of
from trueup.workspace.holds import load_holds

_LINES = 10
_HELD_LINES = 5
_LINE_LENGTH = 250
_LINES_IN_A_BLOCK = 11  # it takes 3,000 characters
_NEED_A_PERSON = (
    "hold.create",
    "document.refuse",
    "suite.fail",
    "destination.refuse",
    "destination.conflict",
    "destination.fail",
)
_ROUND_SECONDS = 60  # a long round is told once in this time, and not once for each object


class Slack:
    wants_history = False

    def __init__(self, settings: SinkSettings) -> None:
        self._url, self._route, self._poster = settings.url, settings.route, Poster(settings.ca_file)

    def pack(self, db: Db, cursor: int) -> Parcel | None:
        counts: Counter[str] = Counter()
        urgent: list[Event] = []
        others: list[Event] = []
        people: dict[str, None] = {}
        for event in next_transaction(db, cursor, self._route):
            if not counts and _has_more_to_come(db, event):
                return None
            counts[_type(event)] += 1
            people[_person(event)] = None
            shown = urgent if _type(event) in _NEED_A_PERSON else others
            if len(shown) < _LINES:
                shown.append(event)
        if not counts:
            return None
        told = (urgent + others)[:_LINES]
        lines = [line for each in told for line in (_line(each), *_held_lines(db, each))]
        if rest := counts.total() - len(told):
            lines.append(f"and {rest:,} more")
        return Parcel(event["seq"], partial(self._send, _headline(event, list(people), counts, told), lines))

    def _send(self, headline: str, lines: list[str]) -> None:
        sections = (lines[at : at + _LINES_IN_A_BLOCK] for at in range(0, len(lines), _LINES_IN_A_BLOCK))
        # Plain-text blocks take no markup. The notification's text does, unless it is escaped.
        blocks = [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
            for text in map(_escaped, ([headline], *sections))
        ]
        message = {"text": _escaped([headline]), "mrkdwn": False, "unfurl_links": False, "blocks": blocks}
        self._poster.post(self._url.read(), json.encode(message))


def _has_more_to_come(db: Db, first: Event) -> bool:
    name, age = first["data"].get("destination"), time.time() - clock.epoch_seconds(first["time"])
    is_routine = name and _type(first) not in _NEED_A_PERSON and abs(age) < _ROUND_SECONDS
    return bool(is_routine and counts_by_state(db)[name]["pending"])


def _type(event: Event) -> str:
    return str(event["type"]).removeprefix(TYPE_PREFIX)


def _person(event: Event) -> str:
    data = event["data"]
    return str(data["author"] or data.get("requested_by") or data["actor"])


def _headline(last: Event, people: list[str], counts: Counter[str], told: list[Event]) -> str:
    data = last["data"]
    at = f" at {data['head'][:10]}" if data["head"] else ""
    by = people[0] if len(people) == 1 else f"{people[0]} and {len(people) - 1:,} more"
    if data["cause"] == "run" and counts.total() == 1:
        news = "is failing" if _type(last) == "suite.fail" else "has recovered"
        return f"{data['source'] or 'workspace'}: {data['name']} {news}"
    parts = {type_: f"{number:,} {type_}" for type_, number in counts.items()}
    sizes = [each["data"]["resources"] for each in told if _type(each) == "hold.create"]
    if sizes and len(sizes) == counts["hold.create"]:
        held = (
            "a change to 1 resource waits" if sum(sizes) == 1 else f"changes to {sum(sizes):,} resources wait"
        )
        parts["hold.create"] = f"{held} for approval"
    what = ", ".join(parts.values())
    where = f"destination {data['destination']}" if "destination" in data else data["source"] or "workspace"
    return f"{where}{at}, by {by}: {what}"


def _line(event: Event) -> str:
    data = event["data"]
    what = " / ".join(filter(None, (data.get("name") or data["path"], data.get("check"))))
    detail = at_destination(data) or ", ".join(data["fields"] or data.get("codes", ())) or data.get("reason")
    approval = f"`trueup approve {data['hold']}`" if _type(event) == "hold.create" else ""
    cause = f"[{data['cause']}]" if data["cause"] in ("drift", "rollback") else ""
    team = f"for {data['team']}" if data.get("team") and not what else ""
    return " ".join(filter(None, (_type(event), what, team, approval, detail and f"({detail})", cause)))


def _held_lines(db: Db, event: Event) -> list[str]:
    """Whoever is handed `trueup approve` must see what it lets through. The event has only the number."""
    if _type(event) != "hold.create":
        return []
    data = event["data"]
    holder = holder_of(data["destination"]) if "destination" in data else data["source"]
    held = next((each.risks for each in load_holds(db, holder) if each.id == data["hold"]), None)
    if held is None:
        return ["! it is no longer held"]
    lines = [f"! {it.kind} {it.name}: {', '.join(it.risk.items)}" for it in held[:_HELD_LINES]]
    rest = len(held) - len(lines)
    return [*lines, f"! and {rest:,} more, which `trueup status` lists"] if rest else lines


def _escaped(lines: list[str]) -> str:
    return "\n".join(escape(plain(" ".join(line.split())), quote=False)[:_LINE_LENGTH] for line in lines)
