"""`trueup check` on a project with spoiled data. `test_against_dbt` holds these verdicts to dbt's own."""

import pytest

from tests.dbt import spoiled
from tests.support import dbt
from tests.support.engines import DuckDBWarehouse, PostgresWarehouse
from tests.support.repos import write_files


@pytest.fixture(params=[("duckdb", "main"), ("postgres", "public")], ids=["duckdb", "postgres"])
def warehouse(request, tmp_path):
    write_files(tmp_path, spoiled.files(*request.param))
    if request.param[0] == "duckdb":
        yield DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")
    else:
        with request.getfixturevalue("postgres").database() as url:
            yield PostgresWarehouse(url)


def test_every_carried_test_has_the_verdict_that_dbt_gives(cli, warehouse):
    for table in ("orders", "raw_orders"):
        warehouse.create(table, spoiled.COLUMNS, spoiled.ROWS)
    warehouse.create("buyers", spoiled.CUSTOMER_COLUMNS, spoiled.CUSTOMER_ROWS)

    def check(path):
        ran = cli("check", path, "--datasource", f"warehouse={warehouse.url}", "--json")
        return {it["name"]: [(c["name"], c["status"]) for c in it["checks"]] for it in ran.json["suites"]}

    assert cli("validate", ".", "--json").json["warnings"] == []
    found = check(dbt.ORDERS)["shop/orders"]
    assert found == list(zip((name for name, _ in found), spoiled.verdicts(), strict=True))
    assert check("transform/models/sources.yml") == {
        "shop/raw.orders": [("id: not_null", "fail"), ("source freshness", "warn")],
        "shop/raw.late": [("source freshness", "fail")],
    }


def test_constraints_of_an_enforced_contract_are_checked(cli, tmp_path):
    orders = {
        "name": "orders",
        "config": {"contract": {"enforced": True}},
        "constraints": [
            {"type": "unique", "columns": ["id", "nothing"]},
            {"type": "check", "name": "paid", "expression": "paid >= 0"},
            {
                "type": "foreign_key",
                "columns": ["customer_id"],
                "to": "ref('customers')",
                "to_columns": ["id"],
            },
        ],
        "columns": [
            {"name": "copy", "constraints": [{"type": "primary_key"}]},
            {"name": "id", "constraints": [{"type": "not_null"}, {"type": "unique"}]},
        ],
    }
    files = {dbt.ORDERS: dbt.models(orders), "trueup.yaml": dbt.manifest(schema="main")}
    write_files(tmp_path, dbt.project(**files))
    warehouse = DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")
    warehouse.create("orders", spoiled.COLUMNS, spoiled.ROWS)
    warehouse.create("customers", spoiled.CUSTOMER_COLUMNS, spoiled.CUSTOMER_ROWS)

    [suite] = cli("check", dbt.ORDERS, "--datasource", f"warehouse={warehouse.url}", "--json").json["suites"]

    assert {each["name"]: each["status"] for each in suite["checks"]} == {
        "unique constraint id, nothing": "pass",
        "check constraint paid": "pass",
        "foreign_key constraint customer_id": "fail",
        "copy: primary_key constraint, not_null of copy": "pass",
        "copy: primary_key constraint, unique": "pass",
        "id: not_null constraint": "fail",
        "id: unique constraint": "fail",
    }
