"""The list of suites and a suite's page say what the command line and the metrics say."""

import re

import pytest

from tests.support import dbt, showcase, templates
from tests.support.health import SELDOM, bound, make_late, record
from tests.support.pages import opened, sqlite_only
from tests.support.repos import check, suite
from tests.support.running import ScriptedWorker, manifest, orders, synced
from trueup.config.settings import Team
from trueup.planning.teams import TeamPaths
from trueup.services import checks, results, sources, suite_search
from trueup.workspace import suite_index
from trueup.workspace.runs import queue
from trueup.workspace.suite_index import Filter
from trueup.workspace.teams import assign_teams

WORST_FIRST = ["Gone", "Huge", "Bad", "Both", "Idle", "Late", "Soso", "New", "Fine"]


def names(client, query=""):
    return re.findall(r'href="/suites/[^"]+">([^<]+)<', opened(client, f"/suites?{query}").response.text)


def red_words(page):
    red = r'<span class="state (?:error|critical|fail) [^>]*>.*?</svg>([^<]*)'
    return re.findall(red, page.response.text)


@pytest.fixture
def every_health(api):
    synced(api.gitops, bound(*WORST_FIRST, schedule=SELDOM))
    verdicts = {"Gone": "error", "Huge": "critical", "Bad": "fail", "Both": "fail", "Soso": "warn"}
    for name, verdict in (verdicts | {"Late": "pass", "Fine": "pass"}).items():
        record(api.gitops, name, verdict, "pass")
    make_late(api.gitops, "Both", "Idle", "Late")


def test_the_list_shows_filters_and_sorts_by_health_as_the_cli_and_metrics_count(api, every_health):
    text = opened(api.viewer, "/suites").text("suites")
    for row in (
        *("Gone Synced Error 1 check", "Both Synced Fail 1 check, overdue", "Fine Synced Pass 2"),
        *("Late Synced Overdue last: pass", "Idle Synced Overdue never run", "New Synced Never run"),
    ):
        assert row in text
    found = {it: names(api.viewer, f"health={it}") for it in ("error", "fail", "overdue", "warn", "not_run")}
    assert found == {
        "error": ["Gone"],
        "fail": ["Bad", "Both", "Huge"],
        "overdue": ["Both", "Idle", "Late"],
        "warn": ["Soso"],
        "not_run": ["New"],
    }
    assert names(api.viewer, "health=pass") == ["Fine"]
    assert names(api.viewer, "sort=health") == WORST_FIRST
    assert names(api.viewer, "sort=health&health=overdue&q=t&team=&env=dev") == ["Both", "Idle", "Late"]

    by_cli = results.across_suites(api.gitops.session)
    assert sorted(it.name for it in by_cli if it.status in ("fail", "critical")) == found["fail"]
    with api.gitops.workspace.reading() as db:
        assert queue.count_overdue(db, queue.late_by(db)) == {"default": 3}
    assert api.viewer.get("/suites?health=great").status_code == 422
    assert api.viewer.get("/suites?q=%00&team=%00").status_code < 500


@pytest.mark.parametrize("order", ["name", "health"])
def test_every_page_of_the_list_follows_from_the_one_before(api, every_health, order):
    expected = WORST_FIRST if order == "health" else sorted(WORST_FIRST)
    for offset in range(11):
        found, total = suite_search.search(
            api.gitops.session, only=Filter(), order=order, offset=offset, limit=3
        )
        assert ([it.suite.name for it in found], total) == (expected[offset : offset + 3], 9)


@sqlite_only
def test_the_list_is_filtered_by_team_and_env(api):
    for env in ("dev", "prod"):
        templates.source_for(api.gitops, env).sync(templates.FILES, env=env)
    with api.gitops.workspace.writing() as db:
        assign_teams(db, "prod", [TeamPaths("payments", ())])
    api.configure(teams=(Team("payments", sources=("prod",)), Team("idle", sources=("none",))))

    assert opened(api.viewer, "/suites?env=dev").text("found").startswith("2 suites in dev")
    page = opened(api.viewer, "/suites?team=payments")
    assert page.text("found").startswith("2 suites of payments") and "dev" not in page.text("suites")
    assert {"idle", "payments", "dev", "prod"} <= {its.get("value") for _, its in page.elements}
    assert names(api.viewer, "team=payments&env=dev") == []
    assert "Env prod" in (about := opened(api.viewer, page.link("payments.charges")).text("about"))
    assert "Team payments" in about


