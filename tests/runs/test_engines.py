"""What is each adapter's own: its URL, its guards, and the types of its engine."""

import logging
import math
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.engines import check, run_task, task
from tests.support.postgres import free_port
from tests.support.servers import running_mariadb
from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource
from trueup.runs.engines import open_engine, require_extra
from trueup.runs.engines.address import parse_address
from trueup.runs.engines.model import CheckError, TimedOut

opt_in = pytest.mark.opt_in
SECRET = "swordfish"


def opened(url, timeout=60):
    return closing(open_engine(Datasource("warehouse", url, timeout=timeout)))


def refusal(url):
    with pytest.raises(CannotRun) as raised, opened(url, timeout=2):
        pass
    return str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:{secret}@{place}/shop",
        "redshift://me:{secret}@{place}/shop",
        "mysql+pymysql://me:{secret}@{place}/shop",
        "mariadb://me:{secret}/more@{place}/shop",
        "mysql://me@{place}/shop?{secret}=1",
        "trino://me:{secret}@{place}/shop",
        "trino://me@{place}/shop?access_token={secret}%0Amore",
        pytest.param("databricks://token:{secret}@{place}?http_path=/sql", marks=opt_in),
        pytest.param("databricks://{place}?http_path=/sql", marks=opt_in),
        pytest.param("snowflake://me:{secret}@{place}/shop", marks=opt_in),
        pytest.param("bigquery://shop?access_token={secret}&api_endpoint=http://{place}", marks=opt_in),
        pytest.param("bigquery://shop?credentials_base64={secret}", marks=opt_in),
        pytest.param("bigquery://shop", marks=opt_in),
    ],
)
def test_a_datasource_that_cannot_be_used_is_one_line_with_no_secret(url, only_loopback, caplog, capfd):
    caplog.set_level(logging.INFO)
    message = refusal(url.format(secret=SECRET, place=f"127.0.0.1:{free_port()}"))
    assert message.startswith("cannot use the datasource `warehouse`: ") and "\n" not in message
    assert "unexpected keyword" not in message and "extra" not in message
    assert SECRET not in message + caplog.text + "".join(capfd.readouterr())


def test_a_missing_driver_names_its_extra():
    with pytest.raises(CannotRun, match=r"install it as `trueup\[cloud\]`"):
        require_extra("cloud", "no_such_package.driver")


@pytest.mark.parametrize(
    ("engine", "cause"),
    [("mariadb", "SSL"), ("redshift", "SSL"), pytest.param("trino", "SSL", marks=opt_in)],
)
def test_a_remote_server_must_have_tls(request, engine, cause):
    """127.1 is loopback under a name that trueup does not know for it."""
    url = request.getfixturevalue(f"on_{engine}").url.replace("127.0.0.1", "127.1")
    assert cause in refusal(url)
    without = {"mariadb": "ssl_disabled=true", "redshift": "sslmode=disable", "trino": "http_scheme=http"}
    with opened(f"{url}?{without[engine]}") as plain:
        assert list(plain.rows("SELECT 1")) == [(1,)]


