"""libpq's URLs that name several servers, for the workspace and for a datasource."""

from contextlib import closing

import pytest

from tests.support.postgres import free_port, running_postgres
from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource
from trueup.runs.engines import open_engine
from trueup.workspace.database import open_workspace


@pytest.fixture
def name(postgres):
    with postgres.database() as url:
        yield url.rpartition("/")[2]


def opened_as_datasource(url):
    return closing(open_engine(Datasource("warehouse", url)))


@pytest.mark.parametrize(
    "spelling",
    [
        "127.0.0.1:{down},127.0.0.1:{up}/{name}",
        "localhost:{up},127.0.0.1:{down}/{name}?target_session_attrs=primary",
        "[::1]:{down},[::1]:{down},127.0.0.1:{up}/{name}",
        "127.0.0.1:{down},{socket}:{up}/{name}",
        "localhost,127.0.0.1/{name}?port={up}",
        "/{name}?host=127.0.0.1,127.0.0.1&port={down},{up}",
        "/{name}?host=localhost,127.0.0.1&port={up}",
    ],
)
def test_the_host_that_answers_is_used(postgres, name, spelling):
    socket = str(postgres.folder).replace("/", "%2F")
    place = spelling.format(down=free_port(), up=postgres.port, name=name, socket=socket)
    url = f"postgresql://trueup:a,b@{place}"
    open_workspace(url).close()
    with opened_as_datasource(url) as engine:
        assert list(engine.rows("SELECT current_database(), count(*) FROM suites")) == [(name, 0)]


def test_the_workspace_passes_over_a_standby(postgres, name):
    with running_postgres() as standby:
        standby._execute(f"CREATE DATABASE {name}")
        standby.stop()
        (standby.folder / "data/standby.signal").touch()
        standby.start()
        url = f"postgresql://trueup@127.0.0.1:{standby.port},127.0.0.1:{postgres.port}/{name}"
        open_workspace(url).close()
        with opened_as_datasource(url) as engine:
            assert list(engine.rows("SELECT pg_is_in_recovery()")) == [(True,)]


@pytest.mark.parametrize(
    "rest",
    [
        "HUSH@{at},{at}/db",
        "HUSH@{at},127.0.0.1:x/db",
        "HUSH@{at},{at}/db?port=1,2,3",
        "0,HUSH/HUSH@{at},{at}/db",
        "0,HUSH?a=HUSH@{at},{at}/db",
    ],
)
def test_a_failure_is_one_line_without_the_password(rest):
    url = "postgresql://localhost:" + rest.format(at=f"127.0.0.1:{free_port()}")
    for open_ in (open_workspace, opened_as_datasource):
        with pytest.raises(CannotRun) as raised:
            open_(url)
        assert "hush" not in str(raised.value).lower() and "\n" not in str(raised.value)
