import random
import sqlite3

import pytest

from trueup.suites.catalog.sql import query_flaw


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM {batch} WHERE action = 'delete' AND updated_at > 1;",
        " ((select 1)) ; ;\n",
        "-- drop it; later\rWITH a AS (SELECT 1) SELECT * FROM a -- it's done",
        "/* update; */ SELECT 'it''s; drop', \"set\"\"; x\", 'a\\' /**/",
        "SELECT load, déset FROM a; -- done",
        "SELECT '/*', '--' /* ' */",
    ],
)
def test_a_single_reading_statement_passes(query):
    assert query_flaw(query, "postgres") is None


@pytest.mark.parametrize(
    ("query", "flaw"),
    [
        ("SELECT a INTO b", "cannot use INTO"),
        ("SELECT set1 FROM a", "cannot use SET"),
        ("WITH a AS (DeLeTe FROM b) SELECT 1", "cannot use DELETE"),
        ("SELECT 1 -- note\rDROP TABLE a", "cannot use DROP"),
        ("SELECT 1/**/into/**/a", "cannot use INTO"),
        ("SELECT 'a\\'; SELECT '", "never closed"),
        ("SELECT 1; SELECT 2", "single statement"),
        ("SELECT 1 /*/", "comment that is never closed"),
        ("SELECT 1 /* /* */ */", "comment inside a comment"),
        ("-- nothing\n;", "no statement"),
        ("selected", "must start with"),
        ("EXPLAIN SELECT 1", "must start with"),
    ],
)
def test_anything_else_is_refused(query, flaw):
    assert flaw in query_flaw(query, "postgres")


@pytest.mark.parametrize(
    ("query", "passes_on"),
    [
        ("SELECT `set`", ["unity_catalog"]),
        ("SELECT [a]]set]", ["mssql"]),
        ("SELECT a[1", ["unity_catalog", "mysql", "generic"]),
        ("SELECT 1 WAITFOR DELAY '1:00'", ["unity_catalog", "mysql", "generic"]),
    ],
)
def test_quotes_and_keywords_depend_on_the_connection(query, passes_on):
    assert [
        on for on in ("unity_catalog", "mssql", "mysql", "generic") if not query_flaw(query, on)
    ] == passes_on


def test_no_jumble_that_passes_changes_a_real_database():
    pieces = ["'", '"', "--", "/*", "*/", "\n", ";", " ", "\\", "(", ")", "x", "; DELETE FROM t;"]
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (1)")
    chance, ran_with_delete = random.Random(1), 0
    for _ in range(20_000):
        query = "SELECT 1 " + "".join(chance.choices(pieces, k=chance.randint(1, 7)))
        query_flaw(query.replace("(", "[").replace(")", "]"), "mssql")
        if query_flaw(query, "generic") is None:
            try:
                database.executescript(query)
            except sqlite3.OperationalError:
                continue
            ran_with_delete += "DELETE" in query
    assert database.execute("SELECT x FROM t").fetchall() == [(1,)]
    assert ran_with_delete > 100
    database.close()


@pytest.mark.timeout(30)  # each takes well under a second, and would take many minutes in quadratic time
@pytest.mark.parametrize("unit", ["'a'", "/* ", "[", "[a]]", " ", "(", ";", "-", "a"])
def test_a_long_query_takes_linear_time(unit):
    assert query_flaw(unit * 300_000 + "x", "mssql")
