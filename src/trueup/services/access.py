"""Who may do what. These rules are pure, and every service asks them.

A role is the most that a caller can do. A team gives a `member` its own resources. Narrowing takes away
whatever lies outside one team or source.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from trueup.config.settings import Team
from trueup.suites.access import Permission, is_among, permission_of

if TYPE_CHECKING:
    from trueup.services.session import Caller


class Access:
    """What one caller may do. A `team` is that of a resource or a hold, and empty for none."""

    def __init__(self, caller: "Caller", teams: Sequence[Team]) -> None:
        self._caller = caller
        self._narrowed_to = next((team for team in teams if team.name == caller.team), None)
        groups = {f"group:{group}" for group in caller.groups}

        def is_in(entries: Collection[str]) -> bool:
            return not groups.isdisjoint(entries) or is_among(caller.name, entries, "user:")

        open_to_it = [team for team in teams if caller.has("member") and caller.team in (None, team.name)]
        self.approves_for = frozenset(team.name for team in open_to_it if is_in(team.approvers))
        # Only an admin makes a token, so narrowing one to a team is also a way to give that team a bot.
        self.member_of = self.approves_for | {
            team.name for team in open_to_it if is_in(team.members) or team.name == caller.team
        }

    def reaches(self, source: str | None, team: str | None) -> bool:
        """Whether that source and team lie within what the caller's token is narrowed to."""
        return self._caller.source in (None, source) and self._caller.team in (None, team)

    def to_suite(
        self,
        source: str | None,
        team: str,
        created_by: str | None,
        shared: Permission | None,
        editors: Collection[str],
    ) -> Permission | None:
        if not self.reaches(source, team):
            # No private suite shows, or a narrowed admin could read anybody's through a token in their name.
            return "view" if source else None
        return permission_of(
            self._caller.name,
            self._caller.role,
            from_source=source is not None,
            created_by=created_by,
            shared=shared,
            editors=editors,
            has_team=bool(team),
            in_its_team=team in self.member_of,
        )

    def may_change_contract(self, source: str | None, team: str) -> bool:
        is_theirs = source is None or team in self.member_of or self._caller.role == "admin"
        return self._caller.has("member") and self.reaches(source, team) and is_theirs

    def may_approve(self, source: str, team: str) -> bool:
        return self.reaches(source, team) and (self._caller.role == "admin" or team in self.approves_for)

    def has_a_part_in(self, source: str) -> bool:
        """Enough to ask for its plan or for a pass, neither of which decides anything."""
        team = self._narrowed_to
        if self._caller.team and not (team and has_files_in(team, source)):
            return False
        return self._caller.source in (None, source)

    def may_steer(self, source: str) -> bool:
        """Suspending and rolling back affect all the teams of a source."""
        return self._caller.role == "admin" and self.reaches(source, None)


def has_files_in(team: Team, source: str) -> bool:
    return not team.sources or source in team.sources
