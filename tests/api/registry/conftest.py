import pytest

from tests.api.registry.calls import create, ok
from tests.support.contracts import avro, optional


@pytest.fixture
def member(api):
    """A member's client, in a workspace with one contract that no file declares."""
    ok(create(api.member, schema=avro(optional("email", tags=["PII"]), optional("city"))))
    return api.member
