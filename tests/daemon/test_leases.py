import time
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.daemon import eventually, running_daemon
from tests.support.repos import suite
from trueup.daemon.leases import LeaseLost, Replica, spread
from trueup.daemon.write_limit import WRITERS_AT_ONCE
from trueup.workspace import leases

ONE = {"suites/a.yaml": suite("A", "one")}
on_postgres = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@given(
    st.sets(st.sampled_from("abcde"), min_size=1), st.lists(st.sampled_from([*"abcde", None]), max_size=30)
)
def test_leases_are_spread_evenly_and_then_stay(replicas, holders):
    held = {f"source {number}": holder for number, holder in enumerate(holders)}
    offers = {replica: set(held) for replica in replicas}
    chosen = spread(offers, held)
    load = [Counter(chosen.values())[replica] for replica in replicas]
    assert sum(load) == len(held)
    assert max(load) - min(load) <= 1
    assert spread(offers, chosen) == chosen


def test_a_lease_goes_only_to_a_replica_that_offers_to_take_it():
    offers = {"old": {"source x"}, "new": {"source x", "source y", "source z"}, "none": set()}
    assert spread(offers, {"source x": "new"}) == {"source x": "old", "source y": "new", "source z": "new"}


@on_postgres
def test_a_replica_that_has_lost_its_lease_cannot_write(gitops, tmp_path):
    first, second = (Replica(gitops.workspace, ["source a"], 60, tmp_path / name) for name in "12")
    assert first.keep_up() == {"source a"}
    fence = first.fence("source a")
    with gitops.workspace.writing() as db:
        leases.expire(db, first.id)
    assert second.keep_up() == {"source a"}
    with pytest.raises(LeaseLost), gitops.workspace.writing() as db, fence(db):
        pass


@on_postgres
def test_a_lease_cannot_move_while_a_write_is_inside_its_fence(gitops, tmp_path):
    first, second = (Replica(gitops.workspace, ["source a"], 60, tmp_path / name) for name in "12")
    first.keep_up()
    with gitops.workspace.writing() as db:
        leases.expire(db, first.id)
    with gitops.workspace.writing() as db, first.fence("source a")(db):
        assert not second.keep_up()
    assert eventually(second.keep_up) == {"source a"}


@on_postgres
def test_a_follower_passes_requests_on_shows_no_state_and_takes_over_at_shutdown(gitops, start, unwatched):
    gitops.commit(ONE)
    leader = start(gitops, lease="1h")
    eventually(lambda: leader.passes("applied"))
    follower = start(gitops, lease="1h")
    gitops.commit({"suites/a.yaml": suite("A", "two")})
    follower.request_pass("default")
    eventually(lambda: leader.passes("applied") == 2)

    def shown(daemon):
        synced = daemon.metric("resources", source="default", team="", kind="suite", state="synced")
        return daemon.metric("leader", source="default"), synced

    assert (shown(leader), shown(follower)) == ((1, 1), (0, 0))
    assert leader.stop(5)
    eventually(lambda: shown(follower) == (1, 1))


def test_a_lone_daemon_that_was_killed_does_not_wait_for_its_old_lease(gitops, tmp_path):
    arguments = (gitops.repo.url, "--db", gitops.database_url, "--state-dir", tmp_path / "state")
    for name in ("one", "two"):
        gitops.commit({"suites/a.yaml": suite("A", name)})
        with running_daemon(*arguments, config={"lease": "1h"}):  # which ends with SIGKILL
            eventually(lambda name=name: name in gitops.checks())


@on_postgres
def test_a_living_replica_keeps_its_leases_from_one_that_shares_its_state_folder(gitops, tmp_path):
    first = Replica(gitops.workspace, ["source a"], 60, tmp_path)
    assert first.keep_up()
    assert not Replica(gitops.workspace, ["source a"], 60, tmp_path).keep_up()


def test_a_replica_older_than_the_workspace_does_not_reconcile(gitops, start):
    gitops.commit(ONE)
    daemon = start(gitops, {"interval": "100ms"})
    eventually(gitops.checks)
    gitops.sql("UPDATE trueup_version SET version_num = '9999'")
    gitops.commit({"suites/a.yaml": suite("A", "two")})
    if gitops.workspace.is_sqlite:
        eventually(lambda: daemon.passes("failed") > 1)
    else:
        eventually(lambda: daemon.metric("leader", source="default") == 0)
        assert gitops.sql("SELECT * FROM replicas") == []
    assert list(gitops.checks()) == ["one"]
    assert daemon.why_not_ready()
    assert daemon.is_alive()


@on_postgres
def test_passes_that_wait_for_a_lock_leave_connections_for_everybody_else(gitops, start, unwatched):
    names = [f"s{number}" for number in range(8)]
    gitops.commit({f"{name}/suites/a.yaml": suite(name, "one") for name in names})
    waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    with gitops.workspace.writing() as db:
        db.exec_driver_sql("SELECT * FROM audit_head FOR UPDATE")
        start(gitops, sources=[{"name": name, "url": gitops.repo.url, "path": name} for name in names])
        eventually(lambda: len(gitops.sql(waiting)) >= WRITERS_AT_ONCE)
        time.sleep(1)
        assert len(gitops.sql(waiting)) == WRITERS_AT_ONCE
    eventually(lambda: len(gitops.suite_ids()) == len(names))
