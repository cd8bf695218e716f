"""The SQL that a contract's rules become, run on real engines and held to the rules' own words."""

import operator
import random
import re
from collections import Counter
from fractions import Fraction

import duckdb
import psycopg
import pytest

from tests.support.engines import run_task
from tests.support.great_expectations import call_gx
from tests.support.odcs import contract, derive, flow
from trueup.documents.reading import document_from
from trueup.runs.datasources import Datasource
from trueup.runs.model import Task
from trueup.suites.catalog.sql import FORBIDDEN_ON_MSSQL
from trueup.suites.checks import DeclaredCheck
from trueup.suites.connections import connection_named
from trueup.suites.gx.exporting import export_suite
from trueup.suites.gx.results import read_result
from trueup.suites.wanted import want_check

MEETS = {
    "mustBe": operator.eq,
    "mustNotBe": operator.ne,
    "mustBeGreaterThan": operator.gt,
    "mustBeGreaterOrEqualTo": operator.ge,
    "mustBeLessThan": operator.lt,
    "mustBeLessOrEqualTo": operator.le,
    "mustBeBetween": lambda value, ends: ends[0] < value < ends[1],
    "mustNotBeBetween": lambda value, ends: not ends[0] < value < ends[1],
}
TEXTS = [
    "x",
    "X",
    "xy",
    "",
    "7",
    "it's",
    "a\\",
    "\\' OR 1=1 --",
    "{batch}",
    " :p",
    "\\:",
    "50%",
    "~é\n",
    None,
]
TARGET = {"schema": "dev"}


class Engine:
    """The tables are in the schema `dev`. Those in the session's own schema are another env's."""

    def __init__(self, type_, url, connect):
        self.type, self.url, self._connect = type_, url, connect
        self.fill("dev.orders", "a INTEGER", [])

    def query(self, text):
        with self._connect() as db:
            return db.execute(text).fetchall()

    def fill(self, table, columns, rows):
        with self._connect() as db:
            db.execute(f"CREATE SCHEMA IF NOT EXISTS dev; DROP TABLE IF EXISTS {table}")
            db.execute(f"CREATE TABLE {table} ({columns})")
            for row in rows:
                marks = ", ".join(["%s" if self.type == "postgres" else "?"] * len(row))
                db.execute(f"INSERT INTO {table} VALUES ({marks})", row)

    def judge(self, data, connection_type=None):
        return judge(data, connection_type or self.type, TARGET | {"table": "orders"}, self.url, TARGET)


def judge(data, connection_type, target, url, bound):
    """The status and metric of each check of the first table, by name."""
    checks, notes = derive(data, connection_type, bound)
    connection, document = connection_named("default", "dev", connection_type), document_from({})
    wanted = [want_check(DeclaredCheck(**check), document, (), connection) for check in checks.values()]
    assert notes == [each.problem for each in wanted if each.problem] == []
    task = Task("orders", connection, target, [each.check for each in wanted])
    results = run_task(task, [Datasource("default", url)]).checks
    return {result.name: (result.reason or result.status, result.metric) for result in results}


@pytest.fixture(params=["duckdb", "postgres"])
def engine(request, tmp_path):
    if request.param == "duckdb":
        file = tmp_path / "data.duckdb"
        yield Engine("duckdb", f"duckdb:///{file}", lambda: duckdb.connect(file))
    else:
        with request.getfixturevalue("postgres").database() as url:
            yield Engine("postgres", url, lambda: psycopg.connect(url))


def statuses(judged):
    """By rule: one that has a second check, as in `NAME (null)`, passes if both do."""
    by_rule = {}
    for name, (status, _) in judged.items():
        if by_rule.get(rule := name.partition(" (")[0], "pass") == "pass":
            by_rule[rule] = status
    return by_rule


def metrics_of(rows, pattern, chance):
    """Rules without their limits, each with the rows that offend and the rows that a percentage is of."""
    values = [a for a, _ in rows if a is not None]
    pairs = [row for row in rows if row != (None, None)]
    listed = chance.sample(TEXTS[:-1], 5)
    unmatched = [value for value in values if not re.search(pattern.replace("$", r"\Z"), value)]
    unlisted = [value for value in values if value not in listed]
    nulls, repeats = len(rows) - len(values), lambda items: sum(n for n in Counter(items).values() if n > 1)
    for metric, arguments, offending, judged in [
        ("nullValues", {}, nulls, rows),
        ("missingValues", {"missingValues": listed}, len(values) - len(unlisted), values),
        ("missingValues", {"missingValues": [None, *listed]}, len(rows) - len(unlisted), rows),
        ("invalidValues", {"validValues": [*listed, None]}, len(unlisted), values),
        ("invalidValues", {"validValues": [None]}, len(values), values),
        ("invalidValues", {"pattern": pattern}, len(unmatched), values),
        (
            "invalidValues",
            {"validValues": listed, "pattern": pattern},
            sum(value in unlisted or value in unmatched for value in values),
            values,
        ),
        ("duplicateValues", {}, repeats(values), values),
        ("duplicateValues", {"properties": ["a", "b"]}, repeats(pairs), pairs),
    ]:
        rule = {"metric": metric, "arguments": arguments}
        yield rule, offending
        yield rule | {"unit": "percent"}, Fraction(offending * 100, len(judged) or 1)
    yield {"type": "sql", "query": "SELECT COUNT({property}) FROM {object}"}, len(values)
    yield {"metric": "rowCount"}, len(rows)


