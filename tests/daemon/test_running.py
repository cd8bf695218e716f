"""A daemon as an operator meets it: a process, its port, its log and its signals."""

import contextlib
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.support.daemon import eventually, running_daemon
from tests.support.git_servers import descendants, silent_server
from tests.support.harness import GitOps
from tests.support.postgres import running_postgres
from tests.support.repos import check, suite, write_files
from trueup.documents.writing import to_yaml
from trueup.errors import CannotRun

ONE = {"suites/a.yaml": suite("A", "one")}


def test_a_commit_is_applied_and_an_edit_in_sql_is_put_back(gitops, cli):
    gitops.commit({"suites/a.yaml": suite("A", check("one", fail_threshold=1))})
    with running_daemon(gitops.repo.url, "--db", gitops.database_url, "--interval", "200ms") as daemon:
        daemon.wait_for_pass()
        revision = gitops.commit({"suites/a.yaml": suite("A", check("one", fail_threshold=2))})
        eventually(lambda: daemon.metric("trueup_changes_total", action="update", cause="commit") == 1)
        gitops.sql("UPDATE checks SET fail_threshold = 99")
        eventually(lambda: daemon.metric("trueup_reconcile_total", result="applied") == 3)

        assert gitops.checks("fail_threshold") == {"one": 2}
        assert daemon.metric("trueup_changes_total", action="update", cause="drift") == 1
        assert daemon.metric("trueup_commit_to_apply_seconds_count") == 1
        assert (
            daemon.metric("trueup_resources", kind="suite", state="synced")
            == daemon.metric("trueup_resources")
            == 1
        )
        assert [s.labels["revision"] for s in daemon.samples("trueup_source_info")] == [revision]
        assert daemon.leads() == {"default"}
        assert daemon.http.get("/healthz").text == daemon.http.get("/readyz").text == "ok\n"
        rows = [line.split() for line in cli("audit", "--db", gitops.database_url).out.splitlines()]
        assert [row[3:6] for row in rows[-3:]] == [
            ["trueup.check.update", "trueup", "commit"],
            ["trueup.check.update", "sql", "drift"],
            ["trueup.check.update", "trueup", "drift"],
        ]
        page = (Path(__file__).parents[2] / "docs/metrics.md").read_text()
        exported = {
            line.split()[2]
            for line in daemon.http.get("/metrics").text.splitlines()
            if "# TYPE trueup" in line
        }
        assert [name for name in exported if f"`{name}`" not in page] == []

        assert daemon.stop() == 0
        assert len(daemon.logs()) == len(daemon.log_file.read_text().splitlines())
        assert all({"event", "level", "timestamp"} <= entry.keys() for entry in daemon.logs())
        assert [entry["updated"] for entry in daemon.logged("pass applied")] == [0, 1, 1]


def test_a_refusal_is_logged_once_and_its_gauge_drops_to_zero_when_mended(lite):
    lite.sync(ONE)
    lite.commit({"suites/a.yaml": "checks: ["})
    with running_daemon(lite.repo.url, "--db", lite.database_url, "--interval", "50ms") as daemon:
        eventually(lambda: daemon.metric("trueup_reconcile_total") > 3)
        assert [entry["path"] for entry in daemon.logged("document refused")] == ["suites/a.yaml"]
        assert daemon.metric("trueup_resources", state="refused") == 1
        lite.commit(ONE)
        eventually(lambda: daemon.metric("trueup_resources", state="synced"))
        assert {sample.value for sample in daemon.samples("trueup_resources", state="refused")} == {0}


def test_a_restart_reads_no_document_and_knows_its_state_while_git_is_away(lite):
    lite.sync(ONE)
    away = lite.repo.path.rename(lite.folder / "away")
    with running_daemon(lite.repo.url, "--db", lite.database_url, "--prune") as daemon:
        eventually(lambda: daemon.metric("trueup_reconcile_total", result="failed"))
        assert daemon.http.get("/readyz").is_success
        assert daemon.metric("trueup_resources") == daemon.metric("trueup_resources", state="unverified") == 1
        assert daemon.metric("trueup_last_success_timestamp_seconds") > time.time() - 600
    away.rename(lite.repo.path)
    with running_daemon(lite.repo.url, "--db", lite.database_url) as daemon:
        assert eventually(lambda: daemon.logged("pass unchanged"))[0]["read"] == 0


