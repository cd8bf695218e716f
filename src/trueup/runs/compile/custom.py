"""Queries that a document brings. They run as written, as subqueries."""

import re
from collections.abc import Sequence
from typing import Any

from trueup.runs.compile.model import Config, Finding, Measure, Scope, Select, only_row
from trueup.runs.dialects import Dialect
from trueup.runs.engines.model import CheckError
from trueup.suites.catalog.sql import FORBIDDEN
from trueup.suites.catalog.types import CUSTOM_SQL

# A read-only transaction stops none of these for a privileged role. They read or write the server's files,
# reach other servers, act on other sessions, or run text as SQL. They are looked for in quotes too, since
# engines disagree on where a quote ends.
_OUT_OF_BOUNDS = re.compile(
    r"""
    \b(?: pg_(?: read_ | ls_ | stat_file | file_ | logdir | hba_ | ident_file | current_logfile | terminate_
               | cancel_ | reload_ | rotate_ | promote | switch_ | create_ | drop_ | copy_ | backup_ | start_
               | stop_ | replication_ | logical_ | wal_replay | (?:try_)?advisory_ | notify | stat\w*_reset
               | import_ | export_ | log_ | sync_ | restore_ | clear_ | truncate_ | authid | shadow ) \w*
        | lo_(?:import|export|creat|create|unlink|put|from_bytea|truncate|truncate64) | lowrite
        | dblink\w* | (?:query|cursor)_to_xml\w* | ts_stat | ts_rewrite | crosstab\d? | connectby
        | xpath_table | set_config
        | brin_(?:de)?summarize_\w+ | gin_clean_pending_list | heap_force_\w+
        | load_file | outfile | dumpfile | get_lock | sys_exec | sys_eval
        | system\$\w+ | external_query | java_method | try_reflect | read_files | http_request
        | duckdb_secrets | enable_logging | enable_profiling
    )\b
    | \b(?: reflect | query | identifier | secret | try_secret | raw_query ) \s*\(
    | \bu&" | /\*m?!
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{batch\}")
_BATCH = "_batch_"  # a word, as long as the placeholder that it stands in for
# What may follow a table that has no alias.
_CLAUSES = re.compile(
    r"""(where|group|order|having|limit|offset|fetch|window|qualify|union|except|intersect|minus|on|using|for
    |join|inner|left|right|full|cross|natural|semi|anti|asof|lateral|straight_join
    |tablesample|pivot|unpivot)\b""",
    re.VERBOSE,
)


def subquery(query: str, batch: str | None, dialect: Dialect) -> str:
    """Checked again here, by this engine's rules of quoting. `batch` is the query that `{batch}` means."""
    import sqlglot

    if found := _OUT_OF_BOUNDS.search(query):
        raise CheckError(f"a query may only read tables, so it cannot use `{found[0].rstrip('( ')}`")
    text = _PLACEHOLDER.sub(lambda found: found[0] if found[0] == "{batch}" else found[0][0], query)
    masked = _PLACEHOLDER.sub(lambda found: _BATCH if found[0] == "{batch}" else found[0][0], query)
    try:
        tokens = sqlglot.tokenize(masked, dialect.name)
    except sqlglot.TokenError:
        raise CheckError("the query has a quote or a comment that is never closed") from None
    # As written: a token's own text has lost its quotes.
    words = [text[token.start : token.end + 1].lower() for token in tokens]
    while words[-1:] == [";"]:
        words.pop()
    if not words or ";" in words or FORBIDDEN.intersection(words):
        raise CheckError("the query must be a single statement that only reads")

    pieces, position = [], 0
    for token, word, following in zip(tokens, words, [*words[1:], ""], strict=False):
        if word != "{batch}":
            continue
        if batch is None:
            raise CheckError("`{batch}` stands for the suite's target, and there is none here")
        has_alias = re.match(r'[^\W\d]|["`]', following) and not _CLAUSES.match(following)
        pieces += [text[position : token.start], f"({batch})" if has_alias else f"({batch}) AS subselect"]
        position = token.end + 1
    return "".join([*pieces, text[position : tokens[len(words) - 1].end + 1]])


def _custom_sql(config: Config, scope: Scope) -> Measure:
    batch = scope.table.query
    batch = scope.sample_of(f"({batch}) AS whole") if scope.sampling else batch
    found = f"(\n{subquery(config['unexpected_rows_query'], batch or None, scope.dialect)}\n) AS unexpected"
    query = f"SELECT COUNT(*) FROM {found}"

    def judge(_: Sequence[Any], select: Select) -> Finding:
        [count] = only_row(select(query))
        return Finding(count == 0, count, unexpected_count=count)

    return Measure(judge, queries=[query], failing_rows=f"SELECT * FROM {found}")


COMPILERS = {CUSTOM_SQL: _custom_sql}
