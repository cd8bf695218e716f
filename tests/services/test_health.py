"""A suite's status, and the events and metrics that tell of it."""

import pytest

from tests.support.repos import check, many
from tests.support.running import (
    DRIFT,
    ScriptedWorker,
    health_events,
    make_due,
    manifest,
    orders,
    statuses,
    synced,
)
from trueup.daemon.run_metrics import RunMetrics
from trueup.runs.model import Outcome
from trueup.services import checks, results, runs
from trueup.suites.results import CheckResult


@pytest.fixture
def worker(gitops):
    synced(gitops, manifest(schedule="0 6 1 1 *") | orders("a", check("b", "b")))
    return ScriptedWorker(gitops)


def metrics(gitops):
    """Those that are not 0, by name and labels."""
    samples = (it for family in RunMetrics(gitops.workspace, lambda: True).collect() for it in family.samples)
    return {
        " ".join([it.name.removeprefix("trueup_"), *it.labels.values()]): it.value
        for it in samples
        if it.value
    }


def counted(gitops):
    """The gauge, which must agree with the listing."""
    shown = list(statuses(gitops).values())
    gauge = {key.split()[-1]: value for key, value in metrics(gitops).items() if key.startswith("checks")}
    assert gauge == {status: shown.count(status) for status in shown}
    return gauge


def edit(gitops, name_, **fields):
    checks.update_check(gitops.session, suite="Orders", check_id=gitops.checks()[name_], fields=fields)


def test_only_a_change_of_status_is_an_event(gitops, worker):
    before = len(gitops.events())
    for status in ("pass", "warn", "fail", "fail", "error", "error", "warn", "pass"):
        worker.run(b=status)

    assert health_events(gitops) == [("fail", "fail"), ("fail", "error"), ("recover", "warn")]
    first, _, _ = gitops.events(before)
    expected = {"name": "Orders", "source": "default", "cause": "run", "actor": "worker", "previous": "warn"}
    expected |= {
        "checks": [{"name": "b", "status": "fail"}],
        "reason": "fail: b",
        "path": "suites/orders.yaml",
    }
    assert expected.items() <= first["data"].items() and first["subject"] == gitops.suite_ids()["Orders"]


def test_judging_nothing_is_no_recovery(gitops, worker):
    worker.run(a="fail")
    claim = worker.run(a="not_run", b="not_run")
    assert health_events(gitops) == [("fail", "fail")]
    assert runs.get_run(gitops.session, run_id=claim.run_id).run.status == "failed"
    worker.run()
    assert health_events(gitops)[1:] == [("recover", "pass")]


@pytest.mark.parametrize(
    "silence",
    [
        lambda gitops: edit(gitops, "b", enabled=False),
        lambda gitops: synced(gitops, orders("a"), prune=True),
        lambda gitops: checks.delete_check(gitops.session, suite="Orders", check_id=gitops.checks()["b"]),
        lambda gitops: (gitops.sql("UPDATE checks SET enabled = false WHERE name = 'b'"), gitops.sync()),
    ],
    ids=["switched off", "pruned", "deleted", "in sql"],
)
def test_a_check_that_is_gone_or_off_does_not_count(gitops, worker, silence):
    worker.run(b="critical")
    assert counted(gitops) == {"pass": 1, "critical": 1}
    silence(gitops)
    assert counted(gitops) == {"pass": 1}
    assert health_events(gitops) == [("fail", "critical"), ("recover", "pass")]


def test_a_failure_outlasts_a_change_and_a_pass_does_not(gitops, worker):
    worker.run(b="fail")
    edit(gitops, "a", name="renamed")
    edit(gitops, "b", fail_threshold=50)
    assert statuses(gitops) == {"renamed": "pass", "b": "fail"}
    edit(gitops, "renamed", fail_threshold=0)
    assert counted(gitops) == {"not_run": 1, "fail": 1}
    assert health_events(gitops) == [("fail", "fail")]

    worker.run()
    result = results.latest_results(gitops.session, suite="Orders")[0]
    assert (result.check_version, result.revision, result.seconds) == (
        3,
        gitops.repo.git("rev-parse", "HEAD"),
        0.3,
    )


