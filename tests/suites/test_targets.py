import pytest

from tests.support.configs import ASSORTED
from trueup.suites.connections import connection_named
from trueup.suites.targets import TARGET_KEYS, target_fault

HEAD = {"strategy": "head", "rows": 10}


def fault(connection_type, target):
    return target_fault(target, connection_named("lake", "dev", connection_type))


@pytest.mark.parametrize(
    ("connection_type", "target"),
    [
        ("snowflake", {"table": "parcels", "schema": None}),
        ("iceberg", {"table": "parcels", "namespace": "post"}),
        ("unity_catalog", {"catalog": "main", "table": "parcels", "sampling": HEAD}),
        ("s3", {"path": "a.csv", "sampling": {"strategy": "random", "rows": 10_000_000, "seed": 1}}),
        ("gcs", {"pattern": r"day=(\d+)(\.gz)?(\d{2})+", "strategy": "specific", "batch": "7"}),
        ("generic", {"table": "a", "path": "b", "sampling": HEAD}),
    ],
)
def test_accepted(connection_type, target):
    assert fault(connection_type, target) is None


@pytest.mark.parametrize(
    ("connection_type", "target", "message"),
    [
        ("generic", {"tabel": "a"}, "did you mean `table`?"),
        ("generic", {"table": 1}, "`table` must be text"),
        ("generic", {"file_format": "xlsx"}, "`csv`, `parquet` or `json`"),
        ("snowflake", {"table": " "}, "`table` is required"),
        ("snowflake", {"table": "a", "sampling": HEAD}, "`sampling` is not offered on `snowflake`"),
        ("postgres", {"table": "a" * 64}, "at most 63"),
        ("unity_catalog", {"table": "a"}, "`catalog` is required"),
        ("dbt", {"table": "a"}, "holds no data"),
        ("s3", {}, "`path` or `pattern`"),
        ("s3", {"path": "a", "pattern": "b"}, "not both"),
        ("s3", {"pattern": "*.csv"}, "nothing to repeat"),
        ("s3", {"pattern": "((a+)b){2,}"}, "itself holds a repeat"),
        ("s3", {"pattern": "(.*a){20}"}, "itself holds a repeat"),
        ("s3", {"pattern": "(a)", "strategy": "specific"}, "`batch` is required"),
        ("s3", {"pattern": "(?:a)", "strategy": "specific", "batch": "a"}, "capture group"),
        ("s3", {"path": "a", "sampling": {"strategy": "head"}}, "`sampling.rows` is required"),
        ("s3", {"path": "a", "sampling": HEAD | {"rows": 0}}, "from 1 to 10,000,000"),
        ("s3", {"path": "a", "sampling": HEAD | {"seed": 1}}, "only to `strategy: random`"),
    ],
)
def test_refused(connection_type, target, message):
    found = fault(connection_type, target)
    assert message in found.message
    assert found.code == "suite_target_invalid"


def test_any_value_is_accepted_or_blamed_on_its_own_key():
    for key in TARGET_KEYS:
        for value in ASSORTED:
            found = fault("generic", {key: value})
            assert found is None or found.at[0] == key
