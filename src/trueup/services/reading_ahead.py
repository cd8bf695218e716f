"""After a pass or a round, read again what the dashboard keeps of it, so that no visitor waits for that.

The metrics need a source's standing. A team's part and a destination are read only if somebody has looked.
"""

from contextlib import suppress

from trueup.errors import CannotRun
from trueup.services import activity, destination_standings, standings
from trueup.services.cache import was_asked_for
from trueup.services.errors import NotFound
from trueup.services.session import Caller, Session
from trueup.workspace.database import Workspace

_READER = Caller("trueup", "viewer")


def after_pass(workspace: Workspace, name: str) -> standings.SourceStanding | None:
    """Returns how the source stands, if that can be read."""
    session = Session(workspace, _READER)
    with suppress(CannotRun, NotFound):  # a page will meet the same, and say so
        source = standings.of_source(session, name=name)
        activity.brief_history(session, name=name, limit=1)
        for team in source.status.teams:
            if was_asked_for(workspace, ("team", name, team)):
                standings.of_team(session, source=source, team=team)
        return source
    return None


def after_round(workspace: Workspace, name: str) -> None:
    if was_asked_for(workspace, ("destination", name)):
        with suppress(CannotRun):
            destination_standings.of_destinations(Session(workspace, _READER), names={name})
