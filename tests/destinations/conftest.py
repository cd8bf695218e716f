from contextlib import ExitStack

import pytest

from tests.support.live_systems import serving
from tests.support.publishing import Publishing
from tests.support.registries import ConfluentRegistry


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda stand_in, **options: stack.enter_context(serving(stand_in, **options))


@pytest.fixture
def flavour():
    return "enterprise"


@pytest.fixture
def registry(serve, flavour):
    return serve(ConfluentRegistry(flavour))


@pytest.fixture
def live(gitops, registry):
    return Publishing(gitops, "confluent", registry.url)
