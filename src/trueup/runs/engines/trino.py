"""Trino."""

import json
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import requests
import trino
from trino.constants import HEADER_STARTED_TRANSACTION, HEADER_TRANSACTION

from trueup.runs.datasources import Datasource
from trueup.runs.dialects import TRINO
from trueup.runs.engines.address import Address, parse_address
from trueup.runs.engines.dbapi import CONNECT_SECONDS, Server, connecting, families, plain_name
from trueup.runs.engines.messages import LOST, about_a_value, about_the_statement
from trueup.runs.engines.model import Column

_FAMILIES = families(
    integer="TINYINT, SMALLINT, INTEGER, BIGINT",
    decimal="DECIMAL",
    float="REAL, DOUBLE",
    text="VARCHAR, CHAR, UUID",
    boolean="BOOLEAN",
    date="DATE",
    timestamp="TIMESTAMP",
    instant="TIMESTAMP WITH TIME ZONE",
    unknown="UNKNOWN",
)
_READ_AS = {
    "REAL": "CAST({0} AS DOUBLE)",
    "UUID": "CAST({0} AS VARCHAR)",
    "CHAR": "TRIM(TRAILING ' ' FROM CAST({0} AS VARCHAR))",
    "TIMESTAMP WITH TIME ZONE": "AT_TIMEZONE({0}, 'UTC')",  # or a value's day would be that of its own zone
}
_ABOUT_THE_STATEMENT = (
    *("_NOT_FOUND", "SYNTAX_ERROR", "TYPE_MISMATCH", "AMBIGUOUS_NAME", "EXPRESSION_NOT_AGGREGATE"),
    *("MISSING_CATALOG_NAME", "MISSING_SCHEMA_NAME", "PERMISSION_DENIED", "READ_ONLY_VIOLATION"),
    *("_LIMIT", "QUERY_QUEUE_FULL", "QUERY_TEXT_TOO_LARGE"),
)
_IN_JSON = ("session_properties", "client_tags", "roles", "extra_credential")
_NO_TRANSACTION = "NONE"


def connect(datasource: Datasource) -> "Trino":
    address = parse_address(datasource.url)
    address.allow_options("access_token", "cert", "key", "verify", "http_scheme", "source", *_IN_JSON)
    with connecting(address, "trino"):
        options = {name: json.loads(address.options[name]) for name in _IN_JSON if name in address.options}
        options["extra_credential"] = list(map(tuple, options.get("extra_credential", ())))
        limit = {"query_max_run_time": f"{math.ceil(datasource.timeout * 1000)}ms"}
        options["session_properties"] = options.get("session_properties", {}) | limit
        options |= zip(("catalog", "schema"), address.path, strict=False)
        options["encoding"] = None  # or rows could come from an object store
        session, auth = _Session(), _authentication(address)
        verify = address.options.get("verify", "true").strip('"')
        session.verify = {"true": True, "false": False}.get(verify.lower(), verify)
        scheme = "http" if address.is_local and not auth and "verify" not in address.options else "https"
        connection = trino.dbapi.Connection(
            f"[{address.host}]" if ":" in address.host else address.host,
            address.port,
            address.user or None,
            source=address.options.get("source", "trueup"),
            http_scheme=address.options.get("http_scheme", scheme),
            http_session=session,
            auth=auth,
            request_timeout=(CONNECT_SECONDS, 60),
            timezone="UTC",
            **options,
        )
        engine = Trino(connection, datasource.timeout, session)
        with engine.read_only():  # the driver itself connects only for a query
            return engine


def _authentication(address: Address) -> Any:
    if "cert" in address.options:
        return trino.auth.CertificateAuthentication(address.options["cert"], address.options.get("key", ""))
    if "access_token" in address.options:
        return trino.auth.JWTAuthentication(address.options["access_token"])
    return trino.auth.BasicAuthentication(address.user, address.password) if address.password else None


class _Session(requests.Session):
    """Stays in the transaction that a statement starts. The driver keeps only its own, which may write."""

    transaction = _NO_TRANSACTION

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        request.headers[HEADER_TRANSACTION] = self.transaction
        # A `verify` from the URL must beat the variable REQUESTS_CA_BUNDLE.
        response = super().send(request, **options | ({} if self.verify is True else {"verify": self.verify}))
        self.transaction = response.headers.get(HEADER_STARTED_TRANSACTION, self.transaction)
        return response


class Trino(Server):
    dialect = TRINO
    _default_schema = "default"

    def __init__(self, connection: Any, timeout: float, session: _Session) -> None:
        super().__init__(connection, timeout)
        self._session = session

    @contextmanager
    def read_only(self) -> Iterator[None]:
        self._connection.cursor().execute("START TRANSACTION READ ONLY").fetchall()
        try:
            yield
        finally:
            with suppress(Exception):  # a query that fails ends its transaction
                self._connection.cursor().execute("ROLLBACK").fetchall()
            self._session.transaction = _NO_TRANSACTION

    @contextmanager
    def _executing(self, query: str) -> Iterator[Any]:
        with self.read_only(), closing(self._connection.cursor()) as cursor:
            yield cursor.execute(query)

    def _columns(self, cursor: Any) -> list[Column]:
        cursor.fetchall()
        return [_column(name, type_.upper()) for name, type_, *_ in cursor.description]

    def _explained(self, error: Exception, query: str) -> str:
        if not isinstance(error, trino.exceptions.TrinoQueryError):
            return LOST
        if (name := error.error_name or "").endswith(_ABOUT_THE_STATEMENT):
            return about_the_statement(error.message, query)
        return about_a_value(name)


def _column(name: str, type_: str) -> Column:
    plain = plain_name(type_)
    sql = _READ_AS.get(plain, "{0}").format(TRINO.quoted(name))
    return Column(name, type_, _FAMILIES.get(plain, "other"), sql, (plain,))
