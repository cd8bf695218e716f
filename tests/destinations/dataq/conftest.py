import pytest

from tests.support.dataq import REAL, dataq_server, real_dataq, trueup_as_dataq
from tests.support.dataq_publisher import publishing


@pytest.fixture(scope="session")
def second_daemon(tmp_path_factory):
    with trueup_as_dataq(tmp_path_factory.mktemp("second")) as reached:
        yield reached


@pytest.fixture(params=["old", "new", REAL])
def dataq(request):
    kind = request.param
    reached = (
        request.getfixturevalue("second_daemon") if kind == "new" else real_dataq() if kind == "real" else ()
    )
    with dataq_server(kind, *reached) as server:
        yield server


@pytest.fixture
def publisher(tmp_path, dataq):
    with publishing(tmp_path, dataq) as it:
        yield it
