"""A JSON file gives exactly its records and their types, or the line and the cause."""

import json
import random
from datetime import date
from decimal import Decimal

import pytest

from trueup.runs.engines.files import json_batches
from trueup.runs.engines.model import CheckError


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """So that a few records cross every boundary that a large file has."""
    monkeypatch.setattr(json_batches, "_CHARACTERS_AT_A_TIME", 7)


@pytest.fixture(params=["lines", "array"])
def read(request, folder):
    def read(*records):
        folder.write("t.json", "\n".join(records) if request.param == "lines" else f"[{', '.join(records)}]")
        return folder.read("t.json")

    return read


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"a": 1, "b": "x"}\r\n\r\n{"b": null, "a": 2}',
        '\ufeff\n [{"a": 1, "b": "x"},{"a": 2}]\n',
        json.dumps([{"a": 1, "b": "x"}, {"a": 2}], indent=2),
    ],
)
def test_a_file_as_people_save_it(folder, content):
    folder.write("t.json", content)
    assert folder.rows("t.json") == [(1, "x"), (2, None)]


def test_a_key_that_is_first_seen_late(read):
    table, rows = read(*['{"a": 1}'] * 20, "{}", '{"b": true, "A": null}')
    assert [(each.name, each.family) for each in table.columns] == [
        ("a", "integer"),
        ("b", "boolean"),
        ("A", "unknown"),
    ]
    assert rows[19:] == [(1, None, None), (None, None, None), (None, True, None)]


@pytest.mark.parametrize(
    ("values", "type_", "read_as", "note"),
    [
        (["1", "12345678901234567891"], "HUGEINT", [1, 12345678901234567891], None),
        (["1", "12345678901234567.89"], "NUMERIC", [1, Decimal("12345678901234567.89")], None),
        (["1e-5", "Infinity"], "NUMERIC", [1e-5, float("inf")], None),
        (['"2026-01-31"', "null"], "DATE", [date(2026, 1, 31), None], None),
        (['"true"', '"false"', '""'], "VARCHAR", ["true", "false", ""], None),
        (['"1"', '"2"'], "VARCHAR", ["1", "2"], "row 1 of `t.json` is a number in quotes"),
        (
            ["null", "1.10", "2", '"3"'],
            "VARCHAR",
            [None, "1.10", "2", "3"],
            "row 2 of `t.json` has a number, and row 4 a string",
        ),
        (['{"b": 1.10, "a": "x"}', "[1]"], "JSON", ['{"a":"x","b":1.10}', "[1]"], None),
    ],
)
def test_types(read, values, type_, read_as, note):
    table, rows = read(*(f'{{"v": {value}}}' for value in values))
    assert (table.columns[0].type, [value for (value,) in rows], table.columns[0].note) == (
        type_,
        read_as,
        note,
    )


