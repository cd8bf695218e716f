"""Teams in the soak: each approves its own holds, and the copies of who has what stay true."""

from tests.support.teams import held
from trueup.services import destinations, sources, tokens
from trueup.workspace import suite_index

TEAMS = ("red", "blue")
_INDEX = "SELECT * FROM suite_index"


class Teams:
    def __init__(self, soak):
        self.soak, self.gitops = soak, soak.gitops
        self.routine = {self.approve: 4, self.delete_across_teams: 0.5, self.trade_folders: 1}
        self.mishaps = []
        self.checks = [self.check_teams, self.check_suite_index]
        self._tokens = {
            team: tokens.create(self.gitops.session, user=f"{team}-lead", role="member").token
            for team in TEAMS
        }
        self._give("ab")

    def approve(self):
        """One hold, of the source or of the destination, after the other teams have tried."""
        holds = [("sources/default", hold) for hold in self._of_source().held]
        for each in destinations.status(self.gitops.session):
            holds += [(f"destinations/{each.name}", hold) for hold in each.held]
        if not holds:
            return False
        holder, hold = self.soak.chance.choice(holds)
        # A pass or a round may replace the hold at any moment.
        asking = {"method": "POST", "path": f"{holder}/approve", "json": {"id": hold.id}, "or_": 404}
        for team in (each for each in TEAMS if each != hold.team):
            self.soak.api(**asking, token=self._tokens[team], expected=403)
        if self.soak.api(**asking, token=self._tokens.get(hold.team)).is_success:
            self.soak.done[f"approvals by {'a team' if hold.team else 'an admin'}"] += 1
        self.soak.settle()
        return True

    def delete_across_teams(self):
        """The hold is split, and each part waits for its own approval."""
        self.soak.restore()
        doomed = {name: self.soak.author.folders[name] for name in self.soak.author.named("suite")}
        parts = {}
        for name, folder in sorted(doomed.items()):
            parts.setdefault(self.team_by_folder.get(folder, ""), []).append(name)
            del self.soak.author.documents[name]
        self.soak.push()
        self.soak.settle()
        assert held(self._of_source()) == parts, (held(self._of_source()), parts)
        self.approve()
        waiting = {name for names in held(self._of_source()).values() for name in names}
        assert waiting and waiting == doomed.keys() & self.gitops.suite_ids(), waiting
        self.soak.restore()

    def trade_folders(self):
        """By a reload, whatever is held or under way."""
        others = [each for each in ("ab", "ba", "ac", "cb") if each != "".join(self.team_by_folder)]
        self._give(self.soak.chance.choice(others))
        self.soak.ask_for_pass()
        self.soak.reloads.reload()
        self.check_teams()

    def settle(self):
        """The driver has approved every hold."""

    def check_teams(self):
        for name, path, team in self.gitops.sql("SELECT name, path, team FROM resources"):
            expected = self.team_by_folder.get(path.split("/")[1], "") if path else ""
            assert team == expected, f"{name} has the team {team!r} at {path}"

    def check_suite_index(self):
        with self.gitops.workspace.writing() as db:
            kept = set(map(tuple, db.exec_driver_sql(_INDEX)))
            db.exec_driver_sql("DELETE FROM suite_index")
            suite_index.refresh(db, db.exec_driver_sql("SELECT id FROM suites").scalars().all())
            rebuilt = set(map(tuple, db.exec_driver_sql(_INDEX)))
            assert kept == rebuilt, f"the suite index differs from a rebuild: {kept ^ rebuilt}"

    def _give(self, folders):
        self.team_by_folder = dict(zip(folders, TEAMS, strict=True))
        self.soak.config["teams"] = [
            {"name": team, "paths": [f"/*/{folder}/"], "approvers": [f"user:{team}-lead"]}
            for folder, team in self.team_by_folder.items()
        ]

    def _of_source(self):
        return sources.status(self.gitops.session, name="default")[0]
