"""Whether a query is one statement that only reads.

This catches mistakes in review. It parses no dialect in full, so it does not replace a read-only role.
"""

import re
from functools import cache

_WRITING_WORDS = """
    insert update delete merge upsert truncate drop alter create grant revoke commit rollback into call exec
    execute do copy lock set reset discard prepare deallocate vacuum analyze use attach detach unload
"""
_MSSQL_WORDS = """
    openquery openrowset opendatasource bulk dbcc waitfor shutdown kill reconfigure backup restore dump load
    writetext updatetext deny receive send enable disable checkpoint setuser revert
"""
FORBIDDEN = frozenset(_WRITING_WORDS.split())
FORBIDDEN_ON_MSSQL = FORBIDDEN.union(_MSSQL_WORDS.split())

# A doubled quote needs no rule of its own: it reads as one quoted run that ends and another that starts.
_CLOSERS = {"--": r"[\r\n]|\Z", "/*": r"\*/|(?P<nested>/\*)", "'": "'", '"': '"', "`": "`", "[": r"\]\]?"}
_OPENERS = r"""--|/\*|'|\""""
_OPENERS_BY_TYPE = {"unity_catalog": _OPENERS + "|`", "mssql": _OPENERS + r"|\["}

_compiled = cache(re.compile)


class _Unreadable(Exception):
    pass


def query_flaw(query: str, connection_type: str, *, as_subquery: bool = False) -> str | None:
    """What is wrong with the query, completing "`key` ...". It quotes nothing but a forbidden keyword."""
    try:
        code = _without_comments_and_quotes(query, connection_type).lower()
    except _Unreadable as error:
        return str(error)
    statement, _, rest = code.partition(";")
    if rest.replace(";", "").strip():
        return "must be a single statement"
    if not statement.strip():
        return "holds no statement"
    start = _compiled(r"[\s(]*(select|with)(?![^\W\d])").match(statement)
    if not start:
        return "must start with SELECT or WITH"
    on_mssql = connection_type == "mssql"
    if as_subquery and on_mssql and start[1] == "with":
        return "cannot start with WITH on mssql, where it runs as a subquery"
    words = _compiled(r"[^\W\d]+").findall(statement)
    if forbidden := (FORBIDDEN_ON_MSSQL if on_mssql else FORBIDDEN).intersection(words):
        return f"may only read, so it cannot use {min(forbidden).upper()}; quote the word if it is a name"
    return None


def _without_comments_and_quotes(query: str, connection_type: str) -> str:
    openers = _compiled(_OPENERS_BY_TYPE.get(connection_type, _OPENERS))
    code, position = [], 0
    while opener := openers.search(query, position):
        code.append(query[position : opener.start()])
        closers = _compiled(_CLOSERS[opener[0]]).finditer(query, opener.end())
        closer = next((found for found in closers if found[0] != "]]"), None)
        if closer is None:
            raise _Unreadable(f"has a {'comment' if opener[0] == '/*' else 'quote'} that is never closed")
        if closer.lastgroup == "nested":
            raise _Unreadable("has a comment inside a comment, which databases read differently")
        position = closer.end()
    return " ".join([*code, query[position:]])
