"""Each `on_` fixture is an empty database. docs/datasources.md says what the opt-in ones need."""

import socket
import uuid
from contextlib import closing
from functools import partial
from importlib import import_module

import pymysql
import pytest

from tests.support import servers, stand_ins, warehouses
from tests.support.engines import DuckDBWarehouse, PostgresWarehouse

OPT_IN = ("trino", "spark", "redshift", "fakesnow", "bigquery")
# DuckDB runs the SQL of two stand-ins, so they have none of their service's guards.
_WITHOUT_GUARDS = dict.fromkeys(
    ("test_a_slow_query_is_an_error_alone", "test_no_query_writes_or_reads_a_file"), "has no such guard"
)
_BEYOND_A_STAND_IN = {
    "spark": {"test_a_slow_query_is_an_error_alone": "cannot stop a cross join on its one thread"},
    "bigquery": _WITHOUT_GUARDS,
    "fakesnow": {
        **_WITHOUT_GUARDS,
        "test_an_aggregate_is_judged_by_its_bounds": "sums decimals as floats",
        "test_text_is_compared_as_the_other_side_if_all_of_it_converts": "gives 1970 for a null time",
        "test_an_error_never_quotes_a_row": "has DuckDB's messages",
    },
}


@pytest.fixture(
    params=[
        "duckdb",
        "postgres",
        "mariadb",
        *(pytest.param(name, marks=pytest.mark.opt_in) for name in OPT_IN),
    ]
)
def warehouse(request):
    if reason := _BEYOND_A_STAND_IN.get(request.param, {}).get(request.node.originalname):
        pytest.skip(f"the stand-in {reason}")
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def only_loopback(monkeypatch):
    """Stops a driver before it looks up or dials any other host, and fails the test if one tried."""
    look_up, others = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "127.1", "localhost"):
            others.append(host)
            raise socket.gaierror("not loopback")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert others == []


def pytest_collection_modifyitems(items):
    """MariaDB cannot store NaN, so there is nothing to test."""
    items[:] = [it for it in items if not (it.name.startswith("test_nan_") and it.name.endswith("[mariadb]"))]


@pytest.fixture
def new_name():
    return f"test_{uuid.uuid4().hex}"


@pytest.fixture
def on_duckdb(tmp_path):
    return DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")


@pytest.fixture
def on_postgres(postgres, new_name):
    """In a locale that knows letters beyond ASCII, as most servers' does."""
    server = PostgresWarehouse(postgres.url("postgres"))
    server.execute(f"CREATE DATABASE {new_name} TEMPLATE template0 LC_CTYPE 'C.UTF-8'")
    yield PostgresWarehouse(postgres.url(new_name))
    server.execute(f"DROP DATABASE {new_name} WITH (FORCE)")


@pytest.fixture(scope="session")
def mariadb():
    with servers.running_mariadb() as port:
        yield port


@pytest.fixture
def on_mariadb(mariadb, new_name):
    settings = {
        "sql_mode": "STRICT_ALL_TABLES",
        "init_command": "SET time_zone = '+00:00'",
        "autocommit": True,
    }
    with pymysql.connect(
        host="127.0.0.1", port=mariadb, user="root", ssl_disabled=True, **settings
    ) as server:
        made = warehouses.MariaDBWarehouse(f"mysql://root@127.0.0.1:{mariadb}/{new_name}", server.cursor())
        made.execute(f"CREATE DATABASE {new_name}")
        made.execute(f"USE {new_name}")
        yield made
        made.execute(f"DROP DATABASE {new_name}")


@pytest.fixture(scope="session")
def trino():
    with servers.running_trino() as port:
        yield port


@pytest.fixture
def on_trino(trino, new_name, only_loopback):
    connect = import_module("trino.dbapi").connect
    with closing(
        connect("127.0.0.1", trino, "test", catalog="memory", schema=new_name, timezone="UTC")
    ) as server:
        made = warehouses.TrinoWarehouse(f"trino://test@127.0.0.1:{trino}/memory/{new_name}", server.cursor())
        made.execute(f"CREATE SCHEMA {new_name}")
        yield made


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
    }
    with (
        import_module("pyspark.sql")
        .SparkSession.builder.master("local[1]")
        .config(map=settings)
        .getOrCreate() as session
    ):
        yield session


@pytest.fixture
def on_spark(spark, new_name, monkeypatch):
    """Spark, in place of the Databricks driver's connection."""
    spark.sql(f"CREATE SCHEMA {new_name}")
    monkeypatch.setattr("databricks.sql.connect", partial(stand_ins.SparkConnection, spark))
    url = f"databricks://token:secret@127.0.0.1?http_path=/sql&schema={new_name}"
    return warehouses.SparkWarehouse(url, stand_ins.SparkConnection(spark, schema=new_name))


@pytest.fixture
def on_redshift(on_postgres, new_name, monkeypatch):
    """PostgreSQL, made to read a backslash as Redshift does. It has no function COLLATE."""
    monkeypatch.setattr("trueup.runs.engines.redshift.CASE_SENSITIVE", "{0}")
    on_postgres.execute(f"ALTER DATABASE {new_name} SET standard_conforming_strings = off")
    return PostgresWarehouse(on_postgres.url.replace("postgresql:", "redshift+psycopg2:"))


@pytest.fixture(scope="session")
def fakesnow():
    with servers.running_fakesnow() as port:
        yield port


@pytest.fixture
def on_fakesnow(fakesnow, new_name, only_loopback):
    place = {
        "host": "127.0.0.1",
        "port": fakesnow,
        "protocol": "http",
        "database": new_name,
        "schema": "public",
    }
    login = {"account": "a", "user": "u", "password": "secret", "platform_detection_timeout_seconds": 0.0}
    with import_module("snowflake.connector").connect(**place, **login) as server:
        url = f"snowflake://u:secret@127.0.0.1:{fakesnow}/{new_name}/public?protocol=http"
        yield warehouses.SnowflakeWarehouse(url, server.cursor())


@pytest.fixture
def on_bigquery(tmp_path, only_loopback):
    with stand_ins.serving_bigquery(f"{tmp_path}/bigquery.duckdb") as server:
        options = f"access_token=secret&api_endpoint=http://127.0.0.1:{server.server_port}"
        yield warehouses.BigQueryWarehouse(f"bigquery://project/main?{options}", server)
