import pytest

from tests.support.engines import DuckDBWarehouse, PostgresWarehouse


@pytest.fixture
def on_duckdb(tmp_path):
    return DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")


@pytest.fixture
def on_postgres(postgres):
    with postgres.database() as url:
        yield PostgresWarehouse(url)


@pytest.fixture(params=["duckdb", "postgres"])
def warehouse(request):
    """An empty database in each real engine."""
    return request.getfixturevalue(f"on_{request.param}")
