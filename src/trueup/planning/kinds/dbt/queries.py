"""The pieces of a test's SQL. As in dbt, a test's arguments are SQL themselves, and are put in as written."""

import re
from datetime import date
from typing import Any

from msgspec import Struct

from trueup.planning.kinds.dbt.exactness import is_exact_set
from trueup.suites import sql_text
from trueup.suites.sql_text import NoExactCheck

_is_plain = re.compile(r"[A-Za-z_][A-Za-z0-9_]*").fullmatch
_FOLDS_CASE = ("postgres", "snowflake")


class Quoted(str):
    """A column's name that is taken to the letter."""


class Rows(Struct, frozen=True):
    """What a test means."""

    sql: str | None  # finds as many rows as dbt's own query does; None if only the type can say it
    type: str | None = None  # of a check that gives the same verdict, as long as no row is allowed
    config: dict[str, Any] = {}
    dimension: str | None = None  # where the type does not tell
    hours: float | None = None  # for a freshness monitor
    takes_allowance: bool = True  # not if dbt counts something else than the rows of `sql`


class Query:
    """Writes one test's SQL, and notes whether it uses anything that a typed check cannot say."""

    def __init__(self, connection_type: str, where: Any = None, alias: str | None = None) -> None:
        """`alias` is the table's own name, if the test's SQL uses it."""
        self.type = connection_type
        self.needs_sql = bool(where)
        self._alias = self.name(alias) if alias else "t"
        self.rows = f"(SELECT * FROM {{batch}}) AS {self._alias}"
        if where:
            whole = self.rows if alias else "{batch}"
            self.rows = f"(SELECT * FROM {whole} WHERE {self.sql(where)}) AS {self._alias}"

    def sql(self, value: Any) -> str:
        if not isinstance(value, str | int | float | date) or not str(value).strip():
            raise NoExactCheck("an argument is empty, or a list or mapping where SQL is expected")
        text = sql_text.escaped(str(value).strip())
        return f"{text}\n" if "--" in text else text

    def column(self, name: Any) -> str:
        """A column as SQL. dbt also takes an expression in its place."""
        if isinstance(name, Quoted):
            return sql_text.quoted(name, self.type)
        if isinstance(name, str) and _is_plain(name):
            # A typed check would prefer a column that is spelt just so to the one that the engine takes.
            self.needs_sql |= self.folded(name) != name
            return self.name(name)
        self.needs_sql = True
        return self.sql(name)

    def columns(self, names: Any, quoted: Any = False) -> list[str]:
        return [self.column(Quoted(name) if quoted else name) for name in listed(names)]

    def folded(self, name: str) -> str:
        """How a typed check must spell a name that dbt writes without quotes."""
        # Snowflake keeps names in capitals, which its clients spell in lower case.
        folds = self.type in _FOLDS_CASE and not (self.type == "snowflake" and name.isupper())
        return name.lower() if folds and not isinstance(name, Quoted) else name

    def name(self, plain: str) -> str:
        """A name that dbt writes without quotes."""
        return sql_text.name(plain.lower() if self.type in _FOLDS_CASE else plain, self.type)

    def values(self, values: Any, quote: Any) -> tuple[list[str], list[str]]:
        """The values as SQL literals, and as in a typed check's `value_set`."""
        texts = list(map(str, listed(values)))
        self.needs_sql |= not (quote and is_exact_set(texts))
        if quote:
            return [f"'{sql_text.escaped(text)}'" for text in texts], texts
        return list(map(self.sql, values)), texts

    def within(self, value: str, least: Any, most: Any, *, strictly: bool) -> tuple[str, dict[str, Any]]:
        """The test that a value is in range, and the same as a typed check's keys."""
        sides = (("min", ">", least), ("max", "<", most))
        bounds = [side for side in sides if side[2] is not None]
        if not bounds:
            raise NoExactCheck("it needs `min_value` or `max_value`")
        self.needs_sql |= any(type(bound) not in (int, float) for _, _, bound in bounds)
        # No value is in such a range, and a typed check refuses it.
        self.needs_sql = self.needs_sql or (len(bounds) == 2 and least > most)
        tests = (f"{value} {sign}{'' if strictly else '='} {self.sql(bound)}" for _, sign, bound in bounds)
        keys = {f"{side}_value": bound for side, _, bound in bounds}
        return " AND ".join(tests), keys | {f"strict_{side}": True for side, _, _ in bounds if strictly}

    def narrowed(self, condition: Any) -> str:
        """The table, with only the rows that meet a `row_condition`."""
        if not condition:
            return self.rows
        self.needs_sql = True
        return f"(SELECT * FROM {self.rows} WHERE {self.sql(condition)}) AS {self._alias}"

    def breaking(self, rule: str, condition: Any = None) -> str:
        return f"SELECT * FROM {self.narrowed(condition)} WHERE NOT ({rule})"

    def groups_breaking(self, aggregate: str, rule: str, groups: Any, condition: Any = None) -> str:
        """One row for each group, or for the table, whose aggregate, called `measured`, breaks the rule."""
        keys = ", ".join(self.columns(groups)) if groups else ""
        self.needs_sql |= bool(keys)
        measured = f"SELECT {aggregate} AS measured FROM {self.narrowed(condition)}"
        return f"SELECT * FROM ({measured}{keys and f' GROUP BY {keys}'}) AS g WHERE NOT ({rule})"

    def repeats(self, columns: list[str], judged: str | None) -> str:
        keys, where = ", ".join(columns), f" WHERE {judged}" if judged else ""
        named = ", ".join(f"{column} AS key_{number}" for number, column in enumerate(columns, 1))
        return (
            f"SELECT {named}, COUNT(*) AS copies FROM {self.rows}{where} GROUP BY {keys} HAVING COUNT(*) > 1"
        )

    def orphans(self, ours: list[str], parent: Any, theirs: list[str], *conditions: Any) -> str:
        """Our rows that have no parent. The two `conditions` narrow our rows and the parent's."""
        sides = []
        for keys, rows, condition in zip(
            (ours, theirs), (self.rows, self.sql(parent)), conditions, strict=True
        ):
            named = ", ".join(f"{key} AS key_{number}" for number, key in enumerate(keys, 1))
            tests = [*(f"{key} IS NOT NULL" for key in keys), *([self.sql(condition)] if condition else [])]
            sides.append(f"(SELECT {named} FROM {rows} WHERE {' AND '.join(tests)})")
        same = " AND ".join(f"parent.key_{number} = child.key_{number}" for number in range(1, len(ours) + 1))
        return (
            f"SELECT * FROM {sides[0]} AS child "
            f"WHERE NOT EXISTS (SELECT 1 FROM {sides[1]} AS parent WHERE {same})"
        )

    def absent(self, name: Any) -> str:
        """A query that gives one row if there is no such column, in any letter case."""
        if not isinstance(name, str) or isinstance(name, Quoted) or not _is_plain(name):
            raise NoExactCheck("a column's name has more than letters, digits and `_`")
        no_rows = "(SELECT * FROM {batch} WHERE 1 = 0) AS t"
        nulls = f"(SELECT 1 AS trueup_one) AS o LEFT JOIN {no_rows} ON 1 = 1"
        if self.type == "postgres":  # no one spelling finds both `Id` and `id` there, so read the names
            names = "UPPER(CAST(ROW_TO_JSON(trueup_row) AS TEXT))"
            return (
                f"SELECT '{name}' AS absent FROM (SELECT t.* FROM {nulls}) AS trueup_row "
                f"WHERE STRPOS({names}, '\"{name.upper()}\"') = 0"
            )
        # Only without the column does its name mean the outer one, which is set.
        return (
            f"SELECT '{name}' AS absent FROM (SELECT 1 AS {self.name(name)}) AS a "
            f"WHERE EXISTS (SELECT 1 FROM {nulls} WHERE {self.name(name)} IS NOT NULL)"
        )

    def ago(self, count: int, unit: str) -> str:
        forms = {
            "mssql": f"DATEADD({unit}, -{count}, CURRENT_TIMESTAMP)",
            "snowflake": f"DATEADD({unit}, -{count}, SYSDATE())",
            "bigquery": f"TIMESTAMP(DATETIME_SUB(CURRENT_DATETIME(), INTERVAL {count} {unit}))",
        }
        return forms.get(self.type, f"CURRENT_TIMESTAMP - INTERVAL '{count}' {unit}")


def listed(values: Any) -> list[Any]:
    if not isinstance(values, list) or not values:
        raise NoExactCheck("an argument must be a list with something in it")
    return values
