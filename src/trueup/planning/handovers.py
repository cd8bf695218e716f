"""A resource that passes to another team is lost to its own, whose limits and approvers no longer guard it.

So the move is judged as its deletion would be. Otherwise a commit could move it, and a second delete it.
The same goes for releasing it, after which any team could adopt it.
"""

from collections.abc import Sequence

from msgspec import structs

from trueup.planning.identity import Resource
from trueup.planning.kinds import KINDS
from trueup.planning.model import Declaration, Outcome, PlanOptions, Risk, Stored
from trueup.planning.teams import team_of

HANDOVER = "handover"  # the name of the risk


def with_handover(
    outcome: Outcome, declaration: Declaration, resource: Resource, stored: Stored, options: PlanOptions
) -> Outcome:
    if resource.is_pruned or outcome.postponed or outcome.problems:
        return outcome
    # A later env's takeover is an adoption too. A commit decides which env is later, so it is no exception.
    if not (resource.team if options.adopting else resource.path != declaration.path):
        return outcome
    giver = resource.team if options.adopting else team_of(options.teams, resource.path)
    if giver == (taker := team_of(options.teams, declaration.path)):
        return outcome
    if options.denied:  # it stays with its team for as long as anything of it waits for that team
        return structs.replace(outcome, change=None, risks=[], depends_on=(), postponed=True)
    words = f"hand over to the team {taker}" if taker else "take out of its team"
    if options.adopting:  # from another source, whose limits this pass does not know
        risk = Risk(HANDOVER, (words,), "handover", "move")
    else:
        risk = handover_risk(words, resource, stored, options, outcome.risks)
    return structs.replace(outcome, risks=[*outcome.risks, risk])


def handover_risk(
    words: str, resource: Resource, stored: Stored, options: PlanOptions, others: Sequence[Risk] = ()
) -> Risk:
    """It counts as the resource's deletion, less what its `others` risks count already."""
    whole = KINDS[resource.kind].rules().removal_risk(stored, options)
    rest = (
        max(0, getattr(whole, what) - sum(getattr(each, what) for each in others))
        for what in ("resources", "checks", "versions")
    )
    return Risk(HANDOVER, (words,), "handover" if whole.hold else None, "move", *rest)
