"""Which of a test's values a typed check reads as dbt's SQL does, whatever the column's type is.

dbt leaves a value to the engine, which casts it to the column's type. A typed check casts far less, and the
type is not known when the check is derived. Where these hold, the two agree, or the check is a clear error.
"""

import math
import re
from typing import Any

_FLOAT_BITS = 24  # of a 4-byte float
_is_whole = re.compile(r"0|-?[1-9][0-9]{0,7}").fullmatch
_may_be_cast = re.compile(
    r"[tfyn]|true|false|yes|no|on|off|nan|inf|infinity|[0-9a-f-]{32,}|[0-9a-f]*:.*", re.IGNORECASE
).fullmatch
# Classes, anchors and flags that a typed check respells to mean what they do on PostgreSQL.
_is_respelt = re.compile(r"\\[^\Wd]|\[:|\(\?(?!:)").search
_ENDS_AT_THE_END = ("duckdb", "files", "bigquery")  # elsewhere `$` may match before a last line break


def is_exact_set(texts: list[str]) -> bool:
    """Whether a typed check reads these values as dbt does, which puts each between quotes."""
    # The engine reads any escapes, and pads a `char(n)`.
    if any("'" in text or "\\" in text or text.endswith(" ") for text in texts):
        return False
    if all(map(_is_whole, texts)):  # 0 and 1 may be booleans, and 20200101 a date
        return not {*texts} <= {"0", "1"} and all(abs(int(text)) <= 2**_FLOAT_BITS for text in texts)
    # One word is enough: dbt's query fails on any column that is not text.
    has_word = any(text[:1].isalpha() and not _may_be_cast(text) for text in texts)
    return has_word or {text.lower() for text in texts} <= {"true", "false"}


def is_exact_bound(bound: Any) -> bool:
    """Whether a 4-byte float holds it. Engines differ on whether they round 0.1 to one before comparing."""
    if type(bound) not in (int, float) or not abs(bound) < 2**63:
        return False
    return (math.frexp(bound)[0] * 2**_FLOAT_BITS).is_integer() and bool(float(bound) == bound)


def is_exact_regex(regex: str, connection_type: str) -> bool:
    if connection_type == "postgres":
        return True
    unescaped = re.sub(r"\\.", "", regex)
    # To a typed check, a dot matches a line break.
    if "." in unescaped or ("$" in unescaped and connection_type not in _ENDS_AT_THE_END):
        return False
    return not _is_respelt(regex)
