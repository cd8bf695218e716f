"""Real workers, on real data."""

import signal
from contextlib import ExitStack

import duckdb
import psycopg
import pytest
import sqlalchemy as sa

from tests.daemon.receiver import receiving
from tests.support.daemon import eventually, running_daemon
from tests.support.harness import on_sqlite
from tests.support.repos import check, many, write_files
from tests.support.running import ScriptedWorker, make_due, manifest, orders, statuses, synced
from trueup.cli.datasource_options import load_datasources
from trueup.cli.options import calling_there
from trueup.cli.stored_checks import select_suites
from trueup.errors import CannotRun
from trueup.services import runs, sources
from trueup.suites.connections import connection_named

ROWS = (
    "CREATE TABLE orders AS SELECT * FROM (VALUES (1, 'Kari Nordmann'), (NULL, 'Ola Nordmann')) t (id, name)"
)


@pytest.fixture
def shop(tmp_path):
    with duckdb.connect(tmp_path / "the-shop.duckdb") as db:
        db.execute(ROWS)
    return f"duckdb:///{tmp_path}/the-shop.duckdb"


@pytest.fixture
def warehouse(postgres):
    """A query of its table waits while the test holds a lock on that."""
    with postgres.database() as url, psycopg.connect(url) as db:
        db.execute(ROWS)
        db.commit()
        yield url, db


def running_worker(*arguments, env=None, config=None):
    env = {"TRUEUP_WORKER_LISTEN": "127.0.0.1:0"} | (env or {})
    return running_daemon(*arguments, command="worker", ready=False, env=env, config=config)


def runs_by_status(gitops):
    return dict(gitops.sql("SELECT status, count(*) FROM runs GROUP BY status"))


def everything_in(gitops):
    with gitops.workspace.engine.connect() as db:
        return repr([gitops.sql(f"SELECT * FROM {name}") for name in sa.inspect(db).get_table_names()])


def test_two_workers_share_200_scheduled_suites_while_one_is_killed(api, warehouse):
    gitops, (url, db) = api.gitops, warehouse
    in_set = {"expectation_type": "expect_column_values_to_be_in_set"}
    in_set |= {"name": "known", "config": {"column": "name", "value_set": ["somebody"]}}
    files = {path: suite | {"checks": [*suite["checks"], in_set]} for path, suite in many(200).items()}
    synced(gitops, manifest("postgres", schedule="0 6 29 2 *") | files)
    url += f"{'&' if '?' in url else '?'}password=hunter2"
    config = {"run_lease": "3s", "datasources": [{"connection": "shop-db", "url": url, "concurrency": 2}]}
    remote = {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.token("far", "runner")}

    with (
        running_worker("--db", gitops.database_url, config=config) as victim,
        running_worker(config=config, env=remote) as survivor,
    ):
        eventually(lambda: victim.logged("serving") and survivor.logged("serving"))
        make_due(gitops, "schedule")
        eventually(lambda: victim.logged("run finished") and survivor.logged("run finished"), 60)
        db.execute("LOCK TABLE orders")  # so that it dies with runs in hand
        eventually(lambda: db.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone() == (4,))
        victim.process.kill()
        db.rollback()
        eventually(lambda: runs_by_status(gitops) == {"succeeded": 200}, 150)
        logs = victim.log_file.read_text() + survivor.log_file.read_text()

    assert gitops.sql("SELECT count(DISTINCT suite_id) FROM runs WHERE trigger = 'schedule'") == [(200,)]
    assert gitops.sql("SELECT count(*) FROM runs WHERE lapses > 0")[0][0] >= 2
    recorded = "SELECT count(*), count(DISTINCT check_id), count(DISTINCT reported_by) FROM check_results"
    assert gitops.sql(f"{recorded} WHERE status = 'fail'") == [(400, 400, 2)]
    assert gitops.event_types().count("suite.fail") == 200
    stored = everything_in(gitops)
    for secret in ("Nordmann", "hunter2", db.info.dbname):
        assert secret not in stored and secret not in logs


@on_sqlite
def test_a_run_stops_when_it_is_cancelled_and_is_given_back_at_sigterm(gitops, warehouse):
    url, db = warehouse
    synced(gitops, manifest("postgres") | orders("a"))
    db.execute("LOCK TABLE orders")
    env = {"TRUEUP_DATASOURCE_SHOP_DB": url}
    with running_worker("--db", gitops.database_url, env=env, config={"run_lease": "2s"}) as worker:
        assert worker.http.get("/healthz").status_code == 200
        first = runs.request(gitops.session, suite="Orders")
        eventually(lambda: runs_by_status(gitops) == {"running": 1})
        runs.cancel(gitops.session, run_id=first.id)
        second = runs.request(gitops.session, suite="Orders")
        eventually(lambda: runs_by_status(gitops) == {"cancelled": 1, "running": 1})
        worker.process.send_signal(signal.SIGTERM)
        assert worker.process.wait(10) == 0

    assert gitops.sql("SELECT status, lapses FROM runs WHERE id = :id", id=second.id) == [("queued", 0)]
    assert statuses(gitops) == {} and len(ScriptedWorker(gitops).claim()) == 1


