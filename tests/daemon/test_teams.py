"""Teams in a daemon: its configuration, its metrics, and who is told what."""

import json
import re
from pathlib import Path

import pytest

import trueup
from tests.daemon.test_sinks import drained, quick_retries, status_sink, webhook  # noqa: F401
from tests.support.daemon import eventually
from tests.support.teams import approve, gone, held, stored_teams, suites
from trueup.config.loading import load_settings
from trueup.config.routes import EVENT_TYPES
from trueup.errors import CannotRun
from trueup.planning.routes import Route
from trueup.services import sources
from trueup.workspace import routes
from trueup.workspace.writer import Origin, Writer

TEAMS = [{"name": "pay", "paths": ["/pay/"]}, {"name": "ads", "paths": ["/ads/"]}]
BROKEN = {f"{folder}/suites/broken.yaml": "checks: [" for folder in ("pay", "ads", "misc")}


def refusal(tmp_path, text):
    file = tmp_path / "config.yaml"
    file.write_text("sources: [{name: prod, url: here}, {name: dev, url: here}]\n" + text)
    with pytest.raises(CannotRun) as raised:
        load_settings(file, {})
    return str(raised.value)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("./pay/", "without `./`"),
        ("!./pay/", "without `./`"),
        ("teams\\pay", "separates folders with `/`"),
        ("pay/\\", "not a valid .gitignore pattern"),
        ("[z-a]", "not a valid .gitignore pattern"),
        ("![z-a]/", "not a valid .gitignore pattern"),
        ("#pay", "a comment"),
        ("pay/ ", "no space around it"),
        *((each, "no file has such a path") for each in ("/", ".", "a//b", "a/../b", "!")),
    ],
)
def test_a_pattern_that_could_never_match_is_refused_with_its_line(tmp_path, pattern, cause):
    message = refusal(tmp_path, f"teams:\n- name: pay\n  paths:\n  - fine/\n  - {json.dumps(pattern)}\n")
    assert "config.yaml:6" in message and cause in message


FORGE = "type: github, source: prod, repository: a/b, token: t"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("type: log, events: [hold.created]", "no event `hold.created`; did you mean `hold.create`?"),
        ("type: log, events: [trueup.suite.fail]", "did you mean `suite.fail`?"),
        ("type: log, teams: [paymnts]", "no team `paymnts`; did you mean `payments`?"),
        ("type: log, sources: [prd]", "no source `prd`; did you mean `prod`?"),
        ("type: log, teams: []", "teams"),
        (f"{FORGE}, events: [hold.create]", "remove `events`"),
        (f"{FORGE}, sources: [dev]", "leaves out `prod`"),
        (f"{FORGE}, teams: [payments]", "has nothing in the source `prod`"),
    ],
)
def test_a_filter_that_would_quietly_lose_events_is_refused(tmp_path, keys, cause):
    message = refusal(tmp_path, f"teams: [{{name: payments, sources: [dev]}}]\nsinks: [{{name: s, {keys}}}]")
    assert "config.yaml:3" in message and cause in message


def test_a_sink_can_ask_for_every_event_that_the_code_names():
    code = "".join(file.read_text() for file in Path(trueup.__file__).parent.rglob("*.py"))
    named = set(re.findall(r'(?:\.event|Event|News|announce)\(\s*(?:[\w.]+,\s*)*"(\w+\.\w+)"', code))
    assert len(named) > 15 and named <= set(EVENT_TYPES)


def test_a_route_picks_its_events_and_counts_those_that_wait(gitops, monkeypatch):
    monkeypatch.setattr(routes, "_LOOKED_AT_ONCE", 4)
    written = [
        ("prod", {"team": "pay"}),
        ("prod", {"team": "Pay"}),
        ("prod", {"team": "ads", "reason": '"team":"pay"'}),
        ("dev", {"team": "pay", "destination": "ours"}),
        (None, {"team": "pay", "destination": "ours"}),
        (None, {"team": "pay", "destination": "theirs"}),
        ("prod", {"team": "pay"}),
        ("prod", {}),
    ]
    for source, data in written:
        with gitops.workspace.writing() as db:
            writer = Writer(db, Origin("trueup", source))
            writer.event("hold.create", **data)
            writer.finish()
    route = Route(("prod",), ("ours",), ("pay",), ("hold.create",))
    backlog = routes.Backlog(route)

    with gitops.workspace.reading() as db:
        assert [event["seq"] for event in routes.read(db, route, after=0, limit=9)] == [1, 5, 7]
        assert [routes.passed_over(db, route, cursor) for cursor in (0, 1, 7)] == [0, 4, 8]
        assert [backlog.size(db, cursor, 8) for cursor in (0, 0, 1, 4, 6, 8)] == [1 + 4, 3, 2, 2, 1, 0]


def test_a_teams_sink_hears_of_its_own_alone_and_waits_for_nothing_else(gitops, start, receiver):
    gitops.sync(suites("pay", 1) | suites("ads", 1) | suites("misc", 9))
    wanted = {"teams": ["pay"], "events": ["hold.*", "document.refuse"], "sources": ["default"]}
    sinks = [
        webhook(receiver, **wanted),
        {"name": "chat", "type": "slack", "url": f"{receiver.url}/c"} | wanted,
    ]
    receiver.answer_with(503)
    daemon = start(gitops, {"prune": True}, teams=TEAMS, sinks=sinks)
    drained(daemon, "siem", gitops)
    assert receiver.rejected == []

    gitops.commit(gone("pay", 1) | gone("ads", 1) | BROKEN)
    eventually(lambda: daemon.metric("audit_undelivered", sink="siem") == 1 and receiver.rejected)
    gitops.commit(dict.fromkeys(BROKEN))
    eventually(lambda: daemon.metric("resources", source="default", team="pay", kind="suite", state="held"))
    eventually(lambda: daemon.metric("audit_undelivered", sink="siem") == 2)
    receiver.answer_with(200)
    for sink in ("siem", "chat"):
        drained(daemon, sink, gitops)

    events = [event for each in receiver.accepted if each.path == "/" for event in each.json]
    assert [event["type"] for event in events] == ["trueup.document.refuse", "trueup.hold.create"]
    chat = "".join(each.body.decode() for each in receiver.accepted if each.path == "/c")
    assert f"hold.create for pay `trueup approve {events[1]['data']['hold']}`" in chat
    assert re.search(r"! suite pay\S*: delete", chat)
    assert re.search(r'"text":"default at [^"]* waits? for approval"', chat)
    assert not re.search("ads|misc", chat)