def random_case(engine, seed):
    """A contract with every operator on every metric, at or beside its value; and the right statuses."""
    chance = random.Random(seed)
    size, pattern = [(0, "^x"), (20, r"\d"), (25, "^$|y$"), (7, "^[a-z']+$")][seed % 4]
    rows = [(chance.choice(TEXTS), chance.choice([1, 2, None])) for _ in range(size)]
    engine.fill("dev.orders", "a VARCHAR(20), b INTEGER", rows)
    on_column, on_table, expected = [], [], {}
    for number, (rule, value) in enumerate(metrics_of(rows, pattern, chance)):
        for name, meets in MEETS.items():
            near = min(max(round(float(value), 2) + chance.choice([0, 0, 0, -1, 1, -0.5, 0.5]), 0.5), 100)
            near = round(near, 2)
            ends = chance.choice([[near, min(round(near + 2, 2), 100)], [round(near - 2, 2), near]])
            limit = ends if "Between" in name else near
            exact = [Fraction(str(end)) for end in ends] if "Between" in name else Fraction(str(near))
            is_tables = rule.get("metric") == "rowCount"
            (on_table if is_tables else on_column).append(rule | {"id": f"{number} {name}", name: limit})
            check = f"{'' if is_tables else 'a: '}{number} {name}"
            expected[check] = "pass" if meets(value, exact) else "fail"
    return contract({"name": "a", "quality": on_column}, "name: b", table={"quality": on_table}), expected


@pytest.mark.parametrize("seed", range(4))
def test_every_operator_draws_the_line_where_the_rule_does(engine, seed):
    data, expected = random_case(engine, seed)
    assert statuses(engine.judge(data)) == expected


@pytest.mark.parametrize("connection_type", ["generic", "snowflake", "bigquery", "unity_catalog", "trino"])
@pytest.mark.parametrize("engine", ["duckdb"], indirect=True)
def test_duckdb_stands_in_for_other_connections(engine, connection_type):
    data, expected = random_case(engine, 1)
    assert statuses(engine.judge(data, connection_type)) == expected


def test_an_allowance_in_rows_measures_the_rows(engine):
    engine.fill("dev.orders", "a INTEGER", [(None,)] * 3 + [(1,)])
    rules = [
        "id: below 3, mustBeLessThan: 3",
        "id: up to 3, mustBeLessOrEqualTo: 3",
        "id: mild, mustBeLessThan: 2, severity: warning",
        "id: mild range, mustBeGreaterThan: 0, mustBeLessThan: 3, severity: info",
    ]
    data = contract({"name": "a", "quality": [flow(f"metric: nullValues, {rule}") for rule in rules]})
    assert engine.judge(data) == {
        "a: below 3": ("fail", 3),
        "a: up to 3": ("pass", 3),
        "a: mild": ("warn", 3),
        "a: mild range": ("warn", 1),
    }


QUERIES = {
    "SELECT SUM(${column}) FROM ${table};": 6,
    'SELECT SUM("{property}") FROM "{object}" o WHERE o.{column} > 1 -- {not} filled; ${in}': 5,
    "SELECT MAX({object}.a) FROM {object}; -- the end": 3,
    "select count(*) from ORDERS": 3,
    "SELECT COUNT(*) FROM {object} x JOIN {object} y ON x.a < y.a": 3,
    "SELECT COUNT(*) FROM orders JOIN customers c ON c.id = orders.a": 2,
    "SELECT COUNT(*) FROM {object} o, customers WHERE customers.id = o.a": 2,
    "WITH big AS (SELECT * FROM {model} WHERE {field} > 2) SELECT COUNT(*) FROM big": 1,
    "WITH orders AS (SELECT * FROM orders WHERE a > 2) SELECT COUNT(*) FROM orders, {object}": 3,
    "SELECT COUNT(*) FROM dev.{object}": 3,
    "SELECT LENGTH('{object}.{property};{x}')": 12,
    "SELECT MIN(a) > 0 FROM {object}": True,
    "SELECT 'it''s'": "it's",
}


