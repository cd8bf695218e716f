"""A SQL warehouse or a cluster of Databricks. Only the token's grants keep it from writing."""
# mypy: disable-error-code="import-not-found"

import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from databricks import sql as driver

from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource
from trueup.runs.dialects import DATABRICKS
from trueup.runs.engines.address import parse_address
from trueup.runs.engines.dbapi import Server, connecting, families, plain_name
from trueup.runs.engines.messages import LOST, about_a_value, about_the_statement
from trueup.runs.engines.model import CheckError, Column
from trueup.runs.engines.tables import without_rows

_FAMILIES = families(
    integer="TINYINT, SMALLINT, INT, BIGINT",
    decimal="DECIMAL",
    float="FLOAT, DOUBLE",
    text="STRING, VARCHAR, CHAR",
    boolean="BOOLEAN",
    date="DATE",
    timestamp="TIMESTAMP_NTZ",
    instant="TIMESTAMP",
    unknown="VOID",
)
# As Great Expectations names them on Spark.
_SPARK_NAMES = {"TINYINT": "Byte", "SMALLINT": "Short", "INT": "Integer", "BIGINT": "Long"}
_LONGEST_TIMEOUT = 172_800


def connect(datasource: Datasource) -> "Databricks":
    address = parse_address(datasource.url)
    address.allow_options("http_path", "catalog", "schema")
    # With no token, the driver would open a browser.
    if not (address.password and address.options.get("http_path")):
        raise CannotRun("its URL must be databricks://token:TOKEN@HOST?http_path=PATH")
    seconds = min(math.ceil(datasource.timeout), _LONGEST_TIMEOUT)
    with connecting(address, "databricks"):
        connection = driver.connect(
            server_hostname=address.host,
            access_token=address.password,
            **address.options,
            session_configuration={"ansi_mode": "true", "statement_timeout": str(seconds)},
            user_agent_entry="trueup",
            enable_telemetry=False,
            use_cloud_fetch=False,  # or rows could come from an object store
            _port=address.port or 443,
            _retry_stop_after_attempts_duration=seconds,  # a stopped warehouse takes minutes to start
            _socket_timeout=60,
        )
        with closing(connection.cursor()) as cursor:
            cursor.execute("SET TIME ZONE 'UTC'")
        return Databricks(connection, datasource.timeout)


class Databricks(Server):
    dialect = DATABRICKS
    _default_schema = "default"

    @contextmanager
    def _executing(self, query: str) -> Iterator[Any]:
        if "${" in query:
            raise CheckError("a name or a query cannot hold `${` here, since Spark would fill in a variable")
        with closing(self._connection.cursor()) as cursor:
            # A cluster, unlike a warehouse, has no timeout of its own.
            timer = threading.Timer(min(self._timeout, _LONGEST_TIMEOUT), cursor.cancel)
            timer.daemon = True
            timer.start()
            try:
                cursor.execute(query)
                yield cursor
            finally:
                timer.cancel()

    def _probe(self, query: str) -> str:
        """A cursor's `description` tells neither a collation nor whether a time has a zone."""
        return f"DESCRIBE QUERY {without_rows(query)}"

    def _columns(self, cursor: Any) -> list[Column]:
        return [_column(name, type_.upper()) for name, type_, _ in cursor.fetchall()]

    def _explained(self, error: Exception, query: str) -> str:
        if isinstance(error, driver.exc.RequestError):
            return LOST
        found = re.match(r"\s*\[([A-Z_.\d]+)\] (.*?)(?:SQLSTATE: (\w{5})|\Z)", str(error), re.DOTALL)
        # The message may go on to suggest other names, or to quote the query.
        if found and (found[3] or "").startswith("42"):
            return about_the_statement(found[2].partition(". ")[0], query)
        return about_a_value(found[1].partition(".")[0] if found else "error")


def _column(name: str, type_: str) -> Column:
    sql, (plain, _, collation) = DATABRICKS.quoted(name), plain_name(type_).partition(" COLLATE ")
    if collation:
        sql = f"({sql} COLLATE UTF8_BINARY)"
    sql = DATABRICKS.as_double(sql) if plain == "FLOAT" else sql
    names = (plain, f"{_SPARK_NAMES.get(plain, plain.replace('_', ''))}Type", _SPARK_NAMES.get(plain, plain))
    return Column(name, type_, _FAMILIES.get(plain, "other"), sql, names)
