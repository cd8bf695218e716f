"""From a check to the SQL that measures it, and from what that gives to a finding. Nothing here runs SQL."""

from typing import Any

from trueup.runs.compile import anomalies, custom, expectations, monitors, native
from trueup.runs.compile.model import Compiler, Config, Measure, Scope

COMPILERS: dict[str, Compiler] = {
    **expectations.COMPILERS,
    **custom.COMPILERS,
    **monitors.COMPILERS,
    **anomalies.COMPILERS,
    **native.COMPILERS,
}
_NAMING_KEYS = frozenset(
    {"column", "column_A", "column_B", "column_list", "columns", "date_column", "value_column"}
)
_READING_ALL = ("unexpected_rows_expectation", "monitor:schema_drift", "monitor:pii_drift")


def compile_check(expectation_type: str, config: Config, scope: Scope) -> Measure:
    """Raises `CheckError` or `Unsupported`."""
    return COMPILERS[expectation_type](config, scope)


def columns_read(expectation_type: str, config: Config) -> set[str] | None:
    """None: any may be. A text file need not work out the types of the others."""
    reads_all = config.get("target_metric") == "column_profile" or config.get("row_condition")
    if reads_all or expectation_type in _READING_ALL:
        return None
    named: list[Any] = [config[key] for key in _NAMING_KEYS & config.keys()]
    return {name for each in named for name in (each if type(each) is list else [each]) if type(name) is str}
