"""Demands that span several keys of a config, or depend on the connection."""

from datetime import datetime
from typing import Any

from trueup.suites.catalog.model import CONFIG_INVALID, SQL_INVALID, Config, Limit, Rule, config_fault
from trueup.suites.catalog.regexes import regex_flaw
from trueup.suites.catalog.sql import query_flaw
from trueup.suites.catalog.values import as_bound, as_row_count
from trueup.suites.checks import Fault
from trueup.suites.connections import FILE_TYPES, GENERIC, PLAIN_SQL_TYPES, SQL_TYPES, Connection

_FABRIC_HOSTS = (".datawarehouse.fabric.microsoft.com", ".database.fabric.microsoft.com")
_WITHOUT_DATAFRAMES = PLAIN_SQL_TYPES | {"snowflake"}
_WITHOUT_MEDIAN = ("athena", "bigquery", "mysql", "trino")
_PERIOD_METRICS = ("period_row_count", "period_sum")
_PERIOD_KEYS = ("date_column", "period", "timezone", "settle_hours", "backfill", "seasonal_periods")
DEFAULT_WINDOW = 14


def runs_sql(connection: Connection) -> bool:
    return connection.type in SQL_TYPES or connection.type in (GENERIC, "files")


NEEDS_SQL = Limit("runs only on a SQL connection or `files`", lambda connection: not runs_sql(connection))
NEEDS_DATAFRAME = Limit(
    "runs only on a dataframe (`unity_catalog`, `iceberg`, `duckdb` or files)",
    lambda connection: connection.type in _WITHOUT_DATAFRAMES,
)
NEEDS_REGEXES = Limit("cannot run on `mssql`", lambda connection: connection.type == "mssql")
NOT_ON_FABRIC = Limit(
    "cannot run on an `mssql` connection to Microsoft Fabric",
    lambda connection: connection.type == "mssql" and connection.host.lower().endswith(_FABRIC_HOSTS),
)


def at_least_one(*keys: str) -> Rule:
    listed = ", ".join(f"`{key}`" for key in keys)

    def fault(config: Config, _: Connection) -> Fault | None:
        for key in keys:
            if config.get(key) is not None:
                return None
        return Fault(CONFIG_INVALID, f"`config` needs at least one of {listed}", ("config",))

    return Rule(f"At least one of {listed} is needed.", fault)


def ascending(*keys: str, read: Any = as_bound) -> Rule:
    def fault(config: Config, _: Connection) -> Fault | None:
        lower = None
        for key in keys:
            if config.get(key) is not None:
                if lower and _exceeds(read(config[lower]), read(config[key])):
                    return config_fault(lower, f"may not be above `{key}`")
                lower = key
        return None

    return Rule(" ≤ ".join(f"`{key}`" for key in keys) + ".", fault)


def _exceeds(lower: Any, upper: Any) -> bool:
    if type(lower) is type(upper) is datetime and (lower.tzinfo is None) != (upper.tzinfo is None):
        lower, upper = lower.replace(tzinfo=None), upper.replace(tzinfo=None)
    return (type(lower) is datetime) == (type(upper) is datetime) and bool(lower > upper)


def well_formed(key: str) -> Rule:
    def fault(config: Config, _: Connection) -> Fault | None:
        patterns = config.get(key, [])
        if type(patterns) is str:
            flaw = regex_flaw(patterns)
            return config_fault(key, f"is not a well-formed regex: {flaw}") if flaw else None
        for index, pattern in enumerate(patterns):
            if flaw := regex_flaw(pattern):
                message = f"`{key}[{index}]` is not a well-formed regex: {flaw}"
                return Fault(CONFIG_INVALID, message, ("config", key, index))
        return None

    return Rule(f"`{key}` must be [well-formed](#regexes).", fault)


def _query_fault(config: Config, connection: Connection) -> Fault | None:
    flaw = query_flaw(config["unexpected_rows_query"], connection.type)
    return config_fault("unexpected_rows_query", flaw, SQL_INVALID) if flaw else None


def _freshness_fault(config: Config, connection: Connection) -> Fault | None:
    if config.get("column") is None and connection.type not in FILE_TYPES and connection.type != GENERIC:
        return config_fault(
            "column", f"is required on `{connection.type}`; only a file has an age of its own"
        )
    return None


def _median_fault(config: Config, connection: Connection) -> Fault | None:
    if config["aggregate"] == "median" and connection.type in _WITHOUT_MEDIAN:
        return config_fault("aggregate", f"is one that `{connection.type}` cannot compute exactly")
    return None


def _function_fault(config: Config, _: Connection) -> Fault | None:
    if len(config["function"]) > 770:
        return config_fault("function", "may have at most 770 characters")
    if config["function"].upper().startswith("SNOWFLAKE."):
        return config_fault("function", "must be your own; Snowflake's have `dmf:` types of their own")
    return None


def _anomaly_keys_fault(config: Config, _: Connection) -> Fault | None:
    metric = config["target_metric"]
    by_period = metric in _PERIOD_METRICS
    needed = {
        "column": metric == "freshness_age_hours",
        "date_column": by_period,
        "value_column": metric == "period_sum",
    }
    allowed = dict.fromkeys(_PERIOD_KEYS, by_period) | needed
    allowed["timezone"] = by_period or config.get("yearly") is True
    for key, is_allowed in allowed.items():
        if config.get(key) is None:
            if needed.get(key):
                return config_fault(key, "is required for this `target_metric`")
        elif not is_allowed:
            return config_fault(key, "does not apply to this `target_metric`")
    return None


def _anomaly_history_fault(config: Config, _: Connection) -> Fault | None:
    if config.get("min_points", 0) > config.get("window", DEFAULT_WINDOW):
        return config_fault("min_points", f"may not be above `window`, which is {DEFAULT_WINDOW} if left out")
    if config.get("yearly") and config["target_metric"] == "column_profile":
        return config_fault("yearly", "does not apply to this `target_metric`")
    if config.get("seasonal_periods") and not config.get("yearly"):
        return config_fault("seasonal_periods", "needs `yearly: true`")
    return None


MIN_MAX = ascending("min_value", "max_value")
A_BOUND = at_least_one("min_value", "max_value")
ROW_RANGE = ascending("min_rows", "max_rows", read=as_row_count)
READS_ONLY = Rule("The query must [only read](#queries). `{batch}` stands for the target.", _query_fault)
COLUMN_UNLESS_FILE = Rule("`column` may be left out on files, where the file's age counts.", _freshness_fault)
MEDIAN_WHERE_EXACT = Rule(f"`median` cannot run on {', '.join(_WITHOUT_MEDIAN)}.", _median_fault)
OWN_FUNCTION = Rule("`function` has at most 770 characters and is not under `SNOWFLAKE`.", _function_fault)
ANOMALY_KEYS = Rule(
    "`freshness_age_hours` needs `column`, the period metrics need `date_column`, and `period_sum` needs "
    "`value_column`; no other metric takes them. Only the period metrics take `period`, `settle_hours`, "
    "`backfill`, `seasonal_periods` and, without `yearly: true`, `timezone`.",
    _anomaly_keys_fault,
)
ANOMALY_HISTORY = Rule(
    f"`min_points` ≤ `window`, which is {DEFAULT_WINDOW} if left out. `column_profile` cannot be `yearly`. "
    "`seasonal_periods` needs `yearly: true`.",
    _anomaly_history_fault,
)
