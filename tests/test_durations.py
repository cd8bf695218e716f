"""Lengths of time as people write them."""

import pytest

from trueup.durations import parse_duration


@pytest.mark.parametrize(("text", "seconds"), [("30", 30), (" 30 ", 30), ("1h 30m", 5400), ("500ms", 0.5)])
def test_a_duration(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "1h30", "5M", "1.", "0"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="must be"):
        parse_duration(text)