def run_to_its_end(tmp_path, *arguments):
    command = [sys.executable, "-m", "trueup", "run", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stderr.splitlines()[-1]


def test_another_env_than_the_stored_one_stops_it(lite, tmp_path):
    lite.sync(ONE)
    arguments = (lite.repo.url, "--db", lite.database_url, "--env", "prod", "--listen", "127.0.0.1:0")
    code, last_line = run_to_its_end(tmp_path, *arguments)
    assert code == 4
    assert "pick another --name" in last_line


def test_a_port_in_use_stops_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, last_line = run_to_its_end(tmp_path, "--listen", f"127.0.0.1:{taken.getsockname()[1]}")
    assert code == 4
    assert "already in use" in last_line


def test_sigterm_in_mid_fetch_ends_git_and_exits_zero():
    with silent_server() as port, running_daemon(f"http://127.0.0.1:{port}/repo") as daemon:
        eventually(lambda: "remote-http" in str(descendants(daemon.process.pid)))
        children = descendants(daemon.process.pid)
        assert daemon.stop() == 0
        assert not daemon.logged("work in hand is rolled back")
        eventually(lambda: not any(is_running(pid) for pid in children))


def test_sigterm_in_a_large_parse_ends_the_workers_and_logs_only_json(tmp_path):
    text = to_yaml(suite("Suite", *(f"check {number}" for number in range(20))))
    write_files(tmp_path, {f"suites/{n}.yaml": text.replace("Suite", f"Suite {n}") for n in range(2000)})
    with running_daemon(tmp_path) as daemon:
        eventually(lambda: "spawn_main" in str(descendants(daemon.process.pid)))
        children = descendants(daemon.process.pid)
        assert daemon.stop() == 0
        eventually(lambda: not any(is_running(pid) for pid in children))
        assert [entry["event"] for entry in daemon.logs()] == ["listening", "stopping"]
        assert len(daemon.log_file.read_text().splitlines()) == 2


def is_running(pid):
    with contextlib.suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())


def test_sigterm_in_a_pass_that_cannot_finish_rolls_it_back_and_exits_zero(postgres, tmp_path):
    with postgres.database() as url:
        gitops = GitOps(tmp_path, url)
        gitops.commit(ONE)
        with gitops.workspace.writing() as db:
            db.exec_driver_sql("SELECT * FROM audit_head FOR UPDATE")
            with running_daemon(gitops.repo.url, "--db", url) as daemon:
                eventually(
                    lambda: gitops.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'")
                )
                assert daemon.stop() == 0
        assert (gitops.suite_ids(), gitops.events()) == ({}, [])
        assert gitops.sync().summary.create == 1
        gitops.workspace.close()


