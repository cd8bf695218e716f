"""A workspace that was restored from a backup destroys nothing on the word of its old state."""

import pytest

from tests.support.backups import git_is_down, lost_in_a_restore
from tests.support.dataq import on_stand_in
from tests.support.dataq_publisher import between, check, suite
from tests.support.teams import enrol
from trueup import clock

OLD = check("a"), check("b")
PARTS = suite("Parts", check("p"), check("q"))


@pytest.fixture(autouse=True)
def _prunes(publisher):
    publisher.settings["prune"] = True


def test_a_check_added_since_is_held_and_the_hold_lapses_with_the_next_pass(dataq, publisher):
    publisher.push(suite("Orders", *OLD))
    with lost_in_a_restore(publisher.gitops):
        publisher.push(suite("Orders", *OLD, check("new")))
    before = dataq.checks("Orders")

    [report] = publisher.publish("--json").json
    assert ([hold["code"] for hold in report["held"]], dataq.writes()) == (["inherited"], [])

    publisher.gitops.sync()
    publisher.assert_idle()
    assert dataq.checks("Orders") == before

    publisher.push(suite("Orders", *OLD))
    assert sorted(dataq.checks("Orders")) == ["a", "b"]


def test_what_somebody_added_there_is_pruned_after_approval(dataq, publisher):
    publisher.push(suite("Orders", *OLD, schedule="0 6 * * *"))
    dataq.call("POST", f"{dataq.path('Orders')}/checks", check("theirs"))
    dataq.add_schedule("Orders", "0 1 * * *")
    assert (publisher.publish().code, dataq.writes()) == (3, [])

    publisher.approve()
    assert (sorted(dataq.checks("Orders")), len(dataq.schedules("Orders"))) == (["a", "b"], 1)


@on_stand_in
@pytest.mark.parametrize("why", ["git is down", "manual mode", "a refused file", "no pass for long"])
def test_nothing_is_deleted_or_overwritten_while_the_workspace_is_behind(dataq, publisher, why):
    gitops = publisher.gitops
    publisher.push(suite("Orders", *OLD, between("n", max_value=1)))
    with lost_in_a_restore(gitops):
        publisher.push(suite("Orders", *OLD, between("n", max_value=2), check("new")))

    def assert_it_waits():
        assert publisher.publish("--full").code in (0, 2, 3) and not dataq.writes()
        assert publisher.publish("--json").json[0]["resources"]["synced"] == 0

    if why == "git is down":
        with git_is_down(gitops):
            assert_it_waits()
    elif why == "manual mode":
        assert gitops.sync(mode="manual").held
        assert_it_waits()
    elif why == "a refused file":
        assert gitops.sync({"suites/Orders.yaml": "not: [yaml"}).problems
        assert_it_waits()
        gitops.repo.git("revert", "--no-edit", "HEAD")
    else:
        enrol(gitops, ())
        gitops.sql("UPDATE sources SET last_attempt_at = :at", at=clock.now(plus_seconds=-86_400))
        assert_it_waits()

    gitops.sync()
    publisher.assert_idle()


@on_stand_in
@pytest.mark.parametrize("why", ["git is down", "manual mode", "a refused file", "it has a new check"])
def test_a_deletion_that_git_has_taken_back_since_is_not_made(dataq, publisher, why):
    gitops, more = publisher.gitops, [check("new")] * (why == "it has a new check")
    publisher.push(suite("Orders", *OLD), PARTS)
    publisher.commit(PARTS)
    with lost_in_a_restore(gitops):
        publisher.push(suite("Orders", *OLD, *more), PARTS)

    if why == "git is down":
        with git_is_down(gitops):
            publisher.publish()
    else:
        if why == "manual mode":
            assert gitops.sync(mode="manual").held
        elif why == "a refused file":
            assert gitops.sync({"suites/Orders.yaml": "not: [yaml"}).problems
        publisher.publish()

    assert (dataq.names(), dataq.writes()) == (["Orders", "Parts"], [])


@on_stand_in
def test_a_deletion_that_no_recent_pass_vouches_for_waits_for_one(dataq, publisher):
    publisher.push(suite("Orders", *OLD), PARTS)
    publisher.commit(PARTS)
    publisher.gitops.sql("UPDATE sources SET last_success_at = :at", at=clock.now(plus_seconds=-7200))

    ran = publisher.publish()
    assert (ran.code, "run `trueup sync` first" in ran.out, dataq.writes()) == (2, True, [])

    publisher.gitops.sync(prune=True)
    assert (publisher.publish().code, dataq.names()) == (0, ["Parts"])
