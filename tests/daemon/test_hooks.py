import base64
import hmac
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from tests.support.daemon import eventually, running_daemon
from tests.support.git_servers import https_server
from tests.support.repos import Repo, suite

SECRET = "whsec_" + base64.b64encode(b"the right key").decode()
OTHER = "whsec_" + base64.b64encode(b"another key").decode()
BODY = b'{"ref": "refs/heads/main", "note": "\xc3\xa9"}'


def digest(secret, algorithm="sha256", body=BODY):
    return hmac.new(secret.encode(), body, algorithm).hexdigest()


def github(secret):
    return {
        "X-Hub-Signature-256": f"sha256={digest(secret)}",
        "X-Hub-Signature": f"sha1={digest(secret, 'sha1')}",
    }


def gitea(secret):
    return {"X-Gitea-Signature": digest(secret), "X-Hub-Signature": f"sha1={digest(secret, 'sha1')}"}


def bitbucket(secret):
    return {"X-Hub-Signature": f"sha256={digest(secret)}"}


def gitlab(secret):
    return {"X-Gitlab-Token": secret}


def gitlab_signed(secret, age=0):
    at = datetime.now(UTC) - timedelta(seconds=age)
    signature = Webhook(secret).sign("id1", at, BODY.decode())
    return {
        "webhook-id": "id1",
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": f"v1,b2xk {signature}",
    }


def azure(secret):
    return {"Authorization": "Basic " + base64.b64encode(f"anyone:{secret}".encode()).decode()}


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    """A daemon whose remote tells it nothing, and whose interval is an hour."""
    folder = tmp_path_factory.mktemp("hooks")
    repo, secret_file = Repo(folder / "repo"), folder / "secret"
    repo.commit({"suites/a.yaml": suite("A", "one")})
    secret_file.write_text(SECRET + "\n")
    with https_server(folder) as server:
        source = {"url": f"{server.origin}/repo", "ca_file": server.ca_file, "interval": "1h"}
        sources = [
            source | {"webhook_secret_file": secret_file},
            source | {"name": "deaf", "mode": "observe"},
        ]
        with running_daemon(config={"sources": sources}) as daemon:
            eventually(lambda: daemon.metric("trueup_reconcile_total") == 2)

            def post(headers, body=BODY, source="default"):
                return daemon.http.post(f"/hooks/{source}", content=body, headers=headers).status_code

            yield SimpleNamespace(daemon=daemon, repo=repo, secret_file=secret_file, post=post)


def apply_by_hook(hooked, name, headers):
    revision = hooked.repo.commit({"suites/a.yaml": suite("A", name)})
    assert hooked.post(headers) == 202
    eventually(lambda: hooked.daemon.metric("trueup_source_info", source="default", revision=revision))


@pytest.mark.parametrize("provider", [github, gitea, bitbucket, gitlab, gitlab_signed, azure])
def test_each_provider_starts_a_pass_with_the_right_secret_only(hooked, provider):
    assert hooked.post(provider(OTHER)) == 401
    apply_by_hook(hooked, provider.__name__, provider(SECRET))


@pytest.mark.parametrize("provider", [github, gitea, bitbucket, gitlab_signed])
def test_a_signature_covers_the_body(hooked, provider):
    assert hooked.post(provider(SECRET), BODY + b" ") == 401


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"X-Gitlab-Token": ""},
        {"X-Gitlab-Token": b"caf\xe9"},
        {"X-Hub-Signature": f"sha1={digest(SECRET, 'sha1')}"},
        {"Authorization": "Basic !"},
        {"Authorization": b"Basic \xe9"},
        {"webhook-signature": "v1,", "webhook-timestamp": "9" * 400},
        gitlab_signed(SECRET, age=3600),
    ],
)
def test_a_missing_malformed_or_old_proof_is_refused(hooked, headers):
    assert hooked.post(headers) == 401


def test_hooks_are_off_without_a_secret(hooked):
    assert hooked.post(github(""), source="deaf") == hooked.post(github(SECRET), source="unknown") == 404


def test_a_large_body_is_refused_whether_or_not_it_gives_its_length(hooked):
    assert hooked.post(gitlab(SECRET), b"x" * 9_000_000) == 413
    assert hooked.post(gitlab(SECRET), iter([b"x" * 1_000_000] * 9)) == 413


def test_the_secret_rotates_without_a_restart_and_an_emptied_file_lets_nobody_in(hooked):
    try:
        hooked.secret_file.write_text(OTHER)
        assert (hooked.post(github(SECRET)), hooked.post(github(OTHER))) == (401, 202)
        hooked.secret_file.write_text("")
        assert hooked.post(github("")) == hooked.post({}) == 503
    finally:
        hooked.secret_file.write_text(SECRET)
    assert "whsec_" not in hooked.daemon.log_file.read_text()


def test_requests_during_a_pass_collapse_into_one_more(lite, start, unwatched, monkeypatch):
    lite.commit({"suites/a.yaml": suite("A")})
    daemon = start(lite)
    eventually(lambda: daemon.passes("applied"))
    lite.commit({"suites/a.yaml": suite("A", "one")})
    source, has_begun = daemon.runners["default"].source, threading.Event()
    fetch = source.snapshot
    monkeypatch.setattr(source, "snapshot", lambda revision: has_begun.set() or fetch(revision))
    with lite.workspace.writing():  # the pass waits for this
        daemon.request_pass("default")
        assert has_begun.wait(30)
        for _ in range(100):
            daemon.request_pass("default")
    eventually(lambda: daemon.passes("unchanged"))
    lite.commit({"suites/a.yaml": suite("A", "two")})
    daemon.request_pass("default")
    eventually(lambda: daemon.passes("applied") == 3)
    assert daemon.passes("unchanged") == 1
