"""Which runs are due, who gets them, and whose outcome counts."""

import pytest

from tests.support.harness import on_sqlite
from tests.support.repos import check, many
from tests.support.running import DRIFT, ScriptedWorker, make_due, manifest, orders, statuses, synced
from trueup import clock
from trueup.runs.model import Outcome, Sample
from trueup.services import checks, results, runners, runs, sources, suites, suites_editing
from trueup.services.errors import Invalid
from trueup.suites.results import CheckResult
from trueup.workspace.runs import history

RUN_TABLES = ("run_queue", "runs", "baselines", "suite_health", "vouched_checks", "check_results")


@pytest.fixture
def worker(gitops):
    synced(gitops, manifest(schedule="0 6 1 1 *") | orders("a", DRIFT))
    return ScriptedWorker(gitops)


def run_of(gitops, claim):
    return runs.get_run(gitops.session, run_id=claim.run_id).run


def next_turn(gitops):
    return [due_at for (due_at,) in gitops.sql("SELECT due_at FROM run_queue WHERE reason = 'schedule'")]


def edit(gitops, name, **fields):
    checks.update_check(gitops.session, suite="Orders", check_id=gitops.checks()[name], fields=fields)


def test_a_schedule_runs_once_however_many_times_were_missed(gitops, worker):
    assert worker.claim() == []
    make_due(gitops, "schedule")
    synced(gitops, manifest(schedule="0 6 1 1 *", tags=["new"]))  # other settings leave its turn alone
    [claim] = worker.claim()

    assert worker.finish(claim) and worker.claim() == []
    assert run_of(gitops, claim).trigger == "schedule"
    assert next_turn(gitops)[0] > clock.now()


def test_a_suite_with_no_checks_is_run_only_on_request(gitops):
    synced(gitops, manifest(schedule="0 6 1 1 *") | orders())
    worker = ScriptedWorker(gitops, on_change=True)
    assert worker.claim() == []
    make_due(gitops, "schedule")
    assert worker.claim() == [] and next_turn(gitops)[0] > clock.now()
    assert worker.finish(claim := worker.take())
    assert run_of(gitops, claim).failure_reason == history.NOTHING_JUDGED


def test_a_schedule_follows_git_and_the_api(gitops, worker):
    def set_to(*schedules):
        suites_editing.update_settings(gitops.session, suite="Orders", fields={"schedules": schedules})
        return [due_at[5:16] for due_at in next_turn(gitops)]

    synced(gitops, manifest())
    assert next_turn(gitops) == []
    assert set_to({"cron": "0 9 4 7 *", "timezone": "Asia/Tokyo"}) == ["07-04T00:00"]
    assert set_to({"cron": "0 9 4 7 *", "enabled": False}) == []


def test_a_change_by_a_pass_is_run_by_a_worker_with_on_change(gitops, worker):
    eager = ScriptedWorker(gitops, on_change=True)
    assert worker.claim() == []
    assert eager.finish(*eager.claim()) and eager.claim() == []
    edit(gitops, "a", fail_threshold=5)
    assert eager.claim() == []
    gitops.sync()
    assert eager.finish(*eager.claim())

    gitops.approve(gitops.sync(manifest(connection="other")))
    gitops.sync()
    assert eager.claim() == [] and len(ScriptedWorker(gitops, "other", on_change=True).claim()) == 1


def test_runs_of_one_suite_never_overlap(gitops, worker):
    first = worker.take()
    waiting = runs.request(gitops.session, suite="Orders")
    make_due(gitops, "schedule")

    assert runs.request(gitops.session, suite="Orders").id == waiting.id != first.run_id
    assert worker.claim() == []
    assert runs.begin(gitops.session, suite="Orders", seconds=60, open_to_all=None) is None
    runs.cancel(gitops.session, run_id=first.run_id)
    assert runners.renew(worker.session, holders=[first.holder], seconds=60) == []
    assert worker.claim() == []  # until it has stopped
    assert not worker.finish(first) and statuses(gitops) == {}
    assert [claim.run_id for claim in worker.claim()] == [waiting.id]


