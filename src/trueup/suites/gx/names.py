"""Names for expectations, which have none. A name depends on the type and columns, never on a value."""

from collections import Counter
from typing import Any

from trueup.suites.model import MAX_CHECK_NAME

PHRASES = {
    "expect_column_values_to_not_be_null": "{} is never null",
    "expect_column_values_to_be_null": "{} is always null",
    "expect_column_values_to_be_unique": "{} is unique",
    "expect_column_values_to_be_between": "{} is in range",
    "expect_column_values_to_be_in_set": "{} is an allowed value",
    "expect_column_values_to_not_be_in_set": "{} is never a banned value",
    "expect_column_distinct_values_to_be_in_set": "{} holds only known values",
    "expect_column_distinct_values_to_contain_set": "{} holds every expected value",
    "expect_column_values_to_match_regex": "{} matches its pattern",
    "expect_column_values_to_not_match_regex": "{} avoids a banned pattern",
    "expect_column_values_to_match_regex_list": "{} matches its patterns",
    "expect_column_values_to_not_match_regex_list": "{} avoids banned patterns",
    "expect_column_value_lengths_to_be_between": "{} has a length in range",
    "expect_column_value_lengths_to_equal": "{} has a fixed length",
    "expect_column_values_to_match_strftime_format": "{} is in its date format",
    "expect_column_values_to_be_json_parseable": "{} is JSON",
    "expect_column_values_to_be_of_type": "{} has its type",
    "expect_column_values_to_be_in_type_list": "{} has one of its types",
    "expect_compound_columns_to_be_unique": "{} are unique together",
    "expect_select_column_values_to_be_unique_within_record": "{} differ within a row",
    "expect_column_pair_values_a_to_be_greater_than_b": "{} is above {}",
    "expect_column_pair_values_to_be_equal": "{} equals {}",
    "expect_column_pair_values_to_be_in_set": "{} and {} form an allowed pair",
    "expect_multicolumn_sum_to_equal": "{} add up to their total",
    "expect_table_row_count_to_be_between": "row count is in range",
    "unexpected_rows_expectation": "query finds no rows",
}


def suggested_name(expectation_type: str, config: dict[str, Any]) -> str:
    """For a config that the catalog accepts."""
    columns = [config[key] for key in ("column", "column_A", "column_B") if key in config]
    return PHRASES[expectation_type].format(*columns, ", ".join(config.get("column_list", ())))


def made_unique(names: list[str]) -> list[str]:
    """The first to ask for a name gets it. The next gets `name (2)`."""
    names = [name[:MAX_CHECK_NAME] for name in names]
    taken = set(names)
    counts: Counter[str] = Counter()
    unique = []
    for wanted in names:
        counts[wanted] += 1
        name = wanted
        if counts[wanted] > 1:
            while (name := _numbered(wanted, counts[wanted])) in taken:
                counts[wanted] += 1
            taken.add(name)
        unique.append(name)
    return unique


def _numbered(name: str, number: int) -> str:
    suffix = f" ({number})"
    return name[: MAX_CHECK_NAME - len(suffix)] + suffix
