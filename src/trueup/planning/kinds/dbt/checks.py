"""One check from a test, a constraint or a source's freshness. Each raises `NoExactCheck` if it has none."""

import inspect
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from trueup.documents.problems import did_you_mean
from trueup.planning.kinds.dbt import mapping
from trueup.planning.kinds.dbt.data_tests import CONFIG_KEYS, DataTest, full_name, unique_id
from trueup.planning.kinds.dbt.jinja import UNKNOWN, OnlyDbtKnows, has_jinja, rendered
from trueup.planning.kinds.dbt.places import Place, Places
from trueup.planning.kinds.dbt.queries import Query, Quoted, Rows, listed
from trueup.planning.kinds.dbt.slips import FRESHNESS_KEYS
from trueup.planning.kinds.dbt.tables import Described, Table, is_name
from trueup.planning.kinds.dbt.verdicts import Thresholds, thresholds_of
from trueup.suites import dbt_results, sql_text
from trueup.suites.catalog.types import CUSTOM_SQL, default_dimension
from trueup.suites.checks import DeclaredCheck
from trueup.suites.sql_text import NoExactCheck

# A query there cannot reach another database, and a stand-in has its own name.
_ONE_DATABASE = ("postgres", "duckdb", "mysql", "generic")


class SwitchedOff(Exception):
    """The test is not enabled, or reads a table that is not."""


