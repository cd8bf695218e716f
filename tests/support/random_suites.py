"""Random tables, and random checks of every type that measures rows."""

import math
import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

NOW = datetime(2027, 1, 2, tzinfo=UTC)
NAMES = [
    *(
        "select",
        "Mixed Case",
        'say "hi"',
        "it's",
        "back`tick",
        "a.b",
        "100%",
        ":x",
        "?",
        "{0}",
        "ø名",
        "a\\b",
    ),
    *("times", "member", "t", "--", "/*", "1", "%s", "a;b", "$1", "null", "stranger", "wanted"),
]
TEXTS = [
    *(
        "",
        " ",
        "  ",
        "a",
        "A",
        "a ",
        " a",
        "a\n",
        "ab",
        "02",
        "2",
        "ø",
        "o",
        "é",
        "e\u0301",
        "ß",
        "ss",
        "😀",
        "😁",
        "\uffee",
    ),
    *(
        "it's",
        '"',
        "\\",
        "\\'",
        "\\n",
        "%",
        "_",
        "%s",
        ":x",
        "?",
        "{0}",
        "${env:HOME}",
        "$$",
        "--",
        "\t\x0b\x0c\x07\x1a",
    ),
    *("null", "x" * 1100 + "a", "x" * 1100 + "b"),
]
_TIMES = [
    datetime(2027, 1, 2),
    datetime(2027, 1, 2, 0, 0, 0, 1),
    datetime(2027, 1, 1, 23, 59, 59),
    datetime(1999, 12, 31, 12),
]
# By type: its sort, and its values.
TYPES = {
    "INTEGER": ("number", [0, 1, 2, 3, -1, 2**31 - 1, -(2**31)]),
    "BIGINT": ("number", [0, 1, 2, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)]),
    "DECIMAL(24, 4)": (
        "number",
        [Decimal(each) for each in ("0", "0.1", "0.2", "1", "2", "-1.5", "9007199254740993.0001")],
    ),
    "DOUBLE PRECISION": (
        "number",
        [0.0, -0.0, 0.1, 0.2, 0.1 + 0.2, 1.0, 2.0, 1e300, 1e-300, math.nan, math.nan, math.inf, -math.inf],
    ),
    "TEXT": ("text", TEXTS),
    "BOOLEAN": ("boolean", [True, False]),
    "DATE": (
        "time",
        [date(2027, 1, 1), date(2027, 1, 2), date(2027, 1, 3), date(1066, 10, 14), date(9999, 12, 31)],
    ),
    "TIMESTAMP": ("time", [*_TIMES, datetime(2200, 1, 1)]),
    "TIMESTAMPTZ": (
        "time",
        [each.replace(tzinfo=timezone(timedelta(hours=hours))) for each in _TIMES for hours in (0, -5)],
    ),
}
# Each with one that means the same to Python.
REGEXES = {
    "a": "a",
    "^a$": r"\Aa\Z",
    "^.$": r"(?s)\A.\Z",
    "^..$": r"(?s)\A..\Z",
    r"^\w+$": r"\A\w+\Z",
    r"\s": r"[ \t-\r]",
    r"^[[:digit:]%]+$": r"\A[0-9%]+\Z",
    r"[\\']": r"[\\']",
    r"\$\{": r"\$\{",
    "(?i)^(a|Ø|SS)": r"\A([aAøØ]|[sS]{2})",
    "^$": r"\A\Z",
}
_NUMBERS = [0, 1, 2, 3, -1, 0.1, 0.2, 0.3, 1.5, -1.5, 2**31, 2**53, 2**53 + 1, 2**63 - 1, 2**63]
_MOMENTS = [
    "2027-01-01",
    "2027-01-02",
    "2027-01-02T00:00:00.000001",
    "2027-01-02T06:00:00+01:00",
    "1066-10-14",
]