def shop(engine, *rules):
    engine.fill("dev.orders", "a INTEGER", [(1,), (2,), (3,)])
    engine.fill("dev.customers", "id INTEGER", [(1,), (2,)])
    engine.fill("orders", "a INTEGER", [])
    engine.fill("customers", "id INTEGER", [])
    data = contract({"name": "total", "physicalName": "a", "quality": list(rules)})
    data["schema"].append({"name": "customers", "properties": [{"name": "id"}]})
    return data


def query_case(engine):
    rules = [
        {"id": f"{name} {number}", "type": "sql", "query": query, name: value}
        for number, (query, value) in enumerate(QUERIES.items())
        for name in ("mustBe", "mustNotBe")
    ]
    expected = {f"total: {rule['id']}": "pass" if "mustBe" in rule else "fail" for rule in rules}
    return shop(engine, *rules), expected


def test_a_query_reads_this_envs_tables_however_it_names_them(engine):
    data, expected = query_case(engine)
    assert statuses(engine.judge(data)) == expected


@pytest.mark.parametrize(
    "query",
    ["SELECT a FROM {object} WHERE a > 9", "SELECT SUM(a) + NULL FROM {object}", "SELECT 'NaN'::float8"],
)
def test_a_query_that_gives_no_number_meets_no_limit(engine, query):
    rules = [
        {"id": name, "type": "sql", "query": query, name: [0, 1] if "Between" in name else 0}
        for name in MEETS
    ]
    assert set(statuses(engine.judge(shop(engine, *rules))).values()) == {"fail"}


def related_case(engine):
    rows = [(1, 1, "no", None), (2, 1, "se", 1), (3, 9, "no", 7), (4, 9, None, 7), (5, None, "dk", 4)]
    engine.fill("dev.orders", "id INTEGER, buyer INTEGER, land VARCHAR(2), follows INTEGER", rows)
    engine.fill('dev."order"', "id INTEGER, land VARCHAR(2)", [(1, "no"), (1, "dk"), (None, "se")])
    together = {"from": ["orders.customer", "orders.land"], "to": ["customers.id", "customers.land"]}
    data = contract(
        "name: id",
        "name: customer, physicalName: buyer, relationships: [{to: customers.id}]",
        "name: land, relationships: [{id: served, to: /schema/c/properties/l}]",
        "name: follows, relationships: [{to: orders.id}]",
    )
    columns = [{"name": "id"}, {"name": "land", "id": "l"}]
    customers = {"name": "customers", "id": "c", "physicalName": "order", "properties": columns}
    data["schema"].append(customers | {"relationships": [together]})
    return data, {
        "customer refers to customers.id": ("fail", 2),
        "land: served": ("pass", 0),
        "follows refers to orders.id": ("fail", 2),
        "customer, land refer to customers.id, land": ("fail", 2),
    }


def test_a_relationship_counts_the_rows_that_refer_to_nothing(engine):
    data, expected = related_case(engine)
    assert engine.judge(data) == expected


def test_without_a_schema_in_the_binding_a_query_reads_the_sessions_tables(engine):
    query = "SELECT COUNT(*) FROM orders JOIN customers ON id = orders.a, {object} o"
    data = shop(engine, {"type": "sql", "query": query, "mustBe": 2})
    engine.fill("orders", "a INTEGER", [(7,), (8,)])
    engine.fill("customers", "id INTEGER", [(7,)])
    assert judge(data, engine.type, {"table": "orders"}, engine.url, {}) == {"total: query": ("pass", 0)}


def test_a_rule_reads_the_bindings_target_though_it_has_another_name(engine):
    engine.fill("dev.monday", "id INTEGER, follows INTEGER", [(1, None), (2, 1), (3, 9), (4, 9)])
    target = TARGET | {"table": "monday"}
    rules = [
        {"metric": "duplicateValues", "mustBeLessOrEqualTo": 2},
        {"type": "sql", "query": "SELECT SUM({property}) FROM orders", "mustBeBetween": [18, 20]},
    ]
    data = contract({"name": "follows", "quality": rules, "relationships": [{"to": "orders.id"}]}, "name: id")
    assert judge(data, engine.type, target, engine.url, target) == {
        "follows: duplicate values": ("pass", 2),
        "follows: query": ("pass", 0),
        "follows refers to orders.id": ("fail", 2),
    }


@pytest.mark.parametrize(
    "pattern", ["^$", "[a-z]*", "^a?", "a{0,2}", "a|", "^(?!x)", "a(?#)*", r"^\d{2}-", "[A-Z]+$"]
)
def test_on_mysql_a_pattern_that_may_match_no_character_is_searched_for(pattern):
    rule = {"metric": "invalidValues", "mustBeLessThan": 5, "arguments": {"pattern": pattern}}
    checks, _ = derive(contract({"name": "a", "quality": [rule]}), "mysql")
    assert ("REGEXP_INSTR" in str(checks)) == bool(re.search(pattern, ""))


