"""Queries from documents: what they may do, and what their errors may tell."""

import time

import pytest

from tests.support.engines import check
from trueup.suites.catalog.types import CUSTOM_SQL

SECRET = "swordfish"


def query(text, **rest):
    return check(CUSTOM_SQL, unexpected_rows_query=text, **rest)


@pytest.fixture
def filled(warehouse):
    warehouse.create("t", {"n": "INTEGER", "word": "VARCHAR(20)"}, [(1, "{batch}"), (2, "{x}"), (3, SECRET)])
    return warehouse


def test_the_metric_is_the_number_of_rows(filled):
    cases = {
        "SELECT * FROM {batch} WHERE n > 1": 2,
        "select n from {batch} where n > 5;;": 0,
        "SELECT n FROM {batch} -- all of them": 3,
        "SELECT COUNT(*) AS total FROM {batch}": 1,
        "SELECT a.n FROM {batch} AS a JOIN {batch} b ON a.n < b.n": 3,
        "SELECT t.n FROM {batch} JOIN t ON t.n = 1": 3,
        "WITH big AS (SELECT n FROM {batch} WHERE n > 2) SELECT * FROM big": 1,
        "SELECT n FROM {batch}\nGROUP BY n ORDER BY n": 3,
        "SELECT n FROM t WHERE word IN ('{{x}}', '{{batch}}', '100% :x ;')": 2,
        "SELECT n FROM t WHERE word = '{batch}'": 1,
    }
    results = filled.run(*map(query, cases)).checks
    assert dict(zip(cases, (each.reason or each.metric for each in results), strict=True)) == cases
    assert [each.status for each in results[:2]] == ["fail", "pass"]
    assert filled.run(query("SELECT n FROM t", warn=3, fail=4)).status == "warn"


def test_no_query_writes_or_reads_a_file(filled, tmp_path):
    other = tmp_path / "other.csv"
    other.write_text("a\n1\n")
    queries = [
        "SELECT 1) AS a; DELETE FROM t; SELECT * FROM (SELECT 1",
        "SELECT E'\\'' AS a) AS b; COMMIT; DELETE FROM t; SELECT * FROM (SELECT 1 --'",
        "SELECT $$'$$ AS a) AS b; COMMIT; DELETE FROM t; SELECT * FROM (SELECT $$'$$",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT a.\"pg_read_file\" FROM unnest(ARRAY['PG_VERSION']) AS a",
        "SELECT U&\"\\0070g_read_file\"('PG_VERSION')",
        "SELECT query_to_xml('select pg_read' || '_file(''PG_VERSION'')', true, true, '')",
        "SELECT lo_from_bytea(0, 'a')",
        "SELECT set_config('statement_timeout', '0', false)",
        f"SELECT load_file('{other}')",
        f"SELECT * FROM read_csv('{other}')",
        f"SELECT * FROM '{other}'",
        f"SELECT * FROM glob('{tmp_path}/*')",
    ]
    *results, count = filled.run(*map(query, queries), query("SELECT n FROM t")).checks
    assert [text for text, result in zip(queries, results, strict=True) if result.status != "error"] == []
    assert count.metric == 3


def test_a_function_that_writes_is_stopped_by_the_server(on_postgres):
    on_postgres.create("t", {"n": "INTEGER"}, [(1,)])
    on_postgres.execute("CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM t'")
    assert "read-only transaction" in on_postgres.run(query("SELECT wipe()")).checks[0].reason
    assert on_postgres.execute("SELECT n FROM t") == [(1,)]


def test_an_error_never_quotes_a_row(filled):
    where = f"FROM t WHERE LENGTH(word) = {len(SECRET)} AND"
    queries = [
        f"SELECT n {where} EXTRACTVALUE('', CONCAT('~', word)) > 0"
        if filled.url.startswith("mysql")  # which takes any text for a number
        else f"SELECT n {where} CAST(word AS INTEGER) > 0",
        f"SELECT n {where} CAST(word AS regclass) IS NULL",
        f"SELECT n {where} current_setting(word) IS NULL",
        f"SELECT n {where} error(word) IS NULL",
        "SELECT wrod FROM t",
    ]
    results = filled.run(*map(query, queries)).checks
    assert {result.status for result in results} == {"error"}
    assert SECRET not in repr(results)
    assert "wrod" in results[-1].reason


def test_a_slow_query_is_an_error_alone(warehouse):
    warehouse.create("t", {"n": "INTEGER"}, [(n,) for n in range(300)])
    endless = query("SELECT a.n FROM t a, t b, t c, t d, t e WHERE (a.n * b.n + c.n * d.n + e.n) % 7 = 3")
    started = time.monotonic()
    slow, quick = warehouse.run(endless, query("SELECT n FROM t WHERE n < 0"), timeout=1).checks
    assert (slow.reason, quick.status) == ("it took longer than the datasource's timeout of 1 s", "pass")
    assert time.monotonic() - started < 30


def test_a_slow_regex_does_not_take_its_scan_down(on_postgres):
    on_postgres.create("t", {"word": "TEXT"}, [("a" * 301 + "b",)] * 50)
    slow = check("match_regex", column="word", regex=r"^(a*)(a*)(a*)(a*)\1\2\3\4b$")
    others = check("not_be_null", column="word"), check("match_regex", column="word", regex="b$")
    results = on_postgres.run(slow, *others, timeout=1).checks
    assert [result.status for result in results] == ["error", "pass", "pass"]


def test_postgresqls_functions_do_not_get_a_value_into_an_error(on_postgres):
    on_postgres.create("t", {"word": "TEXT"}, [(f'a.b.c.d.{SECRET} " {SECRET} b',), (f"a.b.c.d.{SECRET}",)])
    functions = ("to_tsquery(word)", "to_regclass(word)", "CAST(word AS regtype)", "CAST(word AS jsonpath)")
    results = on_postgres.run(*(query(f"SELECT 1 FROM t WHERE {each} IS NULL") for each in functions)).checks
    assert {result.status for result in results} == {"error"}
    assert SECRET not in repr(results)
