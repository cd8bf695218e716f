import threading
from types import SimpleNamespace

import sqlalchemy as sa

from tests.support import showcase
from tests.support.daemon import eventually
from tests.support.pages import opened, sqlite_only
from tests.support.repos import many
from trueup import clock
from trueup.services import results
from trueup.workspace import suite_index


def test_health_destinations_and_filters(api):
    showcase.fill_in_full(api)

    def page(query=""):
        return opened(api.viewer, f"/{query}")

    whole = page()
    assert whole.text("troubles").endswith("Failing 2 suites Erroring 2 suites Overdue 1 suite")
    assert "/suites?health=fail" in whole.links()
    assert "1 drifted" in whole.text("destination:registry")
    drifted = opened(api.viewer, whole.link("registry"))
    assert "registry Drifted" in drifted.text("heading")
    assert drifted.text("objects").startswith("Not as git says 1 Drifted")
    assert not opened(api.viewer, "/destinations/registry?state=conflict").text("objects").count("Drifted")

    prod = page("?env=prod")
    assert prod.text().startswith("1 thing needs a person 2 of 3 resources in sync with git, from 1 source")
    assert prod.text("troubles").endswith("Failing 1 suite Erroring 1 suite Overdue 1 suite")
    assert "/suites?health=error&env=prod" in prod.links()
    assert not prod.text("destinations")

    rentals = page("?team=rentals")
    assert "3 of 3 resources in sync with git, from 1 source" in rentals.text()
    assert rentals.text("troubles").endswith("Failing 1 suite Erroring 1 suite Overdue 0 suites")
    assert page("?team=payments").text("source:payments") == whole.text("source:payments")
    assert page("?team=payments&env=prod").text().startswith("No source matches")


@sqlite_only
def test_health_counts_only_the_suites_that_the_visitor_may_see(api):
    gitops = api.gitops
    gitops.sync(showcase.suite_files(["Orders"]))
    config = {"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "id"}}
    results.report(
        gitops.session,
        suite="Orders",
        validation={"results": [{"success": False, "expectation_config": config}]},
    )
    assert opened(api.viewer, "/").text().startswith("In sync, but not every suite is well")
    gitops.sql("UPDATE resources SET source = NULL, created_by = 'somebody'")
    with gitops.workspace.writing() as db:
        suite_index.refresh(db, gitops.suite_ids().values())
    assert "Failing 0 suites" in opened(api.viewer, "/").text("health")
    assert "Failing 1 suite" in opened(api.admin, "/").text("health")


@sqlite_only
def test_only_an_admin_reads_why_the_configuration_is_broken(api, monkeypatch):
    api.gitops.sync(showcase.suite_files(["Orders"]))
    problem = SimpleNamespace(
        message="/etc/trueup.yaml:3: unknown field `sorces`", since=clock.now(plus_seconds=-600)
    )
    monkeypatch.setattr("trueup.daemon.daemon.Daemon.config_problem", problem)
    for client, is_told in ((api.admin, True), (api.member, False)):
        page = opened(client, "/")
        assert page.text().startswith("1 thing needs a person")
        assert "10 minutes ago" in page.text("configuration")
        assert ("sorces" in page.response.text) == is_told


@sqlite_only
def test_no_page_reads_a_checkpoint_after_the_daemons_own_pass(api):
    gitops, statements = api.gitops, []
    gitops.commit(many(3))
    with api.reconciling() as daemon:

        def passes():
            labels = {"source": "default", "result": "applied"}
            return daemon.metrics.registry.get_sample_value("trueup_reconcile_total", labels)

        eventually(lambda: passes() == 1)
        opened(api.viewer, "/sources/default")
        gitops.commit(many(4))
        daemon.request_pass("default")
        eventually(lambda: passes() == 2)

        @sa.event.listens_for(daemon.workspace.engine, "before_cursor_execute")
        def note(_connection, _cursor, statement, *_):
            if threading.current_thread() is not daemon.runners["default"].thread:
                statements.append(statement)

        assert "4 of 4 resources" in opened(api.viewer, "/").text()
        opened(api.viewer, "/sources/default")
        assert statements
        assert [each for each in statements if "sources.checkpoint" in each or "passes.report" in each] == []