@pytest.mark.parametrize("content", ["", "[]", "[ ]\n"])
def test_no_records_are_no_rows(folder, content):
    folder.write("t.json", content)
    assert folder.one("table_row_count_to_be_between", min_value=1).element_count == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1}\n\n{"a": secret}', "line 3: it is not JSON: expecting value"),
        ('{"a": 1}\n{"a": "secret', "line 2: it is not JSON: unterminated string"),
        ('{"a": 1}\n"secret"', "line 2: the file must hold an object on each line"),
        ('{\n"a": 1\n}', "line 1: the file must hold an object on each line"),
        ('[{"a": 1},\n{"a":\nsecret}]', "line 3: it is not JSON: expecting value"),
        ('[{"a": 1},\n{"a": 2},', "line 2: the array is never closed"),
        ('[{"a": 1},\n{"a": 2}', "line 2: a comma or the array's closing `]` is missing"),
        ('[{"a": 1},\n]', "line 2: JSON allows no comma"),
        ('[{"a": 1},\nnull]', "line 2: the file must hold"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 2: the file must hold"),
        (b'[{"a": 1},\n{"a": "secr\xe9t"}]', "line 2: it is not UTF-8"),
        ('[{"a": 1}]'.encode("utf-16"), "line 1: it is UTF-16"),
        ('{"a": "\\ud83d"}', "half a character"),
        ('{"\\ud83d": 1}', "half a character"),
        ('{"a": ' + "[" * 100_000, "line 1: it is nested too deeply"),
        (json.dumps(dict.fromkeys(range(2001))), "more than the 2,000 keys"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_file_that_cannot_be_read(folder, content, cause):
    folder.write("t.json", content)
    refusal = folder.refusal("t.json")
    assert cause in refusal and refusal.startswith("`t.json`") and "secr" not in refusal


VALUES = [
    ["1.10", "-0.0", "2", "1E5", "12345678901234567.89", "null"],
    ["1", "123456789012345678901234567890", "null"],
    ['"null"', '"a,b"', '""', '"\\u00e9\\n\\""', '"}"', '"{"', '"},{"', "null"],
    ['{"b": 1.10, "a": [{"a": 1}]}', "[]", "true", '"1"', "2.50"],
]
FLAWS = ["NaN", "1,", "01", "[1,]", '"\\ud83d"', '"a\tb"', '1} {"a": 2', "\n1", '1, "late": 2', '1, "\\"": 2']


@pytest.mark.parametrize("flaw", ["null", *FLAWS])
@pytest.mark.parametrize(("start", "between", "end"), [("", "\n", ""), ("[", ",\n", "]")])
def test_a_batch_that_is_decoded_at_once_is_read_as_any_other(folder, monkeypatch, flaw, start, between, end):
    chance = random.Random(flaw)
    records = [
        [f'"{key}": {chance.choice(values)}' for key, values in zip("abcd", VALUES, strict=True)]
        for _ in range(30)
    ]
    records[20][0] = f'"a": {flaw}'
    objects = (f"{{{', '.join(chance.sample(each, 4))}}}" for each in records)
    folder.write("t.json", start + between.join(objects) + end)

    def read(characters):
        monkeypatch.setattr(json_batches, "_CHARACTERS_AT_A_TIME", characters)
        try:
            table, rows = folder.read("t.json")
        except CheckError as error:
            return str(error).partition(", after row")[0]
        return table.columns, repr(rows)

    assert read(200) == read(1_000_000)  # a file's first batch is read record by record


@pytest.mark.parametrize(("start", "between", "end"), [("", "\n", ""), ("[", ",\n", "]")])
def test_only_the_first_batch_of_a_regular_file_is_read_record_by_record(
    folder, monkeypatch, start, between, end
):
    monkeypatch.setattr(json_batches, "_CHARACTERS_AT_A_TIME", 200)
    one_by_one, of_records = [], json_batches._Keys.of_records
    monkeypatch.setattr(
        json_batches._Keys, "of_records", lambda *given: one_by_one.append(1) or of_records(*given)
    )
    folder.write("t.json", start + between.join(['{"a": 1.10, "b": [{"a": 1}, {"a": 2}]}'] * 50) + end)
    assert (folder.rows("t.json", wanted=["a"]), one_by_one) == ([(Decimal("1.10"),)] * 50, [1])


@pytest.mark.parametrize("characters", [7, 8, 9, 1000])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_however_they_end(folder, monkeypatch, end, characters):
    monkeypatch.setattr(json_batches, "_CHARACTERS_AT_A_TIME", characters)
    start = end.join(['{"a": 1}', "", '{"a": "\u2028\x85"}', '{"a": 1}', ""]).encode()
    for last, cause in ((b"{,}", "it is not JSON"), (b'{"a": "\xe9"}', "it is not UTF-8")):
        folder.write("t.json", start + last)
        assert folder.refusal("t.json").startswith(f"`t.json`, line 5: {cause}")
