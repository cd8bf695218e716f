"""A daemon publishes, and tells of it."""

import threading

import pytest

from tests.daemon.test_sinks import status_sink, statuses
from tests.support.cli import run_cli
from tests.support.contracts import avro, contract, files, optional
from tests.support.daemon import eventually, running_daemon
from tests.support.live_systems import serving
from tests.support.pages import opened
from tests.support.registries import ConfluentRegistry
from trueup.services import destinations, sources

SUBJECT = "shop:orders"
TOKEN = "an-admin-token-that-is-long-enough-0123456789"


@pytest.fixture
def registry():
    with serving(ConfluentRegistry()) as registry:
        yield registry


def destination(registry, **keys):
    return {
        "name": "live",
        "type": "confluent",
        "url": registry.url,
        "sources": ["default"],
        "rate": 1000,
    } | keys


def config_of(gitops, *its_destinations):
    return {
        "database": gitops.database_url,
        "admin_token": TOKEN,
        "sources": [{"url": gitops.repo.url, "interval": "1h"}],
        "destinations": its_destinations,
    }


def state(gitops):
    return {each.name: each.state for each in destinations.status(gitops.session)}


def latest(receiver):
    return dict(statuses(receiver))


def test_a_silent_destination_delays_no_pass_no_other_destination_and_no_stop(lite, registry):
    answer = threading.Event()
    lite.commit(files())
    with serving(ConfluentRegistry()) as silent:
        silent.meddle = lambda method, path: answer.wait(60) and None
        config = config_of(lite, destination(registry), destination(silent, name="silent", timeout="1m"))
        try:
            with running_daemon(config=config) as daemon:
                eventually(lambda: silent.calls and registry.live(SUBJECT))
                lite.commit(files("1", "2"))
                eventually(lambda: len(registry.live(SUBJECT)) == 2)
                assert state(lite)["silent"] != "synced"
                daemon.process.terminate()
                assert daemon.process.wait(6) == 0
        finally:
            answer.set()


def test_replicas_share_a_destination_and_report_the_same(gitops, start, registry):
    gitops.commit(files())
    count = 1 if gitops.workspace.is_sqlite else 2
    daemons = [start(gitops, destinations=[destination(registry)], lease="3s") for _ in range(count)]
    for daemon in daemons:
        eventually(lambda it=daemon: it.metric("destination_resources", destination="live", state="synced"))
        eventually(
            lambda it=daemon: it.metric("destination_last_success_timestamp_seconds", destination="live")
        )
    posts = {"destination": "live", "method": "POST", "status": "200"}
    [leader] = [each for each in daemons if each.metric("destination_requests_total", **posts)]
    leader.stop(5)
    registry.meddle = lambda method, path: (401, {})
    successor = start(gitops, destinations=[destination(registry)], lease="3s")
    eventually(lambda: successor.metric("destination_failing", destination="live"))
    assert successor.metric("destination_resources", destination="live", state="unverified") == 1
    assert successor.metric("destination_last_success_timestamp_seconds", destination="live") > 0
    registry.meddle = lambda method, path: None
    gitops.commit(files("1", "2"))
    eventually(lambda: len(registry.live(SUBJECT)) == 2 and state(gitops) == {"live": "synced"})


def test_a_hold_is_shown_everywhere_and_approved_on_the_dashboard(lite):
    lite.commit(files(labels={"team": "shop"}))
    with serving(ConfluentRegistry("karapace")) as registry:
        registry.add(SUBJECT, avro(optional("theirs")))
        with running_daemon(config=config_of(lite, destination(registry))) as daemon:
            http = daemon.http
            assert http.get("/api/v1/destinations").status_code == 401
            http.headers["Authorization"] = f"Bearer {TOKEN}"

            def status(*flags):
                ran = run_cli("status", *flags, "--url", daemon.url, env={"TRUEUP_TOKEN": TOKEN})
                assert ran.code == 0, ran.err
                return ran

            eventually(lambda: state(lite) == {"live": "held"})
            [hold] = http.get("/api/v1/destinations/live").json()["held"]
            assert status("--json").json[0]["destinations"][0]["held"] == [hold]
            assert f"trueup approve {hold['id']}" in status().out
            overview = opened(http, "/")
            assert "1 thing needs a person" in overview.text()
            assert "live confluent" in overview.text("destinations")
            page = opened(http, overview.link("Review the hold"))
            assert SUBJECT in page.text("changes")
            wrong = http.post("/api/v1/destinations/live/approve", json={"id": "other"})
            assert wrong.json()["error"]["code"] == "hold_not_found"
            assert http.post(page.posts_to()[-1]).status_code == 303

            eventually(lambda: state(lite) == {"live": "partial"})
            assert f"Unsupported: {SUBJECT}" in status().out
            [there] = status("--resource", "shop/orders", "--json").json["live"]
            assert there["ids"] == {"1": 2}
            assert "1: 2" in status("--resource", "shop/orders").out
            assert http.get(f"/api/v1/published/{there['resource_id']}").json() == {"live": [there]}
            assert "Not everything is published" in opened(http, "/").text()
            assert "at live: goes without its metadata" in opened(http, "/audit").text()


