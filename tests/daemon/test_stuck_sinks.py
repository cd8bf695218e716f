"""What could hold a sink up for ever, or leave a commit pending."""

import time
from email.utils import formatdate

import pytest

from tests.daemon.receiver import receiving
from tests.daemon.test_sinks import all_seqs, drained, quick_retries, status_sink, statuses, webhook  # noqa: F401
from tests.support.cli import run_cli
from tests.support.daemon import eventually, running_daemon
from tests.support.repos import suite
from trueup.daemon.sinks.posting import Poster, Rejected
from trueup.services import rollbacks, sources


def change(name):
    return {"suites/a.yaml": suite("A", name)}


def applied(gitops, name):
    revision = gitops.commit(change(name))
    eventually(lambda: name in gitops.checks())
    return revision


@pytest.mark.parametrize("code", [301, 302, 307, 308])
def test_a_renamed_repository_gets_its_statuses(lite, start, receiver, code):
    receiver.answer = lambda it: (
        (code, b"", {"location": it.path.replace("acme/data", "acme/new")})
        if "data" in it.path
        else (201, b"")
    )
    revision = lite.commit(change("one"))
    start(lite, sinks=[status_sink(receiver, "gitea")])
    [delivery] = eventually(lambda: receiver.accepted)
    assert delivery.path == f"/api/repos/acme/new/statuses/{revision}"
    assert (delivery.headers["authorization"], delivery.json["state"]) == ("token t0ken", "success")


@pytest.mark.parametrize(
    "location", ["{other}{path}", "http://localhost:{port}/new{path}", "/login", "{path}"]
)
def test_no_other_redirect_gets_the_token_or_counts_as_delivery(lite, start, receiver, location):
    revision = lite.commit(change("one"))
    with receiving() as other:
        path = f"/api/repos/acme/data/statuses/{revision}"
        moved = {"location": location.format(other=other.url, port=receiver.server_port, path=path)}
        receiver.answer = lambda it: (307, b"", moved) if it.path == path else (200, b"")
        start(lite, sinks=[status_sink(receiver, "github")])
        eventually(lambda: len(receiver.rejected) > 7)
        assert other.accepted == receiver.accepted == []
    receiver.answer_with(201)
    eventually(lambda: statuses(receiver) == [(revision, "success")])


def test_a_blank_500_for_one_commit_blocks_no_later_one(lite, start, receiver):
    missing = lite.commit(change("zero"))
    receiver.answer = lambda it: (500, b'{"message":""}') if missing in it.path else (201, b"")
    daemon = start(lite, sinks=[status_sink(receiver, "gitea")])
    eventually(lambda: len(receiver.rejected) > 4)
    later = [applied(lite, name) for name in ("one", "two")]
    eventually(lambda: dict(statuses(receiver)) == dict.fromkeys(later, "success"))
    drained(daemon, "forge", lite)


def test_a_500_for_every_commit_loses_none(lite, start, receiver):
    receiver.answer_with(500)
    start(lite, sinks=[status_sink(receiver, "gitea")])
    revisions = [applied(lite, name) for name in ("one", "two", "three")]
    eventually(lambda: sum(revisions[-1] in each.path for each in list(receiver.rejected)) > 4)
    receiver.answer_with(201)
    eventually(lambda: dict(statuses(receiver)) == dict.fromkeys(revisions, "success"))


@pytest.mark.parametrize("restarts", [False, True])
def test_a_superseded_commit_ends_as_the_later_one_does(gitops, start, receiver, restarts):
    sinks = [status_sink(receiver, "github")]
    daemon = start(gitops, sinks=sinks)
    expected = {applied(gitops, "zero"): "success"}
    sources.suspend(gitops.session, name=None, reason="A release")
    for name in ("a", "b"):
        expected[gitops.commit(change(name))] = "pending"
        eventually(lambda: dict(statuses(receiver)) == expected)
    if restarts:
        assert daemon.stop(5)
        start(gitops, sinks=sinks)
    sources.resume(gitops.session, name=None)
    eventually(lambda: dict(statuses(receiver)) == dict.fromkeys(expected, "success"))
    _, a, b = expected
    assert statuses(receiver)[-2:] == [(b, "success"), (a, "success")]
    assert receiver.accepted[-1].json["description"] == f"Superseded by {b[:10]}. Applied"
    eventually(lambda: gitops.sql("SELECT * FROM pending_statuses") == [])


def test_a_rollback_supersedes_no_commit(lite, start, receiver):
    daemon = start(lite, sinks=[status_sink(receiver, "github")])
    old = applied(lite, "zero")
    applied(lite, "one")
    sources.suspend(lite.session, name=None, reason="A release")
    waiting = lite.commit(change("two"))
    eventually(lambda: (waiting, "pending") in statuses(receiver))
    lite.sql("DELETE FROM suspensions")
    rollbacks.rollback(lite.session, name=None, revision=old)
    eventually(lambda: lite.sql("SELECT rollback_pending FROM sources") == [(False,)])
    drained(daemon, "forge", lite)
    time.sleep(0.3)
    assert dict(statuses(receiver))[waiting] == "pending"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        (lambda now: {"retry-after": "90"}, 90),
        (lambda now: {"retry-after": formatdate(now + 90, usegmt=True)}, 90),
        (lambda now: {"x-ratelimit-remaining": "0", "x-ratelimit-reset": f"{now + 3000:.0f}"}, 3000),
        (lambda now: {"x-ratelimit-remaining": "12", "x-ratelimit-reset": f"{now + 3000:.0f}"}, 0),
        (lambda now: {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "soon"}, 0),
        (lambda now: {"retry-after": "999999"}, 3660),
    ],
)
def test_a_sink_waits_as_long_as_it_is_asked_to(receiver, headers, seconds):
    receiver.answer = lambda _: (403, b"", headers(time.time()))
    with pytest.raises(Rejected) as raised:
        Poster(None).post(receiver.url, b"")
    assert raised.value.retry_after == pytest.approx(seconds, abs=5)


def test_an_admin_skips_the_event_that_the_log_names(gitops, receiver):
    gitops.sync({"suites/a.yaml": suite("A", "one", "poison", "two")})
    [poison] = [each["seq"] for each in gitops.events() if each["data"].get("check") == "poison"]
    receiver.answer = lambda it: (400 if b'"poison"' in it.body else 200, b"")
    database = "--db", gitops.database_url

    def skip(sink, seq):
        return run_cli("skip", sink, seq, "--reason", "It cannot parse it", *database)

    with running_daemon(*database, config={"sinks": [webhook(receiver, batch_size=1)]}) as daemon:
        failed = eventually(lambda: daemon.logged("delivery failed; trying again"))[0]
        assert (failed["first_seq"], failed["last_seq"]) == (poison, poison)
        assert "no sink `other`" in skip("other", poison).err
        for wrong in (poison - 1, 10**30):
            assert f"only events {poison} to" in skip("siem", wrong).err
        assert skip("siem", poison).out == f"Skipped event {poison} for the sink siem.\n"
        eventually(lambda: receiver.seqs() == [seq for seq in all_seqs(gitops) if seq != poison])
    [told] = receiver.accepted[-1].json
    expected = {"name": "siem", "first": poison, "last": poison, "reason": "It cannot parse it"}
    assert told["type"] == "trueup.sink.skip" and expected.items() <= told["data"].items()
