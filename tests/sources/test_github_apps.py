import json
import time
from types import SimpleNamespace

import pytest

from tests.daemon.test_run_workers import everything_in
from tests.support.daemon import eventually, running_daemon
from tests.support.git_servers import descendants
from tests.support.github import app_key, running_github
from tests.support.harness import on_sqlite
from tests.support.repos import suite
from trueup.config.loading import load_settings
from trueup.errors import CannotRun
from trueup.sources import github_apps
from trueup.sources.opening import open_source


@pytest.fixture
def github(tmp_path):
    with running_github(tmp_path) as server:
        yield server


def source(github, name="repo", **app):
    return {"url": github.url(name), "ca_file": github.ca_file, "github_app": github.app | app}


@pytest.fixture
def load(tmp_path):
    def load(source, **config):
        (tmp_path / "config.json").write_text(json.dumps({"sources": [source]} | config))
        return load_settings(tmp_path / "config.json", {})

    return load


@pytest.fixture
def fetch(load, repo, tmp_path):
    head = repo.commit({"suites/a.yaml": suite("A", "one")})

    def fetch(source):
        with open_source(load(source).sources[0].address, tmp_path / "cache").snapshot() as snapshot:
            assert snapshot.commit.id == head

    return fetch


def test_a_token_is_kept_and_renewed_before_it_expires_and_after_a_401(github, fetch, monkeypatch):
    def after(minutes):
        clock = SimpleNamespace(time=time.time, monotonic=lambda: time.monotonic() + minutes * 60)
        monkeypatch.setattr(github_apps, "time", clock)
        fetch(source(github))
        return len(github.issued)

    assert [after(0), after(40), after(55)] == [1, 1, 2]
    assert github.logins == [("x-access-token", password) for _, password in github.logins]
    assert {password for _, password in github.logins} == set(github.issued)  # none was ever refused
    github.token = "revoked"
    assert after(55) == 3


@pytest.mark.parametrize("seconds", [-45, 300])
def test_clocks_may_differ_a_little(github, fetch, seconds):
    github.clock_ahead = seconds
    fetch(source(github))


def test_a_refusal_names_its_cause_and_quotes_nothing(github, fetch, tmp_path):
    app_key(tmp_path / "other.pem")
    github.granted = {}
    for app, said in [
        ({"key_file": str(tmp_path / "other.pem")}, "401; check `id`, `key_file`"),
        ({"installation_id": 1}, "404; check `installation_id`"),
        ({}, "422; the installation lacks the permission `contents: read`"),
    ]:
        with pytest.raises(CannotRun, match=said) as raised:
            fetch(source(github, **app))
        assert "eyJ" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "api_url"),
    [
        ("https://github.com/acme/pay.git", "https://api.github.com"),
        ("https://acme.ghe.com/acme/pay", "https://api.acme.ghe.com"),
        ("https://git.example.com:8443/acme/pay", "https://git.example.com:8443/api/v3"),
    ],
)
def test_the_api_follows_from_the_url_for_a_sink_too(load, tmp_path, url, api_url):
    app_key(tmp_path / "key")
    app = {"id": "Iv23.abc", "installation_id": "7", "key_file": str(tmp_path / "key")}
    sink = {"name": "s", "type": "github", "source": "default", "repository": "acme/pay"}
    settings = load({"url": url, "github_app": app}, sinks=[sink, sink | {"name": "own", "token": "t"}])
    assert settings.sources[0].address.github_app.api_url == settings.sinks[0].api_url == api_url
    assert (settings.sinks[1].github_app, settings.sinks[1].api_url) == (None, None)


def test_what_could_never_work_is_refused_at_start(github, load):
    for keys, said in [
        ({"url": "git@github.com:acme/pay.git"}, "needs an https `url`"),
        ({"token": "t"}, "not both"),
        (source(github, key_file=github.ca_file), "must be the app's private key"),
        (source(github, api_url="api.github.com"), "api_url: must be an http or https URL"),
        (source(github, installation_id="Iv1.a"), "must be a whole number"),
    ]:
        with pytest.raises(CannotRun, match=said):
            load(source(github) | keys)


@on_sqlite
def test_a_daemon_fetches_and_sets_statuses_as_the_app_and_shows_no_token(github, gitops):
    first = gitops.commit({"suites/a.yaml": suite("A", "one")})
    sink = {"name": "status", "type": "github", "source": "default", "repository": "acme/pay"}
    config = {"sources": [source(github, "default-repo") | {"interval": "500ms"}], "sinks": [sink]}
    arguments = []
    github.on_request = lambda: arguments.extend(descendants().values())
    with running_daemon("--db", gitops.database_url, config=config) as daemon:
        eventually(lambda: github.statuses == {first: "success"})
        assert len(github.issued) == 2
        github.token, github.tokens = "revoked", {}
        second = gitops.commit({"suites/a.yaml": suite("A", "two")})
        eventually(lambda: github.statuses.get(second) == "success")
        assert len(github.issued) == 4 and daemon.stop() == 0
        assert not [entry for entry in daemon.logs() if entry["level"] == "error"]
        written = [file.read_bytes() for file in daemon.log_file.parent.rglob("*") if file.is_file()]
    assert any("fetch" in line for line in arguments)
    assert "ghs_" not in f"{written}{arguments}{everything_in(gitops)}"
