"""A sink's `sources`, `teams` and `events`."""

from collections.abc import Sequence

from trueup.config.parts import Part
from trueup.config.shape import ConfigShape, SinkShape
from trueup.documents.problems import did_you_mean
from trueup.planning.kinds import KINDS
from trueup.planning.routes import Route
from trueup.planning.scopes import fits

ROUTE_KEYS = ("sources", "teams", "events")

_WRITES = "create update delete"
_ACTIONS = {
    **dict.fromkeys(KINDS, f"{_WRITES} adopt move orphan release"),
    "suite": f"{_WRITES} adopt move orphan release fail recover suspend resume share unshare",
    "check": f"{_WRITES} rebaseline",
    "connection": _WRITES,
    "document": "refuse",
    "hold": "create approve lapse",
    "destination": f"{_WRITES} adopt refuse conflict drift unsupported fail recover forget",
    "source": "suspend resume rollback release",
    "team": "assign",
    "token": "create revoke",
    "config": "reload",
    "global_rules": "update",
    "index": "mend",
    "sink": "skip",
}
EVENT_TYPES = tuple(f"{what}.{action}" for what, actions in _ACTIONS.items() for action in actions.split())


def route_from(part: Part[SinkShape], config: ConfigShape, sources: Sequence[str]) -> Route:
    sink = part.shape
    _insist_on_known(part, "sources", "source", sources)
    _insist_on_known(part, "teams", "team", [team.name for team in config.teams])
    _insist_on_known(part, "events", "event", EVENT_TYPES)
    if sink.source:
        _check_for_statuses(part, config)
    named = tuple(sink.sources or ())
    return Route(
        sources=named,
        destinations=tuple(each.name for each in config.destinations if set(each.sources) & set(named)),
        teams=tuple(sorted(set(sink.teams or ()))),
        events=tuple(it for it in EVENT_TYPES if any(fits(pattern, it) for pattern in sink.events or ())),
    )


def _insist_on_known(part: Part[SinkShape], key: str, what: str, known: Sequence[str]) -> None:
    for index, name in enumerate(getattr(part.shape, key) or ()):
        if not any(fits(name, each) for each in known):
            part.refuse_item(key, index, f"there is no {what} `{name}`{did_you_mean(name, known)}")


def _check_for_statuses(part: Part[SinkShape], config: ConfigShape) -> None:
    """Refuse a route that would let a commit show a success that is not true, or no status."""
    sink = part.shape
    if sink.events:
        part.refuse(
            "events", "a commit status tells how a commit stands, whatever its events; remove `events`"
        )
    if sink.sources and sink.source not in sink.sources:
        part.refuse("sources", f"this leaves out `{sink.source}`, the source whose commits get the statuses")
    elsewhere = {team.name for team in config.teams if team.sources and sink.source not in team.sources}
    for index, name in enumerate(sink.teams or ()):
        if name in elsewhere:
            part.refuse_item("teams", index, f"the team `{name}` has nothing in the source `{sink.source}`")
