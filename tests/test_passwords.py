"""No part of a password reaches any output. However a URL here is misread, its host is loopback."""

import json
import socket
import subprocess
import sys
from urllib.parse import quote

import pytest

from tests.support.daemon import eventually, running_daemon
from tests.support.git_servers import https_server
from tests.support.platform import ORDERS, PIN
from tests.support.repos import write_files
from trueup.config.destinations import DestinationShape
from trueup.config.github_apps import GitHubAppShape
from trueup.config.identities import OidcShape, WorkloadShape
from trueup.config.loading import load_settings
from trueup.config.parts import spellings
from trueup.config.shape import ConfigShape, DatasourceShape, SinkShape, SourceShape
from trueup.daemon.sinks.posting import Poster
from trueup.errors import CannotRun, redacted
from trueup.sources.address import SourceAddress
from trueup.sources.git.remote import Remote
from trueup.workspace.database_url import parse_url

MARKS = ["@", "/", "#", "?", "%", ":", " ", "&", "'", "%00", "\n", "?a=", "&a=", "@localhost/", "@localhost?"]
PASSWORDS = [f"{start}{mark}HUSH" for mark in MARKS for start in ("HUSH", "0")]  # 0 passes for a port


@pytest.fixture
def closed():
    """An address at which nobody listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def assert_fails_quietly(ran):
    assert ran.code and ran.out + ran.err and "hush" not in (ran.out + ran.err).lower(), ran


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:{password}@{at}/db?hostaddr=127.0.0.1",
        "postgresql://me@{at}/db?hostaddr=127.0.0.1&password={password}",
        "postgresql://{at}/db?hostaddr=127.0.0.1&sslpassword={password}",
        "postgresql://{at}/db?hostaddr=127.0.0.1&pasword={password}",
        "postgresql://{at}/db?hostaddr=127.0.0.1&sslmode=require?password={password}",
        "sqlite://me:{password}@{at}/db",
        "mysql://me:{password}@{at}/db",
    ],
)
def test_a_database_s_password_is_not_shown(cli, closed, url):
    for password in PASSWORDS:
        assert_fails_quietly(cli("status", "--db", url.format(password=password, at=closed)))


@pytest.mark.parametrize("password", ["P@ssw0rd", "a/b", "a#b", "a?b", "50%", "a:b", "a b", "a/b@c", "a&b=c"])
def test_a_password_that_has_one_reading_works_as_typed_or_escaped(password):
    for spelling in (password, quote(password, safe="")):
        url = parse_url(f"postgres://me@corp:{spelling}@[::1]:5432/db?application_name=a@b")
        assert (url.username, url.password, url.host, url.port) == ("me@corp", password, "::1", 5432)
        assert (url.database, url.query) == ("db", {"application_name": "a@b"})


@pytest.mark.parametrize("url", ["https://me:{}@127.0.0.1/r", "ssh://me:{}@127.0.0.1/r", "me:{}@127.0.0.1:r"])
def test_a_git_url_loses_its_whole_password_or_is_refused(url):
    for password in PASSWORDS:
        try:
            shown = Remote(SourceAddress(url.format(password))).url
        except CannotRun as error:
            shown = str(error)
        assert "HUSH" not in shown, password


@pytest.mark.parametrize("url", ["https://example.com/@team/r", "git@example.com:team/r@2", "example.com:r"])
def test_an_at_sign_that_can_only_belong_to_a_path_is_kept(url):
    assert Remote(SourceAddress(url)).url == url


def test_a_server_s_or_a_provider_s_password_is_not_shown(cli, closed, tmp_path):
    write_files(tmp_path, {"pin.yaml": PIN, "orders.yaml": ORDERS})
    verify = "pin", "verify", "pin.yaml", "--against", "orders.yaml", "--provider"
    urls = [f"http://localhost:{password}@{closed}" for password in PASSWORDS] + [f"http://{closed}?t=HUSH"]
    for url in urls:
        assert_fails_quietly(cli("status", "--url", url, env={"TRUEUP_TOKEN": "token"}))
        assert_fails_quietly(cli(*verify, url))


def test_a_proxy_s_password_is_not_shown(cli, closed, repo, tmp_path):
    env = {"TRUEUP_TOKEN": "token", "no_proxy": None, "NO_PROXY": None}
    with https_server(tmp_path, "token") as server:
        for mark in "@/#?%: ":
            env["https_proxy"] = f"http://localhost:HUSH{mark}HUSH@{closed}"
            assert_fails_quietly(cli("status", "--url", server.origin, env=env))
            assert_fails_quietly(cli("sync", server.url("repo"), env=env))
    assert "HUSH" not in cli("history", "--json").out


def test_a_sink_s_error_shows_no_password_of_its_own_or_its_proxy_s(closed, monkeypatch):
    urls = [f"http://localhost:HUSH{mark}HUSH@{closed}" for mark in "@/#?%: "]
    for url, proxy in [
        *((url, "") for url in urls),
        (f"http://{closed}", f"http://localhost:HUSH/a@{closed}"),
    ]:
        monkeypatch.setenv("http_proxy", proxy)
        with pytest.raises(CannotRun) as raised:
            Poster(None).post(url, b"")
        assert "hush" not in str(raised.value).lower()


def test_a_url_typed_in_the_wrong_place_is_not_repeated(cli, closed):
    for password in ("HUSH@HUSH", "HUSH/HUSH", "HUSH HUSH", "0/HUSH"):
        url = f"postgresql://localhost:{password}@{closed}/db"
        for command in (
            [],
            ["status"],
            ["validate"],
            ["validate", "--json"],
            ["audit"],
            ["convert"],
            ["history", "--limit"],
        ):
            assert_fails_quietly(cli(*command, url))
    assert_fails_quietly(cli("status", f"postgresql://{closed}/db?password=HUSH"))
    assert_fails_quietly(cli("status", f"https://HUSH@{closed}/repo"))
    assert_fails_quietly(cli("audit", "--db", "postgresql://localhost:HUSH", f"HUSH@{closed}/db"))


@pytest.mark.parametrize(
    "message",
    [
        "cannot fetch ssh://git@example.com:2222/r: git@example.com: Permission denied",
        "cannot fetch https://example.com/@team/r: ask me@example.com",
        "the database postgresql://me:***@db/x: no role me@corp",
        "cannot fetch file:///srv/r: not signed by me@example.com",
    ],
)
def test_a_message_without_a_password_stays_whole(message):
    assert redacted(message) == message


def test_a_traceback_shows_no_password_and_no_escape():
    program = "import sys, trueup.cli.main as m; m.run_command = lambda given: getattr(m, *given); m.main()"
    command = [sys.executable, "-c", program, "\x1b[2J https://me:HUSH@HUSH@host"]

    shown = subprocess.run(command, capture_output=True, text=True).stderr

    assert "Traceback" in shown and "\\x1b[2J https://me:***@host" in shown and "HUSH" not in shown


def test_a_daemon_that_cannot_reach_its_database_shows_no_password(closed):
    url = f"postgresql://me:HUSH@HUSH@{closed}/db?hostaddr=127.0.0.1&sslpassword=HUSH"
    with running_daemon("--db", url, ready=False) as daemon:
        [entry, *_] = eventually(lambda: daemon.logged("cannot open the workspace; trying again"))
        replies = [
            daemon.http.get(path, auth=("", "token")).text for path in ("/readyz", "/api/v1/sources", "/")
        ]

        assert f"postgresql://me:***@{closed}/db" in entry["error"]
        assert "HUSH" not in daemon.log_file.read_text() + "".join(replies)


SOURCE = {"name": "a", "url": "https://127.0.0.1:1/r"}
APP = {"id": 1, "installation_id": 1}
SINK = {"name": "a", "type": "webhook", "url": "https://127.0.0.1:1", "secret": "s" * 32}
DESTINATION = {"name": "a", "type": "confluent", "url": "https://127.0.0.1:1", "sources": ["a"]}
OIDC = {"issuer": "https://127.0.0.1:1", "client_id": "a", "roles": {"admin": ["a"]}}
JOBS = {"issuer": "https://127.0.0.1:1", "audience": "a", "claims": {"sub": "a"}, "role": "viewer"}
# For each mapping that has keys which name a file or a variable: a configuration with such keys in it.
HOLDERS = {
    ConfigShape: lambda keys: keys,
    SourceShape: lambda keys: {"sources": [with_only(SOURCE, keys)]},
    GitHubAppShape: lambda keys: {"sources": [SOURCE | {"github_app": APP | keys}]},
    SinkShape: lambda keys: {
        "sources": [SOURCE],
        "sinks": [
            {"name": "a", "type": "gitlab", "source": "a", "repository": "a/b"} | keys
            if "token" in str(list(keys))
            else with_only(SINK, keys)
        ],
    },
    DatasourceShape: lambda keys: {"datasources": [{"connection": "a"} | keys]},
    DestinationShape: lambda keys: {
        "destinations": [DESTINATION | ({"cert_file": __file__} if "key_file" in keys else {}) | keys]
    },
    OidcShape: lambda keys: {"oidc": OIDC | keys},
    WorkloadShape: lambda keys: {"workload_identities": [JOBS | keys]},
}
PASTED = ["https://127.0.0.1:1/services/T0/HUSH", "HUSH", "/HUSH+a=", "~HUSH", "-----\nHUSH\n", "HUSH" * 2000]


def with_only(entry, keys):
    return {key: it for key, it in entry.items() if keys.keys().isdisjoint(spellings(key))} | keys


@pytest.mark.parametrize(
    ("shape", "key"),
    [(shape, key) for shape in HOLDERS for key in shape.model_fields if key.endswith(("_file", "_env"))],
)
def test_a_secret_pasted_for_the_name_of_its_file_or_variable_is_not_shown(tmp_path, shape, key):
    for secret in PASTED:
        (file := tmp_path / "config.json").write_text(json.dumps(HOLDERS[shape]({key: secret})))
        with pytest.raises(CannotRun, match=rf"config.json:1: .*that `{key}` names") as refusal:
            load_settings(file, {})
        assert "HUSH" not in str(refusal.value)


def test_a_secret_pasted_for_its_file_in_a_flag_or_a_variable_is_not_shown(cli, closed):
    url = f"http://{closed}"
    for secret in PASTED:
        assert_fails_quietly(cli("status", "--url", url, env={"TRUEUP_TOKEN_FILE": secret}))
        assert_fails_quietly(cli("run", ".", f"--webhook-secret-file={secret}"))
        for flag in ("--token-file", "--client-secret-file", "--cert-file", "--ca-file"):
            assert_fails_quietly(cli("pull", url, "--type", "confluent", "-o", "out", f"{flag}={secret}"))


@pytest.mark.parametrize(
    "pasted", ["*HUSH", "&HUSH a", "!HUSH a", "@HUSH", "%HUSH", "{HUSH: 1}", "a: HUSH", "'HUSH", "|HUSH"]
)
def test_a_pasted_secret_that_is_not_text_in_yaml_is_not_shown(cli, tmp_path, pasted):
    (tmp_path / "config.yaml").write_text(f"database_file: {pasted}\n")
    assert_fails_quietly(cli("worker", "--config", "config.yaml"))
