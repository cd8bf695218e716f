import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.contracts.platform.types import MAX_DEPTH, SCALARS, Type, parse_type

RECORDS = {"Order": None, "array": None}


def test_white_space_between_the_parts_means_nothing():
    parsed = parse_type(" map < string , array<record< Order >> > ", RECORDS)
    assert parsed == Type("record", ("map", "array"), "Order")


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("strng", "unknown type `strng`; did you mean `string`?"),
        ("long", "did you mean `int64`?"),
        ("String", "did you mean `string`?"),
        ("array<Order>", "did you mean `record<Order>`?"),
        ("record<Ordr>", "unknown record `Ordr`; did you mean `Order`?"),
        ("geometry", "the types are string, int32"),
        ("map<int32,string>", "keys are always text"),
        ("array", "`array` is written `array<T>`"),
        ("array<>", "a type name is missing"),
        ("", "a type name is missing"),
        ("array<string", "a `>` is missing"),
        ("array<string>>", "unexpected `>`"),
        ("decimal(18,2)", "write `precision` and `scale`"),
        ("string?", "write `nullable: true`"),
        ("string[]", "write `array<T>`"),
        ("array<" * 100_000, f"limit of {MAX_DEPTH} levels"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_expression_gets_its_cause(expression, said):
    with pytest.raises(ValueError, match=re.escape(said)):
        parse_type(expression, RECORDS)


@given(
    st.lists(st.sampled_from(["array", "map"]), max_size=MAX_DEPTH).map(tuple),
    st.sampled_from([*((leaf, "") for leaf in SCALARS), *(("record", name) for name in RECORDS)]),
)
def test_every_type_is_read_back_from_its_spelling(containers, leaf):
    type_ = Type(leaf[0], containers, leaf[1])
    assert parse_type(str(type_), RECORDS) == type_


PIECES = ["array", "map", "record", "string", "json", "Order", "array<", "map<string,", "<", ">", ",", " "]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join))
def test_any_text_is_refused_or_is_exactly_a_type(expression):
    try:
        parsed = parse_type(expression, RECORDS)
    except ValueError:
        return
    assert str(parsed) == "".join(expression.split())
