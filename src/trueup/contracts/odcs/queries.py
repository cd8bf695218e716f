"""A `sql` rule gives one value to compare. Custom SQL gives a row for a failure, so the rule is wrapped."""

import re
from collections.abc import Mapping

from trueup.contracts.odcs.derived import NESTED
from trueup.contracts.odcs.elements import Property, SchemaObject
from trueup.contracts.odcs.nodes import Node, is_number
from trueup.contracts.odcs.operators import condition, limits_of, operators_of
from trueup.contracts.odcs.places import Place
from trueup.suites import sql_text
from trueup.suites.catalog.sql import query_flaw
from trueup.suites.sql_text import NoExactCheck

_OBJECT = ("object", "table", "model")
_PROPERTY = ("property", "column", "field")
_OF_OTHER_TOOLS = ("schema", "dataset", "project", "catalog", "database")
_OWN_TABLE = "trueup_target"

_PLACEHOLDER = re.compile(r"\$?\{([A-Za-z_]\w*)\}")
_TOKEN = re.compile(
    r"""(?P<aside> \s+ | --[^\r\n]* | /\*.*?(?:\*/|\Z) )
      | (?P<text> '[^']*' )
      | (?P<name> "[^"]*" | `[^`]*` | (?: \w | \$?\{[A-Za-z_]\w*\} )++ )
      | .""",
    re.VERBOSE | re.DOTALL,
)
_is_word = re.compile(r"\w+").fullmatch


def value_outside(
    rule: Node, table: SchemaObject, column: Property | None, tables: Mapping[str, SchemaObject], place: Place
) -> str:
    """One row if the value breaks the rule, or there is none. `tables` are by lower-case physical name."""
    operators = operators_of(rule)
    limits = limits_of(operators, numbers_only=False)
    place.need_every_row()
    if place.type == "mssql":
        raise NoExactCheck("`mssql` cannot run a WITH inside another query", understood=True)
    query = rule.text("query")
    if flaw := query_flaw(query, place.type):
        raise NoExactCheck(f"its `query` {flaw}")
    tokens = list(_TOKEN.finditer(query))
    words = {token[0].upper() for token in tokens}
    if place.type == "mysql" and "WITH" in words:
        raise NoExactCheck("on `mysql`, a WITH of its own would not see this env's tables", understood=True)
    filled, previous = [], ""
    for token in tokens:
        filled.append(_filled(token, previous == ".", table, column, place))
        previous = previous if token["aside"] else token[0]
    # Great Expectations gives `{batch}` an alias unless the query has a JOIN.
    batch = "{batch} AS t" if "JOIN" in words else "{batch}"
    sources = [(_OWN_TABLE, batch), *_tables_named(tokens, table, tables, place)]
    definitions = ", ".join(f"{name} AS (SELECT * FROM {source})" for name, source in sources)
    holds = condition(operators, "measured", lambda limit: sql_text.literal(limit, place.type))
    if all(map(is_number, limits)) and not operators.keys() & {"mustBe", "mustBeBetween"}:
        holds += " AND measured < 1e308"  # to most engines, NaN is above every number
    return (
        f"WITH {definitions}\nSELECT measured FROM (SELECT (\n{''.join(filled)}\n) AS measured) AS verdict\n"
        f"WHERE measured IS NULL OR NOT ({holds})"
    )


def _tables_named(
    tokens: list[re.Match[str]], table: SchemaObject, tables: Mapping[str, SchemaObject], place: Place
) -> list[tuple[str, str]]:
    """The contract's tables that the query names, each as it is spelled there and with its place.

    They are defined ahead of the query. Otherwise `FROM orders` would read whichever table the session
    finds, and not this env's.
    """
    named, previous = {}, ""
    for token in tokens:
        bare, is_read = token[0].strip('"`').lower(), previous in ("FROM", "JOIN")
        if token["name"] and bare in tables and bare not in named:
            may_be_read = is_read or (previous == "," and not sql_text.is_keyword(token[0], place.type))
            if may_be_read and bare == table.table.lower():
                named[bare] = sql_text.escaped(token[0]), _OWN_TABLE
            elif may_be_read:
                try:
                    address = place.address(tables[bare])
                except NoExactCheck:
                    if is_read:  # after a comma it is more likely a column
                        raise
                else:
                    if place.target.get("schema"):
                        named[bare] = sql_text.escaped(token[0]), address
        previous = previous if token["aside"] else token[0].upper()
    return list(named.values())


def _filled(
    token: re.Match[str], after_dot: bool, table: SchemaObject, column: Property | None, place: Place
) -> str:
    def physical(placeholder: str) -> str:
        if placeholder in _OBJECT:
            return place.physical_name(table)
        if placeholder not in _PROPERTY:
            raise NoExactCheck(
                "of the placeholders in its `query`, only `{object}` and `{property}` are known"
            )
        if column is None:
            raise NoExactCheck("`{property}` belongs in a rule on a property")
        if column.parent is not None:
            raise NoExactCheck(NESTED)
        return column.column

    def as_part(found: re.Match[str]) -> str:
        if token["text"] and found[1] not in (*_OBJECT, *_PROPERTY, *_OF_OTHER_TOOLS):
            return found[0]  # such as PostgreSQL's array '{a}'
        if not _is_word(name := physical(found[1])):
            raise NoExactCheck("a placeholder inside a text or a longer name needs a plain name to stand for")
        return name

    if token[0] == ";":
        return ""
    if token["aside"]:
        return sql_text.escaped(token[0].replace("${", "$ {"))
    if token["name"] and (whole := _PLACEHOLDER.fullmatch(token[0].strip('"`'))):
        # After a dot, the query says itself in which schema the table is.
        if whole[1] in _OBJECT and not after_dot:
            return _OWN_TABLE
        # Quotes that are the connection's own may be there to keep the name's case.
        if token[0][0] != sql_text.quote_of(place.type) or not _is_word(physical(whole[1])):
            return sql_text.name(physical(whole[1]), place.type, after_dot=after_dot)
    return sql_text.escaped(_PLACEHOLDER.sub(as_part, token[0]))
