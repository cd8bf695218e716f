import copy
import io

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from trueup.cli.documents import yaml_text
from trueup.documents.json_values import same_value
from trueup.documents.problems import Refused
from trueup.documents.reading import read_document
from trueup.documents.writing import to_yaml, update_yaml
from trueup.documents.yaml_comments import comments_in

MISREAD = [
    *["no", "NO", "y", "off", "True", "null", "~", "", "=", "<<", "1e3", "0x1F", "0o7", "0b1", "1_0", ".inf"],
    *[".NaN", "010", "1:30", "2026-01-01", "2026-01-01 10:00:00 +1", "2026-01-01T10:00:00Z", "-", "+1", "._"],
]
AWKWARD = ["a: b", "a #b", " a", "a ", "[a", "a,b", "?a", "---", "a\nb", "a\n", "\n", " a\nb", "a\n\n", "é😀"]
AWKWARD += ["😀\n\x1f", "a\n\t\nb"]

texts = st.sampled_from(MISREAD + AWKWARD) | st.text(
    st.characters(codec="utf-8", min_codepoint=1), max_size=6
)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
keys = st.sampled_from(["name", "a", "b"]) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)
documents = st.dictionaries(keys, values, max_size=4)

FILE = """\
# yaml-language-server: $schema=suite.json
---
name:   'Parcels'   # as the dashboard shows it
description:

checks:
    # Customs rejects the rest.
    -   name: country is known
        config:
            value_set: [ NO, SE,  010, 2026-01-01 ]   # Nordics
            column: "country"
            # mostly: 0.9
        warn_threshold: 1.50

    # Asked for by billing.
    -   name: weight is sane
        config: {column: weight, min_value: 0, max_value: 1e3}

    # Slow; runs last.
    -   name: no stray rows
        config:
            query: >-   # folded
                SELECT *
                FROM {batch}
            codes: [
              a,  # first
              b,  # second
              c   # third
            ]
            tags:
            - x  # ex
            - z

# The end.
"""


def read(text):
    return read_document("suite.yaml", text).data


def edited(change, text=FILE):
    data = copy.deepcopy(read(text))
    change(data)
    result = update_yaml(text, data)
    assert same_value(read(result), data)
    return result


def assert_every_reader_gets(data):
    text = to_yaml(data)
    for loaded in read(text), yaml.safe_load(text), YAML(typ="safe", pure=True).load(text):
        assert repr(loaded) == repr(data)


def test_text_that_another_tool_would_misread_is_quoted():
    assert_every_reader_gets({"values": MISREAD + AWKWARD, **dict.fromkeys(MISREAD, 1)})
    assert to_yaml(MISREAD) == "".join(f'- "{text}"\n' for text in MISREAD)


def test_floats_stay_floats():
    assert_every_reader_gets({"values": [1e23, 1e-7, 2.0, -0.0, 1.5e300, 10**30]})


@given(documents)
def test_what_is_written_reads_back_under_our_rules_and_both_yaml_versions(data):
    assert_every_reader_gets(data)


def test_output_is_block_style_in_the_given_order_and_readable():
    data = {"z": "Blåbær 😀", "a": [{"sql": "SELECT 1\nFROM t\n", "none": []}], "long": "word " * 40 + "end"}
    assert to_yaml(data) == (
        f"z: Blåbær 😀\na:\n- sql: |\n    SELECT 1\n    FROM t\n  none: []\nlong: {data['long']}\n"
    )


def test_unchanged_data_leaves_the_text_alone():
    assert edited(lambda data: data["checks"][1]["config"].update(min_value=0.0, max_value=1000)) == FILE


def config(index):
    return lambda data: data["checks"][index]["config"]


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [
        (lambda d: d.update(name="Post"), "'Parcels'", "'Post'"),
        (lambda d: d.update(description="no"), "description:", 'description: "no"'),
        (lambda d: d.update(description="a\nb\n"), "description:", "description: |\n  a\n  b"),
        (lambda d: d["checks"][0].update(warn_threshold=2), "1.50", "2"),
        (lambda d: d["checks"][0].pop("warn_threshold"), "        warn_threshold: 1.50\n", ""),
        (lambda d: d["checks"][0].update(enabled=False), "1.50\n", "1.50\n        enabled: false\n"),
        (lambda d: config(0)(d)["value_set"].append("DK"), "2026-01-01 ]", "2026-01-01, DK ]"),
        (lambda d: config(0)(d)["value_set"].remove("NO"), "NO, ", ""),
        (lambda d: config(0)(d).update(column="land"), '"country"', '"land"'),
        (lambda d: config(1)(d).update(min_value=False), "min_value: 0", "min_value: false"),
        (lambda d: config(1)(d).update(mostly=0.5), "1e3}", "1e3, mostly: 0.5}"),
        (lambda d: config(2)(d)["codes"].remove("b"), "              b,  # second\n", ""),
        (lambda d: config(2)(d)["codes"].append("d"), "c   # third\n", "c,   # third\n              d\n"),
        (lambda d: config(2)(d)["tags"].insert(0, "w"), "- x", "- w\n            - x"),
        (
            lambda d: config(2)(d).update(query="SELECT 1"),
            ">-   # folded\n                SELECT *\n                FROM {batch}",
            "SELECT 1   # folded",
        ),
        (lambda d: d["checks"].append({"name": "new"}), "- z\n", "- z\n    - name: new\n"),
    ],
)
def test_one_change_touches_only_its_own_text(change, before, after):
    assert edited(change) == FILE.replace(before, after)


