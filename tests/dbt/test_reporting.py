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


def run_results(*results, at=None, **args):
    metadata = {
        "dbt_schema_version": "https://schemas.getdbt.com/dbt/run-results/v6.json",
        "generated_at": at,
    }
    return {
        "metadata": metadata,
        "args": {"which": "test", "target": "prod"} | args,
        "results": list(results),
    }


def freshness(table, status, hours):
    found = {
        "unique_id": f"source.shop.raw.{table}",
        "status": status,
        "max_loaded_at_time_ago_in_s": hours * 3600,
    }
    return {
        "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/sources/v3.json"},
        "results": [found],
    }


@pytest.fixture(params=["--db", "--url"])
def report(request, cli, api, tmp_path):
    gitops = api.gitops
    gitops.sync(dbt.project("not_null", RECENT, **{"transform/models/sources.yml": SOURCES}))
    where = ("--db", gitops.database_url) if request.param == "--db" else ("--url", api.url)
    env = {"TRUEUP_TOKEN": api.token("pipeline", "admin"), "TRUEUP_DBT_TARGET": "prod"}

    def run(*files, options=("--json",), **variables):
        names = [f"{number}.json" for number in range(len(files))]
        write_files(tmp_path, dict(zip(names, files, strict=True)))
        return cli("report", *names, *where, *options, env=env | variables)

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

    ran = report(tests, freshness("events", "warn", 2), options=())

    last = "fail: 2 fail, 2 warn, 1 pass in 3 suites, 1 of them without a check"
    assert (ran.code, ran.out.splitlines()[-1]) == (2, last)
    assert "1 result matched no check: test.shop.assert_totals_add_up" in ran.err
    assert report.latest() == {
        ("shop/orders", "id: not_null"): ("fail", None),
        ("shop/orders", "id: unique"): ("warn", None),
        ("shop/customers", "id: unique"): ("pass", None),
        ("shop/raw.events", "source freshness"): ("warn", 2),
    }
    assert api.gitops.event_types().count("suite.fail") == 1
    with api.reconciling():
        assert 'trueup_checks{source="default",status="warn",team=""} 2' in api.anonymous.get("/metrics").text
    assert "warn" in api.viewer.get(f"/suites/{api.gitops.suite_ids()['shop/raw.events']}").text


@on_sqlite
def test_a_check_that_a_run_left_out_or_skipped_keeps_its_result(report, gitops):
    report(run_results(result(NOT_NULL, "fail", 3)))
    passes = result(UNIQUE, "pass", 0, RECENT["unique"]["where"])

    assert report(run_results(passes)).code == 0
    skipped = report(run_results(passes, result(NOT_NULL, "skipped", None)), options=())

    assert (skipped.code, skipped.out.splitlines()[-1]) == (2, "incomplete: 1 pass, 1 not run in 1 suite")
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
@pytest.mark.parametrize(
    ("id_", "status", "shown"),
    [
        ("test.shop.assert_totals_add_up", "fail", "fail"),
        (UNIQUE, "fail", "fail"),  # with another `where`
        ("unit_test.shop.orders.adds_up", "fail", "fail"),
        ("model.shop.untested", "error", "error"),
        ("model.shop.in_batches", "partial success", "error"),
    ],
)
def test_a_failure_that_has_no_check_fails_the_report(report, id_, status, shown):
    for others in ([result(NOT_NULL, "pass")], []):
        ran = report(run_results(result(id_, status, 1), *others, which="build"), options=())

        _, row, last = ran.out.splitlines()
        assert (ran.code, row.split()[:3], last.partition(":")[0]) == (2, [shown, "-", id_], shown)


@on_sqlite
def test_no_result_is_better_than_dbt_says(report):
    # By the thresholds that were synced, these would be `warn` and `pass`.
    tests = run_results(result(UNIQUE, "fail", 3, RECENT["unique"]["where"]))

    assert report(tests, freshness("events", "error", 0.5)).code == 2
    assert [status for status, _ in report.latest().values()] == ["fail", "fail"]


