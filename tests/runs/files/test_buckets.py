"""Files in S3, on moto's server."""

import importlib.util
import os
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import httpx
import pytest
from pyarrow import fs

from tests.support.daemon import eventually
from tests.support.engines import check
from tests.support.files import FolderOfFiles
from tests.support.postgres import free_port
from tests.support.tools import missing
from trueup.errors import CannotRun
from trueup.runs.engines.files.buckets import Bucket

COUNTED = check("table_row_count_to_be_between", min_value=1)
_numbers = count()


@pytest.fixture(scope="module")
def endpoint():
    if not importlib.util.find_spec("moto"):
        missing("moto")
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/moto-api/", trust_env=False)

    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(answers)
            yield url
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def no_account(monkeypatch):
    """Whoever runs the tests may have one."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def bucket(endpoint, folder):
    """The name of one that holds some files under `landing`, and one beside it."""
    folder.write("landing/in/orders_9.csv", "n\n9\n")
    folder.write("landing/in/orders_10.csv", "n\n10\n")
    folder.write("landing/shop/a b*.jsonl", '{"n": 3}')
    folder.write("outside.csv")
    for number in (1, 2):
        folder.write_parquet(f"landing/parts/day={number}/a.parquet", "SELECT 0 AS n")
    s3 = fs.S3FileSystem(
        access_key="key",
        secret_key="secret",
        region="us-east-1",
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )
    s3.create_dir(name := f"bucket-{next(_numbers)}")
    for path in filter(Path.is_file, Path(folder.url).rglob("*")):
        with s3.open_output_stream(f"{name}/{path.relative_to(folder.url)}") as stored:
            stored.write(path.read_bytes())
    return name


def at(endpoint, place):
    return FolderOfFiles(f"s3://key:hunter%2F2@{place}?region=us-east-1&endpoint={endpoint}")


def test_each_kind_of_target(endpoint, bucket):
    landing = at(endpoint, f"{bucket}/landing")
    table, rows = landing.read("in/orders_9.csv")
    assert rows == [(9,)] and abs(datetime.now(UTC) - table.modified) < timedelta(minutes=5)
    assert landing.rows(pattern=r"^in/orders_(\d+)", prefix="in/ord") == [(10,)]
    assert landing.rows(schema="shop", table="a b*") == [(3,)]
    assert landing.rows(table="parts") == landing.rows("parts") == [(0, 1), (0, 2)]
    assert at(endpoint, bucket).rows(table="outside") == [(1,)]
    assert "there is no file `in/gone.csv`" in landing.refusal("in/gone.csv")
    assert "inside the datasource" in landing.refusal("../outside.csv")
    assert "no file matches" in landing.refusal(pattern="outside")


def test_the_usual_variables(endpoint, bucket, monkeypatch):
    variables = {
        "ACCESS_KEY_ID": "key",
        "SECRET_ACCESS_KEY": "secret",
        "REGION": "us-east-1",
        "ENDPOINT_URL": endpoint,
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert FolderOfFiles(f"s3://{bucket}").rows("outside.csv") == [(1,)]


def test_a_bucket_that_cannot_be_used_is_one_line_without_its_secret(endpoint, bucket):
    failures = {
        "there is no bucket or folder gone": at(endpoint, "gone"),
        f"there is no bucket or folder {bucket}/gone": at(endpoint, f"{bucket}/gone"),
        "NETWORK_CONNECTION": at(f"http://127.0.0.1:{free_port()}", bucket),
        "percent-encode": FolderOfFiles(f"s3://key:hunter/2@{bucket}?endpoint={endpoint}"),
        "may set only endpoint, region": at(f"{endpoint}&hunter=2", bucket),
    }
    for cause, datasource in failures.items():
        failure = datasource.run(COUNTED).failure
        assert cause in failure and "hunter" not in failure and "\n" not in failure


def test_credentials_that_are_refused(endpoint, bucket):
    def allow(calls):
        httpx.post(f"{endpoint}/moto-api/reset-auth", content=calls, trust_env=False).raise_for_status()

    allow("0")
    try:
        failure = at(endpoint, bucket).run(COUNTED).failure
    finally:
        allow("inf")
    assert "ACCESS_DENIED" in failure and "hunter" not in failure


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_misspelt_anonymous_is_refused_before_credentials_are_sought(scheme):
    with pytest.raises(CannotRun, match="`anonymous` in its URL must be true or false"):
        Bucket(f"{scheme}://bucket?anonymous=yes&endpoint=http://127.0.0.1:1", 1)
