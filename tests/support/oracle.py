"""What each check must find in the rows of a `RandomSuite`, worked out in plain Python."""

import math
import operator
import re
from collections import Counter
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import combinations

from tests.support.random_suites import NOW, REGEXES, TYPES

_SIGNS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def key(value):
    """Equal and ordered as in PostgreSQL: NaN is last, a date is its midnight, and a time is in UTC."""
    if isinstance(value, date):
        value = value if isinstance(value, datetime) else datetime.combine(value, time())
        return (0, value if value.tzinfo else value.replace(tzinfo=UTC))
    return (1, 0) if type(value) is float and math.isnan(value) else (0, value)


def holds(a, sign, b):
    """Never for a null. Beside a float, any number is one."""
    if a is None or b is None:
        return False
    if float in (type(a), type(b)):
        a, b = float(a), float(b)
    return _SIGNS[sign](key(a), key(b))


class Oracle:
    def __init__(self, suite):
        self.types = suite.columns
        self.rows = [dict(zip(suite.columns, row, strict=True)) for row in suite.rows]

    def finding(self, type_, config):
        """Its status, metric and number of bad rows or values."""
        name = type_.removeprefix("expect_").removeprefix("column_values_to_")
        rows = [row for row in self.rows if self._meets(row, config.get("row_condition"))]
        if ":" in name:
            return self._native(name.partition(":")[2], config, [row[config["column"]] for row in rows])
        if name == "table_row_count_to_be_between":
            return _status(_within(len(rows), config, Decimal)), None, None
        if name.startswith("column_distinct"):
            present = {key(it) for row in rows if (it := row[config["column"]]) is not None}
            listed = set(map(key, self._listed(config["column"], config["value_set"])))
            bad = len(present - listed if name.endswith("be_in_set") else listed - present)
            return _status(not bad), None, bad
        good = (
            self._of_values(name, config, rows)
            if "column" in config
            else self._of_records(name, config, rows)
        )
        bad = good.count(False)
        is_enough = not good or (len(good) - bad) / len(good) >= config["mostly"]
        return _status(is_enough), 100 * bad / len(good) if good else None, bad

    def _read(self, column, value):
        """A document's value, in the column's type."""
        sort = TYPES[self.types[column]][0]
        if value is None or sort in ("text", "boolean"):
            return value
        if sort == "time":
            return datetime.fromisoformat(value)
        return float(value) if self.types[column] == "DOUBLE PRECISION" else Decimal(str(value))

    def _listed(self, column, values):
        return [self._read(column, value) for value in values]

    def _is_in(self, value, column, values):
        return any(holds(value, "==", each) for each in self._listed(column, values))

    def _meets(self, row, condition):
        if condition is None:
            return True
        if condition["type"] in ("and", "or"):
            return {"and": all, "or": any}[condition["type"]](
                self._meets(row, it) for it in condition["conditions"]
            )
        column, sign = condition["column"]["name"], condition.get("operator")
        if condition["type"] == "nullity":
            return (row[column] is None) == condition["is_null"]
        if condition["type"] == "column_comparison":
            return holds(row[column], sign, row[condition["other_column"]["name"]])
        if sign in ("IN", "NOT_IN"):
            return row[column] is not None and self._is_in(row[column], column, condition["parameter"]) == (
                sign == "IN"
            )
        return holds(row[column], sign, self._read(column, condition["parameter"]))

    def _of_values(self, name, config, rows):
        column = config["column"]
        if name.endswith("be_null"):
            return [(row[column] is None) == (name == "be_null") for row in rows]
        values = [row[column] for row in rows if row[column] is not None]
        times = Counter(map(key, values))

        def found(value):
            return [
                bool(re.search(REGEXES[it], value)) for it in config.get("regex_list") or [config["regex"]]
            ]

        tests = {
            "be_unique": lambda it: times[key(it)] == 1,
            "be_between": lambda it: _within(it, config, lambda bound: self._read(column, bound)),
            "be_in_set": lambda it: self._is_in(it, column, config["value_set"]),
            "not_be_in_set": lambda it: not self._is_in(it, column, config["value_set"]),
            "match_regex": lambda it: all(found(it)),
            "not_match_regex": lambda it: not any(found(it)),
            "match_regex_list": lambda it: (all if config["match_on"] == "all" else any)(found(it)),
            "not_match_regex_list": lambda it: not any(found(it)),
            "column_value_lengths_to_be_between": lambda it: _within(len(it), config, Decimal),
            "column_value_lengths_to_equal": lambda it: len(it) == config["value"],
        }
        return list(map(tests[name], values))

    def _of_records(self, name, config, rows):
        columns = config.get("column_list") or [config["column_A"], config["column_B"]]
        ignores = {"both": all, "all": all, "either": any, "any": any, "neither": lambda _: False}
        is_ignored = ignores[config["ignore_row_if"].partition("_")[0]]
        records = [
            [row[it] for it in columns] for row in rows if not is_ignored(row[it] is None for it in columns)
        ]
        times = Counter(tuple(map(key, record)) for record in records)

        def same(a, b):
            return holds(a, "==", b) or (a is None and b is None)

        def total(a, b):
            if a is not None and b is not None:
                return float(a) + float(b) if float in (type(a), type(b)) else a + b
            return None

        def is_listed(record):
            return any(
                all(map(same, record, map(self._read, columns, it))) for it in config["value_pairs_set"]
            )

        tests = {
            "compound_columns_to_be_unique": lambda it: times[tuple(map(key, it))] == 1,
            "select_column_values_to_be_unique_within_record": lambda it: (
                not any(same(*two) for two in combinations(it, 2))
            ),
            "column_pair_values_a_to_be_greater_than_b": lambda it: (
                holds(it[0], ">", it[1]) or (config["or_equal"] and same(*it))
            ),
            "column_pair_values_to_be_equal": lambda it: holds(it[0], "==", it[1]),
            "column_pair_values_to_be_in_set": is_listed,
            "multicolumn_sum_to_equal": lambda it: holds(total(*it), "==", Decimal(str(config["sum_total"]))),
        }
        return list(map(tests[name], records))

    def _native(self, name, config, values):
        """Of a check that fails from a metric of 1."""
        column, times = config["column"], Counter(map(key, values))
        if name == "unique_count":
            return "pass", len(times.keys() - {key(None)}), None
        if name == "duplicate_count":
            repeated = sum(count > 1 for count in times.values())
            return _status(not repeated), repeated, None

        def beyond(value, sign, limit):
            return holds(value, sign, self._read(column, config[limit]))

        def is_stranger(value):
            return value is not None and not self._is_in(
                value, column, config.get("allowed") or config["value_set"]
            )

        tests = {
            **dict.fromkeys(("null_count", "null_percent", "is_not_null"), lambda it: it is None),
            **dict.fromkeys(("accepted_values", "is_in_list"), is_stranger),
            "blank_count": lambda it: it is not None and not it.strip(" "),
            "future_timestamp_percent": lambda it: holds(it, ">", NOW),
            "is_not_empty": lambda it: it == "",
            "is_not_null_and_not_empty": lambda it: not it,
            "is_in_range": lambda it: beyond(it, "<", "min_limit") or beyond(it, ">", "max_limit"),
            "is_not_less_than": lambda it: beyond(it, "<", "limit"),
            "is_not_greater_than": lambda it: beyond(it, ">", "limit"),
            "regex_match": lambda it: it is not None and not re.search(REGEXES[config["regex"]], it),
        }
        bad = sum(map(tests[name], values))
        if not name.endswith("percent"):
            return _status(not bad), bad, bad
        return (_status(not bad), 100 * bad / len(values), bad) if values else ("error", None, None)


def _within(value, config, read):
    signs = {
        "min_value": ">" if config["strict_min"] else ">=",
        "max_value": "<" if config["strict_max"] else "<=",
    }
    return all(holds(value, sign, read(config[bound])) for bound, sign in signs.items() if bound in config)


def _status(passes):
    return "pass" if passes else "fail"