def test_an_older_run_does_not_replace_a_newer_one(report, gitops):
    old = run_results(result(NOT_NULL, "pass"), at="2024-05-01T10:00:00.1Z")
    new = run_results(result(NOT_NULL, "fail", 1), at="2024-05-01T10:00:00.2Z")
    early = {"timing": [{"name": "execute", "completed_at": "2024-05-01T09:00:00Z"}]}
    slow = run_results(result(NOT_NULL, "pass") | early, at="2024-05-01T11:00:00Z")

    assert report(new, old).code == 2
    for late in (old, slow):
        ran = report(late)
        assert (ran.code, ran.json["status"], ran.json["outdated"]) == (2, "fail", [NOT_NULL])
    assert list(report.latest().values()) == [("fail", None)]
    assert "suite.recover" not in gitops.event_types()

    # It ran later, though before the failure was reported.
    assert report(run_results(result(NOT_NULL, "pass"), at="2024-05-01T10:00:01Z"), new).code == 0
    assert "suite.recover" in gitops.event_types()


@on_sqlite
def test_a_clock_that_is_ahead_shuts_out_nothing(report):
    report(run_results(result(NOT_NULL, "pass"), at="9999-01-01T00:00:00Z"))
    report(run_results(result(NOT_NULL, "fail", 1)))

    assert list(report.latest().values()) == [("fail", None)]


@on_sqlite
def test_a_run_on_a_developers_target_does_not_clear_a_failure(report):
    report(run_results(result(NOT_NULL, "fail", 1)), freshness("events", "error", 30))
    passes, fresh = result(NOT_NULL, "pass"), freshness("events", "pass", 0)

    for file in (run_results(passes, target="dev"), run_results(passes, target=None), fresh):
        assert "need --dbt-target" in report(file, options=(), TRUEUP_DBT_TARGET="").err
    assert "the target `dev`" in report(run_results(passes, target="dev"), fresh).err
    assert "no --target" in report(run_results(passes, target=None), fresh).err
    assert "no --target" in report(run_results(passes) | {"args": {}}).err
    assert {status for status, _ in report.latest().values()} == {"fail"}

    assert report(run_results(passes), fresh).code == 0
    assert {status for status, _ in report.latest().values()} == {"pass"}


@on_sqlite
def test_a_file_that_gives_nothing_says_why(report):
    model = result("model.shop.orders", "success")
    for file, why in (
        (run_results(model, which="run"), "runs no test"),
        (run_results(model, which="build"), "no result of a test"),
        (dbt.compiled({}), "it is dbt's manifest"),
        (freshness("not_carried", "pass", 1), "are not checked"),
        (run_results(result("test.mall.a", "pass")), "`mall`; is it synced?"),
    ):
        ran = report(file, options=())
        assert ran.code != 0 and why in ran.err


@on_sqlite
def test_results_go_to_no_other_env_than_the_one_named(report):
    for options in ((), ("--suite", "shop/orders")):
        ran = report(run_results(result(NOT_NULL, "fail", 1)), options=options, TRUEUP_ENV="prod")
        assert "the env `prod`" in ran.err
    assert report.latest() == {}


@on_sqlite
def test_an_env_that_lacks_a_check_may_still_be_the_one_that_dbt_ran_on(report, gitops):
    prod = gitops.other_source("prod")
    prod.address = gitops.address
    prod.sync(env="prod")
    gitops.sync(dbt.project("unique"))

    assert "give --env" in report(run_results(result(NOT_NULL, "fail", 1))).err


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
    gitops.sync(dbt.project("not_null", "unique"))  # dbt may have run a tree where it has a `fail_calc`
    sent = []

    def call(service, **arguments):
        sent.append(arguments)
        return service(gitops.session, **arguments)

    tests = run_results(result(NOT_NULL, "error", None), result(UNIQUE, "fail", 98765))
    command.report_dbt(
        call,
        [("a.json", tests), ("b.json", freshness("people", "warn", 98765))],
        None,
        None,
        "prod",
        "fail",
        as_json=True,
    )

    assert set(sent[-1]["results"]) == {
        Reported(NOT_NULL, "error", filters=()),
        Reported(UNIQUE, "fail", filters=()),
        Reported("source.shop.raw.people", "warn", filters=()),
    }
    shown = repr(sent) + capsys.readouterr().out
    assert SECRET not in shown and "98765" not in shown
