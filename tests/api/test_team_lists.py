"""`--team` and `?team=` in each list, and the queue as a narrowed runner sees it."""

from dataclasses import replace

import pytest

from tests.api.registry.calls import BASE
from tests.api.suite_calls import SUITES
from tests.support.api import ok
from tests.support.repos import many
from tests.support.running import ScriptedWorker, manifest, synced
from tests.support.two_teams import DESTINATION, OWNERS, PATHS, with_holds, with_two_teams
from trueup.destinations.links import StoredLink
from trueup.services import runs, tokens
from trueup.workspace.destinations import store

WHOSE = {"payments": ["payments"], "": ["shared"], "nobody": [], None: list(OWNERS)}


@pytest.fixture
def api(api):
    return with_two_teams(api)


@pytest.fixture
def listed(api, cli):
    def listed(*arguments, team):
        only = () if team is None else ("--team", team)
        return cli(*arguments, *only, "--json", "--url", api.url, env={"TRUEUP_TOKEN": api.viewer.token}).json

    return listed


def test_suites_contracts_and_results_are_listed_by_team(api, listed, cli):
    worker = ScriptedWorker(api.gitops)
    for owner in OWNERS:
        runs.request(api.gitops.session, suite=owner)
        worker.finish(*worker.claim())
    for team, owners in WHOSE.items():
        expected = [(owner, "" if owner == "shared" else owner) for owner in owners]
        params = {} if team is None else {"team": team}
        for found in (
            listed("suites", team=team),
            listed("results", team=team)["suites"],
            ok(api.viewer.get(SUITES, params=params)),
        ):
            assert sorted((each["name"], each["team"]) for each in found) == expected
        assert [(each["groupId"], each["team"]) for each in listed("contracts", team=team)] == expected
        for search in ("artifacts", "contracts"):
            found = ok(api.viewer.get(f"{BASE}/search/{search}", params=params))["artifacts"]
            assert sorted(each["groupId"] for each in found) == owners
        assert [each.name for each in runs.select(api.gitops.session, team=team).suites] == owners
        assert sum(each["checks"].get("pass", 0) for each in listed("status", team=team)) == len(owners)
    db = "--db", api.gitops.database_url
    assert "TEAM" in cli("suites", *db).out and "TEAM" not in cli("suites", "--team", "", *db).out
    assert "Wrote 1 suite." in cli("export", "--all", "out", "--team", "rentals", *db).out
    assert "1 suite left out" in cli("check", "--team", "rentals", *db).err


def test_a_status_lists_one_teams_part_and_how_that_stands(api, listed):
    gitops = api.gitops
    gitops.sync({f"{owner}/contracts/orders.yaml": None for owner in OWNERS}, teams=PATHS)
    gitops.sync({f"{owner}/suites/a.yaml": "name: a\nchecks: 1" for owner in OWNERS}, teams=PATHS)
    with_holds(gitops)
    with gitops.workspace.writing() as db:
        links = [
            StoredLink(key=name, name=name, resource_id=id_, source="default", state="refused").as_row()
            for name, id_ in gitops.suite_ids().items()
        ]
        store.put_links(db, DESTINATION, links)
    for team, owners in WHOSE.items():
        params = {} if team is None else {"team": team}
        source = ok(api.viewer.get("/api/v1/sources/default", params=params))
        there = ok(api.viewer.get(f"/api/v1/destinations/{DESTINATION}", params=params))
        assert (source["state"], there["state"]) == (("held", "refused") if owners else ("synced", "new"))
        assert there["resources"]["refused"] == len(owners)
        for key in ("problems", "orphans"):
            assert sorted({each["path"].partition("/")[0] for each in source[key]}) == owners, key
        assert (
            [each["id"] for each in source["held"]] == [each["name"] for each in there["unsettled"]] == owners
        )
        assert [each["id"].removesuffix("-there") for each in there["held"]] == owners
        teams = {*owners} - {"shared"}
        assert {*source["team_by_path"].values()} == {*there["team_by_resource"].values()} == teams
        assert len(ok(api.viewer.get("/api/v1/destinations", params=params))) == bool(owners)
        assert len(listed("status", team=team)) == bool(owners)


def test_a_narrowed_runner_finds_its_suites_behind_any_number_of_others(api):
    gitops = api.gitops
    synced(gitops, many(6, folder="rentals/suites") | manifest(path="**/suites/"), teams=PATHS)
    for name in sorted(gitops.suite_ids(), reverse=True):
        runs.request(gitops.session, suite=name)

    def claimed(**to):
        worker = ScriptedWorker(gitops, "shop-db", "other", free=1)
        token = tokens.create(gitops.session, user="worker", role="runner", **to).token
        worker.session = replace(worker.session, caller=tokens.authenticate(gitops.workspace, token, None))
        return [claim.task.name for claim in worker.claim()]

    assert claimed(source="staging") == []
    assert (claimed(team="payments"), claimed(team="payments")) == (["payments"], [])
    assert claimed(source="default") == ["shared"]
    # One connection at a time, so that no other worker leaves a comparison to them.
    assert [
        offers.count("connection_id") for (offers,) in gitops.sql("SELECT offers FROM worker_offers")
    ] == [1, 1]
