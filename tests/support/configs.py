"""Values to put in a check's config, from the plausible to the absurd."""

_COLUMN = {"name": "a"}
_NOT_NULL = {"type": "nullity", "column": _COLUMN, "is_null": False}
_WINDOW = {
    "constraint_fn": "mean",
    "parameter_name": "p",
    "range": 3,
    "offset": {"positive": 1, "negative": 0},
}


def _compare(operator, parameter):
    return {"type": "comparison", "column": _COLUMN, "operator": operator, "parameter": parameter}


def _join(joiner, *conditions):
    return {"type": joiner, "conditions": list(conditions)}


ASSORTED = [
    *[None, True, False, 0, 1, -1, 2, 14.0, 0.5, -0.5, 1e23, 10**30, 10**400],
    *[
        "",
        " ",
        "a",
        "1",
        "1.5",
        "1e3",
        "1_0",
        " 1",
        "-0",
        "٣",
        "nan",
        "inf",
        "(",
        "a+",
        "é😀",
        "%Y",
        "%d",
        "%Q",
        "%Y%Y",
    ],
    *["2026-01-31", "2026-01-31T10:00:00", "2026-01-31 10:00:00+01:00", "2026-01-31T10:00Z", "2026-01-31T10"],
    *["2026-01-31x10:00", "2026-01-31T1000", "2026-W01-1", "20260131", "0001-01-01", "2026-02-30"],
    *[
        "any",
        "all",
        "never",
        "neither",
        "any_value_is_missing",
        "either_value_is_missing",
        "info",
        "COMPLETE",
    ],
    *[
        "pandas",
        "great_expectations",
        'col("a") > 0',
        'col("a").notnull()',
        "col(\"a\")=='x y'",
        'col("a")==" "',
    ],
    *['col("a") >= date("2026-01-31")', 'col("a") != -1.5e3', 'col("a") == "☃"', 'col("a\\") < 1.', "a > 0"],
    *[
        [],
        [""],
        ["a"],
        ["a", "a"],
        ["a", "b"],
        [1, "a"],
        [None],
        [True],
        [[]],
        [[1, 2]],
        [["a", None]],
        [[1]],
    ],
    *[
        [[[1], {"a": 1}]],
        [{}],
        [{"a": 1}],
        [_WINDOW],
        [_WINDOW | {"strict": True}],
        [_WINDOW | {"range": "x"}],
    ],
    *[{}, {"a": 1}, {"$PARAMETER": "p"}, {"result_format": "SUMMARY"}, {"result_format": "x"}],
    *[{"include_unexpected_rows": True}, {"unexpected_index_column_names": ["a"]}],
    *[{"result_format": "BASIC", "partial_unexpected_count": "x", "unexpected_index_column_names": 1}],
    *[_NOT_NULL, _compare("<", 1), _compare("==", True), _compare("==", None), _compare("<", [1])],
    *[_compare("IN", items) for items in ([], [1, 2.5], ["a"], [1, "a"], [True], "a")],
    *[_join("and"), _join("and", _NOT_NULL), _join("or", _NOT_NULL, _join("and", _NOT_NULL, _NOT_NULL))],
    *[_join("and", _join("or", _NOT_NULL)), _join("or", *[_NOT_NULL] * 100), _join("or", *[_NOT_NULL] * 101)],
    {"type": "pass_through", "pass_through_filter": "a > 0"},
    {"type": "column_comparison", "column": _COLUMN, "operator": "<", "other_column": {"name": "b"}},
]


def variations(check_type):
    """The type's example with each key taken out, and with each key set to each assorted value."""
    example = check_type.example
    for key in check_type.known_keys():
        yield {name: value for name, value in example.items() if name != key}
        for value in ASSORTED:
            yield example | {key: value}
