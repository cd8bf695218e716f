"""The risks of a plan, each with the team that answers for it."""

from collections.abc import Iterator

from trueup.planning.handovers import HANDOVER
from trueup.planning.holds import ResourceRisk
from trueup.planning.identity import Resource
from trueup.planning.model import Risk
from trueup.planning.plan import Plan
from trueup.planning.teams import NO_TEAM, team_finder


class Ownership:
    """Which team each part of one plan belongs to."""

    def __init__(self, plan: Plan) -> None:
        self._source = plan.draft.given.source
        self.team_at = team_finder(plan.draft.given.policy.teams)

    def home(self, resource: Resource | None, path: str | None) -> str | None:
        """The file that decides its team: where the source had it before the change, or else `path`."""
        return resource.path if resource and resource.source == self._source else path

    def team(self, resource: Resource | None, path: str | None = None) -> str:
        return self.team_at(self.home(resource, path))

    def risk_to(self, resource: Resource, path: str | None, risk: Risk) -> ResourceRisk:
        home, team = self.home(resource, path), self.team(resource, path)
        if risk.hold == "private":  # no team may let itself have a user's suite
            home, team = "", NO_TEAM
        elif risk.name == HANDOVER and resource.source != self._source:
            home, team = "", resource.team
        about = resource.kind, resource.identity, resource.name, resource.id
        return ResourceRisk(*about, path, risk, team, None if home == path else home)


def risks_of(plan: Plan) -> Iterator[ResourceRisk]:
    risk_to = Ownership(plan).risk_to
    for step in plan.steps:
        for risk in step.outcome.risks:
            if step.resource:
                yield risk_to(step.resource, step.declaration.path, risk)
    released = {resource.id for resource in plan.released}
    releases = (each for each in plan.draft.removals if each.resource.id in released)
    for removal in (*plan.deletions, *(it for it in releases if it.risk and it.risk.name == HANDOVER)):
        if removal.risk:
            yield risk_to(removal.resource, removal.resource.path, removal.risk)
