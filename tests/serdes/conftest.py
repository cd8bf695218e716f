"""One real daemon, serving contracts from git, and one mock Kafka cluster, for every test here."""

from contextlib import ExitStack

import pytest
from confluent_kafka import Producer

from tests.serdes.shop import TOKEN, Confluent, repository
from tests.support.daemon import running_daemon
from tests.support.repos import Repo
from tests.support.rulebooks import add_key


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return add_key(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("shop") / "repo")
    repo.commit(repository())
    with running_daemon(repo.url, env={"TRUEUP_ADMIN_TOKEN": TOKEN}) as daemon:
        daemon.wait_for_pass()
        daemon.http.headers["Authorization"] = f"Bearer {TOKEN}"
        yield daemon


@pytest.fixture
def confluent(server):
    """Makes Confluent's own clients of the server."""
    with ExitStack() as stack:

        def connect(format, **settings):
            peer = Confluent(server.url, format, **settings)
            stack.callback(peer.client.close)
            return peer

        yield connect


@pytest.fixture(scope="session")
def producer():
    return Producer({"test.mock.num.brokers": 1, "log_level": 0, "linger.ms": 0})
