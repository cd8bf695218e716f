"""What a comparison demands of its two sides, each on its own connection."""

from trueup.suites.catalog.model import CONFIG_INVALID, Config, config_fault
from trueup.suites.catalog.rules import runs_sql
from trueup.suites.catalog.sql import query_flaw
from trueup.suites.checks import Fault
from trueup.suites.connections import ORCHESTRATOR_TYPES, Connection
from trueup.suites.targets import target_fault


def sides_fault(config: Config, connection: Connection, source: Connection) -> Fault | None:
    if source.type in ORCHESTRATOR_TYPES:
        message = f"`source_connection` is of type `{source.type}`, which holds no data to compare"
        return Fault(CONFIG_INVALID, message, ("source_connection",))
    if fault := _source_fault(config["source"], source):
        return fault
    if config.get("target_query") is not None and (flaw := _query_flaw(config["target_query"], connection)):
        return config_fault("target_query", flaw)
    return None


def _source_fault(side: Config, source: Connection) -> Fault | None:
    given = {key: value for key, value in side.items() if value is not None}
    if not given:
        return config_fault("source", "needs a `query`, or the keys of a target such as `table`")
    if "sampling" in given:
        return config_fault("source", "cannot have `sampling`: a sample would differ from the whole")
    if "query" in given:
        flaw = _query_flaw(given["query"], source)
        return (
            Fault(CONFIG_INVALID, f"`source.query` {flaw}", ("config", "source", "query")) if flaw else None
        )
    if fault := target_fault(given, source):
        return Fault(CONFIG_INVALID, f"in `source`, {fault.message}", ("config", "source", *fault.at))
    return None


def _query_flaw(query: object, connection: Connection) -> str | None:
    if not runs_sql(connection):
        return f"needs a SQL connection, and `{connection.name}` is of type `{connection.type}`"
    if not isinstance(query, str):
        return "must be text"
    return query_flaw(query, connection.type, as_subquery=True)
