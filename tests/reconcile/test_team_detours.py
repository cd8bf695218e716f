"""No file of another team, and no detour through one, takes from a team what its limits would hold."""

import pytest

from tests.support import dbt, odcs
from tests.support.harness import on_sqlite
from tests.support.repos import suite
from tests.support.teams import ADS, TEAMS, approve, gone, held, suites
from tests.support.templates import source_for
from trueup.planning.teams import TeamPaths
from trueup.services import sources

TEMPLATE = {"kind": "CheckTemplate", "checks": suite("t", "a", "b")["checks"]}
TEMPLATED = {
    "trueup.yaml": {"vars": {"prefix": "a"}},
    "ads/templates/t.yaml": TEMPLATE,
    "pay/suites/all.yaml": {
        "kind": "Suite",
        "for_each": [{"table": "x"}, {"table": "y"}],
        "name": "${prefix}${table}",
        "use": [{"template": "/ads/templates/t.yaml"}],
    },
}
SHOP = odcs.contract("name: id, required: true", status="draft")
ODCS = {"pay/contracts/shop.odcs.yaml": SHOP}
DBT = dbt.project()
OTHER_MODELS = "transform/models/ads.yml"
WITH_DBT = (TeamPaths("pay", ("/pay/", dbt.ORDERS)), TeamPaths("ads", (*ADS.paths, "/transform/")))
DETOURS = {
    "a template's checks replaced": (
        TEMPLATED,
        {"ads/templates/t.yaml": TEMPLATE | {"checks": suite("t", "c")["checks"]}},
    ),
    "a template emptied": (TEMPLATED, {"ads/templates/t.yaml": TEMPLATE | {"checks": []}}),
    "a template removed": (TEMPLATED, {"ads/templates/t.yaml": None}),
    "a template excluded": (TEMPLATED, {"trueup.yaml": TEMPLATED["trueup.yaml"] | {"exclude": ["t.yaml"]}}),
    "a variable that renames": (TEMPLATED, {"trueup.yaml": {"vars": {"prefix": "z"}}}),
    "a loop moved": (
        TEMPLATED,
        {"pay/suites/all.yaml": None, "ads/suites/all.yaml": TEMPLATED["pay/suites/all.yaml"]},
    ),
    "renamed": (
        suites("pay", 1),
        gone("pay", 1)
        | {
            "ads/suites/m.yaml": suite("mine", "pay0.0"),
            "trueup.yaml": {"renames": [{"from": "pay0", "to": "mine"}]},
        },
    ),
    "bound elsewhere": (
        suites("pay", 1),
        {
            "trueup.yaml": {
                "connections": [{"name": "c", "type": "generic"}],
                "suites": [{"path": "pay/", "connection": "c"}],
            }
        },
    ),
    "no longer included": (
        {"trueup.yaml": {"include": ["pay/x.yaml"]}, "pay/x.yaml": suite("X", "x")},
        {"trueup.yaml": {"include": ["ads/"]}},
    ),
    "ODCS moved": (ODCS, dict.fromkeys(ODCS) | {"ads/contracts/shop.odcs.yaml": SHOP}),
    "ODCS moved and renamed": (
        ODCS,
        dict.fromkeys(ODCS) | {"ads/contracts/shop.odcs.yaml": SHOP | {"id": "m"}},
    ),
    "ODCS copied": (ODCS, {"ads/contracts/shop.odcs.yaml": odcs.contract("name: n", status="draft")}),
    "a model moved": (DBT, {dbt.ORDERS: None, OTHER_MODELS: DBT[dbt.ORDERS]}),
    "a model described twice": (DBT, {OTHER_MODELS: dbt.models(dbt.model("orders"))}),
    "a model's SQL removed": (DBT, {"transform/models/orders.sql": None}),
    "a model ignored": (DBT, {"transform/.dbtignore": "orders.*"}),
    "a model disabled": (
        DBT,
        {dbt.PROJECT: {"name": "shop", "models": {"shop": {"orders": {"+enabled": False}}}}},
    ),
    "tests disabled": (DBT, {dbt.PROJECT: {"name": "shop", "data_tests": {"+enabled": False}}}),
    "other model paths": (DBT, {dbt.PROJECT: {"name": "shop", "model-paths": ["elsewhere"]}}),
    "a project renamed": (DBT, {dbt.PROJECT: {"name": "other"}}),
    "a project dropped": (DBT, {"trueup.yaml": {"connections": dbt.manifest()["connections"]}}),
    "a project excluded": (DBT, {"trueup.yaml": dbt.manifest() | {"exclude": ["transform/"]}}),
}


def checks_of_pay(gitops):
    owned = "SELECT id FROM resources WHERE team = 'pay' AND NOT deleted"
    return set(gitops.sql(f"SELECT id FROM checks WHERE suite_id IN ({owned})"))


@on_sqlite
@pytest.mark.parametrize(("files", "change"), DETOURS.values(), ids=DETOURS)
def test_a_team_keeps_its_last_checks_until_it_is_asked(gitops, files, change):
    assert gitops.sync(files | suites("ads", 20), teams=WITH_DBT).problems == []
    before = checks_of_pay(gitops)

    gitops.sync(change, teams=WITH_DBT, prune=True)
    gitops.sync(teams=WITH_DBT, prune=True, full=True)

    assert before and before <= checks_of_pay(gitops)


def test_what_returns_in_another_teams_file_still_counts_as_lost_to_the_first(gitops):
    def sync(files):
        return held(gitops.sync(files, teams=TEAMS, prune=True))

    sync(suites("pay", 12) | suites("misc", 40))
    assert sync(gone("pay", 5)) == sync(suites("ads", 5, of="pay")) == {}
    assert list(sync(gone("pay", 10, start=5))) == ["pay"]


def test_a_commit_that_reorders_the_envs_takes_no_contract_from_its_team(gitops):
    dev, prod = source_for(gitops, "dev"), source_for(gitops, "prod")
    gitops.commit(ODCS)
    for envs in ({}, {"trueup.yaml": "envs: {prod: , dev: }"}):
        gitops.commit(envs | {"note.txt": str(envs)})
        prod.sync(env="prod", teams=(TeamPaths("ops"),))
        report = dev.sync(env="dev", teams=(TeamPaths("devs"),))

    assert list(held(report)) == ["ops"]
    assert gitops.sql("SELECT team FROM resources WHERE kind = 'contract'") == [("ops",)]


def test_an_approval_that_waits_is_void_once_git_has_taken_the_change_back(gitops):
    gitops.sync(suites("pay", 1) | suites("ads", 1), teams=TEAMS)
    gitops.sync(gone("pay", 1), teams=TEAMS, prune=True)
    sources.suspend(gitops.session, name=None, reason="Wait")
    approve(gitops, "pay")
    gitops.sync(suites("pay", 1), teams=TEAMS, prune=True)
    gitops.sync(gone("pay", 1), teams=TEAMS, prune=True)
    sources.resume(gitops.session, name=None)
    assert held(gitops.sync(teams=TEAMS, prune=True)) == {"pay": ["pay0"]}
