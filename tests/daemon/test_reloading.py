"""A running daemon takes up other settings. Noticing the file is in test_config_file.py."""

import gc
import json
import ssl
import threading
import time
import weakref

import psutil
import psycopg
import pytest
from prometheus_client import generate_latest

from tests.daemon.test_publishing import SUBJECT, destination, state
from tests.daemon.test_run_workers import ROWS, runs_by_status
from tests.support.cli import run_cli
from tests.support.contracts import files
from tests.support.daemon import eventually
from tests.support.git_servers import silent_server
from tests.support.live_systems import serving
from tests.support.registries import ConfluentRegistry
from tests.support.repos import suite, write_files
from tests.support.running import make_due, manifest, orders, synced
from trueup.config.guards import decode_guards
from trueup.config.loading import load_settings
from trueup.daemon.config_file import NeedsRestart
from trueup.daemon.daemon import Daemon
from trueup.errors import CannotRun
from trueup.services import sources

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


class Reloadable(Daemon):
    def __init__(self, gitops, folder, config):
        self.file = folder.with_suffix(".json")
        self.base = {"database": gitops.database_url, "state_dir": str(folder)}
        super().__init__(self.load(config))
        self.start()
        eventually(self.opened.is_set)

    def load(self, config):
        self.file.write_text(json.dumps(self.base | config))
        return load_settings(self.file, {})

    def change(self, **config):
        self.reload(self.load(config))

    def scrape(self):
        return generate_latest(self.metrics.registry).decode()

    def leads(self, name):
        return self.metrics.registry.get_sample_value("trueup_leader", {"source": name})


@pytest.fixture
def daemon_on(tmp_path):
    started = []

    def daemon_on(gitops, **config):
        started.append(Reloadable(gitops, tmp_path / f"state-{len(started)}", config))
        return started[-1]

    yield daemon_on
    for daemon in started:
        daemon.stop(5)


def source(gitops, name, **keys):
    gitops.commit({f"{name}/suites/{name}.yaml": suite(name, f"of {name}")})
    return {"name": name, "url": gitops.repo.url, "path": name, "interval": "1h", "prune": True} | keys


def hook(receiver, **keys):
    return {"name": "siem", "type": "webhook", "url": receiver.url, "secret": "HUSH", "batch_size": 1} | keys


def states(gitops):
    return {each.name: each.state for each in sources.status(gitops.session)}


def reloads(gitops):
    return [it["data"]["fields"] for it in gitops.events() if it["type"] == "trueup.config.reload"]


def guards(gitops, name):
    [(stored,)] = gitops.sql("SELECT guards FROM sources WHERE name = :name", name=name)
    return decode_guards(stored)


def test_sources_come_change_and_go_and_the_others_are_left_alone(gitops, daemon_on):
    a = source(gitops, "a", freeze_windows=[{"cron": "0 0 29 2 *", "duration": "1s"}])
    b = source(gitops, "b")
    daemon = daemon_on(gitops, sources=[a])
    untouched = daemon.runners["a"]

    daemon.change(sources=[a, b])
    eventually(lambda: states(gitops) == {"a": "synced", "b": "synced"})
    daemon.change(sources=[a, b | {"mode": "observe", "webhook_secret": "HUSH"}])
    assert guards(gitops, "b").policy.mode == "observe"
    daemon.change(sources=[a])
    daemon.change(sources=[a])

    eventually(lambda: states(gitops) == {"a": "synced", "b": "unconfigured"})
    eventually(lambda: daemon.leads("b") is None)
    of_b = {line.partition("{")[0] for line in daemon.scrape().splitlines() if 'source="b"' in line}
    assert of_b == {"trueup_checks", "trueup_suites_overdue"}  # its suites are still there, and still run
    eventually(lambda: "trueup_sources_unconfigured 1.0" in daemon.scrape())
    assert gitops.suite_ids().keys() == {"a", "b"}
    assert sources.status(gitops.session, name="b")[0].resources["synced"] == 0
    assert "trueup release b" in run_cli("status", "--db", gitops.database_url).out
    assert daemon.runners["a"] is untouched and daemon.is_alive()
    assert reloads(gitops) == [
        ["sources.b added"],
        ["sources.b changed (webhook_secret, mode)"],
        ["sources.b removed"],
    ]
    assert "HUSH" not in str(gitops.events())

    daemon.change(sources=[a, b])
    eventually(lambda: states(gitops)["b"] == "synced" and daemon.leads("b"))


