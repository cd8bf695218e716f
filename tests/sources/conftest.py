import os

import pytest

from tests.support.git_servers import https_server
from trueup.sources.opening import SourceAddress, open_source


@pytest.fixture(autouse=True)
def user_git_config(tmp_path, monkeypatch):
    """The user's own git set-up, which starts out empty."""
    config = tmp_path / "gitconfig"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.devnull)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GIT_ASKPASS", raising=False)
    return config


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def source_at(cache):
    return lambda url, **settings: open_source(SourceAddress(str(url), **settings), cache)


@pytest.fixture
def https(tmp_path):
    with https_server(tmp_path) as server:
        yield server


@pytest.fixture(params=["local", "https"])
def git_source(request, repo, source_at):
    """Opens `repo` in both ways that the cache works: borrowing its objects, and copying them."""
    if request.param == "local":
        return lambda **settings: source_at(repo.url, **settings)
    server = request.getfixturevalue("https")
    return lambda **settings: source_at(server.url("repo"), ca_file=server.ca_file, **settings)
