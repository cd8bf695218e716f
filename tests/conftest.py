import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.cli import run_cli
from tests.support.harness import GitOps
from tests.support.postgres import find_binaries, running_postgres
from tests.support.repos import Repo
from tests.support.tools import missing

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--opt-in", action="store_true", help="also run the tests that need large outside tools")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--opt-in"):
        items[:] = [item for item in items if not item.get_closest_marker("opt_in")]


@pytest.fixture(scope="session")
def corpus():
    """A folder of public schemas and contracts, which is not part of the project."""
    if not os.environ.get("TRUEUP_TEST_CORPUS"):
        pytest.skip("TRUEUP_TEST_CORPUS names no folder of public test files")
    return Path(os.environ["TRUEUP_TEST_CORPUS"])


@pytest.fixture(scope="session")
def postgres():
    if not find_binaries():
        missing("a PostgreSQL server (Debian's postgresql package)")
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/workspace.db"
    else:
        with request.getfixturevalue("postgres").database() as url:
            yield url


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def gitops(tmp_path, database_url):
    harness = GitOps(tmp_path, database_url)
    yield harness
    harness.workspace.close()


@pytest.fixture(scope="session")
def http_server():
    from tests.support.api import serving

    with serving() as server:
        yield server


@pytest.fixture
def api(http_server, gitops):
    """The workspace of `gitops` over HTTP, with a client for each role."""
    from tests.support.api import Api

    with ExitStack() as stack:
        yield Api(http_server, gitops, stack)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder, where it finds the default workspace."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))  # where `trueup login` saves
    return run_cli
