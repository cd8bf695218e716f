"""The names of checks. A check keeps its history while it keeps its name, so bounds are no part of it."""

import re
from collections import Counter, defaultdict
from hashlib import sha256
from typing import Any

from msgspec import json

from trueup.planning.kinds.dbt.data_tests import DataTest
from trueup.suites.checks import DeclaredCheck
from trueup.suites.model import MAX_CHECK_NAME

_LONGEST = MAX_CHECK_NAME - 16  # leaves room for what tells two alike apart
# What a test is about, as against how strict it is. The first that a test has goes into its name.
_SUBJECTS = {
    "to": "to",
    "compare_model": "to",
    "expression": "",
    "combination_of_columns": "of",
    "column_list": "of",
    "field": "of",
    "column_A": "of",
}


def prefix_of(column: Any) -> str:
    return _one_line(column)[:100] + ": "


def name_of_test(test: DataTest) -> str:
    if test.name:
        return shortened(_one_line(test.name))
    column = test.arguments.get("column_name")
    name = ("" if column is None else prefix_of(column)) + test.macro.removeprefix("expect_")
    key = next((key for key in _SUBJECTS if key in test.arguments), None)
    if key is None or test.macro == "expect_table_columns_to_contain_set":
        return shortened(name)
    subject = (
        [test.arguments[key], test.arguments.get("column_B")] if key == "column_A" else test.arguments[key]
    )
    return with_subject(name, _SUBJECTS[key], subject)


def with_subject(name: str, joint: str, subject: Any) -> str:
    if joint == "to":
        subject = ".".join(re.findall(r"""["']([^"']*)["']""", str(subject))) or subject
    words = ", ".join(map(str, subject)) if isinstance(subject, list) else subject
    return shortened(_one_line(f"{name} {joint} {words}"))


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST - 10]}… {_digest(name)}"


def tell_apart(checks: list[DeclaredCheck]) -> None:
    """Add a digest to the name of each check that shares one.

    None keeps the plain name, because the files do not say whose history is stored under it.
    """
    alike = defaultdict(list)
    for check in checks:
        alike[check.name].append(check)
    for name, group in alike.items():
        taken: Counter[str] = Counter()
        for check in group if len(group) > 1 else ():
            # By what it tests, so that neither a neighbour nor a new allowance renames it.
            check.name = f"{name} ({_digest(check.config.get('meta') or check.config)})"
            taken[check.name] += 1
            if taken[check.name] > 1:
                check.name = f"{name} ({_digest([check.name, taken[check.name]])})"


def _one_line(text: Any) -> str:
    return " ".join(str(text).split())


def _digest(value: Any) -> str:
    return sha256(json.encode(value)).hexdigest()[:8]
