"""An audit event in a few words, for the command line and the dashboard alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from trueup.services.activity import at_destination
from trueup.workspace.audit import TYPE_PREFIX

_MOST_LISTED = 10
# By type, or by one of its words. A phrase is left out when the event has nothing to fill it with.
_PHRASES = {
    "hold.create": ("hold {hold}", "{reason}"),
    "hold.approve": ("hold {hold}", "{reason}"),
    "hold.lapse": ("hold {hold} has changed or was taken back", "{reason}"),
    "token.create": (
        "token {id}",
        "role {role}",
        "only the team {only_team}",
        "only the source {only_source}",
        "until {until}",
    ),
    "team.assign": ("resources given to {team_or_none}: {resources}",),
    "token.revoke": ("token {id}",),
    "suite.recover": ("now {reason}",),
    "suite.share": ("{user} gets {permission} access",),
    "suite.unshare": ("{user} loses access",),
    "sink.skip": ("events {first} to {last}", "{reason}"),
    "adopt": ("now declared by {path}",),
    "move": ("to {path}",),
    "orphan": ("{path} no longer declares it",),
    "connection": ("{fields}", "in {env}"),
}
_USUAL = ("{fields}", "{codes}", "{reason}", "until {until}")


def subject(event: Mapping[str, Any]) -> str:
    data = event["data"]
    return data.get("name") or data["path"] or data["source"] or data.get("destination") or ""


def details(event: Mapping[str, Any]) -> str:
    """What it adds to its type and subject."""
    type_, data = event["type"].removeprefix(TYPE_PREFIX), event["data"]
    about, _, action = type_.partition(".")
    if about == "destination":
        said = at_destination(data | {key: _cut(data[key]) for key in ("steps", "what") if key in data})
        return said if subject(event) != data["destination"] else data.get("error", "")
    known: dict[str, Any] = {key: value for key, value in data.items() if value} | {
        "id": event.get("subject"),
        "team_or_none": f"the team {data['team']}" if data.get("team") else "no team",
    }
    known |= {key: ", ".join(_cut(known[key])) for key in ("fields", "codes") if key in known}
    if until := known.get("until"):
        known["until"] = f"{until[:10]} {until[11:16]} UTC"
    phrases = next((_PHRASES[key] for key in (type_, about, action) if key in _PHRASES), _USUAL)
    return "; ".join(filter(None, (_filled(phrase, known) for phrase in phrases)))


def _filled(phrase: str, known: Mapping[str, Any]) -> str:
    try:
        return phrase.format_map(known)
    except KeyError:
        return ""


def _cut(items: Sequence[str]) -> list[str]:
    more = len(items) - _MOST_LISTED
    return [*items[:_MOST_LISTED], f"and {more:,} more"] if more > 1 else list(items)
