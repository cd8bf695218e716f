"""Each check of the soak passes on a daemon at rest, and fails on the damage that it is there to find."""

import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.soak import growth
from tests.soak.driver import soaking
from tests.soak.reloads import GUEST

A_RUN = "(SELECT min(id) FROM runs WHERE trigger = 'request')"


@pytest.fixture(scope="module")
def soak(tmp_path_factory):
    folder = tmp_path_factory.mktemp("soak")
    with soaking(folder, f"sqlite:///{folder}/workspace.db", seed=1) as soak:
        soak.reloads.change_setting()
        soak.come_to_rest()
        yield soak


@contextmanager
def damaged(soak, table, statement):
    """Only tables whose edits the daemon does not notice, or it would mend them."""
    sql = soak.gitops.sql
    sql(f"CREATE TABLE whole AS SELECT * FROM {table}")
    try:
        sql(statement.format(table))
        yield
    finally:
        for step in (f"DELETE FROM {table}", f"INSERT INTO {table} SELECT * FROM whole", "DROP TABLE whole"):
            sql(step)


@pytest.mark.parametrize(
    ("part", "check", "table", "statement", "complaint"),
    [
        ("runs", "runs", "runs", f"DELETE FROM {{}} WHERE id = {A_RUN}", "were lost"),
        ("runs", "runs", "runs", "UPDATE {} SET id = 'other' WHERE id = " + A_RUN, "nobody asked"),
        ("runs", "runs", "runs", f"UPDATE {{}} SET status = 'cancelled' WHERE id = {A_RUN}", "ended as"),
        ("runs", "runs", "check_results", f"DELETE FROM {{}} WHERE queued_run_id = {A_RUN}", "0 times"),
        ("runs", "runs", "check_results", "UPDATE {} SET run_id = run_id || check_id", "recorded [2-9]"),
        ("runs", "runs", "run_totals", "UPDATE {} SET number = number + 1", "counted as"),
        ("runs", "health", "suite_health", "UPDATE {} SET verdict = 'pass'", "has the verdict"),
        ("teams", "teams", "resources", "UPDATE {} SET team = 'red' WHERE name = 'suite1'", "has the team"),
        ("teams", "suite_index", "suite_index", "UPDATE {} SET team = 'red'", "differs from a rebuild"),
        ("teams", "suite_index", "suite_index", "DELETE FROM {} WHERE name = 'suite1'", "differs"),
    ],
)
def test_damage_to_the_workspace_is_found(soak, monkeypatch, part, check, table, statement, complaint):
    check = getattr(getattr(soak, part), f"check_{check}")
    check()
    monkeypatch.setattr(soak.runs, "ended", set())
    with damaged(soak, table, statement), pytest.raises(AssertionError, match=complaint):
        check()


def test_a_reload_that_is_not_recorded_is_found(soak, monkeypatch):
    soak.reloads.check_reloads()
    monkeypatch.setattr(soak.reloads, "count", 2)
    with pytest.raises(AssertionError, match="2 reloads were recorded as 1"):
        soak.reloads.check_reloads()


def test_a_destination_that_differs_or_is_sent_a_version_twice_is_found(soak, monkeypatch):
    registry, check = soak.publishing.registry, soak.publishing.check_destination
    check()
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="differs from git"):
        patch.setitem(soak.author.patches, "published0", 9)
        check()
    monkeypatch.setattr(registry, "repeated", [])
    latest = registry.live("live:published0")[-1]
    registry.answer("POST", ["subjects", "live:published0", "versions"], {}, latest)
    with pytest.raises(AssertionError, match="registered twice"):
        check()


@pytest.mark.parametrize(
    ("damage", "may_repeat"),
    [
        (lambda ours, _theirs: ours[1:], True),
        (lambda ours, _theirs: ours[::-1], True),
        (lambda ours, theirs: ours + [each._replace(path="/red") for each in theirs], True),
        (lambda ours, _theirs: ours + ours[-1:], False),
    ],
    ids=["lost", "out of order", "another team's", "twice"],
)
def test_a_wrong_delivery_is_found(soak, monkeypatch, damage, may_repeat):
    red, blue, rest = (
        [each for each in soak.sinks.receiver.accepted if each.path == path]
        for path in ("/red", "/blue", "/all")
    )
    monkeypatch.setattr(soak.sinks, "may_repeat", may_repeat)
    monkeypatch.setattr(soak.sinks.receiver, "accepted", damage(red, blue) + blue + rest)
    with pytest.raises(AssertionError, match="the sink red got"):
        soak.sinks.check_sinks()


def test_an_approval_that_should_be_refused_is_found(soak):
    with pytest.raises(AssertionError, match="answered 202"):
        soak.api("POST", "sources/default/sync", expected=403, or_=404)


def test_growth_is_found(soak, monkeypatch):
    for check in soak.growth.checks:
        check()
    rows = "VALUES ('a', '[]', ''), ('b', '[]', ''), ('c', '[]', '')"
    with (
        damaged(soak, "worker_offers", f"INSERT INTO {{}} {rows}"),
        pytest.raises(AssertionError, match="rows"),
    ):
        soak.growth.check_tables()

    monkeypatch.setattr(growth, "MOST_CHILDREN", 1)
    with pytest.raises(AssertionError, match="too many children"):
        soak.growth.check_children()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as orphan:
        monkeypatch.setattr(growth, "SECONDS_TO_COME_TO_REST", 0)
        monkeypatch.setattr(soak, "orphans", [psutil.Process(orphan.pid)])
        with pytest.raises(AssertionError, match="left behind"):
            soak.growth.check_children()
        orphan.communicate(b"\n")

    soak.config["sinks"].append(soak.sinks.webhook(GUEST))
    soak.reloads.reload()
    soak.until(lambda: soak.daemon.samples("trueup_audit_undelivered", sink=GUEST))
    with pytest.raises(AssertionError, match="outlived"):
        soak.growth.check_series()
