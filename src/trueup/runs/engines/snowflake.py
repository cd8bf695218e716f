"""Snowflake. Only the role's grants keep it from writing."""
# mypy: disable-error-code="import-not-found"

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from snowflake import connector

from trueup.errors import CannotRun
from trueup.runs.datasources import Datasource
from trueup.runs.dialects import SNOWFLAKE
from trueup.runs.engines.address import parse_address
from trueup.runs.engines.dbapi import CONNECT_SECONDS, Server, connecting, families
from trueup.runs.engines.messages import LOST, about_a_value, about_the_statement
from trueup.runs.engines.model import Column

# By the driver's names for types.
_FAMILIES = families(
    decimal="FIXED",
    float="REAL",
    text="TEXT",
    boolean="BOOLEAN",
    date="DATE",
    timestamp="TIMESTAMP, TIMESTAMP_NTZ",
    instant="TIMESTAMP_LTZ, TIMESTAMP_TZ",
)
READ_AS = {
    "TEXT": "COLLATE({0}, '')",
    "TIMESTAMP_TZ": "CAST({0} AS TIMESTAMP_LTZ)",  # or a value's day would be that of its own zone
}
_SYNONYMS = {
    "FIXED": ("NUMBER", "DECIMAL", "NUMERIC"),
    "REAL": ("FLOAT", "DOUBLE", "DOUBLE PRECISION", "REAL"),
    "TEXT": ("VARCHAR", "STRING", "TEXT"),
    "TIMESTAMP_NTZ": ("TIMESTAMP_NTZ", "TIMESTAMP", "DATETIME"),
}
_INTEGER_SYNONYMS = ("INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT", "BYTEINT")
_DOMAINS = (".snowflakecomputing.com", ".snowflakecomputing.cn")
_LONGEST_TIMEOUT = 604_800


def connect(datasource: Datasource) -> "Snowflake":
    address = parse_address(datasource.url)
    address.allow_options(
        *("warehouse", "role", "account", "protocol"),
        *("authenticator", "token", "private_key_file", "private_key_file_pwd"),
    )
    if not (address.host and (address.password or address.options.keys() & {"token", "private_key_file"})):
        raise CannotRun("its URL needs an account, and a password, `token` or `private_key_file`")
    is_host = address.port or address.host.endswith(_DOMAINS)
    place = {"host": address.host, "port": address.port or 443} if is_host else {}
    place["account"] = address.host.partition(".")[0] if is_host else address.host
    with connecting(address, "snowflake"):
        connection = connector.connect(
            **place | dict(zip(("database", "schema"), address.path, strict=False)) | address.options,
            user=address.user,
            password=address.password or None,
            application="trueup",
            login_timeout=CONNECT_SECONDS,
            network_timeout=math.ceil(datasource.timeout) + CONNECT_SECONDS,
            platform_detection_timeout_seconds=0.0,  # or it would call the clouds' metadata addresses
            log_imported_packages_in_telemetry=False,
            client_prefetch_threads=1,
            session_parameters={
                "STATEMENT_TIMEOUT_IN_SECONDS": min(math.ceil(datasource.timeout), _LONGEST_TIMEOUT),
                "TIMEZONE": "UTC",
                "MULTI_STATEMENT_COUNT": 1,
                "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
                "ROWS_PER_RESULTSET": 0,
                "CLIENT_TELEMETRY_ENABLED": False,
                "QUERY_TAG": "trueup",
            },
        )
        connection.telemetry_enabled = False
        return Snowflake(connection, datasource.timeout)


class Snowflake(Server):
    dialect = SNOWFLAKE
    _default_schema = "PUBLIC"
    _fold = staticmethod(str.upper)

    @contextmanager
    def _executing(self, query: str) -> Iterator[Any]:
        with closing(self._connection.cursor()) as cursor:
            yield cursor.execute(query)

    def _columns(self, cursor: Any) -> list[Column]:
        return list(map(_column, cursor.description))

    def _explained(self, error: Exception, query: str) -> str:
        if not isinstance(error, connector.ProgrammingError):
            return LOST
        message = " ".join(str(error.raw_msg).split())
        if message.startswith("SQL compilation error") or error.sqlstate.startswith(("42", "57")):
            return about_the_statement(message, query)
        return about_a_value(f"error {error.errno}")


def _column(described: Any) -> Column:
    kind = connector.constants.FIELD_ID_TO_NAME[described.type_code]
    family, names = _FAMILIES.get(kind, "other"), _SYNONYMS.get(kind, (kind,))
    size = {"FIXED": f"({described.precision},{described.scale})", "TEXT": f"({described.internal_size})"}
    if kind == "FIXED" and not described.scale:
        family, names = "integer", (*names, *_INTEGER_SYNONYMS)
    sql = READ_AS.get(kind, "{0}").format(SNOWFLAKE.quoted(described.name))
    sized = [name + size.get(kind, "") for name in names]
    return Column(described.name, sized[0], family, sql, (*names, *sized))
