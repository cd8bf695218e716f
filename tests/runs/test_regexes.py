"""A regex matches on every engine what it matches on PostgreSQL."""

from contextlib import closing

import pytest

from tests.support.engines import check
from trueup.runs.compile.characters import CLASSES
from trueup.runs.compile.model import Unsupported, find_column
from trueup.runs.compile.regexes import matches
from trueup.runs.datasources import Datasource
from trueup.runs.engines import open_engine

TEXTS = [
    *map(chr, range(1, 128)),
    *"øØéßẞ\u0131İ\u017fΣ\u03c3ςªµ名ǅⅧ²½€§«—‿😀𐐀\u212a\x85\xa0\xad\u0301\u2003\u2007\u200b\u2028\u3000\ue000",
    *(
        "",
        "ab",
        "AB",
        "aa",
        "a b",
        "a\n",
        "a\nb",
        "\na",
        "a\r",
        "a\r\nb",
        "ss",
        "a{",
        "a{,2}",
        "a-b",
        "øa",
        "a1",
        "a#",
    ),
]
PATTERNS = [
    *(f"^[[:{name}:]]$" for name in CLASSES if name[0] != "^"),
    *(form.format(f"\\{letter}") for letter in "dswDSW" for form in ("^{}$", "^[{}]$", "^[^{}a]$")),
    *(
        "",
        "a$",
        "^a",
        "^.$",
        "^a.b$",
        "a.$",
        r"\Aa\Z",
        "a|^$",
        "^(?:a|b)+?$",
        "^a{2}$",
        "a{",
        "a{,2}",
        "}",
        "]",
    ),
    *(
        "[$]",
        r"\$",
        "[.]",
        "[]a]",
        "[^]a]",
        "[a[]",
        "[a&&b]",
        "[a^]",
        "[+--]",
        "[-a]",
        "[a-]",
        r"[\w-]",
        "[:a]",
        "[{}]",
    ),
    *(
        r"[\]\\]",
        r"[\s\S]",
        r"[^\W\d_]",
        "^[^a]$",
        "[à-ÿ]",
        "[😀-😁]",
        "a b",
        "a#",
        r"\ ",
        r"\-",
        r"\_",
        r"\<",
    ),
    *(
        r"\x41",
        r"\xf8",
        r"\u00f8",
        r"\U0001F600",
        r"[\x20-\x7e]",
        r"\011",
        r"\v",
        r"\e",
        r"[\t\n]",
        "a(?#note)b",
    ),
    *(
        "(?i)^ab$",
        "(?i)ø",
        "(?i)^ß$",
        "(?i)^ss$",
        "(?i)^[a-z]$",
        "(?i)^[^a-z]$",
        "(?i)Σ",
        "(?i)^[[:upper:]]$",
        r"(?i)^\w$",
    ),
    *("(?s)a.b", "(?x) a b # note\n $", "(?ms)a$", r"^\w{1,12}$", r"^[\W]{1,12}$"),
]
LINE_BY_LINE = ["(?m)^b", "(?m)a$", "(?n)^$", "(?m)a.b", "(?m)a[^x]b", r"(?m)a\Wb", r"(?m)a\Db"]
WITH_LOOKAROUND = [
    "a(?=b)",
    "^(?!a).",
    "(?<=a)b",
    "(?<!a)b",
    r"(a)\1",
    r"\ya",
    r"a\y",
    r"\Ya",
    r"\ma",
    r"a\M",
]


def matched(warehouse, patterns):
    """The texts that each matches, or None if the engine is not asked."""
    warehouse.create("t", {"n": "INTEGER", "v": "TEXT"}, list(enumerate(TEXTS)))
    with closing(open_engine(Datasource("warehouse", warehouse.url))) as engine:
        table, tests = engine.table({"table": "t"}, None), {}
        number, value = (find_column(table.columns, name).sql for name in "nv")
        for pattern in patterns:
            try:
                tests[pattern] = matches(value, pattern, engine.dialect)
            except Unsupported:
                continue
        rows = list(engine.rows(f"SELECT {number}, {', '.join(tests.values())} FROM {table.sql}"))
    return {each: {TEXTS[row[0]] for row in rows if row[place]} for place, each in enumerate(tests, 1)}


def test_each_pattern_matches_the_same_texts(warehouse, on_postgres, request):
    patterns = [*PATTERNS, *LINE_BY_LINE, *WITH_LOOKAROUND]
    found, expected = matched(warehouse, patterns), matched(on_postgres, patterns)
    assert {each: found[each] ^ expected[each] for each in found if found[each] != expected[each]} == {}
    refused = {
        "duckdb": WITH_LOOKAROUND,
        "bigquery": WITH_LOOKAROUND,
        "fakesnow": [*LINE_BY_LINE[:3], *WITH_LOOKAROUND],
    }
    assert [it for it in patterns if it not in found] == refused.get(request.node.callspec.id, [])


@pytest.mark.parametrize("pattern", ["a(?=b)", "a(?m)$", "[[:<:]]a", "[[=a=]]"])
def test_what_cannot_be_respelt_is_not_run(on_duckdb, pattern):
    on_duckdb.create("t", {"v": "TEXT"}, [("a",)])
    assert on_duckdb.one("match_regex", column="v", regex=pattern).reason == "unsupported"


def test_a_regex_that_mariadb_gives_up_on_is_an_error_and_no_pass(on_mariadb):
    on_mariadb.create("t", {"v": "TEXT"}, [("a" * 60 + "!b",)])
    hard, easy = (check("not_match_regex", column="v", regex=it) for it in ("^(a|aa)+b|!", "^b"))
    results = on_mariadb.run(hard, easy).checks
    assert [(each.status, "gave up" in (each.reason or "")) for each in results] == [
        ("error", True),
        ("pass", False),
    ]
