"""A project with spoiled data: every test that is carried, with the verdict that dbt gives."""

from datetime import UTC, datetime, timedelta

from tests.support import dbt

NOW = datetime.now(UTC).replace(tzinfo=None)
COLUMNS = {
    "id": "INTEGER",
    "customer_id": "INTEGER",
    "status": "VARCHAR",
    "code": "VARCHAR",
    "amount": "INTEGER",
    "paid": "INTEGER",
    "shop": "VARCHAR",
    "nothing": "INTEGER",
    "loaded_at": "TIMESTAMP",
    "Order Note": "VARCHAR",
    "copy": "INTEGER",
}
# Values that an engine casts or matches in its own way. Every row has the same.
ODD = {
    "rate": ("REAL", 0.1),
    "token": ("UUID", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    "flag": ("BOOLEAN", True),
    "opens": ("TIME", "10:00:00"),
    "day": ("DATE", "2020-01-01"),
    "digit": ("VARCHAR", "1"),
    "blank": ("VARCHAR", "\v"),
    "CamelCol": ("INTEGER", 1),
}
COLUMNS |= {name: type_ for name, (type_, _) in ODD.items()}
_LOADED = NOW - timedelta(hours=30)
ROWS = [
    (1, 1, "open", "AB1", 10, 10, "north", None, _LOADED, "it's {fine}", 1),
    (2, 2, "open", "AB2", 20, 20, "north", None, _LOADED, None, 2),
    (2, 9, "lost", " ", -5, 0, "north", None, _LOADED, "x", 3),
    (2, 9, "lost", "a\nb", 0, 0, "south", None, _LOADED, "x", 4),
    (3, None, "paid", None, 100, 90, "south", None, _LOADED, "y", 5),
    (None, 1, None, "AB3", None, None, "south", None, _LOADED, "z", 6),
    (None, 1, "paid", "AB4", 30, 30, None, None, _LOADED, "z", 7),
]
ROWS = [(*row, *(value for _, value in ODD.values())) for row in ROWS]
CUSTOMER_COLUMNS, CUSTOMER_ROWS = {"id": "INTEGER", "active": "BOOLEAN"}, [(1, True), (2, False)]

U, X, VALUES = "dbt_utils.", "dbt_expectations.expect_", "dbt_expectations.expect_column_values_to_"
PARENT = {"to": "ref('customers')", "field": "id"}
KNOWN = ["open", "paid", "lost"]
# The verdict (by engine, where dbt's differs), the test, its column, its arguments and its config.
CASES = [
    ("fail", "not_null", "id", {}, {}),
    ("pass", "not_null", "copy", {}, {}),
    ("warn", "not_null", "id", {}, {"severity": "WARN"}),
    ("warn", "not_null", "id", {}, {"error_if": ">2"}),
    ("fail", "not_null", "id", {}, {"error_if": ">=2"}),
    ("pass", "not_null", "id", {}, {"error_if": ">5", "warn_if": ">2"}),
    ("pass", "not_null", "id", {}, {"severity": "warn", "warn_if": "> 2"}),
    ("pass", "not_null", "id", {}, {"where": "customer_id <> {{ var('regular') }}"}),
    ("pass", "not_null", "copy", {}, {"where": "paid > 0", "error_if": ">3"}),
    ("fail", "not_null", "amount + paid", {}, {}),
    ("fail", "unique", "id", {}, {}),
    ("warn", "unique", "id", {}, {"error_if": ">1"}),  # three copies of one value count once
    ("pass", "unique", "id", {}, {"where": "status <> 'lost'"}),
    ("pass", "unique", "nothing", {}, {}),
    ("fail", "accepted_values", "status", {"values": ["open", "paid"]}, {}),
    ("warn", "accepted_values", "status", {"values": ["open", "paid"]}, {"error_if": ">1"}),
    ("pass", "accepted_values", "status", {"values": KNOWN}, {}),
    ("pass", "accepted_values", "status", {"values": "{{ var('statuses') }}"}, {}),
    ("pass", "accepted_values", "id", {"values": [1, 2, 3]}, {}),
    ("fail", "accepted_values", "id", {"values": [1, 2], "quote": False}, {}),
    ("pass", "accepted_values", "Order Note", {"values": ["it''s {fine}", "x", "y", "z"]}, {}),
    ("fail", "not_null", "Order Note", {}, {}),
    ("fail", "relationships", "customer_id", PARENT, {}),
    ("fail", "relationships", "customer_id", PARENT, {"error_if": ">1"}),  # each row counts
    ("pass", "relationships", "customer_id", PARENT, {"where": "status <> 'lost'"}),
    ("pass", "relationships", "id", {"to": "source('raw', 'orders')", "field": "id"}, {}),
    ("pass", U + "relationships_where", "customer_id", PARENT | {"from_condition": "customer_id < 9"}, {}),
    (
        "fail",
        U + "relationships_where",
        "id",
        PARENT | {"from_condition": "id < 3", "to_condition": "active"},
        {},
    ),
    ("fail", U + "unique_combination_of_columns", None, {"combination_of_columns": ["id", "status"]}, {}),
    ("pass", U + "unique_combination_of_columns", None, {"combination_of_columns": ["id", "copy"]}, {}),
    ("fail", U + "unique_combination_of_columns", None, {"combination_of_columns": ["nothing"]}, {}),
    ("fail", U + "accepted_range", "amount", {"min_value": 0}, {}),
    ("pass", U + "accepted_range", "amount", {"min_value": -5, "max_value": 100}, {}),
    ("fail", U + "accepted_range", "amount", {"max_value": 100, "inclusive": False}, {}),
    ("fail", U + "accepted_range", "amount", {"max_value": "paid"}, {}),
    ("fail", U + "not_accepted_values", "status", {"values": ["lost"]}, {}),
    ("warn", U + "not_accepted_values", "status", {"values": ["lost"]}, {"error_if": ">1"}),
    ("pass", U + "not_accepted_values", "status", {"values": ["gone"]}, {}),
    ("fail", U + "not_empty_string", "code", {}, {}),
    ("pass", U + "not_empty_string", "code", {"trim_whitespace": False}, {}),
    ("pass", U + "not_null_proportion", "id", {"at_least": 0.7}, {}),
    ("fail", U + "not_null_proportion", "id", {"at_least": 0.75}, {}),
    ("fail", U + "not_null_proportion", "id", {"at_least": 0.1, "at_most": 0.7}, {}),
    ("fail", U + "not_null_proportion", "id", {"at_least": 0.5, "group_by_columns": ["shop"]}, {}),
    ("pass", U + "not_null_proportion", "id", {"at_least": 0.5}, {"where": "1 = 0"}),
    ("fail", U + "expression_is_true", None, {"expression": "paid = amount"}, {}),
    ("pass", U + "expression_is_true", "paid", {"expression": ">= 0"}, {}),
    (
        "fail",
        U + "expression_is_true",
        "id",
        {"expression": "in (select id from {{ ref('customers') }})"},
        {},
    ),
    ("pass", U + "not_constant", "status", {}, {}),
    ("pass", U + "not_constant", "nothing", {}, {}),
    ("fail", U + "not_constant", "loaded_at", {}, {}),
    ("fail", U + "not_constant", "status", {"group_by_columns": ["shop"]}, {}),
    ("fail", U + "at_least_one", "nothing", {}, {}),
    ("pass", U + "at_least_one", "id", {}, {}),
    ("fail", U + "at_least_one", "id", {"group_by_columns": ["shop"]}, {}),
    ("fail", U + "recency", None, {"field": "loaded_at", "datepart": "day", "interval": 1}, {}),
    ("pass", U + "recency", None, {"field": "loaded_at", "datepart": "day", "interval": 2}, {}),
    (
        "warn",
        U + "recency",
        None,
        {"field": "loaded_at", "datepart": "hour", "interval": 6},
        {"severity": "warn"},
    ),
    ("pass", U + "recency", None, {"field": "loaded_at", "datepart": "month", "interval": 1}, {}),
    ("fail", VALUES + "not_be_null", "status", {}, {}),
    ("pass", VALUES + "not_be_null", "status", {"row_condition": "id > 0"}, {}),
    ("pass", VALUES + "be_null", "nothing", {}, {}),
    ("fail", VALUES + "be_null", "id", {}, {}),
    ("fail", VALUES + "be_unique", "id", {}, {}),
    ("pass", VALUES + "be_unique", "id", {"row_condition": "amount > 0"}, {}),
    ("fail", VALUES + "be_in_set", "status", {"value_set": KNOWN}, {}),  # for its null
    ("pass", VALUES + "be_in_set", "status", {"value_set": KNOWN, "row_condition": "id > 0"}, {}),
    (
        "pass",
        VALUES + "be_in_set",
        "paid",
        {"value_set": [0, 90], "quote_values": False},
        {"where": "id > 2"},
    ),
    (
        "warn",
        X + "column_distinct_values_to_be_in_set",
        "status",
        {"value_set": KNOWN[:2]},
        {"error_if": ">2"},
    ),
    ("fail", VALUES + "not_be_in_set", "status", {"value_set": ["lost"]}, {}),
    ("pass", VALUES + "not_be_in_set", "status", {"value_set": ["gone"]}, {}),
    ("pass", VALUES + "be_between", "paid", {"min_value": 0, "max_value": 90}, {}),
    ("fail", VALUES + "be_between", "paid", {"min_value": 0, "strictly": True}, {}),
    ("pass", VALUES + "be_between", "loaded_at", {"min_value": "'2020-01-01'::date"}, {}),
    ("fail", VALUES + "match_regex", "code", {"regex": "^AB[0-9]$"}, {}),
    (
        "pass",
        VALUES + "match_regex",
        "code",
        {"regex": "B\\d{1}", "row_condition": "amount > 0 and id < 3"},
        {},
    ),
    ("fail", VALUES + "not_match_regex", "code", {"regex": "^ $"}, {}),
    ("pass", VALUES + "not_match_regex", "code", {"regex": "^Z."}, {}),
    ("pass", X + "column_value_lengths_to_equal", "status", {"value": 4}, {}),
    ("fail", X + "column_value_lengths_to_be_between", "code", {"min_value": 2}, {}),
    ("warn", X + "column_value_lengths_to_be_between", "code", {"min_value": 2}, {"severity": "warn"}),
    ("pass", VALUES + "be_of_type", "id", {"column_type": "integer"}, {}),
    ("fail", VALUES + "be_in_type_list", "id", {"column_type_list": ["DATE", "BOOLEAN"]}, {}),
    ("pass", X + "compound_columns_to_be_unique", None, {"column_list": ["nothing", "copy"]}, {}),
    ("fail", X + "compound_columns_to_be_unique", None, {"column_list": ["nothing", "id"]}, {}),
    (
        *("pass", X + "compound_columns_to_be_unique", None),
        *({"column_list": ["nothing", "id"], "ignore_row_if": "any_value_is_missing"}, {}),
    ),
    ("pass", X + "column_to_exist", "nothing", {}, {}),
    ("fail", X + "column_to_exist", "discount", {}, {}),
    ("pass", X + "table_columns_to_contain_set", None, {"column_list": ["ID", "status"]}, {}),
    ("warn", X + "table_columns_to_contain_set", None, {"column_list": ["id", "a", "b"]}, {"error_if": ">2"}),
    ("pass", X + "table_row_count_to_equal", None, {"value": 7}, {}),
    ("fail", X + "table_row_count_to_be_between", None, {"min_value": 7, "strictly": True}, {}),
    ("fail", X + "table_row_count_to_be_between", None, {"min_value": 2, "group_by": ["shop"]}, {}),
    ("fail", X + "table_row_count_to_equal_other_table", None, {"compare_model": PARENT["to"]}, {}),
    (
        "pass",
        X + "table_row_count_to_equal_other_table",
        None,
        {"compare_model": PARENT["to"], "factor": 3.5},
        {},
    ),
    ("fail", X + "column_pair_values_to_be_equal", None, {"column_A": "amount", "column_B": "paid"}, {}),
    (
        "fail",
        X + "column_pair_values_A_to_be_greater_than_B",
        None,
        {"column_A": "copy", "column_B": "id"},
        {},
    ),
    ("pass", X + "column_max_to_be_between", "amount", {"max_value": 100}, {}),
    ("fail", X + "column_min_to_be_between", "amount", {"min_value": 0}, {}),
    ("pass", X + "column_sum_to_be_between", "paid", {"min_value": 150, "max_value": 150}, {}),
    ("fail", X + "column_mean_to_be_between", "paid", {"min_value": 26}, {}),
    ("pass", "accepted_values", "rate", {"values": [0.1]}, {}),
    ("fail", U + "not_accepted_values", "rate", {"values": [0.1]}, {}),
    ("fail", U + "not_accepted_values", "token", {"values": [ODD["token"][1].upper()]}, {}),
    ("pass", "accepted_values", "flag", {"values": ["t", "f"]}, {}),
    ("pass", "accepted_values", "flag", {"values": [0, 1]}, {}),
    ("pass", "accepted_values", "flag", {"values": [True, False]}, {}),
    ("pass", "accepted_values", "opens", {"values": ["10:00"]}, {}),
    ("fail", U + "accepted_range", "paid", {"min_value": 5, "max_value": 1}, {}),
    ("pass", X + "column_to_exist", "CamelCol", {}, {}),
    ("pass", X + "table_columns_to_contain_set", None, {"column_list": ["camelcol"]}, {}),
    ("pass", "not_null", "id", {}, {"where": "orders.id > 0"}),
    ("pass", U + "expression_is_true", None, {"expression": "orders.paid >= 0"}, {}),
    ("pass", VALUES + "not_be_null", "status", {"row_condition": "orders.id > 0"}, {}),
    ("fail", VALUES + "not_be_in_set", "status", {"value_set": ["lost", "lost"]}, {"error_if": ">3"}),
    ("fail", U + "equal_rowcount", None, {"compare_model": PARENT["to"]}, {}),
    ("pass", U + "equal_rowcount", None, {"compare_model": "source('raw', 'orders')"}, {}),
    ("pass", U + "equal_rowcount", None, {"compare_model": PARENT["to"]}, {"where": "1 = 0"}),
    ({"duckdb": "pass", "postgres": "fail"}, U + "accepted_range", "rate", {"max_value": 0.1}, {}),
    ({"duckdb": "error", "postgres": "pass"}, "accepted_values", "day", {"values": [20200101]}, {}),
    (
        {"duckdb": "pass", "postgres": "error"},
        "accepted_values",
        "digit",
        {"values": [1, 2], "quote": False},
        {},
    ),
    ({"duckdb": "pass", "postgres": "error"}, "not_null", "CamelCol", {}, {}),
    ({"duckdb": "fail", "postgres": "pass"}, VALUES + "match_regex", "blank", {"regex": "^\\s$"}, {}),
    ("error", "not_null", "no_such_column", {}, {}),
]
SOURCES = """
sources:
  - name: raw
    schema: main
    config:
      loaded_at_field: loaded_at
      freshness: {warn_after: {count: 12, period: hour}, error_after: {count: 2, period: day}}
    tables:
      - name: orders
        identifier: raw_orders
        columns: [{name: id, data_tests: [not_null]}]
      - name: late
        identifier: raw_orders
        config: {freshness: {error_after: {count: 1440, period: minute}}}
      - name: customers
        identifier: raw_customers
        config: {freshness: null}
"""
OTHERS = """
models:
  - name: customers
    columns: [{name: id, data_tests: &key [unique, not_null]}]
  - name: people
    latest_version: 1
    columns: [{name: id, data_tests: *key}, {name: active, data_tests: [not_null]}]
    versions:
      - {v: 1}
      - {v: 2, columns: [{include: all, exclude: [active]}]}
seeds:
  - name: shops
    columns: [{name: shop, data_tests: [unique]}]
snapshots:
  - name: history
    columns: [{name: id, data_tests: [{not_null: {config: {enabled: false}}}, unique]}]
"""
SNAPSHOT = """
{% snapshot history %}
{{ config(target_schema='kept', unique_key='id', strategy='check', check_cols='all') }}
select * from {{ source('raw', 'customers') }}
{% endsnapshot %}
"""


def _test(number, kind, column, arguments, config):
    """Tests that differ in their config alone need names."""
    about = {"arguments": arguments | ({"column_name": column} if column and " N" not in column else {})}
    return {kind: about | ({"name": f"case_{number}", "config": config} if config else {})}


def files(connection_type="duckdb", schema="main"):
    tests = [(case[2], _test(number, *case[1:])) for number, case in enumerate(CASES)]
    orders = dbt.model("orders", *(test for column, test in tests if column != "Order Note"))
    quoted = [test for column, test in tests if column == "Order Note"]
    orders["columns"] = [{"name": "Order Note", "quote": True, "data_tests": quoted}]
    return {
        "trueup.yaml": dbt.manifest(connection_type, schema=schema, sources={"raw": schema}),
        dbt.PROJECT: {
            "name": "shop",
            "profile": "shop",
            "vars": {"regular": 1, "statuses": KNOWN},
            "seeds": {"shop": {"+schema": "seeded"}},
            "data_tests": {"shop": {"lenient": {"+severity": "warn"}}},
        },
        dbt.ORDERS: dbt.models(orders),
        "transform/models/sources.yml": SOURCES,
        "transform/models/lenient/others.yml": OTHERS,
        "transform/models/orders.sql": "select * from {{ source('raw', 'orders') }}",
        "transform/models/customers.sql": "{{ config(alias='buyers') }} select * from raw_customers",
        "transform/models/people_v1.sql": "select * from raw_customers",
        "transform/models/people_v2.sql": "select 1 as id union all select 1",
        "transform/seeds/shops.csv": "shop\nnorth\nnorth\n",
        "transform/snapshots/history.sql": SNAPSHOT,
    }


def verdicts(connection_type):
    """Of the checks of `shop/orders`, in their order."""
    given = (case[0] for case in sorted(CASES, key=lambda case: case[2] == "Order Note"))
    return [each[connection_type] if isinstance(each, dict) else each for each in given]
