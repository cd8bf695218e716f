"""A resource's stored team is that of its file, whatever happens to either."""

import random
from collections import Counter
from dataclasses import replace

import pathspec
import pytest

from tests.support import dbt, odcs
from tests.support.harness import on_sqlite
from tests.support.repos import suite
from tests.support.teams import ADS, TEAMS, approve, counts_of, enrol, gone, held, stored_teams, suites
from tests.support.templates import FILES, source_for
from trueup.planning.teams import TeamPaths, team_of
from trueup.reconcile.passes import reconcile
from trueup.services import sources, suite_documents
from trueup.services.suite_documents import Submitted

SWAPPED = (TeamPaths("ads", ("/pay/",)), TeamPaths("pay", ("/ads/",)))


def test_the_first_team_whose_patterns_match_has_the_file():
    chance, names = random.Random(1), ["a", "b", "c d", "x.yaml"]

    def pattern():
        steps = chance.choices([*names, "*", "**", "?", "*.yaml", "[ab]"], k=chance.randint(1, 3))
        return chance.choice(["", "", "/", "!"]) + "/".join(steps) + chance.choice(["", "/"])

    for _ in range(200):
        teams = [TeamPaths(str(n), tuple(pattern() for _ in range(chance.randint(1, 3)))) for n in range(4)]
        specs = {each.team: pathspec.GitIgnoreSpec.from_lines(each.paths) for each in teams}
        for path in ("/".join(chance.choices(names, k=chance.randint(1, 4))) for _ in range(10)):
            assert team_of(teams, path) == next((team for team in specs if specs[team].match_file(path)), "")


def test_through_adoption_pruning_a_return_and_a_release(gitops):
    def team_after(files, **policy):
        assert gitops.sync(files, teams=TEAMS, **policy).held == []
        return stored_teams(gitops)["pay0"]

    unowned = Submitted(data=suite("pay0", "pay0.0"))
    suite_documents.import_suite(gitops.session, submitted=unowned, connection="default")
    assert team_after(suites("pay", 9, start=1) | suites("ads", 9)) == ""
    assert team_after(suites("pay", 1)) == "pay"
    assert team_after(gone("pay", 1)) == team_after(None, prune=True) == "pay"
    assert team_after(suites("ads", 1, of="pay")) == "ads"
    assert team_after({"trueup.yaml": {"exclude": ["pay0.yaml"]}}) == ""
    sources.release(gitops.session, name="default")
    assert set(stored_teams(gitops).values()) == {""}


def test_a_pass_with_other_teams_reassigns_even_what_is_pruned_refused_or_suspended(gitops):
    gitops.sync(suites("pay", 9) | suites("ads", 1), teams=TEAMS)
    gitops.sync(gone("pay", 1), teams=TEAMS, prune=True)
    gitops.sync({"pay/suites/pay1.yaml": "name: ["}, teams=TEAMS)
    sources.suspend(gitops.session, name=None, reason="Wait")

    gitops.plan(teams=SWAPPED)
    assert Counter(stored_teams(gitops).values()) == {"pay": 9, "ads": 1}
    gitops.sync(teams=SWAPPED)

    assert Counter(stored_teams(gitops).values()) == {"ads": 9, "pay": 1}
    assert counts_of(gitops) == {
        ("ads", "suite", "refused"): 1,
        ("ads", "suite", "synced"): 7,
        ("pay", "suite", "synced"): 1,
    }
    told = [event["data"] for event in gitops.events() if event["type"] == "trueup.team.assign"]
    assert [(each["team"], each["resources"]) for each in told] == [("ads", 9), ("pay", 1)]


def test_a_pass_that_began_under_the_old_teams_ends_under_the_new(gitops):
    gitops.sync(suites("pay", 1) | suites("ads", 1), teams=TEAMS)
    enrol(gitops, TEAMS)
    gitops.commit(suites("pay", 2) | gone("ads", 1))
    changes = [SWAPPED]

    def progress(stage, _done, _total):
        if stage == "Applying" and changes:
            enrol(gitops, changes.pop())

    job = replace(gitops.job(teams=TEAMS, prune=True), progress=progress)

    assert held(reconcile(gitops.workspace, job).report) == {"pay": ["ads0"]}
    assert stored_teams(gitops) == {"pay0": "ads", "pay1": "ads", "ads0": "pay"}


def test_a_pass_over_one_file_counts_as_a_full_one_does(gitops):
    gitops.sync(suites("pay", 9) | suites("ads", 3) | suites("misc", 2), teams=TEAMS)
    for change in (gone("pay", 1) | suites("ads", 1, of="pay"), gone("ads", 1), {"misc/suites/x.yaml": "["}):
        gitops.sync(change, teams=TEAMS)
        counts = counts_of(gitops)
        gitops.sync(teams=TEAMS, full=True)
        assert counts == counts_of(gitops)
    assert {team: {it.state: n for it, n in counts.items() if it.team == team} for team, _, _ in counts} == {
        "": {"synced": 2, "refused": 1},
        "pay": {"synced": 8},
        "ads": {"synced": 3, "orphaned": 1},
    }