def test_a_deleted_check_takes_its_own_comment_and_no_other():
    gone = FILE[FILE.index("    # Asked for") : FILE.index("    # Slow")]
    assert edited(lambda data: data["checks"].pop(1)) == FILE.replace(gone, "")


def test_checks_are_matched_by_name_and_move_with_their_comments():
    def change(data):
        data["checks"].reverse()
        data["checks"][2]["warn_threshold"] = 3

    result = edited(change)
    assert "# Customs rejects the rest.\n    -   name: country is known" in result
    assert "# Slow; runs last.\n    -   name: no stray rows" in result
    assert sorted(result.splitlines()) == sorted(FILE.replace("1.50", "3").splitlines())


def test_a_windows_file_stays_one():
    windows = "\ufeff" + FILE.replace("\n", "\r\n")
    assert edited(lambda data: data.update(name="Post"), windows) == windows.replace("Parcels", "Post")


def test_text_before_a_change_may_be_any_unicode():
    assert edited(lambda data: data.update(b=2), "a: é😀 # ✓\nb: 1") == "a: é😀 # ✓\nb: 2\n"


@pytest.mark.parametrize("text", ["", "# To do\n", "# To do\n---\n"])
def test_a_file_with_no_data_yet_keeps_its_comments(text):
    assert update_yaml(text, {"name": "a"}) == text + "name: a\n"


def test_a_file_that_cannot_be_read_is_not_written_over():
    with pytest.raises(Refused, match="not valid YAML"):
        update_yaml("# precious\nname: [a\n", {"name": "a"})


@pytest.mark.parametrize("text", ["? a\n: 1\n", "a: [b: 1]\n", "{a, b}\n", "a: |+\n  x\n\n", "a: 1\n---\n"])
@pytest.mark.parametrize("data", [{"a": [{"b": 2, "c": 3}], "b": 1}, {"a": 2}, {}])
def test_rare_syntax_still_ends_with_the_right_data(text, data):
    assert same_value(read(update_yaml(text, data)), data)


def change_somewhere(draw, value):
    """Set, insert or delete at a place inside `value`."""
    places = list(value) if isinstance(value, dict) else range(len(value))
    action = draw(st.sampled_from(["descend"] * 3 + ["set", "delete", "add"])) if places else "add"
    if action == "add":
        if isinstance(value, dict):
            value[draw(keys)] = draw(values)
        else:
            value.insert(draw(st.integers(0, len(value))), draw(values))
        return
    place = draw(st.sampled_from(places))
    if action == "delete":
        del value[place]
    elif action == "descend" and isinstance(value[place], dict | list):
        change_somewhere(draw, value[place])
    else:
        value[place] = draw(values)


@settings(max_examples=200)
@given(st.data(), st.integers(0, 2), st.integers(1, 3))
def test_any_edit_of_one_check_reads_back_and_leaves_the_others_byte_for_byte(choices, index, edits):
    def change(data):
        for _ in range(edits):
            change_somewhere(choices.draw, data["checks"][index]["config"])

    result = edited(change)
    paragraphs = FILE.split("\n\n")
    del paragraphs[1 + index]
    assert all(paragraph in result for paragraph in paragraphs)


@given(st.data(), documents, st.sampled_from([None, True, False]), st.integers(2, 5))
def test_any_edit_of_any_layout_reads_back_and_keeps_the_header(choices, data, flow, indent):
    text = "# header\n" + yaml.safe_dump(
        data, default_flow_style=flow, default_style='"', indent=indent, width=30
    )
    text = text.replace("!!null ", "").replace("!!bool ", "").replace("!!int ", "").replace("!!float ", "")
    try:
        result = edited(lambda data: change_somewhere(choices.draw, data), text)
    except Refused as refusal:
        assert "? " in text and "comments would be lost" in str(refusal)
    else:
        assert result.startswith("# header\n")


def test_a_round_trip_loses_what_the_splicer_keeps():
    """If this fails, ruamel.yaml has learnt to, and the splicer can go."""
    library, written = YAML(), io.StringIO()
    data = library.load(FILE)
    del data["checks"][1]
    library.dump(data, written)
    assert "# Asked for by billing." in written.getvalue()
    assert "    -   name: country is known" not in written.getvalue()


def test_a_file_that_defeats_splicing_is_not_stripped_of_its_comments():
    with pytest.raises(Refused, match=r"a.yaml:2: .*comments would be lost"):
        update_yaml("b: 1\na: [b: 1] # why\n", {"a": [{"b": 2, "c": 3}]}, "a.yaml")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_comments_are_told_from_text_that_looks_like_one(line_end):
    text = "# é one\na: '# no' # two\nb: | # three\n  # no\n\t\n# four\nc: x#no\nd: [1, # five\n  2]\n"
    expected = [(1, "# é one"), (2, "# two"), (3, "# three"), (6, "# four"), (8, "# five")]
    assert comments_in(text.replace("\n", line_end)) == expected


def test_the_comments_that_go_with_a_deleted_check_are_named(tmp_path, capsys):
    data = read(FILE)
    del data["checks"][1]
    (file := tmp_path / "a.yaml").write_text(FILE)
    yaml_text(data, file)
    said = f"warning: {file}:15: this comment goes with what it was about: # Asked for by billing.\n"
    assert capsys.readouterr().err == said