def test_a_teams_commit_status_has_its_own_name_and_tells_of_its_own_files(lite, start, receiver):
    def told(context):
        return [each.json["state"] for each in list(receiver.accepted) if each.json["context"] == context]

    lite.commit(suites("pay", 1) | {"ads/suites/broken.yaml": "checks: ["})
    sinks = [status_sink(receiver, "github") | {"name": team, "teams": [team]} for team in ("pay", "ads")]
    start(lite, {"mode": "manual"}, teams=TEAMS, sinks=sinks)
    eventually(lambda: (told("trueup/default/pay"), told("trueup/default/ads")) == (["pending"], ["failure"]))
    approve(lite, "pay")
    eventually(lambda: told("trueup/default/pay") == ["pending", "success"])


def latest(receiver, context):
    posts = (each for each in list(receiver.accepted) if each.json["context"] == context)
    return {each.path.rpartition("/")[2]: each.json["state"] for each in posts}


@pytest.mark.parametrize(
    ("trouble", "state"), [({"pay/suites/broken.yaml": "checks: ["}, "failure"), (gone("pay", 1), "pending")]
)
def test_a_status_that_is_posted_late_tells_of_what_stood_from_earlier(
    gitops, start, receiver, trouble, state
):
    def pushed(files):
        revision = gitops.commit(files)
        eventually(lambda: sources.status(gitops.session)[0].revision == revision)
        return revision

    gitops.sync(suites("pay", 1) | suites("ads", 1))
    whole = status_sink(receiver, "github")
    sinks = [whole, *(whole | {"name": team, "teams": [team]} for team in ("pay", "ads"))]
    receiver.answer_with(503)
    daemon = start(gitops, {"prune": True}, teams=TEAMS, sinks=sinks)
    drained(daemon, "ads", gitops)
    commits = [pushed(trouble), pushed(suites("ads", 2)), pushed(suites("ads", 3))]
    receiver.answer_with(200)

    for sink, context, expected in (("forge", "", state), ("pay", "/pay", state), ("ads", "/ads", "success")):
        drained(daemon, sink, gitops)
        told = latest(receiver, f"trueup/default{context}")
        assert [told[revision] for revision in commits] == [expected] * 3


@pytest.mark.parametrize("later", [{}, suites("pay", 2)], ids=["approved", "superseded"])
def test_what_a_sink_left_pending_for_other_teams_ends_under_their_name(lite, start, receiver, later):
    def started(teams):
        sink = status_sink(receiver, "github") | {"teams": teams}
        return start(lite, {"mode": "manual"}, teams=TEAMS, sinks=[sink])

    first = lite.commit(suites("pay", 1))
    daemon = started(["pay"])
    eventually(lambda: latest(receiver, "trueup/default/pay") == {first: "pending"})
    assert daemon.stop(5)
    last = lite.commit(later) if later else first
    started(["pay", "ads"])
    eventually(lambda: latest(receiver, "trueup/default/ads+pay").get(last) == "pending")
    assert latest(receiver, "trueup/default/pay") == {first: "pending"}
    approve(lite, "pay")

    eventually(lambda: lite.sql("SELECT * FROM pending_statuses") == [])
    assert latest(receiver, "trueup/default/pay") == {first: "success"}


def test_metrics_count_by_team_and_drop_a_team_that_is_gone(gitops, start):
    def count(team):
        return daemon.metric("resources", source="default", team=team, kind="suite", state="synced")

    gitops.commit(suites("pay", 2) | suites("misc", 1))
    daemon = start(gitops, teams=TEAMS)
    eventually(lambda: [count(team) for team in ("pay", "ads", "")] == [2, 0, 1])
    eventually(lambda: daemon.metric("checks", source="default", team="pay", status="fail") == 0)
    assert daemon.stop(5)

    daemon = start(gitops, teams=TEAMS[1:])
    eventually(lambda: [count(team) for team in ("pay", "ads", "")] == [None, 0, 3])


def test_new_teams_hold_while_git_is_down_and_a_command_cannot_bring_its_own(lite, start, cli, tmp_path):
    lite.sync(suites("pay", 6) | suites("ads", 1))
    lite.sync(gone("pay", 6), prune=True)
    own = tmp_path / "own.json"
    sync = ("sync", "--config", own, "--db", lite.database_url, "--json")
    source = {"url": lite.repo.url, "prune": True}
    own.write_text(json.dumps({"sources": [source], "teams": [{"name": "mine", "paths": ["*"]}]}))
    assert [hold["team"] for hold in cli(*sync).json["held"]] == ["mine"]

    assert start(lite, {"url": f"file://{tmp_path}/nowhere"}, teams=TEAMS).stop(5)
    assert set(stored_teams(lite).values()) == {"pay", "ads"}
    assert list(held(sources.status(lite.session)[0])) == ["pay"]

    assert [hold["team"] for hold in cli(*sync).json["held"]] == ["pay"]
    assert set(stored_teams(lite).values()) == {"pay", "ads"}