class RandomSuite:
    """Its `checks` are types and configs: `expect_` ones, or native ones, which take only plain names."""

    def __init__(self, seed, *, is_native=False, with_nan=True, without_names=()):
        self.random = rng = random.Random(seed)
        types = [*TYPES, *TYPES, "TEXT"]
        awkward = [name for name in NAMES if name not in without_names]
        names = (
            [f"c{number}" for number in range(len(types))] if is_native else rng.sample(awkward, len(types))
        )
        self.columns = dict(zip(names, types, strict=True))
        self.values = {}
        for type_, (_, values) in TYPES.items():
            kept = [each for each in values if with_nan or type(each) is not float or math.isfinite(each)]
            # Neighbours, since they are the ones that an engine may take for the same.
            start = rng.randrange(len(kept))
            self.values[type_] = (kept * 2)[start : start + rng.choice([3, 8, len(kept)])]
        nulls = [rng.choice([0, 0.2, 0.2, 0.2, 0.6, 1]) for _ in types]
        self.rows = [
            tuple(
                None if rng.random() < share else rng.choice(self.values[it])
                for it, share in zip(types, nulls, strict=True)
            )
            for _ in range([25, 8, 0, 40, 1, 15][seed % 6])
        ]
        self.checks = [
            each for _ in range(5) for each in (self._natives if is_native else self._expectations)()
        ]

    def described(self, type_, config):
        types = {name: it for name, it in self.columns.items() if repr(name) in repr(config)}
        return f"{type_} {config} on {types}".replace("x" * 1100, "x…")

    def _column(self, *sorts):
        return self.random.choice(self._of(sorts))

    def _of(self, sorts):
        return [name for name, type_ in self.columns.items() if not sorts or TYPES[type_][0] in sorts]

    def _alike(self, count, *sorts):
        names = self._of([TYPES[self.columns[self._column(*sorts)]][0]])
        return self.random.sample(names, min(count, len(names)))

    def _value(self, name):
        sort = TYPES[self.columns[name]][0]
        texts = self.values["TEXT"] * 3 + TEXTS
        return self.random.choice(
            {"number": _NUMBERS, "time": _MOMENTS, "text": texts}.get(sort, [True, False])
        )

    def _set(self, key="value_set", least=0):
        name = self._column()
        return {"column": name, key: [self._value(name) for _ in range(self.random.randint(least, 4))]}

    def _range(self, *keys):
        name = self._column("number", "time")
        return {"column": name} | dict(zip(keys, sorted(self._value(name) for _ in keys), strict=True))

    def _condition(self):
        name, sign = self._column("number", "text"), self.random.choice(["==", "!=", "<", ">="])
        column, (left, right) = {"column": {"name": name}}, self._alike(2, "number", "text")
        values = [self._value(name), self._value(name)]
        return self.random.choice(
            [
                {"type": "nullity", **column, "is_null": sign == "=="},
                {"type": "comparison", **column, "operator": sign, "parameter": values[0]},
                {
                    "type": "comparison",
                    **column,
                    "operator": "IN" if sign == "==" else "NOT_IN",
                    "parameter": values,
                },
                {
                    "type": "column_comparison",
                    "column": {"name": left},
                    "operator": sign,
                    "other_column": {"name": right},
                },
            ]
        )

    def _expectations(self):
        pick = self.random.choice

        def text(**more):
            return {"column": self._column("text"), **more}

        def pair(names, **more):
            ignoring = pick(["both_values_are_missing", "either_value_is_missing", "neither"])
            return {"column_A": names[0], "column_B": names[1], "ignore_row_if": ignoring, **more}

        def record(names, **more):
            return {
                "column_list": names,
                "ignore_row_if": pick(["all_values_are_missing", "any_value_is_missing"]),
                **more,
            }

        regexes, two = self.random.sample(list(REGEXES), 2), self.random.sample(list(self.columns), 2)
        pairs = [[pick([None, self._value(name), self._value(name)]) for name in two] for _ in range(6)]
        strictly = {"strict_min": pick([True, False]), "strict_max": pick([True, False])}
        bounds = pick([["min_value"], ["max_value"], ["min_value", "max_value"]])
        of_rows = {
            "column_values_to_not_be_null": {"column": self._column()},
            "column_values_to_be_null": {"column": self._column()},
            "column_values_to_be_unique": {"column": self._column()},
            "column_values_to_be_between": self._range(*bounds) | strictly,
            "column_values_to_be_in_set": self._set(),
            "column_values_to_not_be_in_set": self._set(),
            "column_values_to_match_regex": text(regex=pick(list(REGEXES))),
            "column_values_to_not_match_regex": text(regex=pick(list(REGEXES))),
            "column_values_to_match_regex_list": text(regex_list=regexes, match_on=pick(["any", "all"])),
            "column_values_to_not_match_regex_list": text(regex_list=regexes),
            "column_value_lengths_to_be_between": text(min_value=pick([0, 1]), max_value=pick([1, 2]))
            | strictly,
            "column_value_lengths_to_equal": text(value=pick([0, 1, 2])),
            "compound_columns_to_be_unique": record(self.random.sample(list(self.columns), 2)),
            "select_column_values_to_be_unique_within_record": record(self._alike(3)),
            "column_pair_values_a_to_be_greater_than_b": pair(
                self._alike(2, "number", "time", "text"), or_equal=pick([True, False])
            ),
            "column_pair_values_to_be_equal": pair(self._alike(2)),
            "column_pair_values_to_be_in_set": pair(two, value_pairs_set=pairs),
            "multicolumn_sum_to_equal": record(self._alike(2, "number"), sum_total=pick([0, 2, 3, 0.3, 1.1])),
        }
        configs = {name: config | {"mostly": pick([1, 1, 0.8, 0.5, 0])} for name, config in of_rows.items()}
        configs |= {
            "column_distinct_values_to_be_in_set": self._set(least=1),
            "column_distinct_values_to_contain_set": self._set(least=1),
            "table_row_count_to_be_between": {"min_value": pick([0, 1, 8]), "max_value": pick([8, 25])}
            | strictly,
        }
        for name, config in configs.items():
            both = {"type": pick(["and", "or"]), "conditions": [self._condition(), self._condition()]}
            yield (
                f"expect_{name}",
                config | pick([{}, {}, {}, {"row_condition": self._condition()}, {"row_condition": both}]),
            )

    def _natives(self):
        for name in ("dmf:null_count", "dmf:duplicate_count", "dmf:unique_count", "dqx:is_not_null"):
            yield name, {"column": self._column()}
        for name in ("dmf:blank_count", "dqx:is_not_empty", "dqx:is_not_null_and_not_empty"):
            yield name, {"column": self._column("text")}
        yield "dmf:null_percent", {"column": self._column()}
        yield "dmf:future_timestamp_percent", {"column": self._column("time")}
        for name, key in (("dmf:accepted_values", "value_set"), ("dqx:is_in_list", "allowed")):
            column = self._column("number", "text")
            values = [it[:1000] if type(it) is str else it for it in map(self._value, [column] * 3)]
            yield name, {"column": column, key: values}
        yield "dqx:is_in_range", self._range("min_limit", "max_limit")
        yield "dqx:is_not_less_than", self._range("limit")
        yield "dqx:is_not_greater_than", self._range("limit")
        yield "dqx:regex_match", {"column": self._column("text"), "regex": self.random.choice(list(REGEXES))}
