"""A team joins a running daemon and looks after itself, with no restart and no admin."""

import json

import duckdb

from tests.support.cli import run_cli
from tests.support.daemon import eventually, running_daemon
from tests.support.repos import check, suite
from tests.support.teams import gone, stored_teams, suites
from trueup.services import tokens

MANIFEST = {
    "connections": [{"name": "shop-db", "env": "dev", "type": "duckdb"}],
    "suites": [
        {"path": f"{team}/suites/", "connection": "shop-db", "target": {"table": "orders"}}
        for team in ("pay", "ads")
    ],
}


def failing(team):
    return {f"{team}/suites/nulls.yaml": suite(f"{team} nulls", check("is set", "note", fail_threshold=10))}


def test_a_new_team_hears_of_its_hold_and_its_failure_alone_and_approves_by_itself(
    gitops, receiver, tmp_path
):
    def configure(*teams):
        told_of = ["hold.create", "suite.fail"]
        config = {
            "database": gitops.database_url,
            "sources": [{"url": gitops.repo.url, "prune": True, "interval": "500ms"}],
            "datasources": [{"connection": "shop-db", "url": f"duckdb:///{data}", "on_change": True}],
            "teams": [{"name": it, "paths": [f"/{it}/"], "approvers": [f"user:{it}-lead"]} for it in teams],
            "sinks": [
                {"name": it, "type": "slack", "url": f"{receiver.url}/{it}", "teams": [it], "events": told_of}
                for it in teams
            ],
        }
        file.write_text(json.dumps(config))

    def channel(team):
        return [
            each.json["blocks"][1]["text"]["text"] for each in receiver.accepted if each.path == f"/{team}"
        ]

    def approve_as(team, hold):
        return run_cli("approve", hold, "--url", daemon.url, env={"TRUEUP_TOKEN": leads[team]})

    file, data = tmp_path / "config.json", tmp_path / "shop.duckdb"
    with duckdb.connect(data) as db:
        db.execute("CREATE TABLE orders AS SELECT 1 AS id, NULL::text AS note")
    leads = {
        it: tokens.create(gitops.session, user=f"{it}-lead", role="member").token for it in ("pay", "ads")
    }
    gitops.commit({"trueup.yaml": MANIFEST} | suites("ads", 1))
    configure("ads")

    with running_daemon("--config", file) as daemon:
        eventually(gitops.suite_ids)
        configure("ads", "pay")
        eventually(lambda: daemon.logged("configuration reloaded"))
        gitops.commit(suites("pay", 2))
        eventually(lambda: stored_teams(gitops) == {"ads0": "ads", "pay0": "pay", "pay1": "pay"})

        gitops.commit(gone("pay", 2))
        [told] = eventually(lambda: channel("pay"))
        assert told.startswith("hold.create for pay `trueup approve ")
        hold = told.split("`")[1].split()[-1]

        refused = approve_as("ads", hold)
        assert refused.code == 4 and "belongs to the team `pay`" in refused.err
        assert "hold.approve" not in gitops.event_types() and len(gitops.suite_ids()) == 3

        assert approve_as("pay", hold).code == 0
        eventually(lambda: list(gitops.suite_ids()) == ["ads0"])
        [approval] = (it["data"] for it in gitops.events() if it["type"] == "trueup.hold.approve")
        assert (approval["actor"], approval["team"]) == ("pay-lead", "pay")

        gitops.commit(failing("pay"))
        eventually(lambda: channel("pay")[1:])
        # A sink keeps the order of events, so by its own news it has passed over all of the other team's.
        gitops.commit(failing("ads"))
        assert eventually(lambda: channel("ads")) == ["suite.fail ads nulls (fail: is set)"]
        assert channel("pay") == [told, "suite.fail pay nulls (fail: is set)"]
        assert daemon.stop() == 0
