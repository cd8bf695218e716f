"""`trueup check PATH`."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.engines import DuckDBWarehouse
from tests.support.postgres import free_port

MANIFEST = """
envs: {dev: {}, prod: {}}
connections: [{name: warehouse, type: postgres}]
suites:
  - {path: suites/orders.yaml, connection: warehouse, target: {table: orders}}
  - {path: suites/shops.yaml, connection: warehouse, target: {table: shops}}
"""
ORDERS = """\
name: Orders
checks:
  - name: id does not repeat
    expectation_type: expect_column_values_to_be_unique
    config: {column: id}
  - name: id is set
    expectation_type: expect_column_values_to_not_be_null
    config: {column: id}
    warn_threshold: 1
    fail_threshold: 2.5
"""
SHOPS = """\
name: Shops
checks:
  - {name: some, expectation_type: expect_table_row_count_to_be_between, config: {min_value: 1}}
"""


@pytest.fixture
def check(cli, repo, tmp_path):
    repo.commit({"trueup.yaml": MANIFEST, "suites/orders.yaml": ORDERS, "suites/shops.yaml": SHOPS})
    warehouse = DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")
    rows = [(None if n < 5 else n, f"buyer-{n}") for n in range(200)]
    warehouse.create("orders", {"id": "INTEGER", "buyer": "TEXT"}, rows)
    warehouse.create("shops", {"id": "INTEGER"}, [(1,)])

    def run(*arguments, path="repo", url=warehouse.url, env=None):
        return cli("check", path, *(["--datasource", f"warehouse={url}"] if url else []), *arguments, env=env)

    run.url = warehouse.url
    return run


def test_text_shows_each_metric_with_its_unit_and_limits_and_stores_nothing(check, tmp_path):
    ran = check("--env", "prod")
    lines = [" ".join(line.split()) for line in ran.out.splitlines()]
    assert "fail id is set 2.5% warn at 1%, fail at 2.5% 5 of 200 rows" in lines
    assert "pass some - fail below 1 1 row" in lines
    assert (ran.code, lines[-1]) == (2, "fail: 1 fail, 2 pass in 2 suites")
    assert "buyer" not in ran.out
    assert not (tmp_path / ".trueup").exists()


def test_json(check):
    ran = check("--json", path="repo/suites/orders.yaml")
    [suite] = ran.json["suites"]
    assert (ran.json["status"], suite["name"], suite["status"]) == ("fail", "Orders", "fail")
    assert suite["checks"][1] == {
        "name": "id is set",
        "status": "fail",
        "metric": 2.5,
        "unexpected_count": 5,
        "element_count": 200,
        "reason": None,
        "detail": None,
    }


def test_exit_codes(check, repo):
    assert check("--fail-on", "critical").code == 0
    repo.commit({"suites/orders.yaml": ORDERS.replace("column: id", "column: gone")})
    assert check("--fail-on", "critical").code == 2
    repo.commit({"suites/shops.yaml": SHOPS.replace("some,", "some, enabled: false,")})
    ran = check(path="repo/suites/shops.yaml")
    assert (ran.code, ran.out.splitlines()[-1]) == (2, "nothing was judged: 1 not run in 1 suite")
    repo.commit({"suites/shops.yaml": SHOPS.replace("min_value", "minimum")})
    ran = check()
    assert (ran.code, ran.out, ran.err[:25]) == (4, "", "suites/shops.yaml:3: erro")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/db", "Connection refused"),
        ("postgresql://me@127.0.0.1:{port}/db?password=hunter2", "Connection refused"),
        ("postgresql://me:x@hunter2@127.0.0.1:{port}/db", "Connection refused"),
        ("postgresql://me:12/hunter2@127.0.0.1:{port}/db", "percent-encode"),
        ("oracle://me:hunter2@127.0.0.1:{port}/db", "must be a folder, or a URL"),
        ("duckdb:///none.duckdb", "there is no file"),
        ("", "has no datasource in env `dev`; give --datasource warehouse=URL"),
    ],
)
def test_a_datasource_that_cannot_be_used_is_one_line_with_no_secret(check, url, cause):
    ran = check(url=url.format(port=free_port()))
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (4, "", 1)
    assert cause in ran.err
    assert "hunter2" not in ran.err


def test_a_variable_gives_a_datasource(check):
    assert check("--json", url=None, env={"TRUEUP_DATASOURCE_WAREHOUSE": check.url}).json["status"] == "fail"


def test_base_runs_only_what_the_change_touches(check, repo):
    def ran():
        return [suite["name"] for suite in check("--base", "HEAD~1", "--json").json["suites"]]

    repo.commit({"suites/shops.yaml": SHOPS.replace("min_value: 1", "min_value: 2")})
    assert ran() == ["Shops"]
    repo.commit({"trueup.yaml": MANIFEST.replace("table: orders", "table: shops")})
    assert ran() == ["Orders"]
    repo.commit({"suites/orders.yaml": f"# No check changes.\ndescription: Sold\n{ORDERS}"})
    assert (ran(), check("--base", "HEAD~1").code) == ([], 0)


def test_sql_is_printed_for_a_column_that_is_called_like_a_metric(check, repo):
    repo.commit({"suites/orders.yaml": ORDERS.replace("column: id", "column: column_profile")})
    assert 'GROUP BY "column_profile"' in check("--sql").out


def test_sql_prints_the_statements_and_dials_nothing(check):
    ran = check("--sql", url=f"postgresql://127.0.0.1:{free_port()}/db")
    assert (ran.code, ran.out) == (0, check("--sql", url=None).out)
    statements = [text for text in ran.out.split(";\n") if text.strip()]
    assert [DuckDBWarehouse(check.url).execute(text) for text in statements] == [
        [(200, 195, 5)],
        [(None,)],
        [(1,)],
    ]


def test_samples_are_for_the_terminal(check):
    shown = check("--samples", "2").out
    assert "\n\nRows that `id is set` found:\nID    BUYER\nNULL  buyer-0\nNULL  buyer-1\n\n" in shown
    assert check("--samples", "2", "--json").code == 4


def test_github_points_at_the_check(check):
    assert check("--format", "github").out.splitlines() == [
        "::error file=repo/suites/orders.yaml,line=6,title=Orders%3A id is set::"
        "fail; 2.5%25; 5 of 200 rows; warn at 1%25, fail at 2.5%25",
        "fail: 1 fail, 2 pass in 2 suites",
    ]


def test_a_name_stays_text_in_markdown_and_junit(check, repo):
    name = "a | <b> & `c` @team"
    repo.commit({"suites/orders.yaml": ORDERS.replace("id is set", f'"{name}"')})
    assert "| **fail** | `` a \\| <b> & `c` @team `` | 2.5% |" in check("--format", "markdown").out
    orders, shops = ElementTree.fromstring(check("--format", "junit").out)
    assert (orders.get("tests"), orders.get("failures"), shops.get("failures")) == ("2", "1", "0")
    assert [case.get("name") for case in orders if case.find("failure") is not None] == [name]


def test_it_loads_no_workspace_and_no_server(check):
    script = (
        "import sys; from trueup.cli.main import run_command;"
        f"run_command(['check', 'repo', '--datasource', 'warehouse={check.url}']);"
        "print({'sqlalchemy', 'fastapi', 'trueup.workspace', 'trueup.daemon'} & sys.modules.keys())"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.splitlines()[-2:] == ["fail: 1 fail, 2 pass in 2 suites", "set()"]


def test_stored_suites_are_run_and_recorded(check, cli):
    assert cli("sync", "repo").code == 0
    given = ("--datasource", f"warehouse={check.url}")
    assert cli("check", "--all", "--sql", *given).out == check("--sql").out
    assert cli("results", "--json").json["suites"] == []
    assert cli("check", "--suite", "Shops", *given).code == 0
    ran = cli("check", "--all", "--json", *given)
    assert (ran.code, ran.json) == (2, check("--json").json)
    [failing] = cli("results", "--status", "fail", "--json").json["suites"]
    assert (failing["name"], [each["name"] for each in failing["checks"]]) == ("Orders", ["id is set"])
    assert "Checks of default: 1 fail, 2 pass." in cli("status").out
    assert cli("status", "--json").json[0]["checks"]["fail"] == 1
    assert cli("check", "--tag", "none", *given).code == 2
    assert cli("check", "repo", "--all").code == cli("check", "--all", "--base", "main").code == 4


def test_a_mistyped_url_records_nothing_and_tells_nobody(check, cli):
    cli("sync", "repo")
    ran = cli("check", "--suite", "Orders", "--datasource", "warehouse=nope")
    assert (ran.code, len(ran.err.splitlines())) == (4, 1)
    assert cli("results", "--json").json["suites"] == []
    assert "suite.fail" not in cli("audit").out


def test_a_mistyped_name_is_pointed_out(check, cli):
    assert (
        "no suite here uses the datasource for warehose" in check("--datasource", "warehose=.", url=None).err
    )
    cli("sync", "repo")
    assert "has no suite with the tag" in cli("check", "--tag", "sale").err


def test_a_worker_that_could_never_work_does_not_start(cli):
    given = ("worker", "--datasource", "warehouse=.")
    assert "there is no workspace in .trueup" in cli(*given).err
    assert "needs a token" in cli(*given, "--url", "http://127.0.0.1:1", env={"TRUEUP_TOKEN": ""}).err


def test_a_note_counts_what_the_metric_counts(check, repo):
    repo.commit(
        {
            "suites/orders.yaml": ORDERS.replace("be_unique", "be_in_set").replace(
                "{column: id}", "{column: id, value_set: [5]}", 1
            )
        }
    )
    assert "194 of the 195 that it judges" in check().out


def test_a_suite_with_no_checks_is_not_run(check, cli, repo):
    repo.commit({"suites/shops.yaml": "name: Shops\nchecks: []\n"})
    for format_ in ("text", "markdown"):
        ran = check("--format", format_, path="repo/suites/shops.yaml", url=None)
        assert ran.code == 2 and "It has no checks" in ran.out and "metric" not in ran.out.lower()
    assert check(url="duckdb:///gone.duckdb").code == 4

    assert cli("sync", "repo").code == 0
    given = ("--datasource", f"warehouse={check.url}")
    ran = cli("check", "--all", *given)
    assert "1 suite left out (no checks)" in ran.err and "Shops" not in ran.out
    ran = cli("check", "--suite", "Shops", *given)
    assert ran.code == 4 and "cannot run `Shops`: no checks" in ran.err
