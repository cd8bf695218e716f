"""After a pass or a round, read again what the dashboard keeps of it, so that no visitor waits for that.

Only what somebody has looked at is read.
"""

from contextlib import suppress

from trueup.errors import CannotRun
from trueup.services import activity, destination_standings, standings, team_standings
from trueup.services.cache import was_asked_for
from trueup.services.errors import NotFound
from trueup.services.session import Caller, Session
from trueup.workspace.database import Workspace

_READER = Caller("trueup", "viewer")


def after_pass(workspace: Workspace, name: str) -> None:
    if not was_asked_for(workspace, ("source", name)):
        return
    session = Session(workspace, _READER)
    with suppress(CannotRun, NotFound):  # a page will meet the same, and say so
        source = standings.of_source(session, name=name)
        activity.brief_history(session, name=name, limit=1)
        for team in (each.team for each in source.teams):
            if was_asked_for(workspace, ("team", name, team)):
                team_standings.of_team(session, source=source, team=team)


def after_round(workspace: Workspace, name: str) -> None:
    if was_asked_for(workspace, ("destination", name)):
        with suppress(CannotRun):
            destination_standings.of_destinations(Session(workspace, _READER), names={name})
