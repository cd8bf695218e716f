"""Small dbt projects, in the folder `transform`."""

import json

ENTRY = {"project": "transform", "connection": "warehouse", "schema": "analytics"}
PROJECT = "transform/dbt_project.yml"
ORDERS, CUSTOMERS = "transform/models/orders.yml", "transform/models/customers.yml"
TO_CUSTOMERS = {"relationships": {"to": "ref('customers')", "field": "id"}}


def manifest(type_="duckdb", **entry):
    return {"connections": [{"name": "warehouse", "type": type_}], "dbt": [ENTRY | entry]}


def model(name, *tests, config=None, **columns):
    """Each column is given its list of tests."""
    listed = [{"name": column, "data_tests": its} for column, its in columns.items()]
    return {"name": name, "columns": listed, "data_tests": list(tests), "config": config or {}}


def models(*entries):
    return {"models": list(entries)}


def project(*order_tests, **files):
    """Orders, whose `id` has these tests, and the customers that they refer to."""
    return {
        "trueup.yaml": manifest(),
        PROJECT: {"name": "shop"},
        ORDERS: models(model("orders", id=list(order_tests or ["not_null"]), customer_id=[TO_CUSTOMERS])),
        CUSTOMERS: models(model("customers", id=["unique"])),
        "transform/models/orders.sql": "select 1",
        "transform/models/customers.sql": "select 1",
    } | files


def node(name, schema, alias=None, **config):
    """As in a manifest.json."""
    about = {"resource_type": "model", "name": name, "package_name": "shop", "database": "dw"}
    return {f"model.shop.{name}": about | {"schema": schema, "alias": alias or name, "config": config}}


def compiled(nodes, **rest):
    metadata = {
        "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
        "project_name": "shop",
    }
    return {"metadata": metadata, "nodes": nodes, "sources": {}, **rest}


def targets(gitops):
    query = "SELECT name, settings FROM suites LEFT JOIN suite_settings ON suite_id = id"
    return {name: json.loads(settings or "{}").get("target") for name, settings in gitops.sql(query)}
