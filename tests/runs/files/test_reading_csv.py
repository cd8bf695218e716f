"""A CSV file gives exactly its rows and their types, or the line and the cause."""

import csv
import io
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.support.engines import check

CLEAN = [(1, "a b", Decimal("1.5")), (2, None, Decimal("20"))]
LATE = 3000  # past every sample that the engine takes


@pytest.mark.parametrize(
    "content",
    [
        "id,name,price\n1,a b,1.5\n2,,20\n",
        "id,name,price\n1,a b,1.5\n2,,20",
        "\ufeffid,name,price\r\n1,a b,1.5\r\n2,,20\r\n",
        '\ufeff"id","name","price"\r"1","a b","1.5"\r"2","","20"\r',
        "id,name,price\r\n1,a b,1.5\n2,,20\r\n",
        "id\tname\tprice\n1\ta b\t1.5\n2\t\t20\n",
        "id|name|price\n1|a b|1.5\n2||20\n",
        "id;name;price\n1;a b;1,5\n2;;20\n",
        "sep=;\nid;name;price\n1;a b;1.5\n2;;20\n",
        "id, name, price\n1, a b, 1.5\n2, , 20\n",
        'id, name, price\n1, a b,"1.5"\n2, , 20\n',
        " id ,name ,price\n 1,a b,1.5 \n2 ,,  20\n",
        "\n\nid,name,price\n\n1,a b,1.5\n  \n2,,20\n\n\n",
        "id,name,price\n1,a b,1.5,\n2,,20,,\n",
    ],
)
def test_a_file_as_people_save_it(folder, content):
    folder.write("t.csv", content)
    table, rows = folder.read("t.csv")
    assert ([column.name for column in table.columns], rows) == (["id", "name", "price"], CLEAN)


