"""Noticing that the configuration file has changed."""

import json
import signal
from dataclasses import replace

import duckdb
import pytest

from tests.daemon.test_run_workers import ROWS, running_worker, runs_by_status
from tests.support.daemon import eventually, running_daemon
from tests.support.repos import suite, write_files
from tests.support.running import make_due, manifest, orders, synced
from trueup.config.loading import load_settings
from trueup.daemon import config_file
from trueup.daemon.config_file import QUIET_SECONDS, ConfigFile

OLD, NEW = "a" * 40, "b" * 40


class Followed:
    """On a clock of its own."""

    def __init__(self, path, monkeypatch):
        self.path, self.now, self.taken = path, 0, []
        monkeypatch.setattr(config_file, "time", self)
        self.file = ConfigFile(path, lambda: load_settings(path, {}))

    def monotonic(self):
        return self.now

    def wait(self, seconds=QUIET_SECONDS):
        for step in (0, seconds):
            self.now += step
            self.file.look(lambda settings: self.taken.append(settings.lease))
        return self.taken


@pytest.fixture
def followed(tmp_path, monkeypatch):
    """Laid out as Kubernetes mounts a ConfigMap."""
    write_files(tmp_path, {"..1/config.yaml": "lease: 1s"})
    (tmp_path / "..data").symlink_to("..1")
    (tmp_path / "config.yaml").symlink_to("..data/config.yaml")
    return Followed(tmp_path / "config.yaml", monkeypatch)


def test_a_swapped_link_a_write_and_a_rename_are_each_taken_up_once(followed, tmp_path):
    assert followed.wait() == []
    write_files(tmp_path, {"..2/config.yaml": "lease: 2s", "next": "lease: 4s"})
    (tmp_path / "..data_tmp").symlink_to("..2")
    (tmp_path / "..data_tmp").replace(tmp_path / "..data")
    assert followed.wait() == [2]
    followed.path.write_text("lease: 30s")
    assert followed.wait() == [2, 30]
    (tmp_path / "next").replace(followed.path)
    assert followed.wait() == followed.wait(100) == [2, 30, 4]


def test_half_a_file_is_not_taken_up_although_it_is_valid(followed):
    followed.path.write_text("lease: 2")
    assert followed.wait(QUIET_SECONDS / 2) == []
    with followed.path.open("a", buffering=1) as writer:
        writer.write("0\n")
        assert followed.wait(60) == []
        assert "still open for writing" in followed.file.problem.message
    assert (followed.wait(60), followed.file.problem) == ([20], None)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "config.yaml:1: the document is empty"),
        ("# nothing\n", "the document is empty"),
        ("lease: 2s\nsorces: []", "config.yaml:2: "),
        (None, "No such file"),
    ],
)
def test_a_broken_file_is_a_problem_until_it_is_mended(followed, text, said):
    followed.path.unlink() if text is None else followed.path.write_text(text)
    assert followed.wait() == []
    first = followed.file.problem
    assert said in first.message
    assert (followed.wait(60), followed.file.problem) == ([], first)
    followed.path.write_text("lease: 5s")
    assert (followed.wait(), followed.file.problem) == ([5], None)


def test_a_secret_that_arrives_after_the_file_mends_it(followed, tmp_path):
    followed.path.write_text(f"admin_token_file: {tmp_path}/token")
    assert followed.wait() == []
    (tmp_path / "token").write_text(NEW)
    assert (followed.wait(10), followed.file.problem) == ([12], None)


def test_a_daemon_follows_its_file_and_sighup_and_its_flags_still_win(lite, tmp_path):
    lite.commit({"suites/a.yaml": suite("A", "one")})
    file, token = tmp_path / "config.json", tmp_path / "token"
    token.write_text(OLD)
    config = {"admin_token_file": str(token), "sources": [{"url": lite.repo.url, "mode": "observe"}]}
    file.write_text(json.dumps({"admin_token_file": str(token)}))

    with running_daemon("--config", file, "--db", lite.database_url, "--mode", "auto") as daemon:

        def ask(secret):
            return daemon.http.get("/api/v1/sources", headers={"Authorization": f"Bearer {secret}"})

        file.write_text(json.dumps(config))
        eventually(lite.suite_ids)
        assert ask(OLD).is_success

        token.write_text(NEW)
        file.write_text(json.dumps(config | {"log_level": "debug"}))
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: len(daemon.logged("configuration reloaded")) == 2)
        assert (ask(OLD).status_code, ask(NEW).status_code) == (401, 200)
        daemon.http.post("/api/v1/sources/default/sync", headers={"Authorization": f"Bearer {NEW}"})
        eventually(lambda: any(entry["level"] == "debug" for entry in daemon.logs()))

        file.write_text('{"sources": ')
        eventually(lambda: daemon.metric("trueup_config_problem") == 1)
        [refusal] = daemon.logged("configuration refused; keeping the last good one")
        assert "config.json:1" in refusal["error"]
        assert daemon.leads() == {"default"} and daemon.http.get("/healthz").is_success

        file.write_text(json.dumps(config | {"sources": []}))
        eventually(lambda: "unconfigured" in ask(NEW).text)
        assert daemon.metric("trueup_config_problem") == 0
        assert daemon.stop() == 0
        assert NEW not in daemon.log_file.read_text() + str(lite.events())


def test_a_session_that_was_looked_up_under_other_settings_is_not_used(api):
    daemon = api.configure(admin_token=OLD)
    assert api.client(OLD).get("/api/v1/sources").is_success
    daemon.settings = replace(daemon.settings, admin_token=NEW)
    assert api.client(OLD).get("/api/v1/sources").status_code == 401


@pytest.mark.parametrize("command", ["worker", "run"])
def test_new_datasources_are_served(lite, tmp_path, command):
    with duckdb.connect(tmp_path / "shop.duckdb") as db:
        db.execute(ROWS)
    synced(lite, manifest("duckdb", schedule="0 6 29 2 *") | orders("id is set"))
    file, url = tmp_path / "config.json", f"duckdb:///{tmp_path}/shop.duckdb"
    file.write_text(
        json.dumps({"datasources": [{"connection": "other", "url": url}] * (command == "worker")})
    )
    running = running_worker if command == "worker" else running_daemon
    with running("--config", file, "--db", lite.database_url) as process:
        file.write_text(json.dumps({"datasources": [{"connection": "shop-db", "url": url}]}))
        process.process.send_signal(signal.SIGHUP)
        eventually(lambda: process.logged("configuration reloaded"))
        make_due(lite, "schedule")
        eventually(lambda: runs_by_status(lite) == {"succeeded": 1}, 60)
