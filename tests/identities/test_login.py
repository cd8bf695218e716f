"""`trueup login` against a provider whose answers the test chooses."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.support.pages import sqlite_only
from trueup.cli import login, remote
from trueup.services import tokens

pytestmark = sqlite_only


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    monkeypatch.setattr(login, "time", clock)
    return slept


@pytest.fixture
def log_in(api, cli, issuer, reload, pauses):
    """Each answer is an error's code, or the rest of a grant. The last one repeats."""
    reload(oidc=issuer.oidc())
    code = {
        "device_code": "d",
        "user_code": "AB\x1b]0;x\x07",
        "verification_uri": issuer.url,
        "expires_in": 60,
    }
    issuer.replies["device_authorization"] = lambda _: (200, code)

    def run(*answers):
        left = list(answers)

        def answer(_form):
            given = left.pop(0) if len(left) > 1 else left[0]
            return (
                (400, {"error": given})
                if isinstance(given, str)
                else (200, {"id_token": issuer.jwt()} | given)
            )

        issuer.replies["token"] = answer
        return cli("login", "--url", api.url + "/")

    return run


def saved_files(tmp_path):
    return list(tmp_path.glob(".config/trueup/logins/*.json"))


def age(tmp_path):
    [file] = saved_files(tmp_path)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"refresh_at": 0, "expires_at": 0}))


def test_a_login_is_private_and_for_one_server(api, cli, log_in, pauses, tmp_path):
    ran = log_in("authorization_pending", "slow_down", {})
    assert (ran.out, pauses) == (f"Signed in to {api.url} as oidc:u1 (member).\n", [5, 5, 10])
    assert "confirm the code AB" in ran.err and "\x1b" not in ran.err
    [file] = saved_files(tmp_path)
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert "client-secret" not in file.read_text()
    assert cli("status", "--url", api.url).code == 0
    for other in (api.url.replace("127.0.0.1", "localhost"), f"{api.url}/other"):
        assert "needs a token" in cli("status", "--url", other).err
    assert "TRUEUP_TOKEN: " in cli("status", "--url", api.url, env={"TRUEUP_TOKEN": "wrong"}).err

    age(tmp_path)
    assert f"run `trueup login --url {api.url}` again" in cli("status", "--url", api.url).err
    assert cli("logout", "--url", api.url).out == f"Signed out of {api.url}.\n"
    assert not saved_files(tmp_path)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("access_denied", "turned down"),
        ("expired_token", "code has expired"),
        ("authorization_pending", "code has expired"),
        ("invalid_client", "`invalid_client`"),
        ({"id_token": None, "access_token": "opaque"}, "no valid ID token"),
    ],
)
def test_a_login_that_fails_says_why_and_saves_nothing(log_in, tmp_path, answer, said):
    ran = log_in(answer)
    assert (ran.code, said in ran.err, saved_files(tmp_path)) == (4, True, [])


def test_commands_that_start_together_refresh_once(api, cli, issuer, log_in, tmp_path):
    log_in({"refresh_token": "r1"}, {"refresh_token": "r2"}, {}, "invalid_grant")
    age(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: remote.open_client(api.url).close(), range(4)))
    for expected in (0, 4):
        age(tmp_path)
        assert (ran := cli("status", "--url", api.url)).code == expected
    assert "trueup login" in ran.err
    assert [it["form"].get("refresh_token") for it in issuer.asked("token")] == [None, "r1", "r2", "r2"]


def test_logging_out_forgets_even_while_the_provider_is_down(api, cli, issuer, log_in, tmp_path):
    log_in({"refresh_token": "r1"})
    issuer.is_down = True
    ran = cli("logout", "--url", api.url)
    assert (ran.code, "not revoked" in ran.err, saved_files(tmp_path)) == (0, True, [])


def test_login_needs_a_provider_and_tls(api, cli):
    assert "no `oidc` provider" in cli("login", "--url", api.url).err
    assert "must be https" in cli("login", "--url", "http://trueup.invalid").err


def test_a_projected_token_is_read_again_at_each_request(api, issuer, reload, tmp_path, monkeypatch):
    reload(workload_identities=(issuer.workload(),))
    file, job = tmp_path / "token", {"aud": "jobs", "repository": "acme/quality"}
    file.write_text(issuer.jwt(**job, exp=time.time() - 1))
    monkeypatch.setenv("TRUEUP_TOKEN_FILE", str(file))
    with remote.open_client(api.url) as client:
        file.write_text(issuer.jwt(**job) + "\n")
        assert remote.call_remote(client, tokens.list_tokens, {}) == []