class Deriver:
    """Makes the checks of one table. Its caller names them."""

    def __init__(self, table: Table, place: Place, places: Places, connection_type: str) -> None:
        self._table, self._place, self._places, self._type = table, place, places, connection_type
        self._folders = places.folders_of(table.path)

    def of_test(self, test: DataTest) -> DeclaredCheck:
        places, quote = self._places, sql_text.quote_of(self._type)
        name = full_name(test, self._table, quote)
        id_ = unique_id(places.settings.name, name, test, self._table, quote)
        config = self._config_of(test, name, places.compiled.tests.get(id_))
        if config.get("enabled") is False:
            raise SwitchedOff
        meaning = self._meaning_of(test)
        if unknown := [key for key, value in config.items() if value == UNKNOWN]:
            raise NoExactCheck(
                f"only dbt knows its `{unknown[0]}`; give the project's entry `vars` or a `manifest`"
            )
        if config.get("enabled", True) is not True:
            raise NoExactCheck("its `enabled` is neither true nor false")
        if (where := config.get("where")) and "get_where_subquery" in places.ask("overrides"):
            raise NoExactCheck("the project has a `get_where_subquery` of its own")
        arguments = {key: self._argument(value) for key, value in test.arguments.items()}
        if test.column and test.column.is_quoted:
            arguments["column_name"] = Quoted(test.column.name)
        query = Query(self._type, where, self._own_name_in(where, *arguments.values()))
        check = _check_of(meaning(query, **arguments), query, thresholds_of(config))
        check.config["meta"] = dbt_results.stamp(id_, where and str(where))
        return check

    def of_constraint(self, written: dict[Any, Any], columns: Any) -> Iterator[tuple[str, DeclaredCheck]]:
        """The constraint's checks. Where there are several, each has a label that sets it apart."""
        if self._place.is_enforced is None:
            raise NoExactCheck("only dbt knows whether the contract is enforced")
        kind, query = (
            written.get("type"),
            Query(self._type, None, self._own_name_in(written.get("expression"))),
        )
        found: dict[str, Rows] = {}
        if kind in ("not_null", "primary_key"):
            found |= {f"not_null of {name}": mapping.not_null(query, name) for name in listed(columns)}
        if kind in ("unique", "primary_key"):
            found["unique"] = mapping.unique_together(query, columns, ignore_row_if="any_value_is_missing")
        if kind == "check":
            found[""] = mapping.expression_is_true(query, self._argument(written.get("expression")))
        if kind == "foreign_key" and written.get("to"):
            ours, theirs = query.columns(columns), query.columns(written.get("to_columns"))
            if len(ours) != len(theirs):
                raise NoExactCheck("`columns` and `to_columns` differ in length")
            sql = query.orphans(ours, self._argument(written["to"]), theirs, None, None)
            found[""] = Rows(sql, dimension="integrity")
        if not found:
            raise NoExactCheck("it is of no known type, or a `foreign_key` without `to`")
        for label, rows in found.items():
            yield label if len(found) > 1 else "", _check_of(rows, query, Thresholds())

    def of_freshness(self, described: Described) -> DeclaredCheck | None:
        table, places = self._table, self._places
        steps = [*places.folders_of_tables(table.path), table.source or "", table.name]
        layers = [places.handed_down("sources", steps, FRESHNESS_KEYS)]
        layers += [
            it for part in (described.outer, described.own) if part for it in (part.data, part.config())
        ]
        limits: dict[Any, Any] = {}
        loaded_at: dict[str, Any] = {}
        for layer in layers:
            if "freshness" in layer:
                if not isinstance(own := layer["freshness"], dict | None):
                    raise NoExactCheck("`freshness` must be a mapping")
                limits = {} if own is None else limits | own
            loaded_at = {key: layer[key] for key in FRESHNESS_KEYS[1:] if key in layer} or loaded_at
        if unknown := limits.keys() - {"warn_after", "error_after", "filter"}:
            raise NoExactCheck(f"`{str(min(unknown, key=str))[:80]}` is not a key of it")
        warn, fail = (self._hours(limits.get(key)) for key in ("warn_after", "error_after"))
        if warn is None and fail is None:
            return None
        column = places.value(loaded_at.get("loaded_at_field"))
        if fail is None:
            raise NoExactCheck("a monitor needs `error_after`, and it has only `warn_after`")
        if limits.get("filter"):
            raise NoExactCheck("a monitor takes no `filter`")
        if not column:
            raise NoExactCheck("a monitor needs a `loaded_at_field`, and it has none")
        if not is_name(column) or not column.isidentifier():
            raise NoExactCheck("its `loaded_at_field` is not the plain name of a column")
        id_ = f"source.{places.settings.name}.{table.label}"
        config = {"column": Query(self._type).folded(column), "meta": dbt_results.stamp(id_, None)}
        warn = warn if warn is not None and warn < fail else None
        return DeclaredCheck("", mapping.FRESHNESS, "freshness", "gx", config, warn, fail)

    def _own_name_in(self, *texts: Any) -> str | None:
        """The table's name, if any of these puts it before a column, as in `orders.id`."""
        name = (self._place.target or {}).get("table") or self._table.name
        dotted = [text for text in texts if isinstance(text, str) and "." in text]
        pattern = rf"""(?<![\w.]){re.escape(name)}["`]?\."""
        return name if any(re.search(pattern, text, re.IGNORECASE) for text in dotted) else None

    def _hours(self, written: Any) -> float | None:
        if not written:
            return None
        count, period = (
            self._places.value(written.get(key)) if isinstance(written, dict) else UNKNOWN
            for key in ("count", "period")
        )
        if count is None and period is None:
            return None
        if type(count) is not int or not 0 < count < 10**9 or period not in ("minute", "hour", "day"):
            raise NoExactCheck("a limit needs a whole `count` above 0, and a `period` of minute, hour or day")
        return count / 60 if period == "minute" else count * mapping.HOURS_IN[period]

    def _config_of(self, test: DataTest, name: str, compiled: dict[str, Any] | None) -> dict[str, Any]:
        """The test's config. The manifest.json may be older than the file, so it settles only Jinja."""
        places, steps = self._places, [*self._folders, name]
        config = places.handed_down("data_tests", steps, CONFIG_KEYS)
        config |= {key: places.value(value) for key, value in test.config.items()}
        if compiled:
            written = places.settings.config("data_tests", steps) | test.config
            config |= {key: compiled[key] for key in config if has_jinja(str(written[key]))}
        return {key: value for key, value in config.items() if value is not None}

    def _meaning_of(self, test: DataTest) -> mapping.Meaning:
        if (meaning := mapping.MEANINGS.get(test.kind)) is None:
            raise NoExactCheck(f"trueup does not know what it means{_likely(test.kind)}")
        # dbt_utils looks for each test in the project first. Those of dbt_expectations are not dispatched.
        if test.package != "dbt_expectations" and f"test_{test.macro}" in self._places.ask("overrides"):
            raise NoExactCheck("the project has a macro of its own for it")
        taken, required = _parameters(meaning)
        if extra := sorted(test.arguments.keys() - taken):
            hint = did_you_mean(extra[0], (*taken, *CONFIG_KEYS))
            raise NoExactCheck(f"no check has the meaning of `{extra[0][:80]}`{hint}")
        if missing := sorted(required - test.arguments.keys()):
            raise NoExactCheck(f"it needs `{missing[0]}`")
        return meaning

    def _argument(self, value: Any) -> Any:
        try:
            return rendered(value, self._places.variables.all, self._places.budget, self._address)
        except OnlyDbtKnows as what:
            raise NoExactCheck(f"an argument takes {what}") from None

    def _address(self, function: str, given: list[Any], named: dict[str, Any]) -> str:
        """The name in SQL of the table that a `ref` or a `source` means."""
        version = named.get("version", named.get("v"))
        if not all(map(is_name, given)) or len(given) not in ((2,) if function == "source" else (1, 2)):
            raise OnlyDbtKnows(f"a `{function}` that names no table")
        first = given[0] if len(given) == 2 else None
        source, package = (first, None) if function == "source" else (None, first)
        place = self._places.of_reference(
            source, given[-1], None if version is None else str(version), package
        )
        if place.is_off:
            raise SwitchedOff
        if place.target is None:
            raise NoExactCheck(f"it reads `{given[-1]}`, which has no known place: {place.why_not}")
        target = dict(place.target)
        if self._type in _ONE_DATABASE and target.get("catalog") == (self._place.target or target).get(
            "catalog"
        ):
            target.pop("catalog", None)
        parts = list(target.values())
        if any("{" in part or "}" in part for part in parts) or (
            self._type == "snowflake" and place.quotes_names and not "".join(parts).isupper()
        ):
            raise NoExactCheck(f"it reads `{given[-1]}`, whose name depends on `quoting` or has a brace")
        parts = [part.lower() if self._type == "snowflake" else part for part in parts]
        return ".".join(sql_text.name(part, self._type, after_dot=at > 0) for at, part in enumerate(parts))


