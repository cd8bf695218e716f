"""How each engine spells what the checks need.

sqlglot quotes names and text. The rest is standard SQL but for this table, because sqlglot translates some
functions to ones that mean something else, and does not say so.
"""

import re
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from msgspec import Struct, structs


class Dialect(Struct, frozen=True):
    """A field with braces is a template. None: the engine cannot do that exactly."""

    name: str  # sqlglot's
    double: str = "DOUBLE"
    bigint: str = "BIGINT"
    length: str = "LENGTH({0})"  # in characters
    regex: str = "REGEXP_LIKE({0}, {1})"  # whether it matches anywhere
    regex_flags: str = "(?s)"
    regex_tokens: tuple[tuple[str, str], ...] = (("$", r"\z"),)  # to mean what they do in PostgreSQL
    median: str | None = None
    epoch: str = "EXTRACT(EPOCH FROM {0})"  # seconds
    timestamp: str = "TIMESTAMP '{0}'"
    instant: str = "TIMESTAMP '{0}'"  # every session is in UTC
    shuffled: str | None = None  # a row's place in the random order that the seed {0} gives
    text_as_instant: str | None = None  # null if it is none
    is_embedded: bool = False  # so Python may look at the values without their leaving the engine's process

    def quoted(self, name: str) -> str:
        return _generated(self.name, "Identifier", name)

    def text(self, value: str) -> str:
        return _generated(self.name, "Literal", value)

    def moment(self, value: datetime, *, has_zone: bool) -> str:
        """`value` is in UTC, and has no zone itself."""
        return (self.instant if has_zone else self.timestamp).format(value.isoformat(" "))

    def as_double(self, value: str) -> str:
        return f"CAST({value} AS {self.double})"

    def matches(self, value: str, pattern: str) -> str:
        tokens = dict(self.regex_tokens)
        spelt = _REGEX_TOKEN.sub(lambda token: tokens.get(token[0], token[0]), pattern)
        return self.regex.format(value, self.text(self.regex_flags + spelt))


_REGEX_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\$", re.DOTALL)


@lru_cache(maxsize=4096)
def _generated(dialect: str, node: str, content: str) -> str:
    from sqlglot import exp

    tree = exp.Literal.string(content) if node == "Literal" else exp.to_identifier(content, quoted=True)
    return str(_generator(dialect).sql(tree))


@cache
def _generator(dialect: str) -> Any:
    from sqlglot import Dialect as Grammar

    return Grammar.get_or_raise(dialect).generator()


POSTGRES = Dialect(
    "postgres",
    double="DOUBLE PRECISION",
    regex="{0} ~ {1}",
    regex_flags="",
    regex_tokens=(),
    median="PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {0})",
    shuffled="MD5(ROW_NUMBER() OVER () || ':{0}')",
)
DUCKDB = Dialect(
    "duckdb",
    regex="REGEXP_MATCHES({0}, {1})",
    median="MEDIAN({0})",
    epoch="EPOCH({0})",
    instant="TIMESTAMPTZ '{0}+00'",
    shuffled="HASH(ROW_NUMBER() OVER () || ':{0}')",
    text_as_instant="TRY_CAST({0} AS TIMESTAMPTZ)",
    is_embedded=True,
)
REDSHIFT = structs.replace(POSTGRES, name="redshift", median=None)
