"""DataQ's calls for runs, and how results show to a person."""

import pytest

from tests.api.suite_calls import NO_ID, imported, on_sqlite
from tests.support.api import error_of, ok
from tests.support.pages import opened
from tests.support.repos import check
from tests.support.running import DRIFT, ScriptedWorker, manifest, orders, synced

pytestmark = on_sqlite

# What DataQ's generated client cannot do without.
RUN = {"id", "suite_id", "status", "triggered_by", "created_at", "started_at", "finished_at"}
RESULT = {"id", "check_id", "status", "metric_value", "duration_ms"}
RESULT |= {"observed_value", "expected_value", "sample_failures"}
PROGRESS = {"run_id", "suite_id", "status", "total_checks", "completed_checks", "counts", "checks"}
PROGRESS |= {"started_at", "finished_at"}


@pytest.fixture
def suite(api):
    synced(api.gitops, manifest(editors=["member"]) | orders("a", check("off", "b", enabled=False), DRIFT))
    return f"/api/v1/suites/{api.gitops.suite_ids()['Orders']}"


def requested(api, suite):
    response = api.member.post(f"{suite}/run")
    assert response.status_code == 202 and response.json().keys() >= RUN
    return f"/api/v1/runs/{response.json()['id']}"


def exit_code(run):
    """Of `dataq wait`."""
    if run["status"] != "succeeded" or any(result["status"] == "error" for result in run["results"]):
        return 3
    return {None: 0, "warn": 1, "fail": 2, "critical": 2}[run["worst_severity"]]


def test_a_run_is_asked_for_followed_and_read(api, suite):
    def progress():
        shown = ok(api.viewer.get(f"{run}/progress"))
        assert shown.keys() >= PROGRESS
        return shown["status"], shown["completed_checks"], [each["status"] for each in shown["checks"]]

    run, worker = requested(api, suite), ScriptedWorker(api.gitops)
    assert progress() == ("queued", 0, [None, None])
    [claim] = worker.claim()
    assert progress() == ("running", 0, [None, None])
    worker.finish(claim, a="critical", shape="not_run")
    assert progress() == ("succeeded", 2, ["critical", "skip"])

    read = ok(api.viewer.get(run))
    assert (read["checks_total"], read["checks_passed"], read["triggered_by"]) == (1, 0, "manual:member")
    assert all(result.keys() >= RESULT for result in read["results"])
    assert {result["run_id"] for result in ok(api.viewer.get(f"{suite}/results"))} == {read["id"]}
    assert error_of(api.member.post(f"{run}/cancel")) == (409, "run_finished")


def test_only_a_run_that_judged_something_and_found_nothing_passes(api, suite):
    worker = ScriptedWorker(api.gitops)
    ok(api.member.patch(f"{suite}/settings", json={"results_kept": 1}))
    verdicts = {"pass": 0, "warn": 1, "fail": 2, "error": 3, "not_run": 3}
    made = {}
    for status, code in verdicts.items():
        made[status] = f"/api/v1/runs/{worker.run(a=status, shape='not_run').run_id}"
        assert exit_code(ok(api.member.get(made[status]))) == code
    # Now that their results are no longer kept.
    assert {status: exit_code(ok(api.member.get(run))) for status, run in made.items()} == verdicts


def test_a_run_is_cancelled_by_an_editor_and_hidden_with_its_suite(api, suite):
    run = requested(api, suite)
    assert error_of(api.user("other").post(f"{run}/cancel")) == (403, "suite_forbidden")
    assert ok(api.member.post(f"{run}/cancel"))["status"] == "cancelled"
    assert ScriptedWorker(api.gitops).claim() == []

    private = imported(api, check("a"))
    assert error_of(api.member.post(f"{private}/run")) == (422, "suite_target_invalid")
    ok(api.member.patch(private, json={"target": {"table": "t", "schema": "s"}}))
    for unknown in (requested(api, private), f"/api/v1/runs/{NO_ID}"):
        assert error_of(api.viewer.get(unknown)) == (404, "http_error")


def test_only_a_monitor_is_rebaselined(api, suite, cli):
    ids, env = api.gitops.checks(), {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.member.token}
    assert api.member.post(f"{suite}/checks/{ids['shape']}/rebaseline").status_code == 204
    assert error_of(api.member.post(f"{suite}/checks/{ids['a']}/rebaseline")) == (422, "check_config_invalid")
    assert cli("rebaseline", "--suite", "Orders", env=env).out == "Reset 1 baseline: shape\n"
    assert "no check `x`" in cli("rebaseline", "--suite", "Orders", "--check", "x", env=env).err
    assert api.gitops.event_types()[-2:] == ["check.rebaseline"] * 2


def test_a_schedule_that_cannot_fire_is_stored_with_a_warning(api, suite):
    response = api.member.patch(f"{suite}/settings", json={"schedules": [{"cron": "@daily"}]})
    assert ok(response)["schedules"] and "must be five cron fields" in response.headers["warning"]


def test_results_show_on_the_command_line_and_the_dashboard(api, suite, cli):
    env = {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.viewer.token}
    assert cli("results", env=env).out.startswith("No results")
    ScriptedWorker(api.gitops).run(a="error")

    *rows, tally = cli("results", env=env).out.splitlines()[1:]
    assert [row.split()[:4] for row in rows] == [
        ["Orders", "dev", "a", "error"],
        ["Orders", "dev", "shape", "pass"],
    ]
    assert tally == "1 suite: 1 error, 1 pass"
    [shown] = cli("results", "--suite", "Orders", "--status", "pass", "--json", env=env).json["suites"]
    assert (shown["status"], [each["name"] for each in shown["checks"]]) == ("error", ["shape"])
    assert "Orders (error: a)" in cli("audit", "--cause", "run", env=env).out
    assert opened(api.viewer, suite.removeprefix("/api/v1")).text("tally") == "1 error 1 pass"
    assert "error: a" in api.viewer.get("/audit?cause=run").text
