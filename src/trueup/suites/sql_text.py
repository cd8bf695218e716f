"""Names and values from a contract or a dbt project, as text in a custom SQL check.

A laptop's DuckDB may stand in for any connection, so the text is what every engine reads the same way
wherever such a form exists. Braces come out doubled, as in any custom SQL.
"""

import re
from itertools import count
from typing import Any

from trueup.suites.catalog.regexes import regex_flaw
from trueup.suites.catalog.sql import FORBIDDEN_ON_MSSQL, query_flaw

# An alias that both trueup and Great Expectations take. The latter wants one on `{batch}` only with a JOIN.
TARGET = "(SELECT * FROM {batch}) AS t"
VARIABLES = "`${...}` variables are not filled in"

_RESERVED_SOMEWHERE = """
    add all alter analyse analyze and anti any array as asc asof asymmetric at authorization between binary
    both by case cast check collate collation column columns concurrently connect constraint cross cube
    current current_catalog current_date current_path current_role current_schema current_time
    current_timestamp current_user database default deferrable desc describe distinct else end escape except
    exists extract false fetch file following for foreign freeze from full function generated glob group
    grouping groups having identity if ilike in increment index initially inner intersect interval is isnull
    join key keys lambda lateral leading left like limit localtime localtimestamp map match minus natural new
    normalize not notnull null of off offset old on only open option or order outer over overlaps partition
    percent pivot pivot_longer pivot_wider placing plan positional primary public qualify range rank read
    recursive references regexp returning right rlike rollup row rows rule sample schema select semi
    session_user show similar skip some start struct summarize symmetric system system_user table
    tablesample tag then timestamp to top trailing transaction trigger trim true try_cast tuple union unique
    unnest unpack unpivot user using values variadic verbose view when whenever where window with
"""
_RESERVED = frozenset(_RESERVED_SOMEWHERE.split())
_DOUBLES_QUOTES = (
    "postgres",
    "duckdb",
    "files",
    "mysql",
    "trino",
    "athena",
    "mssql",
    "snowflake",
    "redshift",
)
_KEEPS_BACKSLASHES = ("postgres", "duckdb", "files", "trino", "athena", "mssql")
_CHARACTER = {"mysql": "CHAR({} USING utf8mb4)", "mssql": "CHAR({})"}
# MariaDB does not replace a match of no characters, and these others do not say that they do.
_OWN_SEARCH = {"mysql": "REGEXP_INSTR", "snowflake": "REGEXP_COUNT", "redshift": "REGEXP_COUNT"}

_needs_a_character = re.compile(r"\^?(?:[\w.]|\\[dws.]|\[[^\[\]\\]+\])(?![*?(]|\{0*[,}])[^|]*").fullmatch
_is_plain = re.compile(r"[A-Za-z_][A-Za-z0-9_]*").fullmatch
_has_variable = re.compile(r"\$\{[A-Za-z_]").search
# Great Expectations takes `:word` for a parameter, even between quotes, and `\:` for a colon.
_has_parameter = re.compile(r"(?<![:\w]):\w|\\:").search


class NoExactCheck(Exception):
    """No check can test exactly what was asked.

    `understood`: trueup could read the demand, and only the connection or the binding stands in the way.
    """

    def __init__(self, why: str, *, understood: bool = False) -> None:
        super().__init__(why)
        self.understood = understood


def escaped(text: str) -> str:
    if _has_variable(text):
        raise NoExactCheck(VARIABLES)
    return text.replace("{", "{{").replace("}", "}}")


def quote_of(connection_type: str) -> str:
    return "`" if connection_type in ("mysql", "bigquery", "unity_catalog") else '"'


def name(text: str, connection_type: str, *, after_dot: bool = False) -> str:
    backticks = quote_of(connection_type) == "`"
    if _is_plain(text):
        if connection_type == "snowflake" and text.islower():
            # It keeps a bare name in capitals, so a quoted one must be too.
            return f'"{text.upper()}"' if is_keyword(text, connection_type) else text
        changes_case = {"postgres": text != text.lower(), "snowflake": text != text.upper()}
        # These take a keyword after a dot, and DuckDB does not read their quotes.
        is_safe = backticks and after_dot and text.lower() in _RESERVED - {"join"}
        if not changes_case.get(connection_type) and (is_safe or not is_keyword(text, connection_type)):
            return text
    return quoted(text, connection_type)


def quoted(text: str, connection_type: str) -> str:
    backticks = quote_of(connection_type) == "`"
    if "\\" in text or not text.isprintable() or (backticks and "`" in text):
        raise NoExactCheck("a name has a character that databases do not all read the same way")
    return escaped(f"`{text}`" if backticks else '"' + text.replace('"', '""') + '"')


def is_keyword(text: str, connection_type: str) -> bool:
    """To some database, or to the catalog, which takes `load2` for LOAD."""
    word = text.lower()
    return (
        word in _RESERVED or word in FORBIDDEN_ON_MSSQL or bool(query_flaw(f"SELECT {word}", connection_type))
    )


def column(alias: str, text: str, connection_type: str) -> str:
    """Never without an alias: alone, `user` is the session's user, and to MySQL `"a b"` is text."""
    return f"{alias}.{name(text, connection_type, after_dot=True)}"


def literal(value: Any, connection_type: str) -> str:
    if isinstance(value, bool):
        return str(int(value)) if connection_type == "mssql" else str(value).upper()
    return _text(value, connection_type) if isinstance(value, str) else repr(value)


def keeps_backslashes(connection_type: str) -> bool:
    """In text between quotes."""
    return connection_type in _KEEPS_BACKSLASHES


def has_no_match(column: str, regex: object, connection_type: str) -> str:
    """Engines share no function that searches, but all can replace: only a match tells `x` from `y`."""
    if connection_type == "mssql":
        raise NoExactCheck("`mssql` has no regexes", understood=True)
    if not isinstance(regex, str) or regex_flaw(regex):
        raise NoExactCheck("its `pattern` is not a well-formed regex")
    # MySQL ignores case unless it is told otherwise.
    pattern = literal(f"(?-i){regex}" if connection_type == "mysql" else regex, connection_type)
    if connection_type in _OWN_SEARCH and not _needs_a_character(regex):
        return f"{_OWN_SEARCH[connection_type]}({column}, {pattern}) = 0"
    return " = ".join(f"REGEXP_REPLACE({column}, {pattern}, '{mark}')" for mark in "xy")


def _text(value: str, connection_type: str) -> str:
    """A character whose escape differs between engines is written as another, and put back by its code."""
    awkward = {
        "\\": not keeps_backslashes(connection_type),
        "'": connection_type not in _DOUBLES_QUOTES,
        ":": bool(_has_parameter(value)),
        "\n": connection_type == "bigquery",
        "\r": connection_type == "bigquery",
    }
    text = escaped(value)
    taken = set(text)
    spare = (each for each in map(chr, count(ord("~"))) if each.isprintable() and each not in taken)
    swaps = {each: next(spare) for each, is_awkward in awkward.items() if is_awkward and each in taken}
    sql = "'" + text.translate(str.maketrans(swaps)).replace("'", "''") + "'"
    if connection_type == "mssql" and not sql.isascii():
        sql = f"N{sql}"
    for character, stand_in in swaps.items():
        code = _CHARACTER.get(connection_type, "CHR({})").format(ord(character))
        sql = f"REPLACE({sql}, '{stand_in}', {code})"
    return sql
