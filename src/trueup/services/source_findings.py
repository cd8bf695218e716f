"""The one place that gives each resource of a source its state. Every count is a count of these."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

from trueup.documents.problems import Problem
from trueup.planning.holds import Hold, StoredHold, shown
from trueup.planning.kinds import KINDS
from trueup.planning.policy import Policy
from trueup.planning.teams import TeamPaths, team_of
from trueup.reconcile.checkpoint import Checkpoint, decode_checkpoint
from trueup.reconcile.report import Entry
from trueup.workspace import counts, holds, resources
from trueup.workspace.database import Db
from trueup.workspace.sources import SourceRow, Suspension
from trueup.workspace.teams import teams_of_source

STATES = ("synced", "drifted", "refused", "orphaned", "held", "unverified")


class Resource(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def source(self) -> str | None: ...
    @property
    def path(self) -> str | None: ...
    @property
    def revision(self) -> str | None: ...
    @property
    def orphaned(self) -> bool: ...


class Group(NamedTuple):
    team: str
    kind: str
    state: str


class Findings(Struct):
    """What a source's last pass found, and what has happened in the workspace since."""

    row: SourceRow
    suspension: Suspension | None
    last: Checkpoint
    stored_holds: list[StoredHold]
    teams: Sequence[TeamPaths]  # as its daemon has them now, which the last pass may not have
    doubt: str | None  # the condition in which it vouches for nothing
    waivable: dict[Problem, Hold]  # the problems that approving a hold would end
    # These five are by the id of a resource.
    holds: dict[str | None, Hold]
    drifted: set[str | None]
    orphans: set[str | None]
    edited: set[str]
    unsettled_teams: dict[str, str]  # the team of each resource that is not simply in sync
    counts: Counter[Group]

    def problems_of(self, resource: Resource) -> list[Problem]:
        """Of its file, or of the refused one that it went to."""
        here = self.last.status_of(resource.path or "")
        return here.problems or self.last.status_of(here.refused_in.get(resource.id, "")).problems

    def is_orphan(self, resource: Resource) -> bool:
        return resource.orphaned or resource.id in self.orphans

    def state_of(self, resource: Resource) -> str:
        problems = self.problems_of(resource)
        signs = {
            "refused": any(problem not in self.waivable for problem in problems),
            "held": resource.id in self.holds or problems,
            "drifted": resource.id in self.drifted,
            "orphaned": self.is_orphan(resource),
            "unverified": resource.id in self.edited,
        }
        return next((state for state, sign in signs.items() if sign), self.settled_state)

    @property
    def settled_state(self) -> str:
        return "unverified" if self.doubt else "synced"

    def by_state(self, team: str | None = None) -> dict[str, int]:
        found = dict.fromkeys(STATES, 0)
        for group, count in self.counts.items():
            if team in (None, group.team):
                found[group.state] += count
        return found


def read(db: Db, row: SourceRow, suspension: Suspension | None, doubt: str | None) -> Findings:
    last, stored = decode_checkpoint(row.checkpoint), holds.load_holds(db, row.name)
    held = shown(stored)
    found = Findings(
        *(row, suspension, last, stored, teams_of_source(row), doubt),
        waivable=last.waivable(held),
        holds={each.id: hold for hold in held for each in hold.resources},
        drifted={entry.id for entry in _waiting(last)},
        orphans={orphan.id for status in last.paths.values() for orphan in status.orphans},
        edited=resources.edited_in(db, row.name),
        unsettled_teams={},
        counts=Counter(),
    )
    _count(db, found)
    return found


def _waiting(last: Checkpoint) -> Iterator[Entry]:
    return (entry for status in last.paths.values() for entry in (*status.pending, *status.moves))


def _count(db: Db, found: Findings) -> None:
    """Only the resources of which there is something to say are read."""
    name, last = found.row.name, found.last
    owned = counts.count_owned(db, name, (last.policy or Policy()).kinds)
    named = resources.by_ids(db, filter(None, {*found.holds, *found.drifted, *found.edited}))
    unsettled = {
        it.id: it
        for it in (*resources.owned_by(db, name, last.unsettled_paths()), *named)
        if it.source == name and not it.is_pruned and (it.team, it.kind) in owned
    }
    found.unsettled_teams.update((it.id, it.team) for it in unsettled.values())
    found.counts.update(Group(it.team, it.kind, found.state_of(it)) for it in unsettled.values())
    settled = owned - Counter((it.team, it.kind) for it in unsettled.values())
    found.counts.update({Group(*key, found.settled_state): count for key, count in settled.items()})
    found.counts.update(_yet_to_come(found, list(unsettled.values())))


def _yet_to_come(found: Findings, unsettled: Sequence[Resource]) -> Iterator[Group]:
    """What git declares and the source lacks. A refused file with nothing stored counts as one."""
    waiting: dict[object, Group] = {
        it.id or (it.kind, it.path, it.name): Group(team_of(found.teams, it.path), it.kind, "drifted")
        for it in _waiting(found.last)
    }
    waiting |= {
        it.id or (it.kind, it.path, it.name): Group(hold.team, it.kind, "held")
        for hold in found.stored_holds
        if hold.shown
        for it in hold.risks
    }
    stored = {it.id for it in unsettled}
    yield from (group for key, group in waiting.items() if key not in stored and group.kind in KINDS)
    paths = found.last.paths
    taken = {it.path for it in unsettled} | {to for it in paths.values() for to in it.refused_in.values()}
    for path, status in paths.items():
        if status.problems and path not in taken:
            yield Group(team_of(found.teams, path), status.refused_kind or "suite", "refused")