def test_a_lapsed_run_is_taken_over_and_its_first_worker_is_fenced_out(gitops, worker):
    first = worker.take()
    make_due(gitops, "lease")
    assert runners.renew(worker.session, holders=[first.holder], seconds=60) == [first.holder]
    assert worker.claim() == []
    make_due(gitops, "lease")
    [second] = worker.claim()

    assert second.run_id == first.run_id
    assert runners.renew(worker.session, holders=[first.holder], seconds=60) == []
    assert not worker.finish(first, a="fail")
    assert worker.finish(second) and not worker.finish(second, a="fail")
    assert gitops.sql("SELECT status FROM check_results WHERE name = 'a'") == [("pass",)]


def test_a_run_that_outlives_three_workers_is_an_error(gitops, worker):
    claim = worker.take()
    for expected in (1, 1, 0):
        make_due(gitops, "lease")
        assert len(worker.claim()) == expected
    assert run_of(gitops, claim).status == "failed" and set(statuses(gitops).values()) == {"error"}


def test_a_worker_does_not_finish_what_a_command_began(gitops, worker):
    claim = runs.begin(gitops.session, suite="Orders", seconds=60, open_to_all=None)
    make_due(gitops, "lease")
    assert worker.claim() == [] and run_of(gitops, claim).status == "failed"


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda gitops: synced(gitops, orders(check("a", fail_threshold=1), DRIFT)),
        lambda gitops: synced(gitops, manifest(target={"table": "refunds"})),
        lambda gitops: gitops.sql("UPDATE checks SET fail_threshold = 2 WHERE name = 'a'"),
        lambda gitops: runs.rebaseline(gitops.session, suite="Orders"),
    ],
    ids=["threshold", "target", "sql", "rebaseline"],
)
def test_a_run_that_is_overtaken_is_made_again(gitops, worker, meanwhile):
    first, learnt = worker.take(), {gitops.checks()["shape"]: {"id": "INTEGER"}}
    meanwhile(gitops)

    assert not worker.finish(first, learnt) and statuses(gitops) == {}
    [again] = worker.claim()
    assert (again.run_id, again.task.baselines) == (first.run_id, {})
    assert worker.finish(again, learnt) and worker.take().task.baselines == learnt


def test_a_baseline_lasts_until_a_rebaseline_or_another_target(gitops, worker):
    learnt = {gitops.checks()["shape"]: [1, 2]}
    for forget in (
        lambda: runs.rebaseline(gitops.session, suite="Orders", check="shape"),
        lambda: synced(gitops, manifest(target={"table": "refunds"})),
    ):
        worker.run(baselines=learnt)
        assert worker.run().task.baselines == learnt
        forget()
        assert worker.run().task.baselines == {}


def test_a_worker_takes_only_what_it_has_a_datasource_and_room_for(gitops, worker):
    synced(gitops, many(5))
    make_due(gitops, "schedule")
    assert ScriptedWorker(gitops, "other").claim() == ScriptedWorker(gitops, free=0).claim() == []
    assert [len(worker.claim()) for _ in range(3)] == [4, 2, 0]


def test_a_comparison_is_left_to_a_worker_that_has_both_sides(gitops, worker):
    comparison = {"name": "same", "kind": "comparison", "expectation_type": "comparison:records"}
    comparison |= {"source_connection": {"name": "other", "env": "dev"}}
    synced(gitops, orders("a", DRIFT, comparison | {"config": {"keys": ["id"], "source": {"table": "t"}}}))
    worker.run()  # there is no better one
    both = ScriptedWorker(gitops, "shop-db", "other")
    assert both.claim() == []
    runs.request(gitops.session, suite="Orders")

    assert worker.claim() == []
    both.rooms[1].free = 0
    assert both.claim() == []
    gitops.sql("UPDATE worker_offers SET seen_at = '2001'")
    assert [each.name for each in worker.claim()[0].task.sources.values()] == ["other"]


def test_a_suite_that_no_source_owns_needs_unowned(gitops, worker):
    sources.release(gitops.session, name="default")
    runs.request(gitops.session, suite="Orders")
    assert worker.claim() == []
    [claim] = ScriptedWorker(gitops, unowned=True).claim()
    assert claim.unowned == []


