"""Find a target's table in a SQL engine."""

from collections.abc import Callable, Sequence
from itertools import product

from trueup.runs.engines.model import CheckError, Engine, Table, Target, TimedOut


def name_parts(target: Target, default_schema: str | None = None) -> list[str]:
    """`default_schema` is that of a catalog. An engine with none passes over the key `catalog`, so that it
    can stand in for one that has them."""
    if not target.get("table"):
        raise CheckError("the target names no `table`, and this datasource holds tables, not files")
    schema = target.get("schema") or target.get("namespace")
    catalog = target.get("catalog") if default_schema else None
    return [part for part in (catalog, schema or (catalog and default_schema), target["table"]) if part]


def find_table(engine: Engine, parts: Sequence[str], fold: Callable[[str], str] = str) -> Table:
    """By each part of its name as written, or else as the engine folds a name without quotes."""
    failures = []
    for spelling in product(*(dict.fromkeys((part, fold(part))) for part in parts)):
        name = ".".join(map(engine.dialect.quoted, spelling))
        query = f"SELECT * FROM {name}"
        try:
            return Table(name, engine.columns_of(query), query)
        except TimedOut:
            raise
        except CheckError as error:
            failures.append(error)
    raise CheckError(f"cannot read the table `{'.'.join(parts)}`: {failures[0]}")


def without_rows(query: str) -> str:
    return f"SELECT * FROM (\n{query}\n) AS probed LIMIT 0"
