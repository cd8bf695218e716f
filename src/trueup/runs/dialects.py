"""How each engine spells what the checks need.

sqlglot quotes names and text where an engine has rules of its own. The rest is standard SQL but for this
table, because sqlglot translates some functions to ones that mean something else, and does not say so.
"""

from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Literal

from msgspec import Struct, structs


class Dialect(Struct, frozen=True):
    """A field with braces is a template. None: the engine cannot do that exactly."""

    name: str  # sqlglot's
    double: str = "DOUBLE"
    wide_integer: str = "DECIMAL(20)"  # in which a sum of 64-bit ones does not overflow
    decimal: str = "{0}"  # an exact number that is no 64-bit integer
    is_nan: str | None = None  # only where NaN does not equal itself and exceed every other number
    exact_text: str = "{0}"  # a text whose trailing blanks count in a comparison
    text_type: str | None = "VARCHAR"  # to which any value can be cast without loss
    length: str = "LENGTH({0})"  # in characters
    regex: str = "REGEXP_LIKE({0}, {1})"  # whether it matches anywhere
    regex_syntax: Literal["postgres", "perl", "re2", "posix"] = "perl"
    median: str | None = None
    epoch: str = "EXTRACT(EPOCH FROM {0})"  # seconds
    timestamp: str = "TIMESTAMP '{0}'"
    instant: str = "TIMESTAMP '{0}'"  # every session is in UTC
    shuffled: str | None = None  # a row's place in the random order that the seed {0} gives
    text_as_instant: str | None = None  # null if it is none
    has_standard_quotes: bool = False  # sqlglot takes longer to import than such an engine to check a table
    is_embedded: bool = False  # so Python may look at the values without their leaving the engine's process

    def quoted(self, name: str) -> str:
        return _doubling('"', name) if self.has_standard_quotes else _generated(self.name, "Identifier", name)

    def text(self, value: str) -> str:
        if self.has_standard_quotes:
            return _doubling("'", value)
        literal = _generated(self.name, "Literal", value)
        # Spark fills in `${env:HOME}` before it reads a statement.
        return literal.replace("${", r"\u0024{") if self.name == "databricks" else literal

    def moment(self, value: datetime, *, has_zone: bool) -> str:
        """`value` is in UTC, and has no zone itself."""
        return (self.instant if has_zone else self.timestamp).format(value.isoformat(" "))

    def as_double(self, value: str) -> str:
        return f"CAST({value} AS {self.double})"


def _doubling(quote: str, content: str) -> str:
    return quote + content.replace(quote, quote * 2) + quote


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
    regex_syntax="postgres",
    has_standard_quotes=True,
    median="PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {0})",
    shuffled="MD5(ROW_NUMBER() OVER () || ':{0}')",
)
DUCKDB = Dialect(
    "duckdb",
    regex="REGEXP_MATCHES({0}, {1})",
    regex_syntax="re2",
    median="MEDIAN({0})",
    epoch="EPOCH({0})",
    instant="TIMESTAMPTZ '{0}+00'",
    shuffled="HASH(ROW_NUMBER() OVER () || ':{0}')",
    text_as_instant="TRY_CAST({0} AS TIMESTAMPTZ)",
    has_standard_quotes=True,
    is_embedded=True,
)
REDSHIFT = structs.replace(
    POSTGRES,
    name="redshift",
    has_standard_quotes=False,
    text_type=None,
    exact_text="({0} || CHR(1))",
    median=None,
    shuffled=None,
)
MYSQL = Dialect(
    "mysql",
    text_type="CHAR",
    length="CHAR_LENGTH({0})",
    regex="({0} REGEXP {1})",
    epoch="TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', {0}) / 1e6",
    shuffled="RAND({0})",
)
TRINO = Dialect(
    "trino",
    text_type=None,
    is_nan="IS_NAN({0})",
    epoch="TO_UNIXTIME(CAST({0} AS TIMESTAMP(6) WITH TIME ZONE))",
)
DATABRICKS = Dialect(
    "databricks",
    text_type="STRING",
    median="PERCENTILE({0}, 0.5)",
    epoch="UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6",
    shuffled="RAND({0})",
)
SNOWFLAKE = Dialect(
    "snowflake",
    text_type=None,
    regex="REGEXP_LIKE({0}, {1}, 's')",
    regex_syntax="posix",
    median="MEDIAN({0})",
    epoch="DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_LTZ)) / 1e6",
    timestamp="CAST('{0}' AS TIMESTAMP_NTZ)",
    instant="CAST('{0}' AS TIMESTAMP_LTZ)",
)
BIGQUERY = Dialect(
    "bigquery",
    text_type=None,
    double="FLOAT64",
    wide_integer="BIGNUMERIC",
    decimal="BIGNUMERIC '{0}'",
    is_nan="IS_NAN({0})",
    regex="REGEXP_CONTAINS({0}, {1})",
    regex_syntax="re2",
    epoch="UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6",
    timestamp="DATETIME '{0}'",
)
