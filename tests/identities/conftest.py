from dataclasses import replace

import pytest

from tests.support.issuers import running_issuer


@pytest.fixture
def issuer():
    with running_issuer() as running:
        yield running


@pytest.fixture
def reload(api):
    """Gives the running daemon other settings."""

    def swap(**changes):
        daemon = api.app.state.daemon
        daemon.settings = replace(daemon.settings, **changes)

    return swap