@pytest.mark.parametrize("before", [0, LATE])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"secret\n", "it has 1 field, but the header on line 1 has 2"),
        (b"secret,1,2\n", "it has 3 fields, but the header on line 1 has 2"),
        (b'1,"secret\n', "a quote is never closed"),
        (b'1,"se\\"cret"\n', 'a quote inside quotes must be doubled, as in "a ""b"""'),
        (b"1,secr\xe9t\n", "it is not UTF-8; save it so"),
    ],
)
def test_a_bad_line_is_named_and_not_quoted(folder, before, line, cause):
    folder.write("t.csv", b'a,b\n1,"two\nlines"\n' + b"1,x\n" * before + line + b"1,x\n")
    assert folder.refusal("t.csv") == f"`t.csv`, line {before + 4:,}: {cause}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\ufeff\n \n", "is empty"),
        ("a,b\n1,2\n".encode("utf-16"), "line 1: it is UTF-16"),
        ("a,b\n1,2\n".encode("utf-16-le"), "line 1: it is UTF-16"),
        ("Report\na,b\n1,2\n", "line 2: it has 2 fields"),
        ("Report\na;b\n1;2\n", "line 2: it has 2 fields"),
        ("Report,,\na,b,c\n1,2,3\n", "line 1: it must name the columns"),
        ("a;b,c\n1;2,3\n", "by semicolons or by commas"),
        ("a\n" + "x" * 4_000_001, "line 2: a row may have at most"),
        (",".join(["a"] * 2001), "at most 2,000 columns"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_file_that_cannot_be_read(folder, content, cause):
    folder.write("t.csv", content)
    assert cause in folder.refusal("t.csv")


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a,b\n", []),
        ('"a\nx",b\r\n1,2\r\n', [(1, 2)]),
        ("a,b\n#1,2\n,\n", [("#1", 2), (None, None)]),
        ("a\n1\n\n2\n", [(1,), (None,), (2,)]),
        ("a\r\n1\n\n2\n", [(1,), (None,), (2,)]),
        ("a,b\n" + "1,x\n" * LATE + '2,"y,""z"""\n', [(1, "x")] * LATE + [(2, 'y,"z"')]),
        ("a,b\n1," + "x" * 3_000_000, [(1, "x" * 3_000_000)]),
        ("name, first;n\nx;1\ny;2\n", [("x", 1), ("y", 2)]),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_no_row_is_lost(folder, content, rows):
    folder.write("t.csv", content)
    assert folder.rows("t.csv") == rows


def test_random_text_is_read_as_it_was_written(folder):
    chance = random.Random(1)
    for _ in range(30):
        pieces = ["x", ",", ";", "\t", '"', "\n", "\r\n", " ", "\\", "#", "'", "ø"]
        rows = [tuple(f"{''.join(chance.choices(pieces, k=3))}x" for _ in "ab") for _ in range(20)]
        text = io.StringIO()
        writer = csv.writer(
            text, delimiter=chance.choice(",;\t|"), lineterminator=chance.choice(["\n", "\r\n"])
        )
        writer.writerows([("a", "b"), *rows])
        folder.write("t.csv", text.getvalue())
        assert folder.rows("t.csv") == rows


NOON = datetime(2026, 1, 31, 12)
NOT_A_TIME = "is not a time such as 2026-01-31 or 2026-01-31T09:30:00Z"
# Most values, the odd one, the column's type and family, and the odd one as it is read.
TYPED = [
    ("1", "1.6", "NUMERIC", "decimal", Decimal("1.6")),
    ("1", "+7", "BIGINT", "integer", 7),
    ("1", "9223372036854775807", "BIGINT", "integer", 2**63 - 1),
    ("1", "12345678901234567891", "HUGEINT", "integer", 12345678901234567891),
    ("1.50", "1.505", "NUMERIC", "decimal", Decimal("1.505")),
    ("1.50", "1.5", "NUMERIC", "decimal", Decimal("1.5")),
    ("1.50", "12345678901234567890.12", "NUMERIC", "decimal", Decimal("12345678901234567890.12")),
    ("1.50", "0.12345678901234567891", "NUMERIC", "decimal", Decimal("0.12345678901234567891")),
    ("1.50", "0.30000000000000004", "NUMERIC", "float", 0.1 + 0.2),
    ("1.50", "1.000000000000000056e-01", "NUMERIC", "float", 0.1),
    ("0", "1E-5", "NUMERIC", "float", 1e-5),
    ("1", "-Infinity", "NUMERIC", "float", float("-inf")),
    ("true", "FALSE", "BOOLEAN", "boolean", False),
    ("true", "NO", "VARCHAR", "text", "NO"),
    ("NO", "NA", "VARCHAR", "text", "NA"),
    ("", "7", "BIGINT", "integer", 7),
    ("", "", "NULL", "unknown", None),
    ("2026-01-01", "2026-01-31", "DATE", "date", date(2026, 1, 31)),
    ("2026-01-01", "2026-01-31 12:00:00", "TIMESTAMP", "timestamp", NOON),
    ("2026-01-01 00:00:00", "2026-01-31T12:00", "TIMESTAMP", "timestamp", NOON),
    (
        "2026-01-01T00:00:00Z",
        "2026-01-31 13:00:00+01",
        "TIMESTAMP WITH TIME ZONE",
        "instant",
        NOON.replace(tzinfo=UTC),
    ),
]
# Most values, the odd one, and why it makes the column text.
UNTYPED = [
    ("1", "007", "has a leading zero"),
    ("1", "0x10", "is not a number"),
    ("1", "1_000", "is not a number"),
    ("1", "N/A", "is not a number"),
    ("1", '"1,5"', "has a comma that may mark either decimals or thousands"),
    ("1", "1" * 39, "has more digits than can be held exactly"),
    ("1", "1e999", "has more digits than can be held exactly"),
    ("1", "1e-999", "has more digits than can be held exactly"),
    ("1e3", "9007199254740993", "has more digits than can be held exactly"),
    ("2026-01-01", "01/02/2026", NOT_A_TIME),
    ("2026-01-01", "infinity", NOT_A_TIME),
    ("2026-01-01", "2026-02-30", "is a day or a time that does not exist"),
    ("2026-01-01 00:00:00Z", "2026-01-01 00:00:00", "has no time zone, while other rows have"),
]


def with_odd_value(folder, usual, odd, at):
    values = [usual] * LATE
    values[at] = odd
    folder.write("t.csv", "other,v\n" + "".join(f"x,{value}\n" for value in values))
    table, rows = folder.read("t.csv", wanted=["V"] if at else None)
    return table.columns[1], rows[at][-1]


@pytest.mark.parametrize("at", [0, LATE - 1])
@pytest.mark.parametrize(("usual", "odd", "type_", "family", "value"), TYPED)
def test_a_type_holds_every_value_wherever_it_stands(folder, at, usual, odd, type_, family, value):
    column, read = with_odd_value(folder, usual, odd, at)
    assert (column.type, column.family, column.note, read) == (type_, family, None, value)


@pytest.mark.parametrize("at", [0, LATE - 1])
@pytest.mark.parametrize(("usual", "odd", "cause"), UNTYPED)
def test_an_odd_value_makes_its_column_text_and_is_pointed_out(folder, at, usual, odd, cause):
    column, read = with_odd_value(folder, usual, odd, at)
    assert (column.family, column.note, read) == (
        "text",
        f"row {at + 1:,} of `t.csv` {cause}",
        odd.strip('"'),
    )


@pytest.mark.parametrize(
    ("values", "read"),
    [
        (["1,234", "1,5"], [Decimal("1.234"), Decimal("1.5")]),
        (["1.234", "0.125"], [Decimal("1.234"), Decimal("0.125")]),
        (["1,234", "5"], "row 1 of `t.csv` has a comma"),
        (["5", "1.234"], "row 2 of `t.csv` has a point"),
        (["1,5", "1.5"], "row 1 of `t.csv` has a comma"),
        (["1.234,5", "2,5"], "row 1 of `t.csv` has a comma"),
    ],
)
def test_with_semicolons_a_mark_counts_only_if_it_cannot_mean_thousands(folder, values, read):
    folder.write("t.csv", "v;other\n" + "".join(f"{value};x\n" for value in values))
    table, rows = folder.read("t.csv")
    assert read in table.columns[0].note if type(read) is str else [row[0] for row in rows] == read


def test_checks_of_text_see_a_value_as_it_was_written(folder):
    folder.write("t.csv", "code,fixed,free,at\n007,1.50,1.50,2026-01-31T12:00\n7,2.00,2,2026-01-31T13:00\n")
    assert folder.one("be_unique", column="code").status == "pass"
    assert folder.one("be_in_set", column="code", value_set=["007"]).unexpected_count == 1
    assert folder.one("column_value_lengths_to_equal", column="fixed", value=4).unexpected_count == 0
    assert folder.one("column_value_lengths_to_equal", column="free", value=4).unexpected_count == 1
    assert folder.one("match_strftime_format", column="at", strftime_format="%Y-%m-%dT%H:%M").status == "pass"
    assert (
        "row 1 of `t.csv` has a leading zero" in folder.one("be_between", column="code", min_value=0).reason
    )


def test_long_numbers_and_nanoseconds_stay_apart(folder):
    rows = [f"1234567890123456789{n},2026-01-31 12:00:00.00000000{n}\n" for n in (1, 2)]
    folder.write("t.csv", "n,at\n" + "".join(rows))
    assert [folder.one("be_unique", column=name).status for name in ("n", "at")] == ["pass", "pass"]
    assert folder.one("be_between", column="n", max_value=12345678901234567891).unexpected_count == 1
    assert folder.one("be_in_set", column="n", value_set=[12345678901234567891]).unexpected_count == 1
    assert (
        folder.one("be_between", column="at", min_value="2026-01-01", max_value="2100-01-01").status == "pass"
    )


def test_repeated_and_empty_names_spoil_only_their_own_checks(folder):
    folder.write("t.csv", "a,a,id,ID,,rowid,{0}\n1,2,3,,5,6,7\n")
    names = ("a", "id", "ID", "column5", "rowid", "{0}")
    outcome = folder.run(*(check("not_be_null", column=name) for name in names))
    assert [each.status for each in outcome.checks] == ["error", "pass", "fail", "pass", "pass", "pass"]
    query = "SELECT * FROM {batch} WHERE a = 2"
    assert folder.one("unexpected_rows_expectation", unexpected_rows_query=query).status == "error"


@pytest.mark.parametrize(
    ("column", "fitting", "other"),
    [("n", "int64", "str"), ("n", "float64", "DATE"), ("x", "DECIMAL", "INTEGER"), ("s", "object", "int64")],
)
def test_names_of_types(folder, column, fitting, other):
    folder.write("t.csv", "n,x,s\n1,1.5,a\n")
    statuses = [folder.one("be_of_type", column=column, type_=name).status for name in (fitting, other)]
    assert statuses == ["pass", "fail"]


def test_a_product_of_decimals_does_not_overflow(folder):
    folder.write("t.csv", "a,b\n123456.123456,123456.123456\n")
    query = "SELECT * FROM {batch} WHERE a * b > 1"
    assert folder.one("unexpected_rows_expectation", unexpected_rows_query=query).unexpected_count == 1


def test_text_that_was_meant_as_times_or_numbers_is_not_put_in_order(folder):
    folder.write("t.csv", "a,b,n,word\n02/01/2026,01/02/2026,10,x\n")
    for first, second in (("a", "b"), ("n", "word")):
        pair = {"column_A": first, "column_B": second}
        assert (
            "needs numbers or times" in folder.one("column_pair_values_a_to_be_greater_than_b", **pair).reason
        )
        assert folder.one("column_pair_values_to_be_equal", **pair).status == "fail"


def test_a_late_odd_value_in_a_file_that_is_read_in_parallel_is_named_by_its_row(folder):
    rows = [f"{n},{'x' * 100}\n" for n in range(400_000)]
    rows[350_000] = "n/a,x\n"
    folder.write("t.csv", "n,filler\n" + "".join(rows))
    assert (
        "row 350,001 of `t.csv` is not a number" in folder.one("be_between", column="n", min_value=0).reason
    )


@pytest.mark.parametrize("content", ["n\n1\n\n", "n,m\r\n1,2\r\n,\r\n,\r\n\r\n"])
def test_empty_rows_at_the_end_are_named_beside_a_failure(folder, content):
    folder.write("t.csv", content)
    failing, passing = folder.run(check("not_be_null", column="n"), check("be_unique", column="n")).checks
    assert (failing.status, "`t.csv` ends in" in failing.detail, passing.detail) == ("fail", True, None)