def test_any_name_stays_a_name(engine):
    keywords = engine.query(
        "SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')"
        if engine.type == "postgres"
        else "SELECT keyword_name FROM duckdb_keywords() "
        "WHERE keyword_category IN ('reserved', 'type_function')"
    )
    odd = ["Mixed", "a b", 'a" IS NULL OR "b', "it's", "{batch}", "a.b", "--", "é", "1st", "load2", "t", "x;"]
    names = sorted({*odd, *(word for (word,) in keywords), "set", "copy", "user"} | FORBIDDEN_ON_MSSQL)
    columns = ", ".join('"' + name.replace('"', '""') + '" INTEGER' for name in names)
    engine.fill("dev.orders", columns, [[None] * len(names)] * 2)
    rules = [
        {"metric": "nullValues", "mustBe": 2},
        {"type": "sql", "query": "SELECT COUNT({property}) FROM {object}", "mustBe": 0},
    ]
    properties = ({"name": f"p{n}", "physicalName": name, "quality": rules} for n, name in enumerate(names))
    assert list(engine.judge(contract(*properties)).values()) == [("pass", 0)] * 2 * len(names)


@pytest.mark.parametrize(
    ("connection_type", "expected"),
    [
        ("postgres", ['t."Id"', 't."ID"', 't."order"', 't."a b"']),
        ("snowflake", ['t."Id"', "t.ID", 't."ORDER"', 't."a b"']),
        ("trino", ["t.Id", "t.ID", 't."order"', 't."a b"']),
        ("bigquery", ["t.Id", "t.ID", "t.order", "t.`a b`"]),
    ],
)
def test_a_name_is_quoted_only_where_the_connection_needs_it(connection_type, expected):
    rule = {"metric": "nullValues", "mustBeLessThan": 5}
    data = contract(*({"name": name, "quality": [rule]} for name in ("Id", "ID", "order", "a b")))
    queries = [
        check["config"]["unexpected_rows_query"] for check in derive(data, connection_type)[0].values()
    ]
    assert [query.removeprefix("SELECT ").partition(" FROM")[0] for query in queries] == expected


ALL = {"a: null values", "a: query", "a: joined", "a refers to orders.a", "a refers to customers.id"}
OWN_TABLE = ALL - {"a: joined", "a refers to customers.id"}


@pytest.mark.parametrize(
    ("connection_type", "target", "expected", "reason"),
    [
        ("postgres", {}, ALL, None),
        ("postgres", {"table": "all_in_one"}, OWN_TABLE, "does not say where `customers` is"),
        ("unity_catalog", {"schema": "dev"}, OWN_TABLE, "does not say where"),
        ("trino", {"catalog": "lake"}, OWN_TABLE, "does not say where"),
        ("files", {"path": "orders.csv"}, OWN_TABLE, "only its own target"),
        ("generic", {"pattern": "orders"}, OWN_TABLE, "only its own target"),
        (
            "generic",
            {"sampling": {"strategy": "head", "rows": 9}},
            {"a refers to customers.id"},
            "`sampling`",
        ),
        ("mssql", {}, ALL - {"a: query", "a: joined"}, "WITH"),
        *((each, {}, set(), "do not run") for each in ("s3", "gcs", "adls_gen2", "iceberg")),
    ],
)
def test_what_the_binding_rules_out_is_a_warning(connection_type, target, expected, reason):
    rules = [
        {"metric": "nullValues", "mustBeLessThan": 5},
        {"type": "sql", "query": "SELECT COUNT(*) FROM orders", "mustBe": 0},
        {"id": "joined", "type": "sql", "query": "SELECT COUNT(*) FROM customers", "mustBe": 0},
    ]
    data = contract(
        {"name": "a", "quality": rules, "relationships": [{"to": "orders.a"}, {"to": "customers.id"}]}
    )
    data["schema"].append({"name": "customers", "properties": [{"name": "id"}]})
    checks, notes = derive(data, connection_type, target)
    assert set(checks) == expected
    assert len(notes) == len(ALL - expected) and all(reason in note for note in notes)


@pytest.mark.opt_in
@pytest.mark.parametrize("case", [lambda engine: random_case(engine, 1), query_case, related_case])
@pytest.mark.parametrize("engine", ["postgres"], indirect=True)
def test_great_expectations_gives_the_same_verdicts(engine, case, tmp_path):
    data, _ = case(engine)
    judged = engine.judge(data)
    checks = list(derive(data, "postgres", TARGET)[0].values())
    document = {"name": "orders", "checks": checks}
    url = f"{engine.url}?options=-csearch_path%3Ddev"
    job = {"url": url, "table": "orders", "suite": export_suite(document).suite}
    outcome = read_result(document, call_gx(tmp_path, "run_on_postgres", job))
    assert {c.name: c.status for c in outcome.checks} == {name: its[0] for name, its in judged.items()}