def test_a_source_that_has_left_still_follows_the_teams(gitops, daemon_on):
    def teams():
        [status] = sources.status(gitops.session)
        return [team for (team,) in gitops.sql("SELECT team FROM resources")], [it.team for it in status.held]

    a, pay = source(gitops, "a", interval="0.2s"), {"name": "pay", "paths": ["suites/"]}
    gitops.commit({"a/other/suites/b.yaml": suite("b", "of b")})
    daemon = daemon_on(gitops, sources=[a], teams=[pay | {"paths": ["/suites/"]}])
    eventually(lambda: states(gitops) == {"a": "synced"})
    gitops.commit({"a/suites/a.yaml": None})
    eventually(lambda: teams()[1] == ["pay"])

    daemon.change(sources=[], teams=[pay | {"name": "rent"}])

    eventually(lambda: teams() == (["rent", "rent"], ["rent"]))
    assert guards(gitops, "a").policy.prune


def test_a_restart_without_a_source_tells_it_from_one_that_only_sync_feeds(lite, daemon_on):
    daemon = daemon_on(lite, sources=[source(lite, "a")])
    eventually(lambda: states(lite) == {"a": "synced"})
    daemon.stop(5)
    lite.sync({"a/suites/a.yaml": None, "suites/other.yaml": suite("Other", "other")})
    assert states(lite) == {"a": "synced", "default": "synced"}
    daemon_on(lite)
    assert states(lite) == {"a": "unconfigured", "default": "synced"}


def test_a_source_that_was_released_too_early_still_ends_as_unconfigured(lite, daemon_on):
    daemon = daemon_on(lite, sources=[source(lite, "a")])
    eventually(lambda: states(lite) == {"a": "synced"})
    sources.release(lite.session, name="a")
    daemon.request_pass("a")
    eventually(lambda: lite.sql("SELECT name FROM sources WHERE guards IS NOT NULL"))
    daemon.change()
    eventually(lambda: states(lite) == {"a": "unconfigured"})


def test_teams_are_stored_before_the_reload_returns(gitops, daemon_on):
    a = source(gitops, "a")
    daemon = daemon_on(gitops, sources=[a])
    eventually(gitops.suite_ids)
    team = {"name": "pay", "paths": ["suites/"], "approvers": ["user:kari"]}
    daemon.change(sources=[a], teams=[team])
    assert gitops.sql("SELECT team FROM resources") == [("pay",)]
    assert [each.team for each in guards(gitops, "a").policy.teams] == ["pay"]
    assert reloads(gitops) == [["teams.pay added"]]
    runner = daemon.runners["a"]
    daemon.change(sources=[a], teams=[team | {"approvers": []}])
    assert daemon.runners["a"] is runner
    assert reloads(gitops)[-1] == ["teams.pay changed (approvers)"]


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda a, _: {"sources": [a | {"env": "prod"}]}, "feeds env `dev`"),
        (lambda a, _: {"sources": [a | {"path": "../up"}]}, "the source `b`: the path"),
        (lambda a, at: {"sources": [a], "database": f"sqlite:///{at}/other.db"}, "needs a restart"),
    ],
)
def test_settings_that_are_refused_change_nothing_at_all(lite, daemon_on, tmp_path, spoil, said):
    a, b = source(lite, "a"), source(lite, "b")
    daemon = daemon_on(lite, sources=[a, b])
    eventually(lambda: states(lite) == {"a": "synced", "b": "synced"})
    settings, runners = daemon.settings, dict(daemon.runners)
    config = spoil(b, tmp_path)
    config["sources"] += [a | {"mode": "manual"}, a | {"name": "a2"}]
    with pytest.raises(CannotRun, match=said):
        daemon.change(**config, sinks=[{"name": "out", "type": "log"}])
    assert daemon.settings is settings and daemon.runners == runners
    assert (guards(lite, "a").policy.mode, states(lite).keys()) == ("auto", {"a", "b"})
    assert not reloads(lite) and not lite.sql("SELECT * FROM sink_cursors")


