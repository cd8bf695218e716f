"""What keeps each team's files from being applied. A pass's history keeps it, for commit statuses."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, get_args

from trueup.planning.holds import StoredHold
from trueup.planning.teams import team_finder
from trueup.reconcile.checkpoint import Checkpoint

Trouble = Literal["paused", "held", "refused"]  # the worst is last
Troubles = Mapping[str, Trouble]  # by team

EVERY_TEAM = "*"
_ORDER: tuple[Trouble, ...] = get_args(Trouble)


def troubles_of(checkpoint: Checkpoint, holds: Iterable[StoredHold]) -> Troubles:
    """Each team's worst trouble. Its cause may be another team's template or hold."""
    team_at, asked = team_finder(checkpoint.teams), [hold for hold in holds if hold.shown]
    pending = [team_at(path) for path, status in checkpoint.paths.items() if status.pending]
    found: dict[str, Trouble] = {}
    if any(hold.code == "manual" for hold in asked):
        found |= dict.fromkeys(pending, "held")
    elif checkpoint.paused:
        found |= dict.fromkeys(pending, "paused")
    found |= {hold.team: "held" for hold in asked}
    found |= {team_at(path): "refused" for path, status in checkpoint.paths.items() if status.problems}
    if checkpoint.problems:
        found[EVERY_TEAM] = "refused"
    # In an atomic source, what stops one team stops all.
    if checkpoint.policy and checkpoint.policy.atomic and (trouble := worst(found)):
        return {EVERY_TEAM: trouble}
    return found


def worst(troubles: Troubles, teams: Sequence[str] = ()) -> Trouble | None:
    """The worst trouble of these teams; with none given, of the whole source."""
    theirs = (each for team, each in troubles.items() if not teams or team in (*teams, EVERY_TEAM))
    return max(theirs, key=_ORDER.index, default=None)
