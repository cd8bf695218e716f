"""A run's process: its crash, its cancelling, and what it leaves behind."""

import os
import signal
import tempfile
import threading
import time

import psutil
import pytest

from tests.support.daemon import eventually
from tests.support.engines import check, task
from trueup.runs.datasources import Datasource
from trueup.runs.pool import Pool
from trueup.suites.catalog.types import CUSTOM_SQL

QUICK = task([check("not_be_null", column="n")], {"table": "t"})
ENDLESS = task(
    [check(CUSTOM_SQL, unexpected_rows_query="SELECT 1 FROM range(1000000000000) WHERE hash(range) = 1")],
    {"table": "t"},
)


@pytest.fixture
def datasources(on_duckdb, tmp_path, monkeypatch):
    on_duckdb.create("t", {"n": "INTEGER"}, [(1,)])
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    yield [Datasource("warehouse", on_duckdb.url)]
    assert not os.listdir(tmp_path / "scratch")


def runners():
    return [
        each
        for each in psutil.Process().children()
        if "spawn_main" in " ".join(each.as_dict(["cmdline"])["cmdline"] or ())
    ]


def test_a_crash_ends_that_run_alone(datasources):
    with Pool() as pool:
        assert pool.run(QUICK, datasources).status == "pass"
        [child] = runners()
        threading.Timer(0.3, child.send_signal, [signal.SIGKILL]).start()
        crashed = pool.run(ENDLESS, datasources)
        assert (crashed.status, "died" in crashed.failure) == ("error", True)
        assert pool.run(QUICK, datasources).status == "pass"
    assert not runners()


def test_a_cancelled_run_stops(datasources):
    with Pool() as pool:
        deadline = time.monotonic() + 1
        assert (
            pool.run(ENDLESS, datasources, lambda: time.monotonic() > deadline).failure
            == "the run was cancelled"
        )
        assert not runners()


def test_a_process_that_hangs_is_ended(datasources, monkeypatch):
    monkeypatch.setattr("trueup.runs.pool._GRACE_SECONDS", 0.5)
    with Pool() as pool:
        pool.run(QUICK, datasources)
        runners()[0].suspend()
        outcome = pool.run(QUICK, [Datasource("warehouse", datasources[0].url, timeout=0.1)])
        assert "did not stop at its timeout" in outcome.failure


def test_a_session_that_the_server_has_ended_spoils_no_later_run(on_postgres):
    on_postgres.create("t", {"n": "INTEGER"}, [(1,)])
    datasources = [Datasource("warehouse", on_postgres.url)]
    with Pool() as pool:
        assert pool.run(QUICK, datasources).status == "pass"
        on_postgres.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'trueup' "
            "AND datname = current_database()"
        )
        assert pool.run(QUICK, datasources).status == "pass"


def test_an_idle_child_ends_and_the_next_run_gets_another(datasources, monkeypatch):
    monkeypatch.setattr("trueup.runs.pool._IDLE_SECONDS", 0.1)
    with Pool() as pool:
        pool.run(QUICK, datasources)
        [child] = runners()
        eventually(lambda: child.status() == psutil.STATUS_ZOMBIE)
        assert pool.run(QUICK, datasources).status == "pass"


def test_a_cancelled_run_leaves_no_statement_running_on_postgresql(on_postgres):
    def is_sleeping():
        return bool(
            on_postgres.execute(
                "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
            )
        )

    on_postgres.create("t", {"n": "INTEGER"})
    sleeping = task([check(CUSTOM_SQL, unexpected_rows_query="SELECT pg_sleep(170)")], {"table": "t"})
    with Pool() as pool:
        assert (
            pool.run(sleeping, [Datasource("warehouse", on_postgres.url)], is_sleeping).failure
            == "the run was cancelled"
        )
    eventually(lambda: not is_sleeping())