def test_a_destination_that_has_left_the_configuration_is_stale_until_it_is_released(lite, start, registry):
    lite.commit(files())
    daemon = start(lite, destinations=[destination(registry)])
    eventually(lambda: registry.live(SUBJECT) and state(lite) == {"live": "synced"})
    daemon.stop(5)
    lite.sync(files("1", "2"))
    assert state(lite) == {"live": "pending"}
    start(lite)
    assert state(lite) == {"live": "stale"}
    database = "--db", lite.database_url
    advice = run_cli("status", *database).out.split("configuration: trueup ")[1].split()
    assert "Released 1 object" in run_cli(*advice, *database).out
    assert (state(lite), len(registry.live(SUBJECT))) == ({}, 1)
    assert run_cli(*advice, *database).code == 4
    assert f"{SUBJECT} (at live: register version 1)" in run_cli("audit", *database).out


def test_a_commit_is_pending_until_it_is_published_and_fails_if_it_is_refused(
    lite, start, registry, receiver
):
    registry.meddle = lambda method, path: (401, {})
    first = lite.commit(files())
    start(lite, destinations=[destination(registry, interval="1s")], sinks=[status_sink(receiver, "github")])
    eventually(lambda: latest(receiver) == {first: "pending"})
    second = lite.commit(files("1", "2"))
    eventually(lambda: second in latest(receiver))
    assert {state for _, state in statuses(receiver)} == {"pending"}
    registry.meddle = lambda method, path: None
    eventually(lambda: latest(receiver) == {first: "success", second: "success"})
    nothing = lite.commit({"README.md": "It publishes nothing."})
    eventually(lambda: latest(receiver).get(nothing) == "success")
    registry.meddle = lambda method, path: (422, {}) if registry.is_write(method, path) else None
    refused = lite.commit(files("1", "2", "3"))
    eventually(lambda: latest(receiver).get(refused) == "failure")
    assert receiver.accepted[-1].json["description"] == "1 refused at live: see `trueup status`"
    assert (refused, "success") not in statuses(receiver)


def test_an_approved_commit_is_no_success_before_its_round(lite, start, registry, receiver):
    revision = lite.commit(files())
    sinks = [status_sink(receiver, "github")]
    start(lite, {"mode": "manual"}, destinations=[destination(registry)], sinks=sinks)
    eventually(lambda: statuses(receiver) and state(lite) == {"live": "synced"})
    there = []
    receiver.answer = lambda it: there.append((it.json["state"], bool(registry.live(SUBJECT)))) or (200, b"")
    sources.approve(lite.session, hold_id=sources.status(lite.session)[0].held[0].id)
    eventually(lambda: latest(receiver) == {revision: "success"})
    assert ("success", False) not in there


@pytest.mark.parametrize("keys", [{"mode": "observe"}, {"min_stage": "PROD"}], ids=str)
def test_what_is_not_to_be_published_is_not_waited_for(lite, start, registry, receiver, keys):
    revision = lite.commit(files())
    start(lite, destinations=[destination(registry, **keys)], sinks=[status_sink(receiver, "github")])
    eventually(lambda: latest(receiver) == {revision: "success"})
    assert registry.writes == []


def test_slack_gets_one_message_for_a_round(lite, start, registry, receiver):
    lite.sync(files() | {f"contracts/{n}.yaml": contract(artifactId=f"c{n}") for n in range(11)})
    slack = {"name": "chat", "type": "slack", "url": receiver.url}
    start(lite, destinations=[destination(registry, rate=60)], sinks=[slack])
    message = eventually(lambda: receiver.accepted)[0].json
    assert message["text"].startswith("destination live at ")
    assert message["text"].endswith("by trueup: 12 destination.create")
    assert "destination.create shop:c0 (at live: register version 1)" in message["blocks"][1]["text"]["text"]