def test_the_index_stays_a_true_copy_whatever_writes_a_suite(api):
    gitops, worker = api.gitops, ScriptedWorker(api.gitops)

    def edit(**fields):
        [one, _] = checks.list_checks(gitops.session, suite="Orders")
        checks.update_check(gitops.session, suite="Orders", check_id=one.id, fields=fields)

    steps = [
        lambda: synced(gitops, bound("Orders", "Vans", "Zones", schedule=SELDOM)),
        lambda: worker.run(one="fail"),
        lambda: edit(enabled=False),
        lambda: edit(enabled=True),
        lambda: make_late(gitops, "Orders") or worker.finish(*worker.claim()),
        lambda: synced(gitops, manifest(schedule="0 4 * * *")),
        lambda: synced(gitops, {"suites/vans.yaml": None, "suites/é/v.yaml": suite("Vans", "one")}),
        lambda: api.admin.patch(f"/api/v1/suites/{gitops.suite_ids()['Vans']}", json={"name": "Lorries"}),
        lambda: gitops.sql("DELETE FROM suites WHERE name = 'Zones'") or gitops.sync(),
        lambda: synced(gitops, {"suites/orders.yaml": None}, prune=True),
        lambda: synced(gitops, bound("Orders")),
        lambda: sources.release(gitops.session, name="default"),
    ]
    for number, step in enumerate(steps):
        step()
        kept = sorted(gitops.sql("SELECT * FROM suite_index"))
        with gitops.workspace.writing() as db:
            suite_index.refresh(db, [id_ for (id_,) in gitops.sql("SELECT id FROM resources")])
        assert kept and kept == sorted(gitops.sql("SELECT * FROM suite_index")), number


@sqlite_only
def test_a_reported_error_is_red_and_a_failed_check_that_is_off_is_not_counted(api):
    gitops = api.gitops
    synced(gitops, bound("Orders"))
    one, two = checks.list_checks(gitops.session, suite="Orders")
    ran = [{"expectation_config": {"type": it.expectation_type, "kwargs": it.config}} for it in (one, two)]
    raised = {"success": False, "exception_info": {"raised_exception": True}}
    validation = {"results": [ran[0] | {"success": True}, ran[1] | raised]}
    results.report(gitops.session, suite="Orders", validation=validation)

    page = opened(api.viewer, "/suites/Orders")
    assert (page.text("health"), page.text("tally")) == ("Error", "1 error 1 pass")
    assert red_words(opened(api.viewer, "/suites")) == ["Error"]
    assert opened(api.viewer, page.link("two")).text("results").count("Error it raised an error") == 1

    record(gitops, "Orders", "pass", "fail")
    synced(gitops, orders("one", check("two", "key", enabled=False)))
    page = opened(api.viewer, "/suites/Orders")
    assert (page.text("health"), page.text("tally"), red_words(page)) == ("Pass", "1 pass", [])
    assert opened(api.viewer, page.link("two")).text("latest") == "Switched off, so not counted"
    assert names(api.viewer, "health=fail") == []


@sqlite_only
def test_a_result_from_before_a_change_says_so_and_keeps_its_own_thresholds(api):
    gitops = api.gitops
    synced(gitops, manifest() | orders(check("one", fail_threshold=5), "two", "same"))
    record(gitops, "Orders", ("fail", None, 7), "pass", "pass")
    synced(gitops, orders(check("one", fail_threshold=50), check("two", "other"), "same", "added"))

    page = opened(api.viewer, "/suites/Orders")
    text = page.text("checks")
    assert "at 50% Fail 7% just now From before the check or its target was changed; then: fail at 5%" in text
    assert "Not run changed since its last result" in text and "No result yet" in text
    assert page.text("tally") == "1 fail 1 pass 1 not run 1 with no result yet"
    assert "Fail 1 check, 2 not run" in opened(api.viewer, "/suites").text()
    assert "Fail 7% fail at 5% 1" in opened(api.viewer, page.link("one")).text("results")