def test_it_outlives_a_database_that_is_away_at_start_and_later(postgres, repo):
    repo.commit(ONE)
    with running_postgres() as server:
        server.stop()
        url = server.url("postgres").replace("trueup@", "trueup:HUSH@")
        with running_daemon(repo.url, "--db", url, "--interval", "1s", ready=False) as daemon:
            for applied in (1, 2):
                failed = daemon.metric("trueup_reconcile_total", result="failed")
                repo.commit({f"suites/s{applied}.yaml": suite(f"S{applied}", "one")})
                eventually(lambda n=failed: daemon.metric("trueup_reconcile_total", result="failed") > n)
                assert [daemon.http.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
                server.start()
                daemon.wait_until_ready()
                eventually(lambda n=applied: daemon.metric("trueup_reconcile_total", result="applied") == n)
                server.stop()
            assert daemon.stop() == 0
            assert "HUSH" not in daemon.log_file.read_text()
            assert "Traceback" not in daemon.log_file.read_text()
        server.start()


def test_a_silent_remote_times_out_again_and_again_and_delays_no_other_source(lite, start):
    lite.commit(ONE)
    with silent_server() as port:
        stuck = {"url": f"http://127.0.0.1:{port}/repo", "interval": "50ms"}
        configured = [
            stuck | {"git_timeout": "300ms", "first_fetch_timeout": "300ms"},
            stuck | {"name": "patient"},
            {"name": "well", "url": lite.repo.url},
        ]
        daemon = start(lite, sources=configured)
        eventually(lambda: daemon.passes("failed") >= 2 and lite.suite_ids())
        assert daemon.metric("reconcile_total", source="patient", result="failed") == 0
        assert daemon.metric("last_success_timestamp_seconds", source="default") == 0
        assert daemon.is_alive()


# A subreaper inherits orphans as the first process of a container does.
AS_INIT = """
import ctypes, os, trueup.cli.main
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
pid, getpid = os.getpid(), os.getpid
os.getpid = lambda: 1 if getpid() == pid else getpid()
trueup.cli.main.main()
"""


def test_as_the_first_process_it_leaves_no_zombies_and_still_stops_cleanly():
    with silent_server() as port:
        source = {"url": f"http://127.0.0.1:{port}/repo", "interval": "50ms"}
        source |= {"git_timeout": "200ms", "first_fetch_timeout": "200ms"}
        with running_daemon(config={"sources": [source]}, program=(sys.executable, "-c", AS_INIT)) as daemon:
            try:
                eventually(lambda: daemon.metric("trueup_reconcile_total", result="failed") >= 4)
                eventually(lambda: all(map(is_running, descendants(daemon.process.pid))), 5)
            finally:
                assert daemon.stop() == 0


def test_a_fix_cuts_the_back_off_short(lite, start, monkeypatch):
    monkeypatch.setattr("trueup.daemon.worker.retry_delay", lambda _failures, _longest: 3600)
    lite.commit({"README": "The folder is yet to come"})
    daemon = start(lite, {"path": "suites"})
    eventually(lambda: daemon.passes("failed") == 2)  # at start, and once the watch has begun
    lite.commit(ONE)
    eventually(lite.suite_ids)


def test_a_slow_pass_never_undoes_a_newer_sync(gitops, start, unwatched, monkeypatch):
    from trueup.reconcile import passes

    planned, overtaken, prepare = threading.Event(), threading.Event(), passes.writes_of

    def slowly(*arguments):
        prepared = prepare(*arguments)
        if threading.current_thread() is not threading.main_thread():
            planned.set()
            overtaken.wait(30)
        return prepared

    monkeypatch.setattr(passes, "writes_of", slowly)
    gitops.commit({"suites/a.yaml": suite("A", check("one", fail_threshold=1))})
    daemon = start(gitops)
    assert planned.wait(30)
    gitops.sync({"suites/a.yaml": suite("A", check("one", fail_threshold=2))})
    events = gitops.events()
    overtaken.set()
    eventually(lambda: daemon.passes("unchanged"))
    assert (gitops.checks("fail_threshold"), gitops.events()) == ({"one": 2}, events)


def test_setting_the_clock_back_a_year_leaves_the_cadence_alone(lite, start, unwatched, monkeypatch):
    lite.commit(ONE)
    daemon = start(lite, {"interval": "50ms"})
    eventually(lambda: daemon.passes("applied"))
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() - 365 * 86400)
    before = daemon.passes("unchanged")
    eventually(lambda: daemon.passes("unchanged") > before + 5)


def test_once_an_hour_every_document_is_judged_again(lite, start, unwatched, monkeypatch):
    monkeypatch.setattr("trueup.daemon.runner.FULL_PASS_SECONDS", 0.3)
    lite.sync(ONE)
    with lite.workspace.writing() as db:  # leaves no mark
        db.exec_driver_sql("UPDATE checks SET fail_threshold = 99")
    start(lite)
    eventually(lambda: lite.checks("fail_threshold") == {"one": None})


def test_a_failure_that_nobody_foresaw_does_not_end_the_loop(lite, start, unwatched, monkeypatch):
    lite.commit(ONE)
    with monkeypatch.context() as broken:
        broken.setattr("trueup.daemon.runner.reconcile", lambda *_arguments: 1 / 0)
        daemon = start(lite, {"interval": "50ms"})
        eventually(lambda: daemon.passes("failed"))
    eventually(lite.suite_ids)


def test_a_source_that_can_never_be_read_is_named_at_start(lite, start):
    with pytest.raises(CannotRun, match="the source `default`"):
        start(lite, {"semver": "latest please"})


def test_its_threads_share_two_heaps(tmp_path):
    write_files(tmp_path / "source", ONE)
    with running_daemon(tmp_path / "source", "--db", f"sqlite:///{tmp_path}/workspace.db") as daemon:
        daemon.wait_for_pass()
        maps = Path(f"/proc/{daemon.process.pid}/maps").read_text()

    # Each heap of glibc's but the first starts at a multiple of 64 MB, and has room reserved after it.
    assert len(re.findall(r"^\w*[048c]000000-\w+ rw-p .*\n\w+-\w*[048c]000000 ---p", maps, re.MULTILINE)) == 1