def test_a_report_counts_as_a_run_does_and_a_missing_check_is_an_error(gitops, worker):
    config = {
        "type": check("a")["expectation_type"],
        "kwargs": {"column": "id"},
        "meta": {"trueup_check": "a"},
    }
    runs.request(gitops.session, suite="Orders")
    results.report(
        gitops.session,
        suite="Orders",
        validation={"results": [{"success": True, "expectation_config": config}]},
    )
    assert counted(gitops) == {"pass": 1, "error": 1}
    worker.run()  # asked for before the report, and made after it
    assert health_events(gitops) == [("fail", "error"), ("recover", "pass")]


def test_the_metrics_count_what_waits_and_what_has_ended(gitops, worker):
    synced(gitops, many(3))
    worker.run(a="fail")
    runs.cancel(gitops.session, run_id=runs.request(gitops.session, suite="s0").id)
    runs.request(gitops.session, suite="s1")
    make_due(gitops, "schedule")
    shown = metrics(gitops)

    assert {key: value for key, value in shown.items() if "bucket" not in key} == {
        "checks default  pass": 1,
        "checks default  fail": 1,
        "suites_overdue default": 4,
        "runs_queued": 1,
        "runs_total succeeded": 1,
        "runs_total cancelled": 1,
        "run_duration_seconds_count": 1,
        "run_duration_seconds_sum": 0.3,
    }
    assert "run_duration_seconds_bucket 0.25" not in shown and shown["run_duration_seconds_bucket 0.5"] == 1
    synced(gitops, {"suites/orders.yaml": None}, prune=True)
    assert counted(gitops) == {} and metrics(gitops)["suites_overdue default"] == 3


@pytest.mark.parametrize("reason", ["unsupported", "unowned"])
def test_a_judge_that_cannot_run_a_check_erases_no_verdict(gitops, worker, reason):
    worker.run(a="fail")
    blank = CheckResult("a", "not_run", reason)
    assert worker.send(worker.take(), Outcome([blank, CheckResult("b", "pass")]))
    assert (statuses(gitops), health_events(gitops)) == ({"a": "fail", "b": "pass"}, [("fail", "fail")])


def test_a_run_whose_checks_are_all_errors_has_failed(gitops, worker):
    claim = worker.run(a="error", b="error")
    assert runs.get_run(gitops.session, run_id=claim.run_id).run.failure_reason == "no check was judged"


def test_a_pass_that_does_not_say_what_it_judged_ends_with_any_change(gitops, worker):
    worker.run()
    gitops.sql("UPDATE check_results SET definition = NULL")
    assert statuses(gitops) == {"a": "pass", "b": "pass"}
    synced(gitops, manifest(target={"table": "other"}))
    assert statuses(gitops) == {"a": "not_run", "b": "not_run"}


def test_sampling_leaves_a_monitor_its_baseline(gitops, worker):
    synced(gitops, manifest("generic") | orders(DRIFT, "a", check("b", "b")))
    claim = worker.take()
    baselines = {gitops.checks()["shape"]: {"columns": {"a": "BIGINT"}}}
    assert worker.finish(claim, baselines)
    synced(
        gitops, manifest("generic", target={"table": "orders", "sampling": {"strategy": "head", "rows": 5}})
    )
    assert worker.take().task.baselines == baselines


def test_a_query_that_git_has_withdrawn_is_not_run_when_an_editor_restores_it(gitops, worker):
    first = worker.run().task.checks[1]
    synced(gitops, orders("a", check("b", "other")))
    edit(gitops, "b", config=first.config_data())
    assert worker.take().unowned == [first.id]