def test_a_key_that_needs_a_restart_is_named_and_the_rest_is_taken_up(lite, daemon_on):
    daemon = daemon_on(lite)
    with pytest.raises(NeedsRestart, match="`listen`"):
        daemon.change(listen="127.0.0.1:1", governance={"require_owner": True})
    assert daemon.settings.governance.require_owner and daemon.settings.listen == "127.0.0.1:8080"


def test_a_fetch_that_a_reload_cuts_short_is_no_failure(lite, daemon_on):
    a = source(lite, "a")
    with silent_server() as port:
        daemon = daemon_on(lite, sources=[a | {"url": f"http://127.0.0.1:{port}/a.git"}])
        eventually(lambda: any("http" in child.name() for child in psutil.Process().children(recursive=True)))
        daemon.change(sources=[a])
        eventually(lambda: states(lite) == {"a": "synced"})
    assert lite.sql("SELECT result FROM passes") == [("applied",)]


def test_the_watch_follows_the_sources(lite, daemon_on, tmp_path):
    daemon, folder = daemon_on(lite), tmp_path / "folder"
    write_files(folder, {"suites/a.yaml": suite("A", "one")})
    daemon.change(sources=[{"url": str(folder), "interval": "1h"}])
    for name in ("one", "two", "three"):
        write_files(folder, {"suites/a.yaml": suite("A", name)})
        eventually(lambda name=name: name in lite.checks())


@pytest.mark.parametrize("is_back", [True, False], ids=["changed", "removed and added"])
def test_a_delivery_in_hand_ends_and_is_not_repeated(gitops, daemon_on, receiver, is_back):
    arrived, may_answer = threading.Event(), threading.Event()
    receiver.answer = lambda _delivery: (arrived.set(), may_answer.wait(9)) and (200, b"")
    a = source(gitops, "a")
    daemon = daemon_on(gitops, lease="2s", sources=[a], sinks=[hook(receiver)])
    assert arrived.wait(30)
    if not is_back:
        daemon.change(lease="2s", sources=[a])
        eventually(lambda: 'sink="siem"' not in daemon.scrape())
        time.sleep(0.7)  # for a renewal, which must keep the lease
    daemon.change(lease="2s", sources=[a], sinks=[hook(receiver, url=f"{receiver.url}/new")])
    may_answer.set()
    eventually(lambda: len(receiver.seqs()) >= len(gitops.events()))
    assert receiver.seqs() == [event["seq"] for event in gitops.events()]
    assert [each.path for each in receiver.accepted[:2]] == ["/", "/new"]


def test_a_sink_that_comes_with_its_team_hears_of_the_hold_that_waits(gitops, daemon_on, receiver):
    a = source(gitops, "a")
    daemon = daemon_on(gitops, sources=[a])
    eventually(gitops.suite_ids)
    gitops.commit({"a/suites/a.yaml": None, "a/b/suites/b.yaml": suite("b")})
    daemon.request_pass("a")
    eventually(lambda: states(gitops) == {"a": "held"})

    sink = hook(receiver, teams=["pay"], events=["hold.create"])
    daemon.change(sources=[a], teams=[{"name": "pay", "paths": ["/suites/"]}], sinks=[sink])
    told = [it["seq"] for it in gitops.events() if it["data"].get("hold") and it["data"].get("team") == "pay"]
    eventually(lambda: told[0] in receiver.seqs())


def test_a_run_in_hand_ends_on_the_datasource_that_it_began_with(lite, daemon_on, postgres):
    synced(lite, manifest("postgres", schedule="0 6 29 2 *") | orders("id is set"))
    with postgres.database() as url, psycopg.connect(url) as db:
        db.execute(ROWS)
        db.commit()
        db.execute("LOCK TABLE orders")
        daemon = daemon_on(lite, datasources=[{"connection": "shop-db", "url": url}])
        make_due(lite, "schedule")
        eventually(lambda: runs_by_status(lite))
        daemon.change(run_lease="20s")
        db.rollback()
        eventually(lambda: runs_by_status(lite) == {"succeeded": 1}, 60)


