"""`trueup report` of run_results.json and sources.json, through --db and through --url."""

import pytest

from tests.support import dbt
from tests.support.harness import on_sqlite
from tests.support.repos import write_files
from trueup.cli import dbt_results as command
from trueup.suites.dbt_results import Reported

SECRET = "a-row's-value"
SOURCES = """
sources:
  - name: raw
    loaded_at_field: at
    freshness: {warn_after: {count: 1, period: hour}, error_after: {count: 1, period: day}}
    tables: [{name: events}]
"""
RECENT = {"unique": {"where": "id in (select id from t where id > 7)", "warn_if": ">1", "error_if": ">5"}}
NOT_NULL, UNIQUE = "test.shop.not_null_orders_id.84ef11d8fe", "test.shop.unique_orders_id.1360ecc70e"
OF_CUSTOMERS = "test.shop.unique_customers_id.70f3d3fd20"


def result(id_, status, failures=0, where=None):
    table = f'(select * from "dw"."orders" where {where}) dbt_subquery' if where else '"dw"."orders"'
    about = {"message": SECRET, "compiled_code": f"select id from {table} where id is null"}
    return {"unique_id": id_, "status": status, "failures": failures, **about}


def run_results(*results, **args):
    metadata = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/run-results/v6.json"}
    return {"metadata": metadata, "args": {"which": "test"} | args, "results": list(results)}


@pytest.fixture(params=["--db", "--url"])
def report(request, cli, api, tmp_path):
    gitops = api.gitops
    gitops.sync(dbt.project("not_null", RECENT, **{"transform/models/sources.yml": SOURCES}))
    where = ("--db", gitops.database_url) if request.param == "--db" else ("--url", api.url)
    env = {"TRUEUP_TOKEN": api.token("pipeline", "admin")}

    def run(*files, options=("--json",)):
        names = [f"{number}.json" for number in range(len(files))]
        write_files(tmp_path, dict(zip(names, files, strict=True)))
        return cli("report", *names, *where, *options, env=env)

    def latest():
        suites = cli("results", *where, "--json", env=env).json["suites"]
        return {(it["name"], c["name"]): (c["status"], c["metric"]) for it in suites for c in it["checks"]}

    run.latest = latest
    return run


def test_one_report_reaches_every_suite_and_its_health_events_and_metrics(report, api):
    tests = run_results(
        result(NOT_NULL, "fail", 3),
        result(UNIQUE, "warn", 2.0, RECENT["unique"]["where"]),
        result(OF_CUSTOMERS, "pass"),
        result("model.shop.orders", "success"),
        result("test.shop.assert_totals_add_up", "fail", 1),
    )
    stale = {"unique_id": "source.shop.raw.events", "status": "warn", "max_loaded_at_time_ago_in_s": 7200}

    ran = report(tests, {"metadata": tests["metadata"], "results": [stale]}, options=())

    assert (ran.code, ran.out.splitlines()[-1]) == (2, "fail: 1 fail, 2 warn, 1 pass in 3 suites")
    assert "1 result matched no check: test.shop.assert_totals_add_up" in ran.err
    assert report.latest() == {
        ("shop/orders", "id: not_null"): ("fail", None),
        ("shop/orders", "id: unique"): ("warn", 2),
        ("shop/customers", "id: unique"): ("pass", None),
        ("shop/raw.events", "source freshness"): ("warn", 2),
    }
    assert api.gitops.event_types().count("suite.fail") == 1
    with api.reconciling():
        assert 'trueup_checks{source="default",status="warn"} 2' in api.anonymous.get("/metrics").text
    assert "warn" in api.viewer.get(f"/suites/{api.gitops.suite_ids()['shop/raw.events']}").text


@on_sqlite
def test_a_check_that_a_run_left_out_or_skipped_keeps_its_result(report, gitops):
    report(run_results(result(NOT_NULL, "fail", 3)))
    passes = result(UNIQUE, "pass", 0, RECENT["unique"]["where"])

    assert report(run_results(passes)).code == 0
    assert report(run_results(passes, result(NOT_NULL, "skipped", None))).code == 2

    # dbt says 0 of a pass that tolerated rows, so that is no metric.
    assert list(report.latest().values()) == [("fail", None), ("pass", None)]
    assert "suite.recover" not in gitops.event_types()
    report(run_results(result(NOT_NULL, "pass")))
    assert "suite.recover" in gitops.event_types()


@on_sqlite
def test_a_result_is_not_credited_to_a_check_that_tests_something_else(report):
    others = (
        result(NOT_NULL, "pass", 0, "id > 0"),
        result(UNIQUE, "pass", 0, "id > 8"),
        result(OF_CUSTOMERS[:-1] + "x", "pass"),
    )
    for refused in (
        run_results(*others),
        run_results(result(UNIQUE, "pass")),
        run_results(result(NOT_NULL, "success"), which="compile"),
        run_results(result(NOT_NULL, "pass"), which="build", empty=True),
        dbt.compiled({}),
    ):
        assert report(refused).code != 0
    assert report.latest() == {}


@on_sqlite
def test_results_go_to_one_env(report, gitops):
    prod = gitops.other_source("prod")
    prod.address = gitops.address
    prod.sync(env="prod")
    failure = run_results(result(NOT_NULL, "fail", 1))

    assert "give --env" in report(failure).err
    assert report(failure, options=("--env", "prod")).code == 2
    assert gitops.sql("SELECT source FROM check_results JOIN resources r ON r.id = suite_id") == [("prod",)]


@on_sqlite
def test_only_a_suites_editors_may_report(api):
    api.gitops.sync(dbt.project())
    body = {"results": [{"id": NOT_NULL, "status": "pass"}]}

    assert api.viewer.post("/api/v1/commands/dbt_results.report", json=body).status_code == 403
    assert api.gitops.sql("SELECT * FROM check_results") == []


@on_sqlite
def test_nothing_that_may_be_a_rows_value_leaves_the_pipeline(gitops, capsys):
    gitops.sync(dbt.project("not_null", {"unique": {"fail_calc": "max(salary)"}}))
    sent = []

    def call(service, **arguments):
        sent.append(arguments)
        return service(gitops.session, **arguments)

    tests = run_results(result(NOT_NULL, "error", None), result(UNIQUE, "fail", 98765))
    command.report_dbt(call, [("run_results.json", tests)], None, None, "fail", as_json=True)

    assert sent[-1]["results"] == (
        Reported(NOT_NULL, "error", filters=()),
        Reported(UNIQUE, "fail", filters=()),
    )
    assert SECRET not in repr(sent) + capsys.readouterr().out