@sqlite_only
def test_an_overdue_suite_is_not_green_until_a_worker_has_run_it(api):
    gitops, worker = api.gitops, ScriptedWorker(api.gitops)
    synced(gitops, bound("Orders", schedule=SELDOM))
    page = opened(api.viewer, "/suites/Orders")
    assert page.text("health") == "Never run"
    assert re.search(r"Schedule 0 3 29 2 \* Europe/Paris Next run (in|within)", page.text("about"))

    worker.run()
    make_late(gitops, "Orders")
    page = opened(api.viewer, "/suites/Orders")
    assert page.text("health") == "Overdue" and "Next run Was due" in page.text("about")
    for each in (page, opened(api.viewer, page.link("one"))):
        assert "The results here may be out of date" in each.text("overdue")

    worker.finish(*worker.claim())
    assert opened(api.viewer, "/suites/Orders").text("health") == "Pass"
    assert names(api.viewer, "health=overdue") == []


@sqlite_only
def test_a_suite_tells_what_it_checks_in_the_units_of_its_thresholds(api):
    between = {"expectation_type": "expect_column_values_to_be_between"}
    in_set = {"expectation_type": "expect_column_values_to_be_in_set"}
    fresh = {"kind": "freshness", "expectation_type": "monitor:freshness"}
    files = manifest(target={"schema": "shop", "table": "orders"}) | orders(
        check(
            "price", **between, config={"column": "price", "min_value": 0, "max_value": 9}, warn_threshold=5
        ),
        check("known", **in_set, config={"column": "code", "value_set": list(range(30))}),
        check("fresh", "at", **fresh, fail_threshold=1200),
    )
    revision = api.gitops.commit(files, "Check the orders")
    api.gitops.sync()
    record(api.gitops, "Orders", ("warn", None, 60, 100, 3), None, ("pass", None, 1.5))

    page = opened(api.viewer, "/suites/Orders")
    assert "Table checked shop.orders Connection shop-db Env dev" in page.text("about")
    assert f"As of commit {revision[:7]}" in page.text("about")
    text = page.text("checks")
    assert "price min value 0 max value 9 warn at 5% Warn 60% 3 of the 5 that it judges" in text
    assert "value set 0, 1, 2, 3, 4, 5, 6, 7 and 22 more fail above 0%" in text
    assert "fail at 1,200 hours Pass 1.5 hours" in text
    assert page.text("files") == ""


@sqlite_only
def test_a_suite_names_its_file_its_other_connection_and_its_contract(api):
    api.gitops.sync(showcase.example_files())
    pages = {name: opened(api.viewer, f"/suites/{id_}") for name, id_ in api.gitops.suite_ids().items()}
    assert "compared with shop-db" in pages["Rentals"].text("checks")
    compared = [href for href in pages["Rentals"].links() if "/checks/" in href][-1]
    assert "source connection shop-db" in opened(api.viewer, compared).text("versions")
    assert any(re.search("Files? (checked|matching)", page.text("about")) for page in pages.values())

    contracts = {name: [it for it in page.links() if "/contracts/" in it] for name, page in pages.items()}
    [href] = {href for its in contracts.values() for href in its}
    assert "shipments" in opened(api.viewer, href).text() and not contracts["Rentals"]


@sqlite_only
def test_a_templated_suite_and_a_dbt_suite_list_their_files(api):
    synced(api.gitops, templates.FILES)
    page = opened(api.viewer, "/suites/payments.charges")
    assert templates.SUITE in page.text("about")
    assert page.text("files").endswith(f"these. {templates.TEMPLATE} trueup.yaml")

    synced(api.gitops.other_source("dbt"), dbt.project() | {"trueup.yaml": dbt.manifest("postgres")})
    page = opened(api.viewer, f"/suites/{api.gitops.suite_ids()['shop/orders']}")
    assert dbt.ORDERS in page.text("about")
    assert page.text("files").endswith(f"these. {dbt.PROJECT} transform/models/orders.sql trueup.yaml")
