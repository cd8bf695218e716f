"""Real dbt with dbt-duckdb.

TRUEUP_TEST_DBT names the program, and TRUEUP_TEST_DBT_PACKAGES a folder that holds dbt_utils,
dbt_expectations and dbt_date, as the `dbt_packages` of any project that uses them does.
"""

import json
import os
import shutil
import subprocess

import pytest

from tests.dbt import spoiled
from tests.support import dbt
from tests.support.engines import DuckDBWarehouse
from tests.support.repos import write_files
from tests.support.tools import missing

pytestmark = pytest.mark.opt_in


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The spoiled project's repository, after dbt has built and tested it."""
    program, packages = os.environ.get("TRUEUP_TEST_DBT"), os.environ.get("TRUEUP_TEST_DBT_PACKAGES")
    if not (program and packages):
        missing("dbt and its packages in TRUEUP_TEST_DBT and TRUEUP_TEST_DBT_PACKAGES")
    root = tmp_path_factory.mktemp("dbt")
    output = {"type": "duckdb", "path": f"{root}/data.duckdb", "settings": {"TimeZone": "UTC"}}
    profile = {"shop": {"target": "prod", "outputs": {"prod": output}}}
    write_files(root, spoiled.files() | {"transform/profiles.yml": profile})
    shutil.copytree(packages, root / "transform/dbt_packages")
    warehouse = DuckDBWarehouse(f"duckdb:///{root}/data.duckdb")
    warehouse.create("raw_orders", spoiled.COLUMNS, spoiled.ROWS)
    warehouse.create("raw_customers", spoiled.CUSTOMER_COLUMNS, spoiled.CUSTOMER_ROWS)
    env = os.environ | {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    for command, code in (("build --exclude-resource-type test", 0), ("source freshness", 1), ("test", 1)):
        ran = subprocess.run(
            [program, *command.split(), "--target", "prod"],
            cwd=root / "transform",
            env=env,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == code, ran.stdout[-3000:]
    return root


def verdicts_of_dbt(root):
    def results(name):
        return json.loads((root / "transform/target" / name).read_text())["results"]

    sources = {it["unique_id"]: it["status"].replace("error", "fail") for it in results("sources.json")}
    return sources | {it["unique_id"]: it["status"] for it in results("run_results.json")}


def by_dbt_id(cli, root, suites):
    rendered = cli("render", root, "--json").json
    ids = {(it["name"], c["name"]): c["config"]["meta"]["dbt_id"] for it in rendered for c in it["checks"]}
    return {
        ids[suite["name"], check["name"]]: check["status"] for suite in suites for check in suite["checks"]
    }


@pytest.mark.parametrize("entry", [{"schema": "main"}, {"schema": None, "manifest": "target/manifest.json"}])
def test_check_gives_every_test_the_verdict_of_dbt(cli, built, entry):
    write_files(built, {"trueup.yaml": dbt.manifest(**entry)})

    ran = cli("check", built, "--datasource", f"warehouse=duckdb:///{built}/data.duckdb", "--json")

    expected = verdicts_of_dbt(built)
    assert len(expected) > len(spoiled.CASES)
    assert by_dbt_id(cli, built, ran.json["suites"]) == expected


def test_report_matches_every_result(cli, built):
    write_files(built, {"trueup.yaml": dbt.manifest(schema="main")})
    assert cli("sync", built).code == 0
    target = built / "transform/target"

    ran = cli(
        "report", target / "run_results.json", target / "sources.json", "--dbt-target", "prod", "--json"
    )

    assert (ran.code, ran.json["unmatched"]) == (2, [])
    assert by_dbt_id(cli, built, ran.json["suites"]) == verdicts_of_dbt(built)