def _check_of(rows: Rows, query: Query, thresholds: Thresholds) -> DeclaredCheck:
    """A typed check where that gives dbt's verdict, and else custom SQL.

    An allowance needs SQL: dbt's is a count, and a typed check's thresholds are percentages.
    """
    if rows.type and not query.needs_sql and thresholds == Thresholds():
        config = {key: _plain(value) for key, value in rows.config.items()}
        kind = "freshness" if rows.hours else "expectation"
        return DeclaredCheck("", rows.type, kind, config=config, fail_threshold=rows.hours)
    if rows.sql is None:
        raise NoExactCheck("a check of a column's type takes no expression, `where`, severity or allowance")
    if not rows.takes_allowance and {*thresholds} - {None, 1}:
        raise NoExactCheck("its allowance is of a difference, and a check counts rows")
    dimension = rows.dimension or default_dimension(rows.type or "")
    config = {"unexpected_rows_query": rows.sql}
    warn, fail = thresholds
    return DeclaredCheck("", CUSTOM_SQL, "expectation", "gx", config, warn, fail, dimension=dimension)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return str(value) if isinstance(value, Quoted) else value


@cache
def _parameters(meaning: mapping.Meaning) -> tuple[frozenset[str], frozenset[str]]:
    """The names of all the arguments that a test takes, and of those that it requires."""
    _, *parameters = inspect.signature(meaning).parameters.values()
    required = (each.name for each in parameters if each.default is each.empty)
    return frozenset(each.name for each in parameters), frozenset(required)


@lru_cache(maxsize=256)
def _likely(kind: str) -> str:
    """A hint, if the name is close to a built-in test's. Most unknown tests are a project's own."""
    return (
        did_you_mean(kind, (each for each in mapping.MEANINGS if "." not in each)) if "." not in kind else ""
    )
