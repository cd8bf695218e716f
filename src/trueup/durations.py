"""Lengths of time as people write them: 30s, 1h30m, 500ms."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)(ms|s|m|h|d)"
_LONGEST = 3650 * _SECONDS["d"]


def parse_duration(text: str) -> float:
    """In seconds; a bare number is seconds. Raises `ValueError`."""
    text = text.replace(" ", "")
    text += "" if re.search("[a-z]", text) else "s"
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError("must be a duration such as 30s, 5m, 1h30m or 7d")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text))
    if not 0 < seconds <= _LONGEST:
        raise ValueError("must be longer than zero and at most 3650d")
    return seconds
