from hypothesis import given
from hypothesis import strategies as st

from trueup.contracts.model import Version
from trueup.web.comparing import MOST_LINES, line_changes

texts = st.lists(st.sampled_from("abc"), min_size=2, max_size=30)


def compared(old, new):
    return line_changes(*(Version("1", "\n".join(lines), "", 1) for lines in (old, new)))


@given(texts, texts)
def test_the_lines_shown_turn_the_old_text_into_the_new(old, new):
    lines = compared(old, new)
    patched = [
        text
        for number, text in enumerate(old, 1)
        if ("-", number) not in {(each.sign, each.before) for each in lines}
    ]
    for line in lines:
        if line.sign == "+":
            patched.insert(line.after - 1, line.text)
        if line.sign == " ":
            assert old[line.before - 1] == new[line.after - 1] == line.text
    assert patched == new


def test_the_limit_is_on_what_differs_not_on_the_whole_text():
    old = [f"line {number}" for number in range(4 * MOST_LINES)]
    changed = compared(old, [*old[:9000], "new", *old[9000:]])
    assert [(line.sign, line.after) for line in changed if line.sign != " "] == [("+", 9001)]
    assert compared(old, old[::-1]) is None