@on_sqlite
def test_a_daemon_runs_what_a_pass_changes_and_tells_of_it(gitops, shop, tmp_path):
    gitops.commit(manifest() | orders(check("id is set", fail_threshold=60)))
    write_files(tmp_path, {"url": shop})
    with ExitStack() as stack:
        slack = stack.enter_context(receiving())
        config = {"datasources": [{"connection": "shop-db", "url_file": tmp_path / "url"}]}
        config["sinks"] = [{"name": "chat", "type": "slack", "url": slack.url}]
        options = "--db", gitops.database_url, "--interval", "200ms", "--on-change"
        daemon = stack.enter_context(running_daemon(gitops.repo.url, *options, config=config))
        eventually(lambda: daemon.metric("trueup_checks", source="default", status="pass"))

        gitops.commit(orders(check("id is set", fail_threshold=10)))
        eventually(lambda: daemon.metric("trueup_checks", status="fail"))
        [told] = eventually(lambda: [it.json for it in slack.accepted if b"is failing" in it.body])
        assert told["text"] == "default: Orders is failing"
        assert told["blocks"][1]["text"]["text"] == "suite.fail Orders (fail: id is set)"

        (tmp_path / "url").unlink()
        runs.request(gitops.session, suite="Orders")
        eventually(lambda: daemon.metric("trueup_runs_total", result="failed"))
        assert statuses(gitops) == {"id is set": "error"}
        assert daemon.stop() == 0


@on_sqlite
def test_stored_suites_are_run_here_and_their_samples_stay_here(api, shop, capsys):
    gitops, datasources = api.gitops, load_datasources(None, [f"shop-db={shop}"])
    synced(gitops, manifest(tags=["nightly"]) | orders("a") | many(5))
    with pytest.MonkeyPatch.context() as patch, calling_there(api.url) as call:
        patch.setenv("TRUEUP_TOKEN", api.admin.token)
        selected = select_suites(call, datasources, tags=["nightly"])
        assert len(list(selected.tasks())) == 6 and statuses(gitops) == {}
        ended = list(selected.run(samples=3))

        assert [outcome.status for _, outcome in ended] == ["fail"] * 6
        assert "Nordmann" in repr(ended) and "Nordmann" not in everything_in(gitops)
        assert list(statuses(gitops).values()) == ["fail"] * 6
        with pytest.raises(CannotRun, match="TRUEUP_DATASOURCE_SHOP_DB"):
            select_suites(call, load_datasources(None, []), suites=["Orders"])
        sources.release(gitops.session, name="default")
        assert len(select_suites(call, datasources)) == 0
        assert "6 suites left out (not from a source" in capsys.readouterr().err
        assert [it.status for _, it in select_suites(call, datasources, suites=["Orders"]).run()] == ["fail"]


def test_a_flag_beats_a_variable_and_both_keep_the_files_other_keys(tmp_path, monkeypatch):
    listed = [
        {"connection": "a-b", "url": "any"},
        {"connection": "a-b", "env": "prod", "url": "p", "timeout": 5},
    ]
    sinks = [{"name": "x", "type": "slack", "url_file": "/not/here"}]
    write_files(tmp_path, {"c.yaml": {"datasources": listed, "sinks": sinks, "database_env": "NOT_SET"}})
    connections = [connection_named(*key) for key in (("a-b", "dev"), ("a-b", "prod"), ("c", "dev"))]

    def found(*flags):
        datasources = load_datasources(tmp_path / "c.yaml", flags).for_connections(connections)
        return [(each.env, each.url, each.timeout) for each in datasources]

    assert found() == [("dev", "any", 600), ("prod", "p", 5)]
    monkeypatch.setenv("TRUEUP_DATASOURCE_A_B", "v")
    assert found() == [("dev", "v", 600), ("prod", "v", 5)]
    assert found("a-b=f", "c=g") == [("dev", "f", 600), ("prod", "f", 5), ("dev", "g", 600)]


@pytest.mark.parametrize(
    ("datasources", "cause"),
    [
        ("[]", "a worker needs a datasource"),
        ("[{connection: a}]", "c.yaml:1: datasources[0].url: `url` is required"),
        ("[{connection: a, url: x, concurency: 1}]", "concurrency"),
        ("[{connection: a, url: x}, {connection: a, url: y}]", "two datasources serve `a`"),
        ("[{connection: a, url: 'oracle://me:hunter2@db/x'}]", "the datasource `a`: "),
    ],
)
def test_a_worker_that_could_not_work_does_not_start(cli, tmp_path, datasources, cause):
    write_files(tmp_path, {"c.yaml": f"datasources: {datasources}"})
    ran = cli("worker", "--config", "c.yaml")
    assert (ran.code, ran.err.count("\n")) == (4, 1) and cause in ran.err and "hunter2" not in ran.err


@on_sqlite
def test_a_worker_with_another_role_stops(api, shop):
    env = {"TRUEUP_URL": api.url, "TRUEUP_TOKEN": api.member.token}
    with running_worker("--datasource", f"shop-db={shop}", env=env) as worker:
        assert worker.process.wait(20) == 4 and "needs the runner role" in worker.log_file.read_text()