def test_mariadbs_certificate_is_verified(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    unsigned = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "server.pem"
    path.write_bytes(
        unsigned.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    with running_mariadb(f"--ssl-cert={path}", f"--ssl-key={path}") as port:
        assert "self-signed" in refusal(f"mysql://root@127.1:{port}")
        assert "mismatch" in refusal(f"mysql://root@127.1:{port}?ssl_ca={path}")
        for place in (f"localhost:{port}?ssl_ca={path}", f"127.1:{port}?ssl_verify_cert=false"):
            with opened(f"mysql://root@{place}") as engine:
                assert next(engine.rows("SHOW STATUS LIKE 'Ssl_cipher'"))[1]


@pytest.mark.parametrize(
    "engine",
    ["postgres", "mariadb", "redshift", *(pytest.param(it, marks=opt_in) for it in ("trino", "bigquery"))],
)
def test_the_engine_itself_refuses_a_write_and_a_second_statement(request, engine):
    warehouse = request.getfixturevalue(f"on_{engine}")
    warehouse.create("t", {"n": "INTEGER"}, [(1,)])
    with opened(warehouse.url) as session:
        for statement in ("INSERT INTO t VALUES (2)", "DROP TABLE t", "SELECT 1; SELECT 2"):
            with pytest.raises(CheckError):
                list(session.rows(statement))
        with pytest.raises(CheckError):
            session.columns_of("SELECT 1 AS a) AS a; SELECT * FROM (SELECT 1 AS a")
        assert list(session.rows("SELECT n FROM t")) == [(1,)]


def test_a_password_beyond_latin_1(on_mariadb, new_name):
    on_mariadb.execute(f"CREATE USER {new_name}@localhost IDENTIFIED BY 'ø名@'")
    on_mariadb.execute(f"GRANT SELECT ON {new_name}.* TO {new_name}@localhost")
    with opened(on_mariadb.url.replace("root@", f"{new_name}:ø名%40@")) as engine:
        assert list(engine.rows("SELECT 1")) == [(1,)]


def test_mariadbs_types(on_mariadb):
    types = {
        "BOOLEAN": ("TINYINT(1)", "integer"),
        "INT": ("INT", "integer"),
        "BIGINT UNSIGNED": ("BIGINT UNSIGNED", "integer"),
        "DECIMAL(10, 2)": ("DECIMAL(10,2)", "decimal"),
        "VARCHAR(40) CHARSET latin1": ("VARCHAR(40)", "text"),
        "CHAR(3) COLLATE utf8mb4_bin": ("CHAR(3)", "text"),
        "TEXT": ("TEXT", "text"),
        "MEDIUMTEXT CHARSET latin1": ("MEDIUMTEXT", "text"),
        "LONGTEXT": ("LONGTEXT", "text"),
        "ENUM('b', 'a')": ("ENUM", "text"),
        "VARBINARY(8)": ("VARBINARY(8)", "other"),
        "BLOB": ("BLOB", "other"),
        "DATETIME": ("DATETIME", "timestamp"),
    }
    on_mariadb.create("t", {f"c{number}": type_ for number, type_ in enumerate(types)})
    with opened(on_mariadb.url) as engine:
        assert [(it.type, it.family) for it in engine.columns_of("SELECT * FROM t")] == list(types.values())


def test_texts_that_differ_only_far_in_are_different(warehouse):
    warehouse.create("t", {"v": "TEXT"}, [("x" * 5000 + end,) for end in "abaAc"])
    assert warehouse.one("be_unique", column="v").unexpected_count == 2


def test_a_32_bit_float_is_compared_as_a_64_bit_one(warehouse):
    if warehouse.url.startswith(("snowflake", "bigquery")):
        pytest.skip("it has no such type")
    warehouse.create("t", {"x": "REAL"}, [(0.1,)])
    assert warehouse.one("be_between", column="x", max_value=0.1).status == "fail"


def test_nan_equals_itself_in_a_comparison_and_is_the_maximum(warehouse):
    if not warehouse.holds_nan:
        pytest.skip("it cannot store NaN")
    warehouse.create("t", {"id": "INTEGER", "x": "DOUBLE PRECISION"}, [(1, math.nan), (2, 1.0)])
    checks = [
        check("comparison:records", source={"table": "t"}, keys=["id"]),
        check("comparison:records", source={"table": "t"}, keys=["x"]),
        check("monitor:aggregate", aggregate="min", column="x", max_value=1),
        check("monitor:aggregate", aggregate="max", column="x", max_value=1),
    ]
    assert [it.reason or it.status for it in warehouse.run(*checks).checks] == [
        *["pass"] * 3,
        "the max of `x` is not finite",
    ]


def test_a_median_and_a_random_sample_are_exact_or_not_run(warehouse, request):
    engine = request.node.callspec.id
    warehouse.create("t", {"n": "INTEGER"}, [(n,) for n in range(200)])
    checks = [
        check("monitor:aggregate", aggregate="median", column="n", min_value=0),
        check("be_between", column="n", max_value=99),
    ]
    target = {"sampling": {"strategy": "random", "rows": 50, "seed": 7}}
    median, sampled = warehouse.run(*checks, target=target).checks
    has_median = engine in ("duckdb", "postgres", "spark", "fakesnow")
    assert (median.reason or median.metric) == (99.5 if has_median else "unsupported")
    if engine in ("duckdb", "postgres", "mariadb", "spark"):
        assert 20 < sampled.metric < 80
        assert warehouse.run(*checks, target=target).checks[1].metric == sampled.metric
    else:
        assert sampled.reason == "unsupported"


def test_a_token_that_a_driver_quotes_with_escapes_is_hidden():
    address = parse_address(f"trino://me@host?access_token={SECRET}%0A")
    error = ValueError(f"Invalid header value {address.options['access_token']!r}")
    assert SECRET not in str(address.failure(error))


def test_each_part_of_a_name_is_folded_by_itself(on_postgres):
    on_postgres.create("Orders", {"n": "INTEGER"}, [(1,)])
    wanted = task([check("not_be_null", column="n")], {"schema": "PUBLIC", "table": "Orders"})
    assert run_task(wanted, [Datasource("warehouse", on_postgres.url)]).status == "pass"


@opt_in
def test_spark_fills_in_no_variable_and_ignores_a_collation(on_spark):
    on_spark.create("t", {"v": "STRING COLLATE UTF8_LCASE"}, [("a",), ("A",)])
    asking = check("unexpected_rows_expectation", unexpected_rows_query="SELECT '${{spark.app.name}}'")
    unique, asked = on_spark.run(check("be_unique", column="v"), asking).checks
    assert (unique.status, "Spark would fill in a variable" in asked.reason) == ("pass", True)


@opt_in
def test_a_slow_query_on_spark_is_cancelled(on_spark):
    with opened(on_spark.url, timeout=2) as engine, pytest.raises(TimedOut):
        list(engine.rows("SELECT MAX(HASH(id)) FROM RANGE(1000000000000)"))


@opt_in
def test_each_bigquery_job_has_its_limits(on_bigquery):
    on_bigquery.create("t", {"n": "INTEGER"}, [(1,)])
    on_bigquery.url += "&maximum_bytes_billed=1000"
    assert on_bigquery.one("not_be_null", column="n").status == "pass"
    [billed] = [request for request in on_bigquery.server.requests if "configuration" not in request]
    assert (billed["maximumBytesBilled"], billed["jobTimeoutMs"]) == ("1000", "60000")


@pytest.mark.parametrize("option", ["private_key_file", "credentials_path"])
def test_a_key_pasted_for_its_file_is_not_shown(option):
    with pytest.raises(CannotRun, match=f"the file that `{option}` names") as raised:
        parse_address(f"any://127.0.0.1?{option}={SECRET}").allow_options(option)
    assert SECRET not in str(raised.value)
