"""`trueup check` on a project with spoiled data. `test_against_dbt` holds these verdicts to dbt's own."""

import pytest

from tests.dbt import spoiled
from tests.support import dbt
from tests.support.engines import DuckDBWarehouse, PostgresWarehouse
from tests.support.repos import write_files

DAY = {"count": 1, "period": "day"}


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
    engine = "duckdb" if isinstance(warehouse, DuckDBWarehouse) else "postgres"
    found = check(dbt.ORDERS)["shop/orders"]
    assert found == list(zip((name for name, _ in found), spoiled.verdicts(engine), strict=True))
    assert check("transform/models/sources.yml") == {
        "shop/raw.orders": [("id: not_null", "fail"), ("source freshness", "warn")],
        "shop/raw.late": [("source freshness", "fail")],
    }


def test_an_ephemeral_model_is_left_out_of_a_check_of_files_or_of_stored_suites(cli, tmp_path):
    ephemeral = {"transform/models/orders.sql": "{{ config(materialized='ephemeral') }} select 1"}
    write_files(tmp_path, dbt.project(**ephemeral) | {"trueup.yaml": dbt.manifest(schema="main")})
    warehouse = DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")
    warehouse.create("customers", spoiled.CUSTOMER_COLUMNS, spoiled.CUSTOMER_ROWS[:1])
    datasource = "--datasource", f"warehouse={warehouse.url}"
    assert cli("sync", ".").code == 0

    for every, only in ((".", dbt.ORDERS), ("--all", "--suite=shop/orders")):
        ran = cli("check", every, *datasource, "--json")

        assert (ran.code, [each["name"] for each in ran.json["suites"]]) == (0, ["shop/customers"])
        assert "1 suite left out (ephemeral" in ran.err and "shop/orders" in ran.err
        assert cli("check", only, *datasource).code == 4


def test_an_ephemeral_model_takes_no_schedule_from_its_binding(gitops):
    manifest = dbt.manifest() | {"suites": [{"path": "transform/**", "schedule": "0 6 * * *"}]}
    gitops.sync(dbt.project() | {"trueup.yaml": manifest})
    scheduled = "SELECT name FROM suites JOIN run_queue ON suite_id = suites.id WHERE reason = 'schedule'"
    assert len(gitops.sql(scheduled)) == 2

    gitops.sync({"transform/models/orders.sql": "{{ config(materialized='ephemeral') }} select 1"})

    assert gitops.sql(scheduled) == [("shop/customers",)]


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


@pytest.mark.parametrize(
    "test",
    [
        {"accepted_values": {"values": ["open", "no", "2nd"]}},
        {"accepted_values": {"values": [1, 2, 3]}},
        {"accepted_values": {"values": [True, False]}},
        {"dbt_utils.accepted_range": {"min_value": -0.5, "max_value": 1_000_000_000}},
        {"dbt_expectations.expect_column_values_to_match_regex": {"regex": r"^[A-Z]\d+$"}},
    ],
)
def test_common_tests_are_typed_checks(cli, tmp_path, test):
    write_files(tmp_path, dbt.project(test))

    [suite] = [each for each in cli("render", ".", "--json").json if each["name"] == "shop/orders"]

    assert suite["checks"][0]["expectation_type"].startswith("expect_column_values_to_")


def fresh(**keys):
    limits = {"error_after": DAY}
    source = {"name": "raw", "loaded_at_field": "at", "freshness": limits, "tables": [{"name": "events"}]}
    return dbt.project(**{"transform/models/sources.yml": {"sources": [source | keys]}})


ABOUT_AS_MANY = {"dbt_utils.equal_rowcount": {"compare_model": "ref('customers')", "error_if": ">5"}}
OWN_RANGE = {"transform/macros/range.sql": "{% macro default__test_accepted_range(model) %}{% endmacro %}"}


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (dbt.project({"dbt_utils.accepted_range": {"max_value": 5}}, **OWN_RANGE), "a macro of its own"),
        (
            dbt.project(**{dbt.ORDERS: dbt.models(dbt.model("orders", ABOUT_AS_MANY))}),
            "of a difference",
        ),
        (fresh(freshness={"warn_after": DAY}), "only `warn_after`"),
        (fresh(freshness={"error_after": DAY, "filter": "id > 0"}), "no `filter`"),
        (fresh(loaded_at_field=None), "has none"),
        (fresh(loaded_at_field="at::date"), "not the plain name"),
    ],
)
def test_what_would_be_a_near_miss_is_a_warning_that_says_why(cli, tmp_path, files, why):
    write_files(tmp_path, files)

    [warning] = cli("validate", ".", "--json").json["warnings"]

    assert why in warning["message"]


def test_duckdb_stands_in_for_postgres_where_a_column_must_exist(cli, tmp_path):
    exists = ["dbt_expectations.expect_column_to_exist"]
    files = {dbt.ORDERS: dbt.models(dbt.model("orders", camelcol=exists, camel=exists))}
    write_files(tmp_path, dbt.project(**files, **{"trueup.yaml": dbt.manifest("postgres", schema="main")}))
    warehouse = DuckDBWarehouse(f"duckdb:///{tmp_path}/data.duckdb")
    warehouse.create("orders", {"CamelCol": "INTEGER"}, [(1,)])

    [suite] = cli("check", dbt.ORDERS, "--datasource", f"warehouse={warehouse.url}", "--json").json["suites"]

    assert [each["status"] for each in suite["checks"]] == ["pass", "fail"]
