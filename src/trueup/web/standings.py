"""How single suites and contracts stand with git, read from their sources' status."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from trueup.documents.problems import Problem
from trueup.planning.holds import Hold
from trueup.services import sources
from trueup.services.session import Session
from trueup.services.sources import Status
from trueup.web.links import Forge, forge_of


class Resource(Protocol):
    id: str
    source: str | None
    path: str | None
    revision: str | None
    orphaned: bool


@dataclass
class Standing:
    state: str = "unowned"
    forge: Forge = field(default_factory=Forge)
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    hold: Hold | None = None


def standings_of(session: Session, resources: Sequence[Resource]) -> dict[str, Standing]:
    """By id."""
    standings = {resource.id: Standing() for resource in resources}
    for name in {resource.source for resource in resources if resource.source}:
        [status] = sources.status(session, name=name)
        standings |= _within(status, [resource for resource in resources if resource.source == name])
    return standings


def _within(status: Status, resources: Sequence[Resource]) -> dict[str, Standing]:
    ids, paths = {resource.id for resource in resources}, {resource.path for resource in resources}
    holds = {held.id: hold for hold in status.held for held in hold.resources if held.id in ids}
    drifted = {entry.id for entry in status.pending}
    problems = [problem for problem in status.problems if problem.path in paths]
    warnings = [warning for warning in status.warnings if warning.path in paths]
    standings = {}
    for resource in resources:
        its_problems = [problem for problem in problems if problem.path == resource.path]
        signs = {
            "refused": its_problems,
            "held": resource.id in holds,
            "drifted": resource.id in drifted,
            "orphaned": resource.orphaned,
        }
        standings[resource.id] = Standing(
            next((state for state, sign in signs.items() if sign), "synced"),
            # An orphan's file may be gone, so the link goes to the commit that last changed it.
            forge_of(status.location, resource.revision if resource.orphaned else status.revision),
            its_problems,
            [warning for warning in warnings if warning.path == resource.path],
            holds.get(resource.id),
        )
    return standings