def test_a_check_from_outside_git_is_not_run_until_git_has_it(gitops, worker):
    def runs_now():
        return [each.name for each in worker.run().task.checks if each.enabled]

    checks.create_check(gitops.session, suite="Orders", fields=check("added", "salary"))
    edit(gitops, "a", config={"column": "salary"})
    edit(gitops, "shape", fail_threshold=3)
    assert runs_now() == ["shape"]
    [shown] = results.across_suites(gitops.session, statuses=("not_run",))
    assert [each.reason for each in shown.checks] == ["unowned"] * 2
    assert ScriptedWorker(gitops, unowned=True).run().unowned == []

    gitops.sync()
    assert runs_now() == ["a", "shape"]
    suites.suspend(gitops.session, suite="Orders", reason="urgent")
    gitops.sql("UPDATE checks SET config = :it WHERE name = 'a'", it='{"column": "secret"}')
    assert runs_now() == ["shape"]
    gitops.sync()
    assert runs_now() == ["shape"]

    suites.resume(gitops.session, suite="Orders")
    synced(gitops, orders("a", DRIFT, check("added", "salary")))
    assert runs_now() == ["a", "shape", "added"]
    assert gitops.sync({"suites/orders.yaml": "["}).problems
    assert runs_now() == ["a", "shape", "added"]


def test_a_pruned_suite_is_hidden_comes_back_and_is_at_last_erased(gitops, worker):
    synced(gitops, many(3))
    worker.run(a="fail", baselines={gitops.checks()["shape"]: 1})
    suite_id, running = gitops.suite_ids()["Orders"], worker.take()
    synced(gitops, {"suites/orders.yaml": None}, prune=True)
    assert statuses(gitops) == {} and len(next_turn(gitops)) == 3
    assert not worker.finish(running)

    synced(gitops, orders("a", DRIFT))
    assert statuses(gitops) == {"a": "fail", "shape": "pass"} and len(next_turn(gitops)) == 4
    assert worker.run().task.baselines
    synced(gitops, orders("a"), prune=True, keep_pruned_days=0)
    assert gitops.sql("SELECT * FROM baselines") == []
    synced(gitops, {"suites/orders.yaml": None}, prune=True, keep_pruned_days=0)
    for table in RUN_TABLES:
        assert gitops.sql(f"SELECT * FROM {table} WHERE suite_id = :id", id=suite_id) == [], table


def test_only_the_newest_runs_are_kept(gitops, worker, monkeypatch):
    monkeypatch.setattr(history, "RUNS_KEPT", 3)
    made = [(worker.run().run_id,) for _ in range(5)]
    assert gitops.sql("SELECT id FROM runs ORDER BY created_at") == made[2:]


def test_a_result_is_the_latest_even_after_one_from_a_clock_that_is_ahead(gitops, worker):
    worker.run(a="fail")
    gitops.sql("UPDATE check_results SET run_id = 'f0000000-0000-7000-8000-000000000000'")
    worker.run()
    assert statuses(gitops)["a"] == "pass"


@on_sqlite
def test_an_outcome_is_bounded_and_holds_no_rows(gitops, worker):
    claim, fine, ids = worker.take(), CheckResult("x", "pass"), gitops.checks()
    for wrong in (
        Outcome([fine]),
        Outcome([fine, CheckResult("x", "pass", element_count=2**63)]),
        Outcome([fine, fine], seconds=float("nan")),
        Outcome([fine, fine], {ids["a"]: 1}),
        Outcome([fine, fine], {ids["shape"]: "x" * 2_000_001}),
    ):
        with pytest.raises(Invalid):
            worker.send(claim, wrong)

    wordy = CheckResult("x", "error", "\0postgresql://me:hunter2@db/x " + "y" * 10**6, float("inf"))
    assert worker.send(claim, Outcome([wordy, fine], samples={0: Sample(["id"], [["Kari"]])}))
    stored = results.latest_results(gitops.session, suite="Orders")[0]
    assert (stored.name, stored.metric, len(stored.reason)) == ("a", None, 1000)
    assert stored.reason.startswith("postgresql://me:***@db/x")
