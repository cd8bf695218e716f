"""How one team's part of a source stands."""

from collections import Counter
from functools import partial

from msgspec import structs

from trueup.planning.holds import Hold
from trueup.planning.teams import team_of
from trueup.reconcile.checkpoint import STATES
from trueup.services import standings
from trueup.services.cache import remembered
from trueup.services.session import Session
from trueup.services.source_states import counted, doubt_among
from trueup.services.sources import Status
from trueup.services.standings import SourceStanding
from trueup.workspace import tallies


def of_team(session: Session, *, source: SourceStanding, team: str) -> Status | None:
    """With only the team's counts, holds, problems and drift. None if the team has nothing there."""
    if all(each.team != team for each in source.teams):
        return None
    now, key = source.status, ("team", source.status.name, team)
    part = remembered(session.workspace, key, source.stamp, partial(_read, session, source, team))
    times = {"last_attempt_at": now.last_attempt_at, "last_success_at": now.last_success_at}
    return structs.replace(part, **times) if any(part.resources.values()) else None


def _read(session: Session, source: SourceStanding, team: str) -> Status:
    def is_ours(path: str | None) -> bool:
        return team_of(source.teams, path) == team

    def concerns_us(hold: Hold) -> bool:
        return hold.team == team if hold.team else any(is_ours(each.path) for each in hold.resources)

    whole = source.status
    with session.workspace.reading() as db:
        states = Counter(standings.within(source, it).state for it in tallies.of_team(db, whole.name, team))
    held = list(filter(concerns_us, whole.held))
    pending = [entry for entry in whole.pending if is_ours(entry.path)]
    refused = [status for path, status in source.paths.items() if status.problems and is_ours(path)]
    # As a pass counts: a refused file is one, whatever it declares, and what is yet to be made counts too.
    states["refused"] = len(refused)
    states["held" if held else "drifted"] += sum(entry.id is None for entry in pending)
    states["synced"] += states["unverified"]
    signs = {"held": held, "refused": refused, "drifted": states["drifted"]}
    conditions = [each for each in whole.conditions if signs.get(each, True)]
    return structs.replace(
        whole,
        state=conditions[0] if conditions else "synced",
        conditions=conditions,
        resources=counted({state: states[state] for state in STATES}, in_doubt=bool(doubt_among(conditions))),
        held=held,
        problems=list(dict.fromkeys(problem for status in refused for problem in status.problems)),
        pending=pending,
    )