@on_sqlite
def test_a_later_env_takes_a_contract_over_for_its_own_team(gitops):
    gitops.commit({"pay/contracts/shop.odcs.yaml": odcs.contract("name: id, required: true")})
    source_for(gitops, "dev").sync(env="dev", teams=TEAMS)
    prod, policy = source_for(gitops, "prod"), {"env": "prod", "teams": (TeamPaths("ops"),), "mode": "manual"}

    assert sorted(held(prod.sync(**policy))) == ["ops", "pay"]
    approve(gitops, "pay")
    assert list(held(prod.sync(**policy))) == ["ops"]
    approve(gitops, "ops")
    prod.sync(**policy)

    assert sorted(gitops.sql("SELECT kind, source, team FROM resources")) == [
        ("contract", "prod", "ops"),
        ("suite", "dev", "pay"),
        ("suite", "prod", "ops"),
    ]


def told(gitops, type_):
    return [event["data"].get("team") for event in gitops.events() if event["type"] == f"trueup.{type_}"]


@pytest.mark.parametrize(("folder", "taker"), [("ads", "ads"), ("misc", "")])
def test_a_later_env_takes_a_contract_from_another_file_only_with_its_teams_approval(gitops, folder, taker):
    def owner():
        return gitops.sql("SELECT source, team FROM resources WHERE kind = 'contract' AND NOT deleted")

    ours, copy = "pay/contracts/shop.odcs.yaml", f"{folder}/contracts/shop.odcs.yaml"
    dev, prod = source_for(gitops, "dev"), source_for(gitops, "prod")
    gitops.commit({ours: odcs.contract("name: id, required: true")})
    dev.sync(env="dev", teams=TEAMS)
    gitops.commit({ours: None, copy: odcs.contract("name: other, required: true")})

    for _ in range(2):
        [hold] = prod.sync(env="prod", teams=TEAMS, prune=True).held
        assert (hold.code, hold.team, owner()) == ("handover", "pay", [("dev", "pay")])
    approve(gitops, "pay")
    assert prod.sync(env="prod", teams=TEAMS, prune=True).held == []

    assert owner() == [("prod", taker)]
    assert told(gitops, "contract.adopt") == told(gitops, "contract.update") == ["pay"]


@pytest.mark.parametrize("path", ["pay/suites/broken.yaml", "trueup.yaml"])
def test_a_refusal_is_told_again_to_each_team_that_gets_its_file(gitops, path):
    gitops.commit(suites("misc", 1) | {path: "checks: ["})
    pay = TeamPaths("pay", (path,))
    for teams in ((), (ADS,), (pay,), (pay,), (pay, ADS), (TeamPaths("all"),)):
        gitops.sync(teams=teams)
    assert told(gitops, "document.refuse") == [None, "pay", "all"]


@on_sqlite
def test_a_promotion_within_a_team_does_not_wait(gitops):
    gitops.commit({"pay/contracts/shop.odcs.yaml": odcs.contract("name: id, required: true")})
    for env in ("dev", "prod"):
        assert source_for(gitops, env).sync(env=env, teams=TEAMS).held == []
    assert told(gitops, "contract.adopt") == ["pay"]


@on_sqlite
def test_what_returns_after_pruning_is_told_to_the_team_of_its_new_file(gitops):
    gitops.sync(suites("pay", 2), teams=TEAMS)
    gitops.sync(gone("pay", 1), teams=TEAMS, prune=True)
    gitops.sync(suites("ads", 1, of="pay"), teams=TEAMS)
    assert (told(gitops, "suite.delete"), told(gitops, "suite.create")) == (["pay"], ["pay", "pay", "ads"])


@on_sqlite
def test_a_dbt_suite_belongs_to_the_team_of_its_models_file(gitops):
    gitops.sync(dbt.project(), teams=(TeamPaths("pay", (dbt.ORDERS,)), TeamPaths("rest")))
    assert dict(gitops.sql("SELECT path, team FROM resources")) == {dbt.ORDERS: "pay", dbt.CUSTOMERS: "rest"}


@on_sqlite
def test_a_templated_suite_belongs_to_the_team_of_its_own_file(gitops):
    gitops.sync(FILES, teams=(ADS, TeamPaths("platform", ("templates/",)), TeamPaths("pay", ("suites/",))))
    assert set(stored_teams(gitops).values()) == {"pay"}
