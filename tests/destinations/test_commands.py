"""`trueup publish`, its configuration, and the daemon's worker."""

import json
import socket
import threading

import pytest

from tests.support.contracts import avro, contract, files, optional
from tests.support.daemon import eventually
from tests.support.harness import on_sqlite
from tests.support.registries import ConfluentRegistry
from trueup.daemon.leases import Alone
from trueup.daemon.publisher import Publisher

pytestmark = on_sqlite

SUBJECT = "shop:orders"


@pytest.fixture
def publish(cli, gitops, registry, tmp_path):
    def run(*arguments, others=(), **keys):
        own = {"name": "live", "type": "confluent", "url": registry.url, "sources": ["default"], "rate": 1000}
        config = {"database": gitops.database_url, "destinations": [own | keys, *(own | it for it in others)]}
        (tmp_path / "config.json").write_text(json.dumps(config, indent=1))
        return cli("publish", "--config", "config.json", *arguments)

    gitops.sync(files())
    return run


def test_the_exit_code_says_how_it_went(publish, registry):
    planned = publish("--dry-run")
    assert (planned.code, planned.out) == (2, f"+ {SUBJECT}\n    register version 1\nlive: 1 to change\n")
    assert publish(mode="observe").code == 2
    done = publish()
    assert (done.code, done.out.splitlines()[0]) == (0, f"+ {SUBJECT}  (version 1 is id 1)")
    assert publish("--dry-run").code == 0
    registry.add(SUBJECT, avro(optional("theirs")))
    conflict = publish("--json")
    assert (conflict.code, conflict.json[0]["resources"]["conflict"]) == (3, 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = publish(name="down", url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert (down.code, "cannot connect to 127.0.0.1:" in down.err) == (4, True)
    assert "127.0.0.1: " not in down.err and "Errno" not in down.err


def test_a_dry_run_counts_nothing_as_synced_that_it_would_change(publish, gitops):
    publish()
    gitops.sync({"contracts/other.yaml": contract(artifactId="other")})
    assert publish("--dry-run", "--json").json[0]["resources"]["synced"] == 1
    assert publish("--dry-run").out.endswith("live: 1 to change, 1 synced\n")


def test_a_hold_is_approved_with_the_command_that_it_names(publish, registry, cli, gitops):
    registry.add(SUBJECT, avro(optional("theirs")))
    held = publish()
    assert held.code == 3
    assert (
        cli(*held.out.split("to let it through: trueup ")[1].split()[:2], "--db", gitops.database_url).code
        == 0
    )
    assert (publish().code, len(registry.live(SUBJECT))) == (0, 2)


def test_a_slow_destination_delays_no_other(publish, registry, serve):
    fast = serve(ConfluentRegistry())
    registry.meddle = lambda method, path: eventually(lambda: fast.live(SUBJECT), 10) and None
    assert publish(others=[{"name": "fast", "url": fast.url}]).code == 0
    assert (
        publish("--name", "fast", others=[{"name": "fast", "url": fast.url}]).out
        == "fast: 0 changed, 1 synced\n"
    )


def test_no_credential_reaches_an_output_or_the_workspace(publish, registry, gitops):
    registry.meddle = lambda method, path: (422, {"message": registry.headers["authorization"]})
    for arguments in ((), ("--json",)):
        ran = publish(*arguments, token="hunter2")
        assert ("422" in ran.out, "hunter2" in ran.out + ran.err) == (True, False)
    stored = [
        gitops.sql(f"SELECT * FROM {table}")
        for table in ("destinations", "destination_links", "audit_events")
    ]
    assert "hunter2" not in str(stored)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"url": "https://me:hunter2@127.0.0.1"}, "no user, password or query"),
        ({"url": "https://127.0.0.1/?key=hunter2"}, "no user, password or query"),
        ({"token": "hunter2\nmore"}, "one line of ASCII"),
        ({"username": "me"}, "`username` needs `token`"),
        ({"client_secret": "hunter2"}, "`client_secret` needs `oauth_url`"),
        ({"type": "dataq", "min_stage": "PROD"}, "a dataq destination takes no `min_stage`"),
        ({"cert_file": "config.json"}, "cannot read a PEM certificate"),
        ({"purne": True}, "did you mean `prune`"),
        ({"rate": 0}, "`rate` must be greater than 0"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(publish, registry, keys, message):
    ran = publish(**keys)
    assert (ran.code, "hunter2" in ran.err, registry.calls) == (4, False, [])
    assert ran.err.startswith("trueup: config.json:")
    assert message in ran.err


def test_the_worker_follows_passes_approvals_and_its_interval(live, gitops, registry):
    rounds, is_up = [], threading.Event()
    registry.add(SUBJECT, avro(optional("theirs")))
    registry.meddle = lambda method, path: None if is_up.is_set() else (401, {})
    live.configure(interval=0.5)
    worker = Publisher(gitops.workspace, live.settings, (), Alone())
    worker._tell = rounds.append
    worker.start()
    try:
        gitops.sync(files())
        eventually(lambda: rounds and rounds[-1].error)
        is_up.set()
        gitops.approve(eventually(lambda: next((each for each in rounds if each.held), None)))
        eventually(lambda: len(registry.live(SUBJECT)) == 2)
        gitops.sync(files("1", "2"))
        eventually(lambda: len(registry.live(SUBJECT)) == 3)
        registry.live(SUBJECT)[-1]["deleted"] = True
        eventually(lambda: len(registry.live(SUBJECT)) == 3)
    finally:
        worker.stop()
        worker.thread.join(10)
    assert not worker.thread.is_alive()


def test_a_source_that_the_configuration_only_observes_is_not_published(gitops, registry, cli, tmp_path):
    gitops.sync(files())
    config = {
        "database": gitops.database_url,
        "sources": [{"url": gitops.repo.url, "mode": "observe"}],
        "destinations": [{"name": "live", "type": "confluent", "url": registry.url, "sources": ["default"]}],
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert (cli("publish", "--config", "config.json").code, registry.writes) == (2, [])
