import json
import random
import tracemalloc

import pytest

from trueup.documents.problems import Refused
from trueup.documents.reading import MAX_CHARACTERS, NotAMapping, document_from, read_document

SUITE = """\
name: Parcels
checks:
  - name: first
    config: {column: a, value_set: [NO, 1.10]}

  - name: second
    config:
      query: |
        SELECT 1
        FROM t
"""


def refusal(text, path="suite.yaml"):
    with pytest.raises(Refused) as refused:
        read_document(path, text)
    [problem] = refused.value.problems
    assert problem.path == path
    return problem


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(word, True) for word in ("true", "True", "TRUE")],
        *[(word, False) for word in ("false", "False", "FALSE")],
        *[(word, None) for word in ("null", "Null", "NULL", "~", "")],
        *[("+1", 1), ("-0", 0), ("42", 42), ("4200", 4200), ("-2", -2), ("9" * 4300, 10**4300 - 1)],
        *[("1.", 1.0), (".5", 0.5), ("-.5", -0.5), ("0.10", 0.1), ("1E3", 1000.0), ("1e23", 1e23)],
        *[('"42"', "42"), ("'true'", "true"), ('""', ""), ("|-\n  1", "1"), ("[1:30]", ["1:30"])],
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_plain_value_follows_json(written, value):
    assert repr(read_document("a.yaml", f"a: {written}").data["a"]) == repr(value)


@pytest.mark.parametrize(
    "text",
    [
        *["tRue", "NO", "yes", "off", "00", "010", "01.5", "1_000", "0x1F", "0o7", ".inf", ".nan", "="],
        *["1:30", "2026-01-01", "1.2.3", ".", "1e", "1٣", "<<"],
    ],
)
def test_anything_else_is_text(text):
    assert read_document("a.yaml", f"a: {text}").data == {"a": text}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SUITE,
        SUITE.replace("\n", "\r\n"),
        SUITE.replace("\n", "\r"),
        "---\n" + SUITE + "...\n",
        "%YAML 1.2\n---\n" + SUITE,
        SUITE + "---\n# nothing more\n",
        "---\n---\n" + SUITE,
        SUITE.replace("\n\n", "\n\t\n"),
        SUITE.replace("\n\n", "\n\t\n").replace("\n", "\r"),
        SUITE.replace("name: ", "name:\t"),
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(saved):
    expected = read_document("a.yaml", SUITE).data
    assert read_document("a.yaml", saved).data == read_document("a.yaml", saved.encode()).data == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ("a: 2", "the key `a` is repeated"),
        ("b: {c: 1, 'c': 2}", "the key `c` is repeated"),
        ("--- {b: 1}", "one document"),
        ("b: &x 1", "anchors"),
        ("b: *x", "aliases"),
        ("<<: {b: 1}", "merge keys"),
        *[(f"b: {tagged}", "tags") for tagged in ("!!str 1", "!!bool zz", "!!timestamp x", "!own x", "! x")],
        *[(f"b: {tagged}", "tags") for tagged in ("!!binary aGk=", "!!set {x}", "!!seq []")],
        *[(f"{key}: 1", "a key must be text") for key in ("1", "true", "~", "[x]", "{x: 1}")],
        ("b: {{ templated }}", "quote a value that starts with {"),
        ('b: "x\\0y"', "NUL"),
        ("b: x\0y", "NUL"),
        ("b: é\x07", "control characters"),
        ("b: 1e999", "finite"),
        ("b: " + "1" * 5000, "4,300 digits"),
        ("b: " + "[" * 5000, "32 levels"),
        ('b: "\\d+"', "single quotes"),
        ('b: "\\ud800"', "not valid YAML"),
        ("\tb: 1", "tab"),
        ("b: c: d", "not valid YAML"),
        ("<<<<<<< HEAD", "merge conflict"),
    ],
    ids=lambda text: text[:20],
)
def test_what_a_document_may_not_use_is_refused_with_its_line(second_line, cause, line_end):
    problem = refusal(line_end.join(["a: 1", second_line, ""]))
    assert cause in problem.message
    assert (problem.line, problem.code) == (2, "document_unreadable")


def test_an_unclosed_list_says_where_it_opened_and_repeats_none_of_it():
    problem = refusal("name: a\nvalues: [hunter2, b\nother: 1\n")
    assert (problem.line, problem.column) == (3, 6)
    assert "starts on line 2" in problem.message
    assert "hunter2" not in str(problem)


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.yaml", text) for text in ("", "# only a comment", "- a", "a")] + [("a.json", " "), ("a.json", "[]")],
)
def test_a_document_is_a_mapping(path, text):
    with pytest.raises(NotAMapping):
        read_document(path, text)


