"""From a check to the SQL that measures it, and from what that gives to a finding. Nothing here runs SQL."""

from typing import Any

from trueup.runs.compile import anomalies, custom, expectations, monitors, native
from trueup.runs.compile.model import Compiler, Config, Measure, Scope
from trueup.suites.catalog.types import COLUMN_KEYS, CUSTOM_SQL

COMPILERS: dict[str, Compiler] = {
    **expectations.COMPILERS,
    **custom.COMPILERS,
    **monitors.COMPILERS,
    **anomalies.COMPILERS,
    **native.COMPILERS,
}
_READING_ALL = (CUSTOM_SQL, "monitor:schema_drift", "monitor:pii_drift")


def compile_check(expectation_type: str, config: Config, scope: Scope) -> Measure:
    """Raises `CheckError` or `Unsupported`."""
    return COMPILERS[expectation_type](config, scope)


def columns_read(expectation_type: str, config: Config) -> set[str] | None:
    """None if it may read any. A text file works out the types of only the columns that are read."""
    reads_all = config.get("target_metric") == "column_profile" or config.get("row_condition")
    if reads_all or expectation_type in _READING_ALL:
        return None
    named: list[Any] = [config[key] for key in COLUMN_KEYS if key in config]
    return {name for each in named for name in (each if type(each) is list else [each]) if type(name) is str}
