import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.api.suite_calls import (
    NOT_NULL,
    SUITES,
    check,
    connection,
    document,
    first_check,
    from_git,
    imported,
    on_sqlite,
)
from tests.support.api import created, error_of, ok
from trueup.suites.gx.trimming import without_data

EXAMPLE = Path(__file__).parents[2] / "examples/pipeline"
BANDED = check("a", warn_threshold=1, fail_threshold=10)


def validation(percent, name="a", column="id", success=False):
    figures = {
        "unexpected_percent": percent,
        "observed_value": 4111,
        "partial_unexpected_list": ["Kari", None],
    }
    config = {"type": NOT_NULL, "kwargs": {"column": column}, "meta": {"trueup_check": name}}
    return {"results": [{"success": success, "expectation_config": config, "result": figures}]}


def test_each_check_keeps_its_newest_results(api):
    suite = imported(api, BANDED, check("b", config={"column": "b"}), check("c", enabled=False))
    b = validation(0, "b", column="b", success=True)["results"]
    assert len(ok(api.member.get(f"{suite}/export?format=gx"))["expectations"]) == 2
    ok(api.member.patch(f"{suite}/settings", json={"results_kept": 2}))
    runs = [
        created(api.member.post(f"{suite}/results", json={"results": validation(percent)["results"] + rest}))
        for percent, rest in ((0.5, b), (2, b), (50, b), (2, []))
    ]
    assert [run["status"] for run in runs] == ["pass", "warn", "fail", "fail"]
    latest = ok(api.member.get(f"{suite}/results"))
    assert [(r["name"], r["status"], r["reason"], r["reported_by"]) for r in latest] == [
        ("a", "warn", None, "member"),
        ("b", "not_run", "missing", "member"),
        ("c", "not_run", "disabled", "member"),
    ]
    assert [result["metric"] for result in ok(api.member.get(f"{first_check(api, suite)}/results"))] == [
        2,
        50,
    ]
    for wrong in ({}, validation(1, "another suite's")):
        assert error_of(api.member.post(f"{suite}/results", json=wrong)) == (422, "result_invalid")
    api.member.delete(suite)
    assert api.gitops.sql("SELECT * FROM check_results") == []


@pytest.mark.parametrize("other_checks", [{"name": "Parcels"}, None], ids=["check", "suite"])
def test_results_go_with_what_is_pruned_and_come_back_with_it(api, other_checks):
    api.gitops.commit({"suites/other.yaml": {"name": "Other", "checks": [check("other")]}})
    suite, pruning = from_git(api, BANDED), {"suites/parcels.yaml": other_checks}
    created(api.admin.post(f"{suite}/results", json=validation(2)))
    results = api.viewer.get(f"{suite}/results").json()

    api.gitops.sync(pruning, prune=True)
    assert "warn" not in api.viewer.get(f"{suite}/results").text
    from_git(api, BANDED)
    assert ok(api.viewer.get(f"{suite}/results")) == results
    api.gitops.sync(pruning, prune=True, keep_pruned_days=0)
    assert api.gitops.sql("SELECT * FROM check_results") == []


@on_sqlite
def test_report_gates_a_pipeline_and_sends_no_data(api, cli, tmp_path):
    imported(api, BANDED, check("off", enabled=False))
    remote = {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.member.token}
    exported = cli("export", "Parcels", "--format", "gx", env=remote)
    assert (len(exported.json["expectations"]), exported.err) == (1, "left out (disabled): off\n")

    def report(text, *options):
        (tmp_path / "result.json").write_text(text)
        return cli("report", "result.json", "--suite", "Parcels", *options, env=remote)

    warning = json.dumps(validation(2)).replace("null]", "NaN]")
    assert [report(warning, "--fail-on", band).code for band in ("warn", "fail")] == [2, 0]
    assert report(warning).out.endswith("warn: 1 warn, 1 not run\n")
    assert report(json.dumps(validation(10))).code == 2
    assert [report(text).code for text in ("[]", '{"results": [1]}', "{", "[" * 100_000)] == [3] * 4
    assert without_data(validation(2))["results"][0]["result"] == {"unexpected_percent": 2}


def all_passed(exported):
    results = [{"success": True, "expectation_config": each} for each in exported["expectations"]]
    return {"suite_name": exported["name"], "results": results}


@on_sqlite
def test_a_result_counts_only_for_the_suite_that_was_exported(api, cli, tmp_path):
    dev, prod = (
        created(api.member.post(f"{SUITES}/import", json={"connection_id": on, "document": document(BANDED)}))
        for on in (connection(api, env="dev"), connection(api, env="prod"))
    )
    remote = {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.member.token}
    for exported in (
        ok(api.member.get(f"{SUITES}/{dev['id']}/export?format=gx")),
        cli("export", "Parcels", "--env", "dev", "--format", "gx", env=remote).json,
    ):
        (tmp_path / "result.json").write_text(json.dumps(all_passed(exported)))
        ran = [cli("report", "result.json", "--suite", suite["id"], env=remote) for suite in (dev, prod)]
        assert [each.code for each in ran] == [0, 3] and "another env" in ran[1].err
    assert ok(api.member.get(f"{SUITES}/{prod['id']}/results")) == []


@on_sqlite
def test_a_converted_suites_result_may_bear_any_name_but_another_suites(api):
    suite, _ = imported(api, BANDED), imported(api, BANDED, name="Letters")
    expectations = [{"type": NOT_NULL, "kwargs": {"column": "id"}}]
    sent = (all_passed({"name": name, "expectations": expectations}) for name in ("parcels.v1", "Letters"))
    assert [api.member.post(f"{suite}/results", json=each).status_code for each in sent] == [201, 422]


@on_sqlite
@pytest.mark.parametrize(
    ("checks", "results", "tally"),
    [
        ([BANDED, check("b")], validation(0)["results"], "fail: 1 pass, 1 not run"),
        ([check("off", enabled=False)], [], "fail: 1 not run"),
        ([], [], "fail: no checks"),
    ],
)
def test_an_incomplete_result_passes_no_gate(api, cli, tmp_path, checks, results, tally):
    imported(api, *checks)
    (tmp_path / "result.json").write_text(json.dumps({"results": results}))
    remote = {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.member.token}
    ran = cli("report", "result.json", "--suite", "Parcels", "--fail-on", "critical", env=remote)
    assert (ran.code, ran.out.splitlines()[-1]) == (2, tally)


@pytest.mark.opt_in
@on_sqlite
def test_the_example_pipeline_exits_as_its_thresholds_say(api, cli, tmp_path):
    assert cli("sync", EXAMPLE, "--db", api.gitops.database_url).code == 0
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GX_PYTHON": os.environ.get("TRUEUP_TEST_GX_PYTHON", sys.executable),
        "TRUEUP_URL": api.url,
        "TRUEUP_TOKEN": api.token("pipeline", "member"),
    }
    rows = (EXAMPLE / "parcels.csv").read_text()
    for text, band, code, verdict in (
        (rows, "fail", 0, "warn"),
        (rows, "warn", 2, "warn"),
        (rows.replace(",2.4,", ",99,"), "fail", 2, "fail"),
        (rows.replace("country", "land"), "fail", 2, "fail"),
    ):
        (tmp_path / "rows.csv").write_text(text)
        done = subprocess.run(
            [EXAMPLE / "pipeline.sh", "rows.csv", band], env=env, capture_output=True, text=True
        )
        assert (done.returncode, done.stdout.splitlines()[-1].partition(":")[0]) == (code, verdict), (
            done.stderr
        )