def test_destinations_come_and_go_and_nothing_is_deleted_there(lite, daemon_on):
    lite.commit(files())
    default = {"url": lite.repo.url, "interval": "1h", "prune": True}
    with serving(ConfluentRegistry()) as registry:
        daemon, live = daemon_on(lite, sources=[default]), destination(registry, prune=True)
        daemon.change(sources=[default], destinations=[live])
        eventually(lambda: registry.live(SUBJECT) and state(lite) == {"live": "synced"})
        assert 'destination="live"' in daemon.scrape()
        daemon.change(sources=[default])
        eventually(lambda: state(lite) == {"live": "stale"})
        assert 'destination="live"' not in daemon.scrape()
        daemon.change(destinations=[live])
        eventually(lambda: state(lite) == {"live": "unconfigured"})
        daemon.change(sources=[default], destinations=[live])
        eventually(lambda: state(lite) == {"live": "synced"})
        assert len(registry.live(SUBJECT)) == 1


@on_postgresql
def test_leases_follow_while_replicas_have_different_files(gitops, daemon_on):
    a, b = source(gitops, "a"), source(gitops, "b")
    first = daemon_on(gitops, lease="3s", sources=[a])
    second = daemon_on(gitops, lease="3s", sources=[a])
    eventually(lambda: first.leads("a") and states(gitops) == {"a": "synced"})

    first.change(lease="4s", sources=[b])
    eventually(lambda: second.leads("a") and first.leads("b") and states(gitops)["b"] == "synced")
    assert states(gitops)["a"] == "synced"
    gitops.commit({"a/suites/a.yaml": suite("a", "later")})
    eventually(lambda: "later" in gitops.checks())

    second.change(lease="4s", sources=[b])
    eventually(lambda: states(gitops) == {"a": "unconfigured", "b": "synced"})
    eventually(lambda: gitops.sql("SELECT holder FROM leases WHERE name = 'source a'") == [(None,)])


@on_postgresql
def test_a_replica_that_takes_over_puts_its_own_teams_right(gitops, daemon_on):
    a = source(gitops, "a")
    old = daemon_on(gitops, lease="3s", sources=[a])
    eventually(gitops.suite_ids)
    daemon_on(gitops, lease="3s", sources=[a], teams=[{"name": "pay", "sources": ["a"]}])
    gitops.commit({"a/suites/more.yaml": suite("More", "more")})
    eventually(lambda: "more" in gitops.checks())
    old.stop(5)
    eventually(lambda: gitops.sql("SELECT team FROM resources") == [("pay",)] * 2)


def test_what_a_reload_replaces_is_freed_without_waiting_for_the_collector(lite, daemon_on):
    lite.commit(files())

    def contexts():
        """Each is about a megabyte of certificates."""
        return sum(type(each) is ssl.SSLContext for each in gc.get_objects())

    def config(number):
        return {
            "sources": [source(lite, "default")],
            "destinations": [destination(registry, rate=number, interval="1s")],
        }

    with serving(ConfluentRegistry()) as registry:
        daemon = daemon_on(lite, **config(100))
        gc.collect()
        before = contexts()
        gc.disable()  # a daemon makes it rare
        try:
            for number in range(101, 107):
                daemon.change(**config(number))
                registry.calls.clear()
                eventually(lambda: registry.calls)
            # The last may still have been in use when the others were freed.
            eventually(lambda: contexts() <= before + 2, 15)
        finally:
            gc.enable()


def test_hundreds_of_reloads_leave_nothing_behind(lite, daemon_on):
    a = source(lite, "a")
    daemon = daemon_on(lite, sources=[a])
    eventually(lite.suite_ids)
    settled = daemon.settings
    threads, made = threading.active_count(), weakref.WeakSet()
    for number in range(200):
        others = [a | {"name": f"s{number}", "mode": "observe"}] if number % 10 == 0 else []
        daemon.change(sources=[a | {"interval": 3000 + number}, *others])
        made.update(daemon.runners.values())
    daemon.reload(settled)
    eventually(lambda: (gc.collect(), len(made))[1] == 0)
    eventually(lambda: threading.active_count() <= threads + 1)  # the first count may miss the watch's
    eventually(lambda: daemon.scrape().count("trueup_leader{") == 1)
    assert daemon.scrape().count("trueup_reconcile_total{") == 3 and daemon.is_alive()
    assert lite.event_types().count("suite.create") == 1