@pytest.mark.parametrize("path", ["a.yaml", "a.JSON"])
def test_the_limits_are_exact(path):
    def nested(levels):
        return '{"a": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"

    def padded(length):
        return '{"a": "' + "é" * (length - 9) + '"}'

    assert read_document(path, nested(32)).data == json.loads(nested(32))
    assert "32 levels" in refusal(nested(33), path).message
    assert len(read_document(path, padded(MAX_CHARACTERS).encode()).data["a"]) == MAX_CHARACTERS - 9
    assert refusal(padded(MAX_CHARACTERS + 1), path).code == "limit_exceeded"


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_another_encoding_is_named(line_end):
    problem = refusal(b"a: 1" + line_end + "å: 2".encode("latin-1"))
    assert (problem.line, problem.message) == (2, "not UTF-8 text; save the file as UTF-8")
    assert "UTF-8" in refusal("a: 1".encode("utf-16")).message


def test_json_may_hold_what_yaml_may_not():
    text = '\ufeff{\r\n\t"a": "\\ud83d\\ude00 \\ud000 \\/",\r\n\t"<<": [1e3,\r\n\t\t2]\r\n}'
    document = read_document("a.json", text.encode())
    assert document.data == {"a": "😀 \ud000 /", "<<": [1000.0, 2]}
    assert document.line_of(("<<", 1)) == 4


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [
        ('"a": 2', "the key `a` is repeated"),
        ('"b": NaN', "finite"),
        ('"b": [-Infinity]', "finite"),
        ('"b": 1e999', "finite"),
        ('"b": "\\u0000"', "NUL"),
        ('"b": {"\\u0000": 1}', "NUL"),
        ('"b": "\\ud800"', "surrogate"),
        ('"b": ' + "1" * 5000, "4,300 digits"),
        ('"b": ' + "[" * 5000 + "]" * 5000, "32 levels"),
        ("// a comment", "not valid JSON"),
    ],
    ids=lambda text: text[:20],
)
def test_json_is_held_to_the_same_rules(second_line, cause):
    problem = refusal('{"a": "\\ud000",\n' + second_line + "}", "a.json")
    assert cause in problem.message
    assert problem.line == 2


def test_a_repeated_json_key_is_refused_even_where_its_line_cannot_be_found():
    assert "repeated" in refusal('{"a": "\x7f", "a": 1}', "a.json").message


def test_refusing_deep_and_wide_json_takes_little_memory():
    text = '{"a": ' + "[" * 500 + "1," * 20_000 + "1" + "]" * 500 + "}"
    tracemalloc.start()
    try:
        assert "32 levels" in refusal(text, "a.json").message
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_data_that_came_from_no_file_is_refused_at_its_first_bad_place():
    with pytest.raises(Refused) as refused:
        document_from({"checks": [{}, {"name": "a\0"}], "later": float("nan")})
    assert (refused.value.problems[0].location, refused.value.problems[0].line) == ("checks[1].name", None)


def test_a_document_knows_lines_and_spellings():
    document = read_document("a.yaml", SUITE)
    assert document.line_of(("checks", 1)) == 6
    assert document.line_of(("checks", 1, "config", "query")) == 8
    assert document.line_of(("checks", 1, "config", "left out")) == 7
    assert document.written(("checks", 0, "config", "value_set", 1)) == "1.10"


PIECES = [
    *"{}[]:,-?#&*!|>'\"%@`\\ \t\n\r\0\x85\u2028\ufeff\ud800é😀",
    *[
        "\n  ",
        ": ",
        "- ",
        "---\n",
        "...\n",
        "<<",
        "!!",
        "!%ff",
        "%TAG ",
        "1e999",
        "null",
        "\\u",
        "\\ud800",
        "NaN",
    ],
]


@pytest.mark.parametrize("path", ["a.yaml", "a.json"])
def test_a_mangled_file_is_read_or_refused_and_never_crashes(path):
    chance = random.Random(1)
    clean = SUITE if path == "a.yaml" else json.dumps(read_document("a.yaml", SUITE).data, indent=1)
    read = 0
    for _ in range(10_000):
        text = clean
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(PIECES) + text[at + chance.choice((0, 0, 1, 9)) :]
        try:
            document = read_document(path, text)
        except Refused as refused:
            str(refused).encode()
            continue
        read += 1
        assert (
            json.loads(json.dumps(document.data, ensure_ascii=False, allow_nan=False).encode())
            == document.data
        )
        document.line_of(("checks", 1, "name"))
    assert read > 100


@pytest.mark.timeout(30)  # each takes well under a second, and would take hours in quadratic time
@pytest.mark.parametrize(
    ("start", "unit", "end"),
    [
        ("a: ", "1", "x"),
        ("a: 1.", "1", "x"),
        ("a: 1\n", " ", "\tx"),
        ("a: 1\n", "\t ", "x"),
        ("a: ", "[", ""),
        ("a: ", "{a: ", ""),
        ("a:\n", "- ", ""),
        ("a: [", "1,    ", ""),
        ("a: '", "b\n", ""),
        ("", "---\n", ""),
    ],
)
def test_a_file_at_the_size_limit_takes_linear_time(start, unit, end):
    text = start + unit * ((MAX_CHARACTERS - 20) // len(unit)) + end
    try:
        assert list(read_document("a.yaml", text).data) == ["a"]
    except Refused as refused:
        assert refused.problems[0].code == "document_unreadable"
